"""Voronoi territory: which free cells each player reaches before the other."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts.games.bitrows import WORD, Rows, stepped
from jaxrts.games.grid import barrier, count, either, total, union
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
    """Floods the board from both heads at once, and counts each player's territory."""
    heads = jnp.stack([cell(state, state.x[p], state.y[p]) for p in (0, 1)], axis=2)
    free = state.free[:, :, None]

    def widen(carry: tuple[Rows, Rows, Array]) -> tuple[Rows, Rows, Array]:
        reached, own, _ = carry
        fresh = barrier(either(stepped(reached)) & free & ~(reached[:, :, :1] | reached[:, :, 1:]))
        return barrier((reached | fresh, own | fresh & ~fresh[:, :, ::-1], union(fresh).any()))

    start = heads, jnp.zeros_like(heads), jnp.bool(True)
    reached, own, _ = lax.while_loop(lambda carry: carry[2], widen, start)
    contact = barrier(either(stepped(reached)) & reached[:, :, ::-1] & free)
    edges = sum(count(own & side[:, :, None]) for side in stepped(state.free))
    cells, edges = total(barrier(count(own)), WORD), total(barrier(edges), 4 * WORD)
    return Voronoi(cells, edges, ~union(contact).any(axis=0))
