"""The masked distribution over each cell's seven choices. Axis: `U` cells."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Float32, Int, Int32

from jaxrts.compute import noise
from jaxrts.games.microrts.grid_codes import SIZES
from jaxrts.games.microrts.units import Verb
from jaxrts.io import arguments

Logits = Float[Array, "*batch U 78"]
Mask = Bool[Array, "*batch U 78"]

_VERB_OF_CHOICE = (Verb.MOVE, Verb.HARVEST, Verb.RETURN, Verb.PRODUCE, Verb.PRODUCE, Verb.ATTACK)
"""The verb that reads each choice after the first."""
_EXCLUDED = -1e30


def sample_actions(logits: Logits, mask: Mask, key: noise.Keys) -> Int32[Array, "*batch U 7"]:
    """Samples each cell's seven choices from the softmax over their legal values.

    Args:
        logits: `[*batch, U, 78]`.
        mask: `[*batch, U, 78]`, from `action_mask`.
        key: one for each game, `[*batch]`.

    Returns:
        `[*batch, U, 7]`. A choice with no legal value is 0, and one with a NaN logit is -1, which
        no step accepts.
    """
    batch = logits.shape[:-2]
    seed = noise.seed(key, noise.Purpose.DRAW, jnp.zeros(batch, jnp.int32))
    cells = lax.broadcasted_iota(jnp.int32, logits.shape[:-1], len(batch))
    chosen = []
    for index, (logs, legal) in enumerate(_parts(logits, mask)):
        sums = jnp.cumsum(jnp.where(legal, jnp.exp(logs), 0), axis=-1)
        bits = noise.bits(seed[..., None], cells * len(SIZES) + index)
        point = noise.unit_interval(bits)[..., None] * sums[..., -1:]
        value = jnp.argmax(legal & (sums > point), axis=-1).astype(jnp.int32)
        chosen.append(jnp.where(jnp.isnan(sums[..., -1]), -1, value))
    return jnp.stack(chosen, axis=-1)


def log_probability(
    logits: Logits, mask: Mask, actions: Int[Array, "*batch U 7"]
) -> tuple[Float32[Array, "*batch"], Float32[Array, "*batch"]]:
    """Computes the log-probability of actions, and the policy's entropy, as PPO needs them.

    Only idle units count, and only the choices that a unit's verb reads.

    Args:
        logits: `[*batch, U, 78]`.
        mask: `[*batch, U, 78]`, from `action_mask`.
        actions: `[*batch, U, 7]`.

    Returns:
        The log-probability and the entropy, each `[*batch]`; 0 in a game with no idle unit.
    """
    arguments.check_shape(
        "the actions do not fit the mask", actions, (..., mask.shape[-2], len(SIZES))
    )
    picked, entropies, chances = [], [], []
    for index, (logs, legal) in enumerate(_parts(logits, mask)):
        taken = actions[..., index, None] == jnp.arange(SIZES[index])
        picked.append(jnp.where(taken & legal.any(axis=-1, keepdims=True), logs, 0).sum(axis=-1))
        chances.append(jnp.where(legal, jnp.exp(logs), 0))
        entropies.append(-(chances[-1] * jnp.where(legal, logs, 0)).sum(axis=-1))
    total, entropy = picked[0], entropies[0]
    for verb, own, spread in zip(_VERB_OF_CHOICE, picked[1:], entropies[1:], strict=True):
        total += jnp.where(actions[..., 0] == int(verb), own, 0)
        entropy += chances[0][..., verb] * spread
    return total.sum(axis=-1), entropy.sum(axis=-1)


def _parts(logits: Logits, mask: Mask) -> list[tuple[Array, Array]]:
    """The log-softmax and the mask of each choice."""
    arguments.check_shape("a mask has 78 values for each cell", mask, (..., sum(SIZES)))
    arguments.check_shape("the logits do not fit the mask", logits, mask.shape)
    mask, ends = jnp.asarray(mask, bool), np.cumsum(SIZES)[:-1]
    # A legal value stays above the excluded ones even if its logit is -inf.
    masked = jnp.where(mask, jnp.maximum(logits.astype(jnp.float32), _EXCLUDED / 2), _EXCLUDED)
    parts = zip(jnp.split(masked, ends, axis=-1), jnp.split(mask, ends, axis=-1), strict=True)
    return [(jax.nn.log_softmax(part), legal) for part, legal in parts]
