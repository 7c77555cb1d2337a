"""Places, which are one cell of each game as its `cell_numbers` entry, and their distances."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int32

from jaxrts.games.grid import Plane, Where, barrier, cell_numbers, least
from jaxrts.games.microrts.orders import NOBODY

Place = Int32[Array, "*batch"]
"""`NOWHERE` in a game that has no such cell."""
Numbers = Int32[Array, "H W *batch"]
NOWHERE = NOBODY


def mark(place: Place, shape: tuple[int, ...]) -> Where:
    """A mask of the one cell."""
    return cell_numbers(shape) == place


def value_at(plane: Plane, place: Place) -> Int32[Array, "*batch"]:
    return least(barrier(jnp.where(mark(place, plane.shape), plane.astype(jnp.int32), NOBODY)))


def difference(to: Array, origin: Place) -> tuple[Array, Array]:
    """The (dx, dy) from `origin`."""
    return (to & 127) - (origin & 127), (to >> 7) - (origin >> 7)


def manhattan(to: Array, origin: Place) -> Array:
    dx, dy = difference(to, origin)
    return abs(dx) + abs(dy)


def within(to: Array, origin: Place, reach: Array) -> Array:
    """Whether the Euclidean distance is at most `reach`."""
    dx, dy = difference(to, origin)
    return dx * dx + dy * dy <= reach * reach


def lowest(among: Where, priority: Numbers) -> Place:
    """The marked cell of lowest `priority`, which is from 0 to 65,535."""
    entry = least(barrier(jnp.where(among, priority << 14 | cell_numbers(among.shape), NOBODY)))
    return jnp.where(entry == NOBODY, NOWHERE, entry & 0x3FFF)


def nearest(among: Where, origin: Place, age: Plane) -> Place:
    """The marked unit at the least Manhattan distance. Ties go to the older."""
    distance = manhattan(cell_numbers(among.shape), origin)
    distance = barrier(jnp.where(among, distance.astype(jnp.uint8), np.uint8(255)))
    return lowest(among & (distance == least(distance)), age.astype(jnp.int32))
