"""A linear policy on arrays: its logits, and its draws in the kernel's arithmetic.

`P` is the weights of `features.ENTRIES`.
"""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32, Shaped

from jaxrts.compute import noise
from jaxrts.game import NO_ORDER
from jaxrts.games.grid import barrier, cell_numbers
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays.features import Features, by_order, in_code_order, orders_of
from jaxrts.games.microrts.features import (
    ENTRY_AT,
    FEATURES_OF,
    FRACTION_BITS,
    LEAST_EXPONENT,
    MANTISSAS,
    REST_BITS,
    RISES,
    SPARE_BITS,
    STEP_BITS,
    TO_FIXED,
)
from jaxrts.games.microrts.orders import flat
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import PRODUCTS, UnitTable, Verb

Weights = Float32[Array, "P *batch"]
Legal = Bool[Array, "U A *batch"]

_DRAWN = Verb.ATTACK, Verb.HARVEST, Verb.RETURN, Verb.PRODUCE, Verb.MOVE, Verb.NONE
"""The order in which the verbs share the dice, as with six weights."""


def logits(
    table: UnitTable, state: State, features: Features, weights: Shaped[Array, "P *batch"]
) -> Shaped[Array, "U A *batch"]:
    """Each order's features times its unit's weights, in the weights' type."""
    padded, kind = (
        jnp.concatenate([weights, jnp.zeros_like(weights[:1])]),
        codes.kind_of(state.piece),
    )
    at_cells = barrier(
        sum(jnp.where(kind == int(own), padded[ENTRY_AT[own], None, None], 0) for own in PRODUCTS)
    )
    parts = {}
    for verb, own in FEATURES_OF.items():
        terms = [at_cells[int(feature)] * features[feature] for feature in own]
        total = sum(sorted(terms, key=jnp.size))
        parts[verb] = barrier(by_order(table, state, verb, jnp.asarray(total)))
    return in_code_order(parts).swapaxes(0, 1)


def log_probability(
    logits: Float32[Array, "U A *batch"], legal: Legal, draws: Int32[Array, "U *batch"]
) -> Float32[Array, "*batch"]:
    """Of all the units' draws together."""
    drawn = draws[:, None] == lax.broadcasted_iota(jnp.int32, legal.shape, 1)
    logs = jax.nn.log_softmax(jnp.where(legal, logits, -1e9), axis=1)
    return jnp.where(drawn, logs, 0).sum(axis=(0, 1))


def draw(
    table: UnitTable,
    state: State,
    features: Features,
    weights: Weights,
    legal: Legal,
    key: noise.Keys,
) -> Int32[Array, "U *batch"]:
    """An order for each unit that has any: a verb by its total share, then one of its orders."""
    fixed = (barrier(lax.stop_gradient(weights)) * TO_FIXED).astype(jnp.int32)
    fixed = fixed + (1 << SPARE_BITS - 1) >> SPARE_BITS
    shares = barrier(_shares(logits(table, state, features, fixed), legal))
    seed = noise.seed(key, noise.Purpose.DRAW, state.time)
    dice = barrier(noise.bits(barrier(seed), flat(cell_numbers(state.piece.shape))))
    within = noise.unit_interval(noise.scramble(dice) >> 10 << 10)
    masses, picks = [], []
    for verb in _DRAWN:
        orders = orders_of(table, verb).ravel().astype(np.int32)
        ends = _running_sum(shares[:, orders].swapaxes(0, 1))
        masses.append(ends[-1])
        picks.append(jnp.asarray(orders)[(ends[:-1] <= within * ends[-1]).sum(axis=0)])
    *bounds, total = itertools.accumulate(masses)
    point = noise.unit_interval(dice) * total
    order = jnp.select([point < bound for bound in bounds], picks[:-1], picks[-1])
    return jnp.where(legal[:, codes.NONE], order, NO_ORDER)


def mantissas(logits: Int32[Array, "*shape"]) -> Int32[Array, "*shape"]:
    """The 23 bits of the mantissa of 2 to the power of each integer logit."""
    step, rest = logits >> REST_BITS & (1 << STEP_BITS) - 1, logits & (1 << REST_BITS) - 1
    return jnp.asarray(MANTISSAS)[step] + (jnp.asarray(RISES)[step] * rest >> REST_BITS)


def _shares(logits: Int32[Array, "U A *batch"], legal: Legal) -> Float32[Array, "U A *batch"]:
    """2 to the power of each logit, less the whole part of the best, with 19 significant bits."""
    whole = logits >> FRACTION_BITS
    top = barrier(jnp.where(legal, whole, -(2**30)).max(axis=1, keepdims=True))
    mantissa = mantissas(logits)
    bits = (127 + jnp.maximum(whole - top, LEAST_EXPONENT) << 23) + (mantissa + 16 >> 5 << 5)
    return lax.bitcast_convert_type(jnp.where(legal, bits, 0), jnp.float32)


def _running_sum(terms: Float32[Array, "n ..."]) -> Float32[Array, "n ..."]:
    """A cumulative sum that adds from the first term to the last, which `cumsum` need not."""
    return lax.scan(lambda total, term: (total + term,) * 2, jnp.zeros_like(terms[0]), terms)[1]
