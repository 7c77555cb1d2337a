"""`exp`, `log` and powers of 32-bit floats. A GPU has no C library, so there they are series.

The series are summed in 64 bits, and so nearly always round as the C library does.
"""

import math

import numpy as np

from jaxrts.compute.library import ON_GPU
from jaxrts.compute.scalar.bits import float_bits, float_of
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import F32

_LN_2 = math.log(2)
_UNDERFLOW = -110.0


@inline
def exp(x: F32) -> F32:
    """For `x` of at most 0."""
    if ON_GPU:
        return np.float32(_exp(np.float64(x)))
    return math.exp(x)


@inline
def log(x: F32) -> F32:
    """For finite `x` above 0."""
    if ON_GPU:
        return np.float32(_log(x))
    return math.log(x)


@inline
def power(base: F32, exponent: F32) -> F32:
    """For a base from 0 to 1, and an exponent of at least 0."""
    if ON_GPU:
        if exponent == 0 or not base > 0:
            return np.float32(1 if exponent == 0 else 0 if base == 0 else np.nan)
        return np.float32(_exp(_log(base) * np.float64(exponent)))
    return base**exponent


@scalar
def _exp(x: float) -> float:
    if not _UNDERFLOW < x <= 0:
        return 0.0 if x < 0 else np.nan
    halvings = int(-x / _LN_2)
    rest, total = x + halvings * _LN_2, 1.0
    for n in range(17, 0, -1):
        total = 1 + total * rest / n
    for _ in range(halvings):
        total *= 0.5
    return total


@scalar
def _log(x: F32) -> float:
    lift = 64 if x < 1e-30 else 0  # A subnormal number's bits hold no exponent.
    bits = float_bits(np.float32(x * (2.0**64 if lift else 1.0)))
    mantissa = np.float64(float_of(bits & 0x7FFFFF | 0x3F800000))
    ratio, total = (mantissa - 1) / (mantissa + 1), 0.0
    for n in range(33, 0, -2):
        total = 1 / n + total * ratio * ratio
    return 2 * ratio * total + ((bits >> 23) - 127 - lift) * _LN_2
