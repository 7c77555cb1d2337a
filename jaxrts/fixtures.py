"""The games that `play` is asked for, and what came of them. Axes: `N` games, `S` positions."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float32, Int, Int8, Int32, Key, UInt32

from jaxrts.errors import InputError
from jaxrts.game import Game
from jaxrts.noise import keys_from
from jaxrts.policy import Policy


class Outcomes(NamedTuple):
    """How each game ended."""

    winner: Int8[np.ndarray, " N"]
    """Player 0 or 1, or -1 in a draw."""
    ending: Int8[np.ndarray, " N"]
    """An `Ending`."""
    cycles: Int32[np.ndarray, " N"]
    """The time at the end."""
    seat: Int8[np.ndarray, " N"]
    """Which player the first policy was."""

    @property
    def score(self) -> Float32[np.ndarray, " N"]:
        """The first policy's: 1 for a win, 1/2 for a draw."""
        return np.where(self.winner < 0, 0.5, self.winner == self.seat).astype(np.float32)

    def put(self, index: Int[np.ndarray, " n"], part: "Outcomes") -> None:
        for kept, new in zip(self, part, strict=True):
            kept[index] = new

    @staticmethod
    def blank(games: int) -> "Outcomes":
        return Outcomes(*(np.zeros(games, kind) for kind in (np.int8, np.int8, np.int32, np.int8)))


Finished = tuple[Int[np.ndarray, " n"], Outcomes]
"""Which games have just ended, and how."""


class Fixtures(NamedTuple):
    """A list of games. On the host its arrays are NumPy's, so picking some compiles nothing."""

    starts: Any
    """A state of batch shape `[S]`."""
    start: Int32[np.ndarray, " N"]
    seat: Int32[np.ndarray, " N"]
    words: UInt32[np.ndarray, "N 2"]
    """The keys' data."""
    first: Policy
    second: Policy

    @property
    def keys(self) -> Key[Array, " N"]:
        return keys_from(self.words)

    def subset(self, numbers: Any) -> "Fixtures":
        return Fixtures(
            self.starts,
            self.start[numbers],
            self.seat[numbers],
            self.words[numbers],
            self.first.take(numbers),
            self.second.take(numbers),
        )

    @staticmethod
    def checked(
        game: Game,
        starts: Any,
        first: Policy,
        second: Policy,
        keys: Key[Array, " N"],
        start: Int[ArrayLike, " #N"] | None,
        seat: Int[ArrayLike, " #N"],
    ) -> "Fixtures":
        words = np.asarray(jax.random.key_data(keys))
        if words.ndim != 2 or not len(words):
            raise InputError(f"play takes one key for each game, not keys of shape {keys.shape}")
        games = len(words)
        starts, first, second = jax.device_get((starts, first, second))
        batch = np.shape(game.clock(starts))
        if len(batch) > 1:
            raise InputError(f"the start positions have batch shape {batch}: expected one axis")
        if not batch:
            starts = jax.tree.map(lambda field: field[..., None], starts)
        positions = len(game.clock(starts))
        for policy in (first, second):
            if not isinstance(policy, Policy):
                raise InputError(f"{policy!r} is not a Policy")
            if policy.population() not in (None, games):
                raise InputError(
                    f"a policy has parameters for {policy.population()} games, "
                    f"but there are {games} keys"
                )
        if start is None:
            start = np.arange(games) % positions
        numbers = per_game("start", start, games, positions), per_game("seat", seat, games, 2)
        return Fixtures(starts, *numbers, words[:, [0, -1]], first, second)


def per_game(name: str, values: Any, games: int, bound: int) -> Int32[np.ndarray, " N"]:
    """One number below `bound` for each game, from one for all or one for each."""
    array = np.asarray(values)
    if array.shape not in ((), (games,)) or not np.isin(array, np.arange(bound)).all():
        raise InputError(f"{name} must be a number from 0 to {bound - 1}, or {games} of them")
    return np.broadcast_to(array, games).astype(np.int32)
