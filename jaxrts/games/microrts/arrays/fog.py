"""Fog of war: what a player sees, and the state without the rest."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int32

from jaxrts.game import Player
from jaxrts.games.grid import Where, barrier, lookup, union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.orders import NOBODY, number_units
from jaxrts.games.microrts.state import MAX_AGE, MAX_RANK, State, own_notes
from jaxrts.games.microrts.units import PRODUCTS, UnitTable

Slack = Int32[Array, "H W *batch"]
"""The most that sight² exceeds distance², over the player's units."""


def visible(table: UnitTable, state: State, player: Player) -> Where:
    """The cells within sight of the player's units. Walls hide nothing."""
    sights = {kind: table[kind].sight for kind in PRODUCTS}
    squares = lookup({k: s * s for k, s in sights.items()}, codes.kind_of(state.piece), np.int32)
    slack = jnp.where(codes.belongs(state.piece, player), squares, -1)
    for axis in (0, 1):
        slack = _spread(slack, axis, min(max(sights.values()), slack.shape[axis] - 1))
    return slack >= 0


def _spread(slack: Slack, axis: int, reach: int) -> Slack:
    """Distance² is a sum over the axes, so sight can spread along one axis at a time."""
    widths = [(reach, reach, 0) if i == axis else (0, 0, 0) for i in range(slack.ndim)]
    padded = barrier(lax.pad(slack, np.int32(-1), widths))

    def widen(start: Array, best: Slack) -> Slack:
        there = lax.dynamic_slice_in_dim(padded, start, slack.shape[axis], axis)
        return jnp.maximum(best, there - (start - reach) ** 2)

    return lax.fori_loop(0, 2 * reach + 1, widen, slack)


def hide(state: State, seen: Where) -> State:
    """The board with only the units on the cells that are `seen`."""
    return state._replace(
        piece=jnp.where(seen | state.wall, state.piece, codes.EMPTY),
        hp=jnp.where(seen, state.hp, 0),
        load=jnp.where(seen, state.load, 0),
        order=jnp.where(seen, state.order, codes.IDLE),
        wait=jnp.where(seen, state.wait, 0),
    )


def observe(table: UnitTable, state: State, player: Player) -> State:
    """The state without the units that the player cannot see, and with no sign of their number.

    Ages and ranks are counted afresh among the units that are left, in the same order. Both banks
    stay, and so does whether the opponent is still in the game.
    """
    seen = barrier(visible(table, state, player) & (state.age > 0))
    busy = seen & (state.order != codes.IDLE)
    age, units = number_units(seen, jnp.zeros(seen.shape, jnp.int32), state.age)
    # Ranks of different cycles cannot be compared, and a NONE's rank decides nothing.
    elapsed = (codes.duration_of(table, state.piece, state.order) - state.wait).astype(jnp.int32)
    issued = jnp.where(state.order == codes.NONE, NOBODY, state.rank - (elapsed << 16))
    rank, orders = number_units(busy, barrier(issued), state.age)
    opponent = codes.owner_bit(player) ^ codes.OWNED
    return hide(state, seen)._replace(
        age=age,
        rank=rank,
        last_age=jnp.where(state.last_age > MAX_AGE, state.last_age, units),
        last_rank=jnp.where(state.last_rank > MAX_RANK, state.last_rank, orders),
        cancel_old=jnp.zeros_like(state.cancel_old),
        unseen=state.unseen | union(state.piece) & opponent,
        notes=jnp.where(own_notes(state, player), state.notes, 0),
    )
