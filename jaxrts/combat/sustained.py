"""The Sustained model: armies keep their first firepower to the end."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from jaxrts import backend
from jaxrts.combat.armies import (
    SLACK,
    Armies,
    Parameters,
    Prediction,
    concluded,
    fence,
    over_types,
    per_type,
    ratio,
    spent,
    spread,
    unpacked,
)


@backend.jit
def sustained(p: Parameters, armies: Armies, horizon: ArrayLike = np.inf) -> Prediction:
    """The army that needs less time to kill the other wins, and takes that long's damage."""
    count, hp = unpacked(p, armies)
    health, flying = fence(count * hp), per_type(p.flying, count)
    dual = ((p.dpf > 0) & p.flying).any(axis=1) & ((p.dpf > 0) & ~p.flying).any(axis=1)
    dedicated, shared = (spread(count[::-1], p.dpf * own[:, None]) for own in (~dual, dual))

    def layer(own: Array) -> tuple[Array, Array, Array]:
        """Its hit points, and the dedicated and the dual damage that it can expect a frame."""
        weights = jnp.where(own, health, 0)
        total = over_types(weights)
        return fence((total, *(ratio(over_types(weights * f), total) for f in (dedicated, shared))))

    (air, air_only, air_dual), (ground, ground_only, ground_dual) = layer(flying), layer(~flying)
    air_time, ground_time = ratio(air, air_only), ratio(ground, ground_only)
    lasts = jnp.where(
        air_time > ground_time,
        jnp.maximum(ratio(air, air_only + air_dual), ground_time),
        jnp.maximum(ratio(ground, ground_only + ground_dual), air_time),
    )
    in_turn = ratio(air, air_dual) + ratio(ground, ground_dual)
    lasts = fence(jnp.where(jnp.isinf(air_time) & jnp.isinf(ground_time), in_turn, lasts))
    # If neither army can be destroyed, the fight lasts while anything can be.
    clearing = [
        ratio(h, rate)
        for h, rate in ((air, air_only + air_dual), (ground, ground_only + ground_dual))
    ]
    partial = jnp.stack([jnp.where(jnp.isinf(own), 0, own) for own in clearing]).max(axis=(0, 1))
    frames = jnp.minimum(lasts[0], lasts[1])
    frames = fence(jnp.minimum(jnp.where(jnp.isinf(frames), partial, frames), horizon))

    for own, rate in ((flying, air_only), (~flying, ground_only)):
        health = fence(health - spent(p, count, fence(jnp.where(own, health, 0)), frames * rate))
    rate = jnp.where(flying, air_dual[:, None], ground_dual[:, None])
    needs = fence(jnp.where(rate > 0, health / rate, 0))
    health -= rate * spent(p, count, needs, jnp.stack([frames, frames]))
    destroyed = lasts * (1 - SLACK) <= frames
    return concluded(p, jnp.where(destroyed[:, None], 0, health / hp), frames)
