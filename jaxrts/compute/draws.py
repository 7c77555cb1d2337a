"""`jax.random`'s draws for one key, as JAX makes them by default, whatever its settings are.

`jax_enable_x64`, `JAX_THREEFRY_PARTITIONABLE` and `JAX_DEFAULT_PRNG_IMPL` would each change them.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float32, Int, Int32, Key

from jaxrts.compute import noise
from jaxrts.compute.internals import default_streams

OneKey = Key[Array, ""]
Shape = tuple[int, ...]


def key(seed: int) -> OneKey:
    """The key of a seed from 0 to 2**32 - 1."""
    return noise.keys_from(np.array([0, seed], np.uint32))


def split(key: OneKey, count: int = 2) -> Key[Array, " count"]:
    """Independent keys. `jax.random.split` gives the same, but counts in 64 bits."""
    return jax.vmap(fold_in, (None, 0))(key, jnp.arange(count, dtype=jnp.uint32))


def fold_in(key: OneKey, number: Int[ArrayLike, ""]) -> OneKey:
    """An independent key for each number."""
    return _drawn(jax.random.fold_in, key, number)


def uniform(key: OneKey, shape: Shape) -> Float32[Array, "*shape"]:
    """Uniform on [0, 1)."""
    return _drawn(jax.random.uniform, key, shape, jnp.float32)


def normal(key: OneKey, shape: Shape) -> Float32[Array, "*shape"]:
    """Standard normal."""
    return _drawn(jax.random.normal, key, shape, jnp.float32)


def integers(key: OneKey, shape: Shape, least: Any, bound: Any) -> Int32[Array, "*shape"]:
    """Uniform from `least` up to, but without, `bound`."""
    return _drawn(jax.random.randint, key, shape, least, bound, jnp.int32)


def categorical(
    key: OneKey, logits: Float[ArrayLike, "*rows n"], shape: Shape | None = None
) -> Int32[Array, "*shape"]:
    """For each row, or each entry of `shape`, an index drawn by the softmax of the logits."""
    logits = jnp.asarray(logits, jnp.float32)
    return _drawn(jax.random.categorical, key, logits, -1, shape).astype(jnp.int32)


def permutation(key: OneKey, count: int) -> Int[Array, " count"]:
    """The numbers below `count`, shuffled."""
    return _drawn(jax.random.permutation, key, count)


def _drawn(draw: Callable[..., Array], key: OneKey, *arguments: Any) -> Array:
    with default_streams():
        return draw(noise.keys_from(noise.key_data_of(key, ())), *arguments)
