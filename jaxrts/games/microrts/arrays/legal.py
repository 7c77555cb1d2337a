"""Which orders each unit may be given. Legality ignores claims."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int32

from jaxrts.compute import loops
from jaxrts.games.grid import (
    Bytes,
    Where,
    anywhere,
    around,
    barrier,
    bit_mask,
    count,
    either,
    has_bit,
    lookup,
)
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import MAKES, MOBILE, PRODUCTS, Kind, UnitTable, products_of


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
    far: tuple[Bytes, ...]
    """Bit i of byte j: an enemy to attack at `TARGETS[4 + 8 * j + i]`."""
    shots: Bytes
    """How many those are."""


def legal_orders(table: UnitTable, state: State, acting: Where) -> Legal:
    """The legal orders of the units marked `acting`. Other cells' entries mean nothing."""
    piece = state.piece
    others = around(piece, outside=codes.WALL)
    side = piece & codes.OWNED
    mobile, loaded = codes.is_mobile(piece), state.load > 0
    workplace = jnp.where(loaded, side | int(Kind.BASE), np.uint8(Kind.RESOURCE))
    free = bit_mask(other == codes.EMPTY for other in others)
    work = bit_mask(other == workplace for other in others)
    near = bit_mask(other & (side ^ codes.OWNED) != 0 for other in others)
    free, work, near, products = barrier(
        (
            free,
            jnp.where(codes.is_kind(piece, Kind.WORKER), work, 0),
            jnp.where(mobile, near, 0),
            affordable(table, piece, state.bank),
        )
    )
    return Legal(free, mobile, work, loaded, products, near, *_far_enemies(table, piece, acting))


def affordable(table: UnitTable, piece: Bytes, funds: Int32[Array, "2 *batch"]) -> Bytes:
    """Bit k: the unit makes `Kind` k, at a cost within its owner's funds."""
    covered = either(
        jnp.where(funds >= table[kind].cost, np.uint8(1 << kind), np.uint8(0)) for kind in PRODUCTS
    )
    makes = {maker: sum(1 << kind for kind in products_of(table, maker)) for maker in MAKES}
    return lookup(makes, codes.kind_of(piece), np.uint8) & codes.by_owner(piece, barrier(covered))


def _far_enemies(table: UnitTable, piece: Bytes, acting: Where) -> tuple[tuple[Bytes, ...], Bytes]:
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

    firsts = range(0, len(offsets), 8)

    def nobody() -> tuple[tuple[Bytes, ...], Bytes]:
        return tuple(jnp.zeros_like(piece) for _ in firsts), jnp.zeros_like(piece)

    def search() -> tuple[tuple[Bytes, ...], Bytes]:
        enemy = (piece & codes.OWNED) ^ codes.OWNED
        seen = [other & enemy != 0 for other in around(piece, offsets)]

        def byte(first: int) -> Bytes:
            own = {kind: mask >> first & 0xFF for kind, mask in reach.items()}
            return bit_mask(seen[first : first + 8]) & lookup(own, codes.kind_of(piece), np.uint8)

        far = barrier(tuple(map(byte, firsts)))
        return far, functools.reduce(jnp.add, map(count, far))

    if not reach:
        return nobody()
    shooting = acting & either(codes.is_kind(piece, kind) for kind in reach)
    return loops.if_needed(lambda: anywhere(shooting), search, nobody)


def _by_group(legal: Legal) -> list[Bytes]:
    """For each group of four orders, a mask of the legal ones."""

    def only(where: Array, mask: Bytes) -> Bytes:
        return jnp.where(where, mask, 0)

    return [
        only(legal.mobile, legal.free),
        *(only(legal.products & (1 << kind) != 0, legal.free) for kind in PRODUCTS),
        only(~legal.loaded, legal.work),
        only(legal.loaded, legal.work),
        legal.near,
        *(byte >> half for byte in legal.far for half in (0, 4)),
        jnp.ones_like(legal.free),
    ]


def allows(legal: Legal, order: Bytes) -> Where:
    """Whether each unit's `order` is legal."""
    masks = enumerate(_by_group(legal))
    mask = barrier(either(jnp.where(order >> 2 == group, mask, 0) for group, mask in masks))
    return has_bit(mask, codes.direction_of(order))


def dense(legal: Legal, acting: Where) -> Bool[Array, "H W A *batch"]:
    """Expands the bit masks to a table over all orders, false at units that are not `acting`."""
    masks = barrier([jnp.where(acting, mask, 0) for mask in _by_group(legal)])
    masks = barrier(jnp.stack(masks, axis=2))
    bits = np.array([1, 2, 4, 8], np.uint8).reshape(4, *[1] * (acting.ndim - 2))
    table = masks[:, :, :, None] & bits != 0
    return table.reshape(*acting.shape[:2], -1, *acting.shape[2:])[:, :, : codes.NUM_ORDERS]
