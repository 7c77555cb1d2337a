"""The Decreased model with positions, and a learned correction for what it leaves out.

Axes: 2 armies, `K` unit types, `F` features, `H` hidden units, `N` combats, and the batch last.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float32

from jaxrts.combat.armies import Groups, Prediction, barrier, check_horizon, over_types, per_type
from jaxrts.combat.combats import Combats
from jaxrts.combat.deployment import MAX_ARMY, Deployment, deploy
from jaxrts.combat.timeline import Timeline, UnitStats, combat_timeline, over_units, unit_stats
from jaxrts.compute import backend
from jaxrts.games.microrts import UnitTable, unit_table
from jaxrts.games.microrts.units import MOBILE
from jaxrts.io import arguments

FEATURES, HIDDEN = 43, 16
_MOST_COMBATS = 8192
_STEPS, _RATE, _DECAY = 400, 0.02, 2.0
_FURTHEST = 4
"""In standard deviations. A fight unlike those that were learned from is held to this."""

Features = Float32[Array, "F 2 K *batch"]


class Correction(NamedTuple):
    """The weights of a small network that adjusts each group's predicted survivors."""

    centre: Float32[Array, " F"]
    scale: Float32[Array, " F"]
    hidden: Float32[Array, "H F"]
    bias: Float32[Array, " H"]
    output: Float32[Array, "2 H"]


def spatial(
    units: Deployment,
    horizon: ArrayLike = np.inf,
    table: UnitTable | None = None,
    correction: Correction | None = None,
) -> Prediction:
    """Predicts a microRTS fight unit by unit, from where the units stand.

    Each unit walks straight at its nearest enemy, through anything, and strikes once in range.

    Args:
        units: What `deploy` returns: arrays `[2, U, *batch]`.
        horizon: The most frames that a fight may last: a number, or `[*batch]`.
        table: The unit table. By default, the first stock one.
        correction: That of `fit`. It is not applied to a fight that the horizon cuts short.

    Returns:
        A `Prediction`: the `survivors` `[2, 4, *batch]`, `winner`, `frames` and `stalemate`.
    """
    return predict(unit_stats(table or unit_table()), correction, units, horizon)


@backend.jit
def predict(
    types: UnitStats, correction: Correction | None, units: Deployment, horizon: ArrayLike
) -> Prediction:
    """`spatial`, with the unit table as arrays."""
    with arguments.shapes(f"the units must be [2, U, *batch], with U up to {MAX_ARMY}") as chex:
        chex.assert_shape(units.kind, (2, None, ...))
        chex.assert_axis_dimension_lteq(units.kind, 1, MAX_ARMY)
        chex.assert_equal_shape(list(units))
    check_horizon(horizon, np.shape(units.kind)[2:])
    timeline = combat_timeline(types, units, horizon)
    count, left, features, finished = _features(units, timeline)
    if correction is not None:
        corrected = jnp.clip(jnp.round(_corrected(correction, count, left, features)), 0, count)
        left = jnp.where(finished, corrected, left)
    armed = over_types(left * per_type(jnp.asarray(types.damage), left)) > 0
    stalemate = (over_types(left) > 0).all(axis=0) & ~armed.any(axis=0)
    return Prediction(left.astype(jnp.int32), timeline.frames.astype(jnp.float32), stalemate)


def learned_correction(found: Combats, seed: int) -> Correction:
    """Trains a correction, by AdamW, to bring the predicted survivors near the true ones."""
    types = unit_stats(found.roster.table or unit_table())
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(len(found.combats))[:_MOST_COMBATS].tolist()
    found = found._replace(combats=[found.combats[index] for index in chosen])
    _, actual, horizon = found.arrays()
    hidden = 0.1 * rng.standard_normal((HIDDEN, FEATURES), np.float32)
    return jax.device_get(_learn(types, deploy(found.combats), horizon, actual, hidden))


