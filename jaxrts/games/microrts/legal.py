"""Which orders each unit may be given. Legality ignores claims."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int32, UInt32

from jaxrts.games.microrts import codes
from jaxrts.games.microrts.grid import (
    DIRECTIONS,
    Bytes,
    Where,
    anywhere,
    bit_mask,
    either,
    fence,
    has_bit,
    lookup,
    neighbour,
    shifted,
)
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import MAKES, MOBILE, PRODUCTS, Kind, UnitTable


class Legal(NamedTuple):
    """A unit's legal orders as bit masks. NONE is always legal."""

    free: Bytes
    """Directions of open, empty cells: to produce into and, if `mobile`, to move into."""
    mobile: Where
    work: Bytes
    """Directions to return to if `loaded`, else to harvest from."""
    loaded: Where
    products: Bytes
    """Bit k: the unit makes `Kind` k and the bank covers it."""
    near: Bytes
    """Directions of enemies to attack."""
    far: UInt32[Array, "H W *batch"]
    """Bit i: an enemy to attack at `TARGETS[4 + i]`."""


def legal_orders(table: UnitTable, state: State, acting: Where) -> Legal:
    """The legal orders of the units marked `acting`. Other cells' entries mean nothing."""
    piece = state.piece
    around = [neighbour(piece, d, codes.WALL) for d in DIRECTIONS]
    side = piece & codes.OWNED
    mobile, loaded = codes.is_mobile(piece), state.load > 0
    workplace = jnp.where(loaded, side | int(Kind.BASE), np.uint8(Kind.RESOURCE))
    free = bit_mask(other == codes.EMPTY for other in around)
    work = bit_mask(other == workplace for other in around)
    near = bit_mask(other & (side ^ codes.OWNED) != 0 for other in around)
    free, work, near, products = fence(
        (
            free,
            jnp.where(codes.is_kind(piece, Kind.WORKER), work, 0),
            jnp.where(mobile, near, 0),
            affordable(table, piece, state.bank),
        )
    )
    return Legal(free, mobile, work, loaded, products, near, _far_enemies(table, piece, acting))


def affordable(table: UnitTable, piece: Bytes, funds: Int32[Array, "2 *batch"]) -> Bytes:
    """Bit k: the unit makes `Kind` k, at a cost within its owner's funds."""
    covered = either(
        jnp.where(funds >= table[kind].cost, np.uint8(1 << kind), np.uint8(0)) for kind in PRODUCTS
    )
    makes = {maker: sum(1 << kind for kind in made) for maker, made in MAKES.items()}
    return lookup(makes, codes.kind_of(piece), np.uint8) & codes.by_owner(piece, fence(covered))


def _far_enemies(table: UnitTable, piece: Bytes, acting: Where) -> UInt32[Array, "H W *batch"]:
    offsets = codes.TARGETS[4:]
    reach = {
        kind: sum(
            1 << i
            for i, (dx, dy) in enumerate(offsets)
            if dx * dx + dy * dy <= table[kind].attack_range ** 2
        )
        for kind in MOBILE
        if table[kind].attack_range > 1
    }

    def nobody() -> Array:
        return jnp.zeros(piece.shape, jnp.uint32)

    def search() -> Array:
        enemy = (piece & codes.OWNED) ^ codes.OWNED
        seen = [shifted(piece, offset) & enemy != 0 for offset in offsets]
        low, middle, high = (
            fence(bit_mask(seen[i : i + 8])).astype(jnp.uint32) for i in (0, 8, 16)
        )
        return (low | middle << 8 | high << 16) & lookup(reach, codes.kind_of(piece), np.uint32)

    if not reach:
        return nobody()
    shooting = acting & either(codes.is_kind(piece, kind) for kind in reach)
    return lax.cond(anywhere(shooting), search, nobody)


def allows(legal: Legal, order: Any) -> Bool[Array, "..."]:
    """Whether each unit's `order` is legal."""
    direction = codes.direction_of(order)
    opening = has_bit(legal.free, direction)
    job = jnp.where(legal.loaded, np.uint8(codes.RETURN), np.uint8(codes.HARVEST))
    far = order - codes.FAR_ATTACK
    return (
        (order == codes.NONE)
        | codes.is_verb(order, codes.MOVE) & legal.mobile & opening
        | codes.is_produce(order) & has_bit(legal.products, codes.product_of(order) & 7) & opening
        | (order - direction == job) & has_bit(legal.work, direction)
        | codes.is_verb(order, codes.ATTACK) & has_bit(legal.near, direction)
        | (far < codes.NONE - codes.FAR_ATTACK) & has_bit(legal.far, far & 31)
    )


def dense(legal: Legal, acting: Where) -> Bool[Array, "H W A *batch"]:
    """The same as a table over all orders, false at units that are not `acting`."""
    order = np.arange(codes.NUM_ORDERS, dtype=np.uint8).reshape(-1, *[1] * (acting.ndim - 2))
    return allows(Legal(*(field[:, :, None] for field in legal)), order) & acting[:, :, None]
