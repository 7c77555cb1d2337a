"""Successive halving (Karnin, Koren and Somekh, 2013): finding the best of many arms.

Each round plays every surviving arm equally often and keeps the better half. The sizes shrink, so
this runs on the host. Axes: `n` surviving arms.

Examples:
    >>> import jax
    >>> state, rewards = init(4, jax.random.key(0)), np.array([0.1, 0.4, 0.9, 0.2])
    >>> while len(arms := survivors(state)) > 1:
    ...     state = tell(state, rewards[arms])
    >>> arms.tolist()
    [2]
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float64, Int64, Key

from jaxrts.compute import draws
from jaxrts.errors import InputError
from jaxrts.io import arguments

__all__ = ["Halving", "init", "survivors", "tell"]


class Halving(NamedTuple):
    """The arms, best first, of which the first `alive` survive."""

    arms: Int64[np.ndarray, " arms"]
    totals: Float64[np.ndarray, " arms"]
    """Each arm's rewards over all its rounds."""
    alive: int


def init(arms: int, key: Key[Array, ""]) -> Halving:
    """Starts with every arm alive.

    Args:
        arms: how many there are.
        key: shuffles them, which settles ties.

    Returns:
        The state before the first round.
    """
    arms = arguments.check_range("the number of arms", arms, 1, 2**31 - 1)
    return Halving(np.asarray(draws.permutation(key, arms), np.int64), np.zeros(arms), arms)


def survivors(state: Halving) -> Int64[np.ndarray, " n"]:
    """Lists the arms to play next. When one is left, it is the answer.

    Args:
        state: From `init` or `tell`.

    Returns:
        The arms' numbers, shape `[n]`.
    """
    return state.arms[: state.alive]


def tell(state: Halving, rewards: Float[ArrayLike, " n"]) -> Halving:
    """Records a round, and keeps the half of the arms with the highest totals over all rounds.

    Args:
        state: the state before the round.
        rewards: `[n]`, the total reward of each of the `survivors` in this round.

    Returns:
        The state after it.
    """
    alive, rewards = state.alive, np.asarray(rewards, np.float64)
    if rewards.shape != (alive,) or not np.isfinite(rewards).all():
        raise InputError(f"a round has {alive} finite rewards, one for each survivor")
    totals = state.totals + np.pad(rewards, (0, len(state.arms) - alive))
    order = np.r_[np.argsort(-totals[:alive], kind="stable"), alive : len(totals)]
    return Halving(state.arms[order], totals[order], -(-alive // 2))
