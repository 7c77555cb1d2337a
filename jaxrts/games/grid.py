"""Whole-board operations on arrays of shape `[H, W, *batch]`, in which the rules are written.

All games read the same cells, so every operation vectorises over the batch.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int32, Integer, Shaped, UInt8

from jaxrts.compute import backend
from jaxrts.compute.loops import barrier as barrier
from jaxrts.games.directions import STEPS, Offset

Plane = Shaped[Array, "H W *batch"]
Where = Bool[Array, "H W *batch"]
Bytes = UInt8[Array, "H W *batch"]
PerGame = Shaped[Array, "*batch"]

_FOLD = 8


def opposite(direction: int) -> int:
    return direction ^ 2


def shifted(plane: Plane, offset: Offset, outside: int = 0) -> Plane:
    """At each cell, the value of the cell `offset` away."""
    (dx, dy), fill = offset, np.asarray(outside, plane.dtype)
    if abs(dy) >= plane.shape[0] or abs(dx) >= plane.shape[1]:
        return jnp.full_like(plane, fill)
    if backend.masks_loads():
        return lax.pad(plane, fill, [(-dy, dy, 0), (-dx, dx, 0)] + [(0, 0, 0)] * (plane.ndim - 2))
    # Padding reads conditionally, and would not vectorise. So read the nearest cell, and discard.
    for axis, step in zip((1, 0), offset, strict=True):
        if step:
            size = plane.shape[axis]
            nearest = jnp.take(plane, lax.iota(jnp.int32, size) + step, axis, mode="clip")
            there = lax.broadcasted_iota(jnp.int32, plane.shape, axis) + step
            plane = jnp.where((there >= 0) & (there < size), nearest, fill)
    return plane


def around(plane: Plane, offsets: Sequence[Offset] = STEPS, outside: int = 0) -> list[Plane]:
    """The plane `shifted` by each offset. Bytes are cut from one copy with a margin."""
    if backend.masks_loads() or plane.dtype.itemsize > 1:
        return [shifted(plane, offset, outside) for offset in offsets]
    (height, width, *batch), margin = plane.shape, int(np.abs(offsets).max())
    widths = [(margin, margin, 0)] * 2 + [(0, 0, 0)] * len(batch)
    framed = barrier(lax.pad(plane, np.asarray(outside, plane.dtype), widths))
    return [framed[margin + dy :, margin + dx :][:height, :width] for dx, dy in offsets]


def neighbour(plane: Plane, direction: int) -> Plane:
    """At each cell, the value of the next cell in `direction`."""
    return shifted(plane, STEPS[direction])


def either(values: Iterable[Array]) -> Array:
    """The bitwise OR of the arrays."""
    return functools.reduce(operator.or_, values)


def bit_mask(tests: Iterable[Array], dtype: Any = np.uint8) -> Array:
    """Bit i is set where the i-th test holds."""
    return either(jnp.where(test, dtype(1 << i), dtype(0)) for i, test in enumerate(tests))


def has_bit(mask: Array, index: ArrayLike) -> Array:
    return (mask >> jnp.asarray(index).astype(mask.dtype)) & 1 != 0


def count(mask: Array) -> Array:
    """The number of set bits."""
    return lax.population_count(mask)


def nth_bit(mask: Array, n: Array, most: int) -> Array:
    """The position of the n-th set bit, from 0, in a mask with at most `most` set."""
    for skipped in range(most - 1):
        mask = jnp.where(n > skipped, mask & (mask - 1), mask)
    return count(~mask & (mask - 1))


def facing(plane: Plane, direction: Bytes, outside: int = 0) -> Plane:
    """At each cell, the value of the next cell in that cell's own direction."""
    up, right, down, left = around(plane, STEPS, outside)
    return jnp.where(
        direction < 2, jnp.where(direction == 0, up, right), jnp.where(direction == 2, down, left)
    )


def lookup(values: Mapping[Any, int], index: Array, dtype: Any, default: int = 0) -> Array:
    """`values[index]` as a chain of selects."""
    result = jnp.full(index.shape, default, dtype)
    for at, value in values.items():
        if value != default:
            result = jnp.where(index == int(at), dtype(value), result)
    return result


def narrowest(most: int) -> Any:
    """The smallest integer type that holds amounts up to `most`."""
    return np.uint8 if most <= 255 else np.int16


def cell_numbers(shape: tuple[int, ...]) -> Int32[Array, "H W *batch"]:
    """Numbers each cell `128 * y + x`, which does not depend on the board's size."""
    return lax.broadcasted_iota(jnp.int32, shape, 0) * 128 + lax.broadcasted_iota(
        jnp.int32, shape, 1
    )


def beside(cell: Int32[Array, "*shape"], direction: Array) -> Int32[Array, "*shape"]:
    """The `cell_numbers` entry of the next cell in `direction`."""
    steps = {d: dy * 128 + dx for d, (dx, dy) in enumerate(STEPS)}
    return cell + lookup(steps, direction, np.int32)


def fold(op: Callable[[Array, Array], Array], plane: Plane, bound: int | None = None) -> PerGame:
    """Reduces each board. A CPU combines slices, which vectorises where XLA's reductions do not.

    With `bound`, the largest value in `plane`, each stage is just wide enough to hold its sums.
    """
    if not backend.on_cpu() and not jnp.issubdtype(plane.dtype, jnp.floating):
        if bound is not None:
            return plane.sum(axis=(0, 1), dtype=np.uint32)
        if op is jnp.minimum:
            return plane.min(axis=(0, 1))
        if op is jnp.bitwise_or:
            return lax.reduce_or(plane, (0, 1))
    for _ in range(2):
        while True:
            size = len(plane)
            parts = size if size <= 2 * _FOLD else _FOLD
            if size % parts:
                filler = plane[:1] if bound is None else jnp.zeros_like(plane[:1])
                plane = barrier(jnp.concatenate([plane] + [filler] * (-size % parts)))
            if bound is not None:
                bound *= parts
                if jnp.issubdtype(plane.dtype, jnp.integer):
                    plane = plane.astype(np.min_scalar_type(bound))
            plane = barrier(functools.reduce(op, jnp.split(plane, parts)))
            if len(plane) == 1:
                break
        plane = plane[0]
    return plane


def least(plane: Plane) -> PerGame:
    """The minimum over each board."""
    return fold(jnp.minimum, plane)


def union(plane: Plane) -> PerGame:
    """The bitwise OR over each board."""
    return fold(jnp.bitwise_or, plane)


def total(plane: Integer[Array, "H W *batch"], bound: int) -> Int32[Array, "*batch"]:
    """The sum over each board of values from 0 to `bound`."""
    return fold(jnp.add, plane, bound).astype(jnp.int32)


def anywhere(where: Where) -> Bool[Array, ""]:
    """Whether any cell of any game is marked: the test for skipping a rare phase."""
    return union(where).any()
