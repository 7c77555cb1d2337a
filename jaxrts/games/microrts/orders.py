"""Converts between the protocol's `Orders`, over `U = H * W` cells, and planes of order codes."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int32, UInt16

from jaxrts.compute import loops
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, NO_ORDER, Catalogue, Orders
from jaxrts.games.grid import Bytes, Plane, Where, barrier, least, union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import PRODUCTS, UnitTable, Verb

Turns = UInt16[Array, "H W *batch"]
"""Each order's place in a sequence: lower is earlier, and 0 is before the sequence began."""
NEVER = np.uint16(0xFFFF)
"""A turn after all others."""
NOBODY = np.int32(2**31 - 1)
"""The 32-bit value that loses every minimum, and so stands for no unit."""


def flat(plane: Plane) -> Array:
    """Reshapes `[H, W, *batch]` to `[U, *batch]`, row by row."""
    return plane.reshape(plane.shape[0] * plane.shape[1], *plane.shape[2:])


def on_board(state: State, values: Array) -> Plane:
    """Reshapes `[U, *batch]` to `[H, W, *batch]`, which is also accepted, and refuses the rest."""
    shape = state.piece.shape
    if values.shape not in (shape, flat(state.piece).shape):
        raise InputError(
            f"orders of shape {values.shape} do not fit the state: "
            f"expected {flat(state.piece).shape} or {shape}"
        )
    return values.reshape(shape)


def integers(state: State, values: Array, what: str) -> Int32[Array, "H W *batch"]:
    """`on_board`, for values that must be integers. `what` names them in the message."""
    if not jnp.issubdtype(values.dtype, jnp.integer):
        raise InputError(f"{what} are integers, not {values.dtype}")
    return on_board(state, values).astype(jnp.int32)


def to_orders(order: Bytes) -> Orders:
    return Orders(flat(jnp.where(order == codes.IDLE, NO_ORDER, order.astype(jnp.int32))))


def to_codes(state: State, order: Array, acting: Where) -> tuple[Bytes, Bool[Array, "*batch"]]:
    """The `acting` units' order codes, and which games have an order that is out of range."""
    order = integers(state, order, "orders")
    known = (order >= 0) & (order < codes.NUM_ORDERS)
    code = jnp.where(known, order, jnp.where(order == NO_ORDER, codes.IDLE, codes.NUM_ORDERS))
    code = jnp.where(acting, barrier(code.astype(jnp.uint8)), codes.IDLE)
    unknown = code == codes.NUM_ORDERS
    return barrier(jnp.where(unknown, codes.IDLE, code)), union(unknown)


def or_broken(orders: Orders, broken: Bool[Array, "*batch"]) -> Orders:
    """The orders, with `BROKEN` throughout the games marked `broken`."""
    return orders._replace(order=jnp.where(broken, BROKEN, orders.order))


def places(
    state: State, rank: Array | None, order: Bytes, *, trusted: bool
) -> tuple[Turns, Int32[Array, "*#batch"]]:
    """Each order's place in its list, from 1, and a bound on the places. Ties go to the older."""
    if rank is None:
        return state.age, state.last_age
    rank = integers(state, rank, "ranks")
    if trusted:
        return barrier(rank.astype(jnp.uint16)), jnp.int32(len(flat(rank)))
    return number_units(order != codes.IDLE, rank, state.age)


class _Numbering(NamedTuple):
    waiting: Where
    place: Turns
    length: Int32[Array, "*batch"]


def number_units(
    units: Where, priority: Int32[Array, "H W *batch"], age: Turns
) -> tuple[Turns, Int32[Array, "*batch"]]:
    """Numbers the `units` from 1 by lowest priority, then by age, and counts them.

    It takes one unit of each game at a time: units are few, and sorting the cells is far slower.
    """

    def take_next(done: _Numbering) -> _Numbering:
        tied = done.waiting & (priority == least(jnp.where(done.waiting, priority, NOBODY)))
        ages = barrier(jnp.where(tied, age, NEVER))
        oldest = least(ages)
        me, length = tied & (ages == oldest), done.length + (oldest != NEVER)
        place = jnp.where(me, length.astype(jnp.uint16), done.place)
        return barrier(_Numbering(done.waiting & ~me, place, length))

    done = _Numbering(units, jnp.zeros_like(age), jnp.zeros(age.shape[2:], jnp.int32))
    done = loops.while_any(lambda done: union(done.waiting), take_next, done, passes=8)
    return done.place, done.length


@functools.lru_cache(maxsize=16)
def catalogue(table: UnitTable, height: int, width: int) -> Catalogue:
    """The cell and the cost that each order claims on a board of this size."""
    y, x = np.divmod(np.arange(height * width)[:, None], width)
    order = np.arange(codes.order_count(table))
    dx, dy = np.array(codes.TARGETS)[order & 3].T
    inside = (x + dx >= 0) & (x + dx < width) & (y + dy >= 0) & (y + dy < height)
    cell = np.where(inside & (order < codes.HARVEST), (y + dy) * width + x + dx, -1)
    cost = np.zeros(len(order), np.int32)
    for kind in PRODUCTS:
        cost[4 * kind : 4 * kind + 4] = table[kind].cost
    verbs = [Verb.ATTACK, Verb.HARVEST, Verb.RETURN, Verb.PRODUCE, Verb.MOVE, Verb.NONE]
    listing = np.concatenate([np.flatnonzero(verb == codes.ALL_VERBS[order]) for verb in verbs])
    return Catalogue(cell.astype(np.int32), cost, listing.astype(np.int32))
