"""Successive halving (Karnin, Koren and Somekh, 2013): finding the best of many arms.

Each round plays every surviving arm equally often and keeps the better half. The sizes shrink, so
this runs on the host. Axes: `n` surviving arms.
"""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float64, Int64, Key

from jaxrts.errors import InputError

__all__ = ["Halving", "init", "survivors", "tell"]


class Halving(NamedTuple):
    """Arms are kept best first, so the survivors are always the first `alive`."""

    arms: Int64[np.ndarray, " arms"]
    totals: Float64[np.ndarray, " arms"]
    """Each arm's rewards over all its rounds."""
    alive: int


def init(arms: int, key: Key[Array, ""]) -> Halving:
    """The key settles ties."""
    if not isinstance(arms, int | np.integer) or not 1 <= arms < 2**31:
        raise InputError(f"there are {arms} arms: the range is 1 to {2**31 - 1:,}")
    order = np.asarray(jax.random.permutation(key, int(arms)), np.int64)
    return Halving(order, np.zeros(arms), int(arms))


def survivors(state: Halving) -> Int64[np.ndarray, " n"]:
    """The arms to play next. When one is left, it is the answer."""
    return state.arms[: state.alive]


def tell(state: Halving, rewards: Float[ArrayLike, " n"]) -> Halving:
    """Takes each survivor's total reward in this round."""
    alive, rewards = state.alive, np.asarray(rewards, np.float64)
    if rewards.shape != (alive,) or not np.isfinite(rewards).all():
        raise InputError(f"a round has {alive} finite rewards, one for each survivor")
    totals = state.totals + np.pad(rewards, (0, len(state.arms) - alive))
    order = np.r_[np.argsort(-totals[:alive], kind="stable"), alive : len(totals)]
    return Halving(state.arms[order], totals[order], -(-alive // 2))
