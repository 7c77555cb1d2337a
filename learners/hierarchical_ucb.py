"""McRave's UCB over a hierarchy, such as build, opener and transition. With one level it is flat.

A strategy is an element at each level. Axes: `A` strategies, `L` levels, `E` elements.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float32, Int, Int32

from jaxrts.errors import InputError

__all__ = ["Constants", "Counts", "choose", "init", "number", "update", "values"]


class Constants(NamedTuple):
    """The defaults are McRave's of 2020."""

    exponent: float = 1 / 3
    """UCB1 has 1/2."""
    unbeaten: bool = True
    """Whether an element that has never lost is valued like an untried one."""

    def check(self) -> None:
        if not 0 < self.exponent <= 10:
            raise InputError(f"the exponent is {self.exponent}: it must be above 0, up to 10")


class Counts(NamedTuple):
    wins: Int32[Array, " E"]
    losses: Int32[Array, " E"]
    games: Int32[Array, ""]


def number(strategies: Sequence[Sequence[str]]) -> Int32[np.ndarray, "A L"]:
    """Each strategy's elements, numbered as they first appear. Each build has its own."""
    found: dict[tuple[str, int, str], int] = {}
    rows = [
        [found.setdefault((names[0], level, name), len(found)) for level, name in enumerate(names)]
        for names in strategies
    ]
    return np.array(rows, np.int32)


def init(elements: int) -> Counts:
    return Counts(jnp.zeros(elements, jnp.int32), jnp.zeros(elements, jnp.int32), jnp.int32(0))


def values(counts: Counts, constants: Constants = Constants()) -> Float32[Array, " E"]:
    tries = counts.wins.astype(jnp.float32) + counts.losses
    bonus = (2 * jnp.log(jnp.maximum(counts.games, 1)) / tries) ** constants.exponent
    endless = (tries == 0) | (counts.losses == 0) & constants.unbeaten
    return jnp.where(endless, jnp.inf, counts.wins / tries + bonus)


def choose(
    counts: Counts,
    elements: Int[Array, "A L"],
    allowed: Bool[Array, " A"],
    constants: Constants = Constants(),
) -> Int32[Array, ""]:
    """Level by level, the best element that an allowed strategy has. Ties go to the lowest."""
    worth = values(counts, constants)
    for level in elements.T:
        own = jnp.where(allowed, worth[level], -jnp.inf)
        allowed &= level == jnp.where(own == own.max(), level, len(worth)).min()
    return allowed.argmax()


def update(counts: Counts, chosen: Int[Array, " L"], won: Bool[ArrayLike, ""]) -> Counts:
    """Counts a game for each of a strategy's elements."""
    win = jnp.asarray(won, jnp.int32)
    wins, losses = counts.wins.at[chosen].add(win), counts.losses.at[chosen].add(1 - win)
    return Counts(wins, losses, counts.games + 1)
