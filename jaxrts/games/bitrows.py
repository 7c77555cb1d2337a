"""Boards packed as one bit for each cell, for cheap flood fills. Axis: `K` words a row."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, UInt32

from jaxrts.games.directions import DIRECTIONS
from jaxrts.games.grid import Where, barrier, bit_mask, neighbour

Rows = UInt32[Array, "H K *batch"]
WORD = 32
_UP, _RIGHT, _DOWN, _LEFT = DIRECTIONS


def rows(where: Where) -> Rows:
    """Packs a mask of cells into rows of bits."""
    where, width = barrier(where), where.shape[1]
    words = (
        bit_mask((where[:, x] for x in range(first, min(first + WORD, width))), np.uint32)
        for first in range(0, width, WORD)
    )
    return barrier(jnp.stack(list(words), axis=1))


def stepped(cells: Rows) -> list[Rows]:
    """The cells one step from the marked ones, in each direction."""
    return [
        neighbour(cells, _DOWN),
        cells << 1 | neighbour(cells, _LEFT) >> WORD - 1,
        neighbour(cells, _UP),
        cells >> 1 | neighbour(cells, _RIGHT) << WORD - 1,
    ]
