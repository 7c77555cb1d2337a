"""Counter-based noise for one game at a time, with the same bits as `jaxrts.compute.noise`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from jaxrts.compute.scalar.functions import inline

GOLDEN = 0x9E3779B9
LOW_HALF = 0xFFFFFFFF
_SALT = 0x6A09E667
_TO_UNIT = np.float32(2**-24)


@intrinsic
def mix(_: Any, word: Any) -> Any:
    """The `lowbias32` permutation of a word's low half."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        half = ir.IntType(32)
        x = builder.trunc(given[0], half)
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
            x = builder.mul(builder.xor(x, builder.lshr(x, half(shift))), half(factor))
        return builder.zext(x, ir.IntType(64))

    return types.int64(types.int64), build


@inline
def bits(seed: int, counter: int) -> int:
    return mix(seed + counter * GOLDEN)


@inline
def seed(key: int, purpose: int, time: int) -> int:
    """A key is one word: its first half is the low one."""
    return bits(bits(key, time) ^ key >> 32, purpose)


@inline
def derive(key: int, counter: int) -> int:
    first = (bits(key, counter) ^ key >> 32) & LOW_HALF
    return first | mix(mix(first) ^ _SALT) + key << 32


@inline
def unit_interval(dice: int) -> Any:
    return np.float32(dice >> 8) * _TO_UNIT


@inline
def below(dice: int, count: int) -> int:
    return ((dice >> 10) * count & LOW_HALF) >> 22
