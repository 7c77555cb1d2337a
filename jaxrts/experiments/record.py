"""What one agent made of some games."""

import dataclasses
from typing import Any

from jaxrts.stats import score_interval

__all__ = ["Record"]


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
