"""The masked distribution over each cell's seven choices. Axis: `U` cells."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Float32, Int, Int32

from jaxrts import noise
from jaxrts.errors import InputError
from jaxrts.games.microrts.gridnet.planes import SIZES
from jaxrts.games.microrts.units import Verb

Logits = Float[Array, "*batch U 78"]
Mask = Bool[Array, "*batch U 78"]

_SERVES = (Verb.MOVE, Verb.HARVEST, Verb.RETURN, Verb.PRODUCE, Verb.PRODUCE, Verb.ATTACK)
"""The verb that reads each choice after the first."""
_EXCLUDED = -1e30


def sample_actions(logits: Logits, mask: Mask, key: noise.Keys) -> Int32[Array, "*batch U 7"]:
    """Legal choices by the softmax, with a key for each game.

    A choice with no legal value is 0. One with a logit that is NaN is -1, which no step accepts.
    """
    batch = logits.shape[:-2]
    seed = noise.seed(key, noise.Purpose.DRAW, jnp.zeros(batch, jnp.int32))
    cells = lax.broadcasted_iota(jnp.int32, logits.shape[:-1], len(batch))
    chosen = []
    for index, (logs, legal) in enumerate(_parts(logits, mask)):
        sums = jnp.cumsum(jnp.where(legal, jnp.exp(logs), 0), axis=-1)
        dice = noise.bits(seed[..., None], cells * len(SIZES) + index)
        point = noise.unit_interval(dice)[..., None] * sums[..., -1:]
        value = jnp.argmax(legal & (sums > point), axis=-1).astype(jnp.int32)
        chosen.append(jnp.where(jnp.isnan(sums[..., -1]), -1, value))
    return jnp.stack(chosen, axis=-1)


def log_probability(
    logits: Logits, mask: Mask, actions: Int[Array, "*batch U 7"]
) -> tuple[Float32[Array, "*batch"], Float32[Array, "*batch"]]:
    """The log-probability of the orders that `actions` give, and the entropy of a game's orders.

    Only idle units count, and only the choices that a verb reads. With no idle unit both are 0.
    """
    picked, entropies, chances = [], [], []
    for index, (logs, legal) in enumerate(_parts(logits, mask)):
        taken = actions[..., index, None] == jnp.arange(SIZES[index])
        picked.append(jnp.where(taken & legal.any(axis=-1, keepdims=True), logs, 0).sum(axis=-1))
        chances.append(jnp.where(legal, jnp.exp(logs), 0))
        entropies.append(-(chances[-1] * jnp.where(legal, logs, 0)).sum(axis=-1))
    total, entropy = picked[0], entropies[0]
    for verb, own, spread in zip(_SERVES, picked[1:], entropies[1:], strict=True):
        total += jnp.where(actions[..., 0] == int(verb), own, 0)
        entropy += chances[0][..., verb] * spread
    return total.sum(axis=-1), entropy.sum(axis=-1)


def _parts(logits: Logits, mask: Mask) -> list[tuple[Array, Array]]:
    """The log-softmax and the mask of each choice."""
    if logits.shape != mask.shape or mask.shape[-1:] != (sum(SIZES),):
        raise InputError(f"logits of shape {logits.shape} do not fit a mask of {mask.shape}")
    mask, ends = jnp.asarray(mask, bool), np.cumsum(SIZES)[:-1]
    # A legal value stays above the excluded ones even if its logit is -inf.
    masked = jnp.where(mask, jnp.maximum(logits.astype(jnp.float32), _EXCLUDED / 2), _EXCLUDED)
    parts = zip(jnp.split(masked, ends, axis=-1), jnp.split(mask, ends, axis=-1), strict=True)
    return [(jax.nn.log_softmax(part), legal) for part, legal in parts]
