"""A round robin. Axes: `A` agents."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int64

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.experiments import tournament_plot
from jaxrts.experiments.agents import Agent, as_policy, label
from jaxrts.experiments.pairings import Pairings, record
from jaxrts.experiments.record import COLUMNS, Record
from jaxrts.experiments.store import Run
from jaxrts.experiments.venue import Venue, distinct
from jaxrts.stats import ratings

MAX_AGENTS = 64

_OTHER_SIDE = [2, 1, 0, 3, 4]
"""A record's fields with wins and losses exchanged."""


@dataclasses.dataclass(frozen=True)
class TournamentResult:
    """The cross table and the ratings, with the agents in the order given."""

    agents: tuple[str, ...]
    maps: tuple[str, ...]
    table: tuple[tuple[Record, ...], ...]
    """`table[i][j]` is agent i's record against agent j. The diagonal holds no games."""
    totals: tuple[Record, ...]
    ratings: Float[np.ndarray, " A"]
    """Bradley-Terry ratings on the Elo scale, with mean zero."""
    rating_intervals: Float[np.ndarray, "A 2"]

    @property
    def ranking(self) -> list[int]:
        """The agents' indices, best rated first."""
        return np.argsort(-self.ratings.round(6), kind="stable").tolist()

    def to_json(self) -> dict[str, Any]:
        def matrix(field: str) -> list[list[Any]]:
            return [[getattr(cell, field) for cell in row] for row in self.table]

        return {
            "agents": list(self.agents),
            "maps": list(self.maps),
            "games": self.table[0][1].games,
            **{field: matrix(field) for field in ("wins", "draws", "losses", "score")},
            "interval": [
                [list(cell.interval) if cell.games else None for cell in row] for row in self.table
            ],
            "mean_cycles": matrix("mean_cycles"),
            "ratings": self.ratings.tolist(),
            "rating_intervals": self.rating_intervals.tolist(),
            "ranking": [self.agents[agent] for agent in self.ranking],
        }


def tournament(
    agents: Sequence[Agent],
    arena: Venue,
    games: int = 1000,
    *,
    seed: int = 0,
    out: files.PathLike | None = None,
    progress: bool = False,
) -> TournamentResult:
    """Plays a match of `games` games between every two agents.

    The folder `out` lets the same call resume, and receives `result.json`, `cross_table.csv`,
    `by_map.csv`, `ratings.csv` and `tournament.png`.
    """
    if isinstance(agents, str):
        agents = [agents]
    if not 2 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a tournament has from 2 to {MAX_AGENTS} agents, not {len(agents)}")
    pairs = list(itertools.combinations(range(len(agents)), 2))
    pairings = Pairings(
        arena, [as_policy(agent, arena.plays) for agent in agents], pairs, games, seed
    )
    with pairings.stored(out, "tournament") as run:
        counts = pairings.play(run, progress).sum(axis=2)
        cross = np.zeros((len(agents), len(agents), *counts.shape[1:]), np.int64)
        first, second = np.transpose(pairs)
        cross[first, second], cross[second, first] = counts, counts[..., _OTHER_SIDE]
        result = _result(distinct(map(label, agents)), arena.names, cross.sum(axis=2))
        if run:
            _report(run, result, cross)
    return result


def _result(
    agents: tuple[str, ...], maps: tuple[str, ...], cross: Int64[np.ndarray, "A A 5"]
) -> TournamentResult:
    elo, low, high = ratings(cross[..., 0], cross[..., 1], cross[..., 2])
    table = tuple(tuple(map(record, row)) for row in cross)
    totals = tuple(map(record, cross))
    return TournamentResult(agents, maps, table, totals, elo, np.stack([low, high], axis=-1))


def _report(run: Run, result: TournamentResult, cross: Int64[np.ndarray, "A A maps 5"]) -> None:
    names, pairs = result.agents, list(itertools.permutations(range(len(result.agents)), 2))

    def by_map() -> Iterator[list[Any]]:
        for (i, j), (m, name) in itertools.product(pairs, enumerate(result.maps)):
            yield [names[i], names[j], name, *record(cross[i, j, m]).cells()]

    run.write_json("result.json", result.to_json())
    run.write_csv(
        "cross_table.csv",
        ["agent", "opponent", *COLUMNS],
        ([names[i], names[j], *result.table[i][j].cells()] for i, j in pairs),
    )
    run.write_csv("by_map.csv", ["agent", "opponent", "map", *COLUMNS], by_map())
    run.write_csv(
        "ratings.csv",
        ["agent", "rating", "rating_low", "rating_high", *COLUMNS],
        (
            [names[i], result.ratings[i], *result.rating_intervals[i], *result.totals[i].cells()]
            for i in result.ranking
        ),
    )
    run.write_bytes("tournament.png", tournament_plot.png(result))
