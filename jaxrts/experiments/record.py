"""What one agent made of some games."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from jaxrts.stats import score_interval

COLUMNS = ("games", "wins", "draws", "losses", "score", "score_low", "score_high", "mean_cycles")
"""A record in a table."""


@dataclasses.dataclass(frozen=True)
class Record:
    """Counts over games, from the first agent's side. With no games, the means are None."""

    wins: int
    draws: int
    losses: int
    timeouts: int
    """The draws that reached the cycle limit. Every other game ended by elimination."""
    cycles: int
    """The games' total length."""

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def score(self) -> float | None:
        """The mean of 1 for a win and 1/2 for a draw."""
        return (self.wins + self.draws / 2) / self.games if self.games else None

    @property
    def interval(self) -> tuple[float, float]:
        """The score's 95% interval."""
        _, low, high = score_interval(self.wins, self.draws, self.losses)
        return float(low), float(high)

    @property
    def mean_cycles(self) -> float | None:
        return self.cycles / self.games if self.games else None

    @property
    def opposite(self) -> "Record":
        """The same games, from the other agent's side."""
        return Record(self.losses, self.draws, self.wins, self.timeouts, self.cycles)

    def cells(self) -> list[Any]:
        """The values under `COLUMNS`."""
        counts = self.games, self.wins, self.draws, self.losses
        return [*counts, self.score, *self.interval, self.mean_cycles]

    def to_json(self) -> dict[str, Any]:
        return {
            "games": self.games,
            "wins": self.wins,
            "draws": self.draws,
            "losses": self.losses,
            "score": self.score,
            "interval": list(self.interval),
            "mean_cycles": self.mean_cycles,
            "endings": {"elimination": self.games - self.timeouts, "limit": self.timeouts},
        }


def total(records: Iterable[Record]) -> Record:
    rows = [(r.wins, r.draws, r.losses, r.timeouts, r.cycles) for r in records]
    return Record(*map(sum, zip(*rows, strict=True)))
