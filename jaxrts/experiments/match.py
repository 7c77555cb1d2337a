"""A match: many games between two agents."""

import dataclasses
from typing import Any

from jaxrts import files
from jaxrts.experiments.agents import Agent, as_policy, label
from jaxrts.experiments.pairings import Pairings, record
from jaxrts.experiments.record import Record
from jaxrts.experiments.venue import Venue


@dataclasses.dataclass(frozen=True)
class MatchResult(Record):
    """The first agent's record: in all games, on each map, and as player 0 and player 1."""

    agents: tuple[str, str]
    maps: dict[str, Record]
    seats: tuple[Record, Record]

    def to_json(self) -> dict[str, Any]:
        return {
            "agents": list(self.agents),
            **super().to_json(),
            "maps": [{"map": name, **own.to_json()} for name, own in self.maps.items()],
            "seats": [{"seat": seat, **own.to_json()} for seat, own in enumerate(self.seats)],
        }


def match(
    first: Agent,
    second: Agent,
    arena: Venue,
    games: int = 1000,
    *,
    seed: int = 0,
    fixed_sides: bool = False,
    out: files.PathLike | None = None,
    progress: bool = False,
) -> MatchResult:
    """Plays `games` games in all, taking the maps in turn and, on each map, both seats.

    With `fixed_sides`, `first` is always player 0. The folder `out` lets the same call resume, and
    receives `result.json`.
    """
    policies = as_policy(first, arena.plays), as_policy(second, arena.plays)
    pairings = Pairings(arena, policies, [(0, 1)], games, seed, fixed_sides)
    with pairings.stored(out, "match") as run:
        (counts,) = pairings.play(run, progress)
        result = MatchResult(
            **dataclasses.asdict(record(counts)),
            agents=(label(first), label(second)),
            maps=dict(zip(arena.names, map(record, counts), strict=True)),
            seats=(record(counts[:, 0]), record(counts[:, 1])),
        )
        if run:
            run.write_json("result.json", result.to_json())
    return result
