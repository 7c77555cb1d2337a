"""Lanchester's square law, on each army's mean unit."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike

from jaxrts.combat.armies import (
    SLACK,
    Armies,
    Groups,
    Parameters,
    Prediction,
    barrier,
    can_be_hurt,
    counts_and_hp,
    incoming_dpf,
    over_types,
    per_type,
    prediction,
    ratio,
    spend_in_order,
)
from jaxrts.compute import backend

_EVEN = 1e-5
_PHASES = 3


@backend.jit
def lanchester(p: Parameters, armies: Armies, horizon: ArrayLike = np.inf) -> Prediction:
    """Predicts a fight with Lanchester's square law, on each army's mean unit.

    Only units that can be hurt are lost. Once one army's are gone, the rest fight on.

    Args:
        p: The statistics of the `K` unit types.
        armies: Both armies, `[2, K, *batch]`.
        horizon: The most frames that a fight may last: a number, or `[*batch]`.

    Returns:
        A `Prediction`: the `survivors` `[2, K, *batch]`, `winner`, `frames` and `stalemate`.
    """
    count, hp = counts_and_hp(p, armies, horizon)

    def goes_on(carry: tuple[Groups, Array, int]) -> Array:
        count, frames, phases = carry
        return (phases < _PHASES) & (can_be_hurt(p, count) & (frames < horizon)).any()

    def phase(carry: tuple[Groups, Array, int]) -> tuple[Groups, Array, int]:
        count, frames, phases = carry
        left, lasted = _phase(p, count, hp, jnp.maximum(horizon - frames, 0))
        cut = lasted >= horizon - frames
        return left, jnp.where(cut, horizon, frames + lasted).astype(jnp.float32), phases + 1

    start = count, jnp.zeros(count.shape[2:], jnp.float32), 0
    return prediction(p, *lax.while_loop(goes_on, phase, start)[:2])


def _phase(p: Parameters, count: Groups, hp: Groups, horizon: Array) -> tuple[Groups, Array]:
    """The survivors, and the frames taken, once an army has lost all that can be hurt."""
    fire, flying = incoming_dpf(p, count), per_type(p.flying, count)
    exposed = barrier(jnp.where(fire > 0, count, 0))
    size, targets = over_types(count), over_types(exposed)
    layers = []
    for own in (flying, ~flying):
        units = jnp.where(own, exposed, 0)
        layers.append([ratio(over_types(units * f), over_types(units)) for f in (hp, fire)])
    (air_hp, air_fire), (ground_hp, ground_fire) = layers
    blend = ratio(air_hp * air_fire + ground_hp * ground_fire, air_hp + ground_hp)
    # The units that an army loses a frame to each unit of the other.
    rate = ratio(ratio(blend, size[::-1]), ratio(over_types(exposed * hp), targets))
    size, targets, rate = barrier((size, targets, rate))
    other, pace = size[::-1], jnp.sqrt(rate[0] * rate[1])
    mutual = pace > 0
    rival = other * jnp.sqrt(ratio(rate, rate[::-1]))
    # When each army is down to those that cannot be hurt: size cosh - rival sinh = safe.
    safe = size - targets
    root = jnp.sqrt(safe**2 + rival**2 - size**2)
    curved = jnp.log((size + rival) / (safe + root)) / pace
    even = (abs(size - rival) <= _EVEN * size) & (safe == 0)
    curved = jnp.where(even, jnp.log(2 * size / SLACK) / pace, curved)
    ends = jnp.where(mutual, curved, targets / (rate * other))
    ends = barrier(jnp.where((targets > 0) & (ends == ends), ends, jnp.inf))
    soonest = jnp.minimum(ends[0], ends[1])
    frames = barrier(jnp.where(soonest < jnp.inf, jnp.minimum(soonest, horizon), 0))
    growth = jnp.exp(pace * frames)
    curve = (jnp.where(even, 0, size - rival) * growth + (size + rival) / growth) / 2
    remaining = jnp.where(mutual, curve, size - rate * other * frames)
    gone = (ends <= frames) | even & (soonest <= frames)
    lost = jnp.where(gone, targets, jnp.floor(size - remaining + SLACK))
    return barrier(count - spend_in_order(p, count, exposed, barrier(lost))), frames
