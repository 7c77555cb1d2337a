"""Playing pairs of agents in full batches, keeping only counts, which a run folder can resume.

Axes: `P` pairs, `M` maps, `N` games; 5 is the fields of a `Record`.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int, Int64

from jaxrts import files
from jaxrts.arguments import check_range, check_seed
from jaxrts.experiments import populations
from jaxrts.experiments.agents import identify
from jaxrts.experiments.journal import Journal
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.record import Record
from jaxrts.experiments.store import Run, optional_run
from jaxrts.experiments.venue import Venue
from jaxrts.game import Ending
from jaxrts.policy import Policy
from jaxrts.runner import GAME_NUMBERS, Outcomes

Counts = Int64[np.ndarray, "P M 2 5"]
"""By pair, map and the first agent's seat."""


@dataclasses.dataclass(frozen=True)
class Pairings:
    """`games` games for each pair. Game n of pair p has the number `p * games + n`."""

    arena: Venue
    policies: Sequence[Policy]
    pairs: Sequence[tuple[int, int]]
    games: int
    seed: int
    fixed_sides: bool = False

    def __post_init__(self) -> None:
        check_range("the number of games", self.games, 1, GAME_NUMBERS // len(self.pairs))
        check_seed(self.seed)

    def stored(
        self, out: files.PathLike | None, command: str
    ) -> contextlib.AbstractContextManager[Run | None]:
        """The run folder for these games, if one is wanted."""
        return optional_run(out, command, self.config)

    def config(self) -> dict[str, Any]:
        return {
            "agents": [identify(policy) for policy in self.policies],
            "games": self.games,
            "seed": self.seed,
            "fixed_sides": self.fixed_sides,
            **self.arena.config(),
        }

    def play(self, run: Run | None, progress: bool) -> Counts:
        """Plays whatever games `run` does not hold yet."""
        counts = np.zeros((len(self.pairs), len(self.arena.maps), 2, 5), np.int64)
        if run and (saved := run.load("counts", counts)) is not None:
            counts = np.array(saved)
        total, done = len(self.pairs) * self.games, counts[..., :3].sum(axis=(1, 2, 3))
        journal = Journal(run) if run else None
        with progress_bar(total, "games", progress, int(done.sum())) as report:
            for pair, game in self._chunks(done):
                self._add_games(counts, pair, game, report, journal)
                if journal:
                    journal.replace_by("counts", counts)
        return counts

    @functools.cached_property
    def _kinds(self) -> Int[np.ndarray, "P 2"]:
        """For each agent of each pair, a number shared by policies that stack into a population."""
        return populations.kinds(self.policies)[np.array(self.pairs)]

    def _chunks(
        self, done: Int[np.ndarray, " P"]
    ) -> Iterator[tuple[Int[np.ndarray, " N"], Int[np.ndarray, " N"]]]:
        """The pair and index of the games still to play, pairs of the same kinds together."""
        kinds = np.sort(self._kinds, axis=1)
        for both in np.unique(kinds, axis=0):
            group = np.flatnonzero((kinds == both).all(axis=1))
            size = self.arena.chunk_size()
            ends = np.cumsum(self.games - done[group])
            for begin in range(0, ends[-1], size):
                place = np.arange(begin, min(begin + size, ends[-1]))
                member = np.searchsorted(ends, place, side="right")
                yield group[member], self.games - (ends[member] - place)

    def _add_games(
        self,
        counts: Counts,
        pair: Int[np.ndarray, " N"],
        game: Int[np.ndarray, " N"],
        report: Callable[[int], object],
        journal: Journal | None,
    ) -> None:
        map_index, seat = self.arena.rotation(game, self.fixed_sides)
        # A game depends on who is which player, not on who is named first: one order will do.
        swapped = self._kinds[pair, 0] > self._kinds[pair, 1]
        agents = np.array(self.pairs)[pair].T
        first, second = (
            populations.gathered(self.policies, own)
            for own in np.where(swapped, agents[::-1], agents)
        )
        numbers = pair * self.games + game
        played = self.arena.play(
            first, second, self.seed, numbers, map_index, seat ^ swapped, report, journal
        )
        np.add.at(counts, (pair, map_index, seat), fields_of(played._replace(seat=seat)))


def record(counts: Int64[np.ndarray, "... 5"]) -> Record:
    """The sum of some counts."""
    return Record(*counts.reshape(-1, 5).sum(axis=0).tolist())


def fields_of(outcomes: Outcomes) -> Int64[np.ndarray, "N 5"]:
    """A `Record`'s fields, for each game alone."""
    results = [outcomes.score == points for points in (1, 0.5, 0)]
    columns = [*results, outcomes.ending == Ending.LIMIT, outcomes.cycles]
    return np.stack(columns, axis=-1).astype(np.int64)
