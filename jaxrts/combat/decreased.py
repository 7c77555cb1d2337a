"""The Decreased model: firepower falls with every death."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float32

from jaxrts.combat.armies import (
    Armies,
    Groups,
    Parameters,
    Prediction,
    barrier,
    by_attackers,
    counts_and_hp,
    incoming_dpf,
    over_types,
    per_type,
    prediction,
    target_ranks,
)
from jaxrts.compute import backend

_SAME_TIME = 0.001


class _Fight(NamedTuple):
    units: Groups
    front: Groups
    """The hit points of each group's first unit."""
    frames: Float32[Array, "*batch"]
    going: Bool[Array, "*batch"]


@backend.jit
def decreased(p: Parameters, armies: Armies, horizon: ArrayLike = np.inf) -> Prediction:
    """Predicts a fight with the Decreased model, in which firepower falls with every death.

    Each army fires at one unit, the first in target order that it can hurt, until one dies.

    Args:
        p: The statistics of the `K` unit types.
        armies: Both armies, `[2, K, *batch]`.
        horizon: The most frames that a fight may last: a number, or `[*batch]`.

    Returns:
        A `Prediction`: the `survivors` `[2, K, *batch]`, `winner`, `frames` and `stalemate`.

    Examples:
        >>> from jaxrts.combat import microrts_roster
        >>> roster = microrts_roster()
        >>> outcome = decreased(roster.parameters, roster.armies({"Heavy": 3}, {"Worker": 2}))
        >>> int(outcome.winner), outcome.survivors.sum(axis=1).tolist()
        (0, [3, 0])
    """
    count, hp = counts_and_hp(p, armies, horizon)
    orders = barrier([per_type(row, count) for row in target_ranks(p)])

    def next_death(f: _Fight) -> _Fight:
        fire = incoming_dpf(p, f.units)
        place = jnp.where((f.units > 0) & (fire > 0), by_attackers(p, f.units, orders), jnp.inf)
        place = barrier(place)
        first = barrier(over_types(place, jnp.minimum))
        target = (place == first[:, None]) & (place < jnp.inf)
        needs = barrier(jnp.where(target, f.front / fire, jnp.inf))
        soonest = over_types(needs, jnp.minimum).min(axis=0)
        step = barrier(jnp.where(soonest < jnp.inf, jnp.minimum(soonest, horizon - f.frames), 0))
        dies = f.going & (needs <= step + _SAME_TIME)
        front = jnp.where(dies, hp, jnp.where(target, f.front - step * fire, f.front))
        going = f.going & (soonest <= step)
        return barrier(_Fight(f.units - dies, front, f.frames + jnp.where(f.going, step, 0), going))

    begun = jnp.zeros(count.shape[2:], jnp.float32), jnp.ones(count.shape[2:], bool)
    fight = lax.while_loop(lambda f: f.going.any(), next_death, _Fight(count, hp, *begun))
    return prediction(p, fight.units, fight.frames)