@backend.jit
def _learn(
    types: UnitStats, units: Deployment, horizon: Any, actual: Any, hidden: Any
) -> Correction:
    import optax  # Slow to import, and most commands have no use for it.

    count, left, features, finished = _features(units, combat_timeline(types, units, horizon))
    weight = (count > 0) * finished / count.sum(axis=(0, 1))
    weight /= jnp.maximum(weight.sum(), 1e-9)
    centre = (features * weight).sum(axis=(1, 2, 3))
    variance = ((features - centre[:, None, None, None]) ** 2 * weight).sum(axis=(1, 2, 3))
    scale = jnp.sqrt(variance) + 0.01

    def loss(weights: Any) -> Float32[Array, ""]:
        guess = _corrected(Correction(centre, scale, *weights), count, left, features)
        # Beyond none or all of a group, a guess that errs on the right side is right.
        low, high = jnp.where(actual == 0, 0, -np.inf), jnp.where(actual == count, count, np.inf)
        return (weight * jnp.sqrt((jnp.clip(guess, low, high) - actual) ** 2 + 0.1)).sum()

    optimiser = optax.adamw(optax.cosine_decay_schedule(_RATE, _STEPS), weight_decay=_DECAY)

    def step(_: int, carry: Any) -> Any:
        weights, state = carry
        change, state = optimiser.update(jax.grad(loss)(weights), state, weights)
        return optax.apply_updates(weights, change), state

    weights = hidden, jnp.zeros(HIDDEN, jnp.float32), jnp.zeros((2, HIDDEN), jnp.float32)
    weights, _ = jax.lax.fori_loop(0, _STEPS, step, (weights, optimiser.init(weights)))
    return Correction(centre, scale, *weights)


def _features(units: Deployment, c: Timeline) -> tuple[Groups, Groups, Features, Array]:
    """Each group's size, survivors and features; and whether the fight ran to an army's end.

    No feature tells the horizon, which in recorded combats would give away how they ended.
    """
    alive, present = c.hp > 0, jnp.asarray(units.hp) > 0
    facts = (
        present,
        alive,
        jnp.maximum(c.hp, 0) / jnp.maximum(units.hp, 1),
        alive & (c.blows == 0),
        c.blows > 0,
        c.lasted / jnp.maximum(c.frames, 1),
        jnp.minimum(c.steps, 10),
        jnp.minimum(c.blows, 10),
    )
    kinds = np.arange(len(MOBILE)).reshape(-1, *[1] * c.frames.ndim)
    member = jnp.asarray(units.kind)[:, :, None] == kinds
    each = barrier([jnp.where(present, fact, 0).astype(jnp.float32) for fact in facts])
    sums = barrier([over_units(jnp.where(member, fact[:, :, None], 0)) for fact in each])
    count, left = sums[:2]
    totals = [jnp.sqrt(over_types(own))[:, None] for own in sums]
    sizes = [jnp.sqrt(count[:, kind, None]) for kind in range(len(MOBILE))]
    features = [
        *map(jnp.sqrt, sums),
        *(own / jnp.maximum(count, 1) for own in sums[1:]),
        *(side for own in totals + sizes for side in (own, own[::-1])),
        *((kinds == kind).astype(np.float32) for kind in range(len(MOBILE))),
    ]
    finished = (over_types(left) == 0).any(axis=0) & (c.frames > 0)
    return count, left, jnp.stack(jnp.broadcast_arrays(*features)), finished


def _corrected(c: Correction, count: Groups, left: Groups, features: Features) -> Groups:
    flat = features.reshape(FEATURES, -1)
    inputs = jnp.clip((flat - c.centre[:, None]) / c.scale[:, None], -_FURTHEST, _FURTHEST)
    hidden = jax.nn.relu(jnp.matmul(c.hidden, inputs, precision="highest") + c.bias[:, None])
    shares = jnp.matmul(c.output, hidden, precision="highest").reshape(2, *count.shape)
    return left + shares[0] * left + shares[1] * (count - left)
