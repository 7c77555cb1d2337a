"""The Sustained model: armies keep their first firepower to the end."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from jaxrts.combat.armies import (
    SLACK,
    Armies,
    Parameters,
    Prediction,
    barrier,
    counts_and_hp,
    over_types,
    per_type,
    prediction,
    ratio,
    spend_in_order,
    type_product,
)
from jaxrts.compute import backend


@backend.jit
def sustained(p: Parameters, armies: Armies, horizon: ArrayLike = np.inf) -> Prediction:
    """Predicts a fight with the Sustained model, in which armies keep their first firepower.

    The army that needs less time to kill the other wins, and takes damage for that time.

    Args:
        p: The statistics of the `K` unit types.
        armies: Both armies, `[2, K, *batch]`.
        horizon: The most frames that a fight may last: a number, or `[*batch]`.

    Returns:
        A `Prediction`: the `survivors` `[2, K, *batch]`, `winner`, `frames` and `stalemate`.
    """
    count, hp = counts_and_hp(p, armies, horizon)
    health, flying = barrier(count * hp), per_type(p.flying, count)
    dual = ((p.dpf > 0) & p.flying).any(axis=1) & ((p.dpf > 0) & ~p.flying).any(axis=1)
    dedicated, shared = (type_product(count[::-1], p.dpf * own[:, None]) for own in (~dual, dual))

    def layer(own: Array) -> tuple[Array, Array, Array]:
        """A layer's hit points, and its damage a frame from one-layer and dual attackers."""
        weights = jnp.where(own, health, 0)
        total = over_types(weights)
        return barrier(
            (total, *(ratio(over_types(weights * f), total) for f in (dedicated, shared)))
        )

    (air, air_only, air_dual), (ground, ground_only, ground_dual) = layer(flying), layer(~flying)
    air_time, ground_time = ratio(air, air_only), ratio(ground, ground_only)
    clearing = ratio(air, air_only + air_dual), ratio(ground, ground_only + ground_dual)
    lasts = jnp.where(
        air_time > ground_time,
        jnp.maximum(clearing[0], ground_time),
        jnp.maximum(clearing[1], air_time),
    )
    in_turn = ratio(air, air_dual) + ratio(ground, ground_dual)
    lasts = barrier(jnp.where(jnp.isinf(air_time) & jnp.isinf(ground_time), in_turn, lasts))
    # If neither army can be destroyed, the fight lasts while anything can be.
    partial = jnp.stack([jnp.where(jnp.isinf(own), 0, own) for own in clearing]).max(axis=(0, 1))
    frames = jnp.minimum(lasts[0], lasts[1])
    frames = barrier(jnp.minimum(jnp.where(jnp.isinf(frames), partial, frames), horizon))

    for own, rate in ((flying, air_only), (~flying, ground_only)):
        health = barrier(
            health - spend_in_order(p, count, barrier(jnp.where(own, health, 0)), frames * rate)
        )
    rate = jnp.where(flying, air_dual[:, None], ground_dual[:, None])
    needs = barrier(jnp.where(rate > 0, health / rate, 0))
    health -= rate * spend_in_order(p, count, needs, jnp.stack([frames, frames]))
    destroyed = lasts * (1 - SLACK) <= frames
    return prediction(p, jnp.where(destroyed[:, None], 0, health / hp), frames)
