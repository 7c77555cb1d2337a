"""Varied start positions, of which those for testing are kept apart. Axis: `N` games."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int, Int32, UInt32

from jaxrts import files, noise
from jaxrts.arguments import MAX_SEED, check_range
from jaxrts.experiments import populations
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.tron_arena import TronArena
from jaxrts.game import stack_on_host, take
from jaxrts.games import tron
from jaxrts.games.microrts import Kind
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.variation import varied
from jaxrts.policy import Policy
from jaxrts.runner import Outcomes, play

MAP = "basesWorkers16x16A"
SHIFT = 2
_POSITIONS = 512
_TRON_MAPS = 128


@dataclasses.dataclass(frozen=True)
class Starts:
    """Positions of any game. The even ones are for training and the odd ones for testing."""

    game: Any
    positions: Any
    """A state with one batch axis."""
    config: Mapping[str, Any]
    """All that affects results."""
    plays: str = "microrts"
    """The game's name."""

    def pick(
        self, words: UInt32[np.ndarray, "N 2"], testing: bool
    ) -> tuple[Any, Int32[np.ndarray, " N"]]:
        """A position and a seat for each key. A lone position serves both purposes."""
        start, seat = self._draw(words, testing)
        return take(self.positions, start), seat

    def play(
        self,
        sides: tuple[Sequence[Policy], Sequence[Policy]],
        pairs: tuple[Int[np.ndarray, " N"], Int[np.ndarray, " N"]],
        words: UInt32[np.ndarray, "N 2"],
        testing: bool,
    ) -> Outcomes:
        """Game i is between `sides[0][pairs[0][i]]` and `sides[1][pairs[1][i]]`."""
        outcomes = Outcomes.blank(len(words))
        for outer, first in populations.grouped(sides[0], pairs[0]):
            for inner, second in populations.grouped(sides[1], pairs[1][outer]):
                own = words[outer[inner]]
                start, seat = self._draw(own, testing)
                match = self.game, self.positions, first.take(inner), second, noise.keys_from(own)
                outcomes.put(outer[inner], play(*match, start=start, seat=seat))
        return outcomes

    def _draw(self, words: UInt32[np.ndarray, "N 2"], testing: bool) -> tuple[Any, Any]:
        count = len(self.game.clock(self.positions))
        pool = np.arange(count)[int(testing and count > 1) :: 2]
        dice = noise.branch(words, noise.Purpose.MAP)
        return pool[dice[:, 0] % len(pool)], (dice[:, 1] & 1).astype(np.int32)


def varied_starts(
    arena: Arena, shift: int = SHIFT, forces: Mapping[Kind, int] | None = None, seed: int = 0
) -> Starts:
    """Up to 512 different starts on the arena's maps.

    Each unit stands up to `shift` steps from its place, and each player has `forces` more.
    """
    check_range("shift", shift, 0, 16)
    forces = {k: check_range(f"the {k.label} force", n, 0, 32) for k, n in (forces or {}).items()}
    dice = np.random.default_rng(check_range("the seed of the starts", seed, 0, MAX_SEED))
    maps, table = arena.one_size().maps, arena.game.table
    turns = range(max(_POSITIONS // 2, len(maps)))
    twice = (maps[turn % len(maps)] for turn in turns for _ in range(2))
    drawn = [varied(position, dice, shift, forces, table) for position in twice]
    states = [from_map(m, arena.max_cycles) for m in (dict.fromkeys(drawn) if shift else drawn)]
    config = {"shift": shift, "forces": {k.label: n for k, n in forces.items()}, "starts": seed}
    return Starts(arena.game, stack_on_host(states), arena.config() | config)


def tron_starts(maps: Sequence[files.PathLike] = (), seed: int = 0) -> Starts:
    """The given maps, for both purposes, or else 128 generated ones, half of them for tests."""
    boards: list[Any] = [board for board in maps for _ in range(2)]
    seeds = np.random.default_rng(seed).choice(MAX_SEED, _TRON_MAPS, replace=False)
    arena = TronArena(boards or [tron.random_map(seed=own) for own in seeds])
    return Starts(arena.game, arena.starts(), arena.config(), arena.plays)
