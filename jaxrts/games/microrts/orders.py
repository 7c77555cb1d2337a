"""Between the protocol's `Orders`, over `U = H * W` cells row by row, and planes of order codes."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts.errors import InputError
from jaxrts.game import BROKEN, NO_ORDER, Catalogue, Orders
from jaxrts.games.grid import Bytes, Plane, Where, anywhere, fence, least, union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.claims import NEVER, NOBODY, Turns
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import PRODUCTS, UnitTable, Verb


def flat(plane: Plane) -> Array:
    return plane.reshape(-1, *plane.shape[2:])


def on_board(state: State, values: Array) -> Plane:
    """Values of shape `[U, *batch]`, or already `[H, W, *batch]`, as a plane."""
    shape = state.piece.shape
    if values.shape not in (shape, flat(state.piece).shape):
        raise InputError(
            f"orders of shape {values.shape} do not fit the state: "
            f"expected {flat(state.piece).shape} or {shape}"
        )
    return values.reshape(shape)


def to_orders(order: Bytes) -> Orders:
    return Orders(flat(jnp.where(order == codes.IDLE, NO_ORDER, order.astype(jnp.int32))))


def to_codes(state: State, order: Array, acting: Where) -> tuple[Bytes, Bool[Array, "*batch"]]:
    """The `acting` units' orders, and the games in which one of those is no order at all."""
    if not jnp.issubdtype(order.dtype, jnp.integer):
        raise InputError(f"orders are integers, not {order.dtype}")
    order = on_board(state, order).astype(jnp.int32)
    known = (order >= 0) & (order < codes.NUM_ORDERS)
    code = jnp.where(known, order, jnp.where(order == NO_ORDER, codes.IDLE, codes.NUM_ORDERS))
    code = jnp.where(acting, fence(code.astype(jnp.uint8)), codes.IDLE)
    unknown = code == codes.NUM_ORDERS
    return fence(jnp.where(unknown, codes.IDLE, code)), union(unknown)


def or_broken(orders: Orders, broken: Bool[Array, "*batch"]) -> Orders:
    return orders._replace(order=jnp.where(broken, BROKEN, orders.order))


def places(
    state: State, rank: Array | None, order: Bytes, *, trusted: bool
) -> tuple[Turns, Int32[Array, "*#batch"]]:
    """Each order's place in its list, from 1, and a bound on the places. Ties go to the older."""
    if rank is None:
        return state.age, state.last_age
    if not jnp.issubdtype(rank.dtype, jnp.integer):
        raise InputError(f"ranks are integers, not {rank.dtype}")
    rank = on_board(state, rank)
    if trusted:
        return fence(rank.astype(jnp.uint16)), jnp.int32(len(flat(rank)))
    return line_up(order != codes.IDLE, rank.astype(jnp.int32), state.age)


class _Line(NamedTuple):
    waiting: Where
    place: Turns
    length: Int32[Array, "*batch"]


def line_up(
    units: Where, priority: Int32[Array, "H W *batch"], age: Turns
) -> tuple[Turns, Int32[Array, "*batch"]]:
    """The `units` numbered from 1 by lowest priority, then by age, and how many they are.

    It takes one unit of each game at a time: units are few, and sorting the cells is far slower.
    """

    def take_next(line: _Line) -> _Line:
        tied = line.waiting & (priority == least(jnp.where(line.waiting, priority, NOBODY)))
        ages = fence(jnp.where(tied, age, NEVER))
        oldest = least(ages)
        me, length = tied & (ages == oldest), line.length + (oldest != NEVER)
        place = jnp.where(me, length.astype(jnp.uint16), line.place)
        return fence(_Line(line.waiting & ~me, place, length))

    line = _Line(units, jnp.zeros_like(age), jnp.zeros(age.shape[2:], jnp.int32))
    line = lax.while_loop(lambda line: anywhere(line.waiting), take_next, line)
    return line.place, line.length


@functools.lru_cache(maxsize=16)
def catalogue(table: UnitTable, height: int, width: int) -> Catalogue:
    y, x = np.divmod(np.arange(height * width)[:, None], width)
    order = np.arange(codes.NUM_ORDERS)
    dx, dy = np.array(codes.TARGETS)[order & 3].T
    inside = (x + dx >= 0) & (x + dx < width) & (y + dy >= 0) & (y + dy < height)
    cell = np.where(inside & (order < codes.HARVEST), (y + dy) * width + x + dx, -1)
    cost = np.zeros(codes.NUM_ORDERS, np.int32)
    for kind in PRODUCTS:
        cost[4 * kind : 4 * kind + 4] = table[kind].cost
    verbs = [Verb.ATTACK, Verb.HARVEST, Verb.RETURN, Verb.PRODUCE, Verb.MOVE, Verb.NONE]
    listing = np.concatenate([np.flatnonzero(verb == codes.VERBS) for verb in verbs])
    return Catalogue(cell.astype(np.int32), cost, listing.astype(np.int32))
