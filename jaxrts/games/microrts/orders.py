"""Between the protocol's `Orders`, over `U = H * W` cells row by row, and planes of order codes."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int32

from jaxrts.errors import InputError
from jaxrts.game import BROKEN, NO_ORDER, Orders
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.claims import Turns
from jaxrts.games.microrts.grid import Bytes, Plane, Where, union
from jaxrts.games.microrts.state import State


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
    broken = union(acting & ~known & (order != NO_ORDER))
    return jnp.where(acting & known, order.astype(jnp.uint8), codes.IDLE), broken


def or_broken(orders: Orders, broken: Bool[Array, "*batch"]) -> Orders:
    return orders._replace(order=jnp.where(broken, BROKEN, orders.order))


def places(state: State, rank: Array | None, *, trusted: bool) -> tuple[Turns, Int32[Array, "..."]]:
    """Each order's place in its list, from 1, and a bound on the places. Ties go to the older."""
    if rank is None:
        return state.age, state.last_age
    rank = on_board(state, rank)
    if not trusted:
        by_rank = jnp.lexsort((flat(state.age), flat(rank)), axis=0)
        rank = jnp.argsort(by_rank, axis=0).reshape(rank.shape) + 1
    return rank.astype(jnp.uint16), jnp.int32(len(flat(rank)))


def claimed_cell_table(height: int, width: int) -> Int32[np.ndarray, "U A"]:
    """The cell that each order claims from each cell, or -1."""
    y, x = np.divmod(np.arange(height * width)[:, None], width)
    order = np.arange(codes.NUM_ORDERS)
    dx, dy = np.array(codes.TARGETS)[order & 3].T
    inside = (x + dx >= 0) & (x + dx < width) & (y + dy >= 0) & (y + dy < height)
    cell = np.where(inside & (order < codes.HARVEST), (y + dy) * width + x + dx, -1)
    return cell.astype(np.int32)
