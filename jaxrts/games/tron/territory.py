"""Floods from the heads: who can reach what, and who comes first."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts.games.bitrows import WORD, Rows, stepped
from jaxrts.games.grid import count, either, fence, total, union
from jaxrts.games.tron.state import State, cell

Pair = Int32[Array, "2 *batch"]


class Voronoi(NamedTuple):
    cells: Pair
    """Those that the player reaches strictly sooner. If the players are apart, all that it can."""
    edges: Pair
    """The sum of those cells' free neighbours."""
    apart: Bool[Array, "*batch"]
    """Whether no cell is within reach of both."""


def voronoi(state: State) -> Voronoi:
    """Both floods are one array, with the player as a first batch axis."""
    heads = jnp.stack([cell(state, state.x[p], state.y[p]) for p in (0, 1)], axis=2)
    free = state.free[:, :, None]

    def widen(carry: tuple[Rows, Rows, Array]) -> tuple[Rows, Rows, Array]:
        reached, own, _ = carry
        fresh = fence(either(stepped(reached)) & free & ~(reached[:, :, :1] | reached[:, :, 1:]))
        return fence((reached | fresh, own | fresh & ~fresh[:, :, ::-1], union(fresh).any()))

    start = heads, jnp.zeros_like(heads), jnp.bool(True)
    reached, own, _ = lax.while_loop(lambda carry: carry[2], widen, start)
    contact = fence(either(stepped(reached)) & reached[:, :, ::-1] & free)
    edges = sum(count(own & side[:, :, None]) for side in stepped(state.free))
    cells, edges = total(fence(count(own)), WORD), total(fence(edges), 4 * WORD)
    return Voronoi(cells, edges, ~union(contact).any(axis=0))
