"""The Decreased model: firepower falls with every death."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float32

from jaxrts import backend
from jaxrts.combat.armies import (
    Armies,
    Groups,
    Parameters,
    Prediction,
    by_attackers,
    concluded,
    fence,
    incoming,
    over_types,
    per_type,
    places,
    unpacked,
)

_SAME_TIME = 0.001


class _Fight(NamedTuple):
    units: Groups
    front: Groups
    """The hit points of each group's first unit."""
    frames: Float32[Array, "*batch"]
    going: Bool[Array, "*batch"]


@backend.jit
def decreased(p: Parameters, armies: Armies, horizon: ArrayLike = np.inf) -> Prediction:
    """Each army fires at one unit, the first in target order that it can hurt, until one dies."""
    count, hp = unpacked(p, armies)
    orders = fence([per_type(row, count) for row in places(p)])

    def next_death(f: _Fight) -> _Fight:
        fire = incoming(p, f.units)
        place = jnp.where((f.units > 0) & (fire > 0), by_attackers(p, f.units, orders), jnp.inf)
        place = fence(place)
        first = fence(over_types(place, jnp.minimum))
        target = (place == first[:, None]) & (place < jnp.inf)
        needs = fence(jnp.where(target, f.front / fire, jnp.inf))
        soonest = over_types(needs, jnp.minimum).min(axis=0)
        step = fence(jnp.where(soonest < jnp.inf, jnp.minimum(soonest, horizon - f.frames), 0))
        dies = f.going & (needs <= step + _SAME_TIME)
        front = jnp.where(dies, hp, jnp.where(target, f.front - step * fire, f.front))
        going = f.going & (soonest <= step)
        return fence(_Fight(f.units - dies, front, f.frames + jnp.where(f.going, step, 0), going))

    begun = jnp.zeros(count.shape[2:], jnp.float32), jnp.ones(count.shape[2:], bool)
    fight = lax.while_loop(lambda f: f.going.any(), next_death, _Fight(count, hp, *begun))
    return concluded(p, fight.units, fight.frames)
