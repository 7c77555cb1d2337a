"""Fitting searches into memory, and cutting them into batches."""

import functools
import math
from typing import Any

import jax
import numpy as np

from jaxrts import backend
from jaxrts.errors import InputError
from jaxrts.game import Game
from jaxrts.search.tree import Room, plant

_FEWEST_NODES = 128
"""Searches smaller than this share one compiled program."""
_SMALL_TREE = 4 << 20
"""Up to this many bytes, idle lanes cost less than compiling for one more batch size."""


def first_room(game: Game, state: Any, iterations: int, max_units: int | None) -> Room:
    places = game.catalogue(state).cell.shape[0]
    usual = 32 if places <= 144 else 64
    return Room(max(iterations + 1, _FEWEST_NODES), min(max_units or usual, max(places, 4)))


def children_room(room: Room, children: int) -> int:
    """Room for a root's children, in few sizes."""
    return min(max(1 << (children - 1).bit_length(), _FEWEST_NODES), room.nodes)


def tree_bytes(room: Room, state: Any, informed: bool) -> int:
    """The memory of one tree of a batch like `state`, and of reading its root."""
    shapes = tuple((field.shape[:-1], field.dtype) for field in jax.tree.leaves(state))
    return _tree_bytes(room, shapes, informed)


@functools.lru_cache(maxsize=64)
def _tree_bytes(room: Room, shapes: tuple[Any, ...], informed: bool) -> int:
    state = [jax.ShapeDtypeStruct((*shape, 1), dtype) for shape, dtype in shapes]
    sign = jax.ShapeDtypeStruct((1,), np.int8)
    tree = jax.eval_shape(functools.partial(plant, room, informed=informed), state, sign)
    reading = room.nodes * room.units * 8
    return reading + sum(math.prod(a.shape) * a.dtype.itemsize for a in jax.tree.leaves(tree))


def check_fits(what: str, size: int, memory: int) -> None:
    if size > memory:
        raise InputError(
            f"{what} would take {size / 2**30:.3g} GiB, and a search may use "
            f"{memory / 2**30:.3g} GiB: ask for less, or raise `memory`"
        )


def batch_sizes(trees: int, widest: int, each: int, memory: int) -> tuple[list[int], int]:
    """The sizes of batches that hold `trees` of `each` bytes, and how many may run at once.

    Few sizes are used, since each compiles anew.
    """
    check_fits("one tree", each, memory)
    workers = min(backend.workers(), memory // each)
    full, widest = widest, min(widest, 1 << (memory // each // workers).bit_length() - 1)
    if backend.singly(widest * workers, full):
        widest = 1
    sizes = [widest] * (trees // (widest * workers) * workers)
    rest = trees - sum(sizes)
    if backend.singly(rest, full):
        size = 1
    elif each > _SMALL_TREE and not backend.on_cpu():
        size = 1 << max(rest - 1, 0).bit_length()
    else:
        size = widest
    return sizes + [size] * -(-rest // size), workers
