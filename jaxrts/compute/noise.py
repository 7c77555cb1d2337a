"""Counter-based noise for hot loops, where `jax.random` would cost more than the rules.

A number is a hash of a game's key and of counters (a purpose, the time, a cell), so it depends on
nothing else in the batch.
"""

import enum
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float32, Int32, Key, UInt32

from jaxrts.errors import InputError

Keys = Key[Array, "*batch"]
"""One `jax.random` key for each game."""
Bits = UInt32[Array, "*shape"]

_GOLDEN = np.uint32(0x9E3779B9)
_SALT = np.uint32(0x6A09E667)


class Purpose(enum.IntEnum):
    """What noise is for. Each purpose has a stream of its own."""

    DRAW = 0
    COIN = 1
    DAMAGE = 2
    SEARCH = 3
    MAP = 4


def mix(x: Bits) -> Bits:
    """Chris Wellons's public-domain `lowbias32` permutation."""
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16


def bits(seed: Bits, counter: ArrayLike) -> Bits:
    """The `counter`-th number of a seed's stream, itself usable as a seed."""
    return mix(seed + jnp.asarray(counter).astype(jnp.uint32) * _GOLDEN)


def seed(key: Keys, purpose: Purpose, time: Int32[Array, "*batch"]) -> Bits:
    """One seed for each game, different for each purpose and time."""
    key_data = _checked_key_data(key, time.shape)
    return bits(bits(key_data[..., 0], time) ^ key_data[..., -1], int(purpose))


def key_data_of(key: Keys, batch: tuple[int, ...]) -> UInt32[Array, "*batch 2"]:
    """The 64 bits of each game's key that the noise depends on."""
    key_data = _checked_key_data(key, batch)
    return key_data if key_data.shape[-1] == 2 else key_data[..., np.array([0, -1])]


def _checked_key_data(key: Keys, batch: tuple[int, ...]) -> UInt32[Array, "*batch size"]:
    key_data = jax.random.key_data(key)
    if key_data.shape[:-1] != batch:
        raise InputError(
            f"games of batch shape {batch} need one key each, but the keys have shape "
            f"{key_data.shape[:-1]}: use jax.random.split(key, {batch})"
        )
    return key_data


def derive(key: Keys, counter: ArrayLike) -> Keys:
    """A cheap `jax.random.fold_in` for each game."""
    key_data = jax.random.key_data(key)
    first = bits(key_data[..., 0], counter) ^ key_data[..., -1]
    # The salt keeps this word unrelated to `bits(first, time)`, which `seed` combines it with.
    second = mix(mix(first) ^ _SALT) + key_data[..., 0]
    return keys_from(jnp.stack([first, second], -1))


def keys_from(key_data: UInt32[Any, "*batch 2"]) -> Keys:
    """Wraps two 32-bit numbers for each game as `jax.random` keys."""
    return jax.random.wrap_key_data(key_data, impl="threefry2x32")


def unit_interval(x: Bits) -> Float32[Array, "*shape"]:
    """Uniform on [0, 1), from the top 24 bits."""
    return (x >> 8).astype(jnp.int32).astype(jnp.float32) * np.float32(2**-24)


def below(x: Bits, count: ArrayLike) -> Int32[Array, "*shape"]:
    """Uniform on 0 ... count - 1, from the top bits. `count` is at most 1,024."""
    return ((x >> 10) * jnp.asarray(count).astype(jnp.uint32) >> 22).astype(jnp.int32)


def scramble(x: Bits) -> Bits:
    """Cheap further bits: the top bits of `x` and of the result are jointly uniform."""
    return x * _GOLDEN


def scatter(key_data: UInt32[np.ndarray, "*batch 2"]) -> UInt32[np.ndarray, "*batch 2"]:
    """SplitMix64's permutation, on the host, where a new number of keys compiles nothing."""
    x = (key_data[..., :1].astype(np.uint64) << 32 | key_data[..., 1:]) + np.uint64(
        0x9E3779B97F4A7C15
    )
    x = (x ^ x >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> 27) * np.uint64(0x94D049BB133111EB)
    x ^= x >> 31
    return np.concatenate([x >> 32, x], -1).astype(np.uint32)


def branch(
    key_data: UInt32[np.ndarray, "*#batch 2"], *counters: Any
) -> UInt32[np.ndarray, "*batch 2"]:
    """On the host, the data of a new key for each value of the counters."""
    for counter in counters:
        low = np.asarray(counter).astype(np.uint32)
        key_data = scatter(key_data ^ np.stack([np.zeros_like(low), low], -1))
    return key_data


def fraction(
    key_data: UInt32[np.ndarray, "*batch 2"], *counters: Any
) -> Float32[np.ndarray, "*batch"]:
    """On the host, a number that is uniform on [0, 1) for each key and value of the counters."""
    return (branch(key_data, *counters)[..., 0] >> 8).astype(np.float32) * np.float32(2**-24)
