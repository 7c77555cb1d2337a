"""McRave's UCB over a hierarchy, such as build, opener and transition. With one level it is flat.

A strategy is an element at each level. Axes: `A` strategies, `L` levels, `E` elements.

Examples:
    >>> elements = number([["rush", "early"], ["rush", "late"], ["macro", "late"]])
    >>> counts = update(init(5), elements[0], won=False)
    >>> int(choose(counts, elements, jnp.ones(3, bool)))
    2
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float32, Int, Int32

from jaxrts.errors import InputError
from jaxrts.io import arguments

__all__ = ["Constants", "Counts", "choose", "init", "number", "update", "values"]


class Constants(NamedTuple):
    """The settings of the bandit. The defaults are McRave's of 2020."""

    exponent: float = 1 / 3
    """The power of the exploration bonus. UCB1 has 1/2."""
    unbeaten: bool = True
    """Whether an element that has never lost is valued like an untried one."""

    def check(self) -> None:
        """Raises `InputError` unless the exponent is above 0 and at most 10."""
        if not 0 < self.exponent <= 10:
            raise InputError(f"the exponent is {self.exponent}: it must be above 0, up to 10")


class Counts(NamedTuple):
    """The wins and losses of each element, and the number of games in all."""

    wins: Int32[Array, " E"]
    losses: Int32[Array, " E"]
    games: Int32[Array, ""]


def number(strategies: Sequence[Sequence[str]]) -> Int32[np.ndarray, "A L"]:
    """Numbers the elements of strategies. Equal names under different builds are different.

    Args:
        strategies: `A` lists of a name at each of `L` levels, the build first.

    Returns:
        `[A, L]`, numbered from 0 in order of first appearance.
    """
    found: dict[tuple[str, int, str], int] = {}
    rows = [
        [found.setdefault((names[0], level, name), len(found)) for level, name in enumerate(names)]
        for names in strategies
    ]
    return np.array(rows, np.int32)


def init(elements: int) -> Counts:
    """Makes the counts before any game.

    Args:
        elements: How many elements there are, over all levels.

    Returns:
        `Counts` of zeros, shape `[elements]`.
    """
    return Counts(jnp.zeros(elements, jnp.int32), jnp.zeros(elements, jnp.int32), jnp.int32(0))


def values(counts: Counts, constants: Constants = Constants()) -> Float32[Array, " E"]:
    """Computes each element's upper confidence bound.

    Args:
        counts: the results so far.
        constants: the settings.

    Returns:
        `[E]`, infinite for an untried element.
    """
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
    """Chooses a strategy by taking the best element at each level. Ties go to the lowest number.

    Args:
        counts: the results so far.
        elements: `[A, L]`, from `number`.
        allowed: `[A]`, the strategies that may be chosen.
        constants: the settings.

    Returns:
        The strategy's index.
    """
    arguments.check_shape("whether each strategy is allowed", allowed, elements.shape[:1])
    worth = values(counts, constants)
    for level in elements.T:
        own = jnp.where(allowed, worth[level], -jnp.inf)
        allowed &= level == jnp.where(own == own.max(), level, len(worth)).min()
    return allowed.argmax()


def update(counts: Counts, chosen: Int[Array, " L"], won: Bool[ArrayLike, ""]) -> Counts:
    """Records a game for each element of the strategy that was played.

    Args:
        counts: the results so far.
        chosen: `[L]`, the strategy's row of `number`.
        won: whether it won.

    Returns:
        The new counts.
    """
    win = jnp.asarray(won, jnp.int32)
    wins, losses = counts.wins.at[chosen].add(win), counts.losses.at[chosen].add(1 - win)
    return Counts(wins, losses, counts.games + 1)
