"""Playing numbered games on a list of maps, in any game. Axes: `N` games, `S` maps."""

import abc
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import jax
import numpy as np
from jaxtyping import ArrayLike, Int

from jaxrts import backend, cluster
from jaxrts.errors import InputError
from jaxrts.experiments.journal import Journal
from jaxrts.fixtures import Fixtures, per_game
from jaxrts.game import take
from jaxrts.policy import Policy
from jaxrts.runner import Outcomes, as_they_end, game_keys

MAX_MAPS = 256
_GAMES_PER_LANE = 64


class Venue(abc.ABC):
    """What `Arena` and `TronArena` share."""

    plays: ClassVar[str]
    """The game's name."""
    game: Any
    maps: Sequence[Any]
    names: tuple[str, ...]
    max_cycles: int
    _groups: list[tuple[Int[np.ndarray, " S"], Any]]
    """The numbers and the start states of the maps that share batches."""

    @abc.abstractmethod
    def config(self) -> dict[str, Any]:
        """All that affects results, for `open_run`: contents count, and file names do not."""

    def starts(self) -> Any:
        """A game at time 0 on each map, if they have one size."""
        if len(self._groups) > 1:
            raise InputError("maps of different sizes do not stack: see Arena.one_size")
        return self._groups[0][1]

    def rotation(
        self, numbers: Int[ArrayLike, " N"], fixed_sides: bool = False
    ) -> tuple[Int[np.ndarray, " N"], Int[np.ndarray, " N"]]:
        """The map and the seat of each game: both seats on one map, then on to the next map."""
        turn, seat = np.divmod(np.asarray(numbers), 1 if fixed_sides else 2)
        return turn % len(self.maps), seat

    def chunk_size(self) -> int:
        """How many games to `play` between checkpoints, so that batches are full."""
        lanes = min(backend.lanes(take(starts, 0)) for _, starts in self._groups)
        return lanes * backend.workers() * cluster.shares() * _GAMES_PER_LANE

    def play(
        self,
        first: Policy,
        second: Policy,
        seed: int,
        numbers: Int[ArrayLike, " N"],
        map_index: Int[ArrayLike, " #N"] = 0,
        seat: Int[ArrayLike, " #N"] = 0,
        progress: Callable[[int], object] | None = None,
        journal: Journal | None = None,
    ) -> Outcomes:
        """The games with these numbers, in the order given; `first` is player `seat`.

        Either policy may hold parameters for each of the `N` games. A result depends on the seed
        and the game's number, and not on which games are played with it. A `journal` keeps
        the games of costly policies as they end, and spares those that it already holds.
        """
        numbers = np.asarray(numbers)
        if numbers.ndim != 1:
            raise InputError(f"the games' numbers have shape {numbers.shape}: expected one axis")
        games = len(numbers)
        map_index = per_game("map_index", map_index, games, len(self.maps))
        seat = per_game("seat", seat, games, 2)
        first, second = jax.device_get((first, second))
        for size in (first.population(), second.population()):
            if size not in (None, games):
                raise InputError(f"a policy has parameters for {size} games, not {games}")
        outcomes = Outcomes.blank(games)
        report = progress or (lambda games: None)
        journal = journal if first.costly or second.costly else None
        known = journal.recall(numbers, outcomes) if journal else np.zeros(games, bool)
        report(int(known.sum()))
        for members, starts in self._groups:
            if not (here := np.flatnonzero(np.isin(map_index, members) & ~known)).size:
                continue
            fixtures = Fixtures.checked(
                self.game,
                starts,
                first.take(here),
                second.take(here),
                game_keys(seed, numbers[here]),
                np.searchsorted(members, map_index[here]),
                seat[here],
            )
            for index, part in as_they_end(self.game, fixtures):
                outcomes.put(here[index], part)
                if journal:
                    journal.note(numbers[here[index]], part)
                report(len(index))
        return outcomes


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The names, fit to write as UTF-8, with repeats numbered: `a`, `a #2`."""
    found: dict[str, None] = {}
    for name in names:
        name = name.encode(errors="backslashreplace").decode()
        label, count = name, 1
        while label in found:
            count += 1
            label = f"{name} #{count}"
        found[label] = None
    return tuple(found)
