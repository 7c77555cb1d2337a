"""Turns GridNet's seven choices for each cell into orders, as MicroRTS-Py does."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int, Int16, Int32

from jaxrts.compute.noise import Keys
from jaxrts.game import Player
from jaxrts.games.directions import STEPS
from jaxrts.games.grid import Bytes, Where, barrier, least, lookup, total, union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays import claims, issue
from jaxrts.games.microrts.arrays.legal import allows, legal_orders
from jaxrts.games.microrts.grid_codes import ATTACK_CODES, SIZES, check_actions
from jaxrts.games.microrts.orders import NOBODY
from jaxrts.games.microrts.state import State, acting, with_fault
from jaxrts.games.microrts.units import PRODUCTS, Kind, UnitTable, Verb


class Accepted(NamedTuple):
    """An order for every idle unit of one player, to be issued in reading order."""

    order: Bytes
    pause: Int16[Array, "H W *batch"]
    """How long each NONE lasts: 1, unless it stands for an illegal order that has no code."""
    broken: Bool[Array, "*batch"]
    """Whether a choice that counts is out of its range."""


def reading_order(shape: tuple[int, ...]) -> Int32[Array, "H W *batch"]:
    """Numbers the cells row by row."""
    row, column = (lax.broadcasted_iota(jnp.int32, shape, axis) for axis in (0, 1))
    return row * shape[1] + column


def accept(
    table: UnitTable, state: State, seen: State, player: Player, actions: Int[Array, "*batch U 7"]
) -> Accepted:
    """Decodes actions, and refuses in reading order each that clashes with the claims in `seen`."""
    units, shape = acting(state, player), state.piece.shape
    order, verb, direction, product, broken = _decoded(actions, shape)
    cost = lookup({kind: table[kind].cost for kind in Kind}, product, np.int32)
    cost = barrier(jnp.where(verb == int(Verb.PRODUCE), cost, 0))
    claiming = units & ((verb == int(Verb.MOVE)) | (verb == int(Verb.PRODUCE)))
    refused = _refused(table, seen, player, claiming, direction, cost)
    attack_time = lookup({k: table[k].attack_time for k in PRODUCTS}, state.kind, np.int16)
    pause = jnp.where(verb == int(Verb.ATTACK), attack_time, table[Kind.RESOURCE].build_time)
    pause = jnp.where(refused | (verb == int(Verb.NONE)), 1, pause).astype(jnp.int16)
    order = jnp.where(units, jnp.where(refused, codes.NONE, order), codes.IDLE)
    return barrier(Accepted(order, pause, union(units & broken)))


def give(
    table: UnitTable, state: State, accepted: Accepted, key: Keys
) -> tuple[State, Float32[Array, "5 *batch"]]:
    """Issues the list, and counts its legal gathers, Workers, buildings, attacks and soldiers."""
    order, given = accepted.order, accepted.order != codes.IDLE
    legal = barrier(jnp.where(allows(legal_orders(table, state, given), order), order, codes.IDLE))
    place = barrier((reading_order(order.shape) + 1).astype(jnp.uint16))
    span = jnp.where(union(given), order.shape[0] * order.shape[1], 0)
    state = issue.submit(table, state, order, place, span, key, accepted.pause)
    return with_fault(state, accepted.broken), count_rewarded(legal)


def count_rewarded(legal: Bytes) -> Float32[Array, "5 *batch"]:
    """The gathers, Workers, buildings, attacks and soldiers among some legal orders."""
    made = jnp.where(codes.is_produce(legal), codes.product_of(legal), 0)
    paid = [
        codes.is_verb(legal, codes.HARVEST) | codes.is_verb(legal, codes.RETURN),
        made == int(Kind.WORKER),
        (made == int(Kind.BASE)) | (made == int(Kind.BARRACKS)),
        codes.is_attack(legal),
        made > int(Kind.WORKER),
    ]
    return total(barrier(jnp.stack(paid, axis=2).astype(jnp.uint8)), 1).astype(jnp.float32)


def _decoded(actions: Array, shape: tuple[int, ...]) -> tuple[Bytes, Bytes, Bytes, Bytes, Where]:
    """Each cell's order code, verb, direction and product, and whether any is out of range."""
    check_actions(actions, shape[2:], shape[0] * shape[1])
    verb, *ways, product, offset = (actions[..., i].astype(jnp.int32) for i in range(len(SIZES)))
    direction = jnp.zeros_like(verb)
    for own, way in zip((Verb.MOVE, Verb.HARVEST, Verb.RETURN, Verb.PRODUCE), ways, strict=True):
        direction = jnp.where(verb == int(own), way, direction)
    product = jnp.where(verb == int(Verb.PRODUCE), product, 0)
    offset = jnp.where(verb == int(Verb.ATTACK), offset, 0)
    broken = jnp.zeros(verb.shape, bool)
    for value, size in (
        (verb, len(Verb)),
        (direction, 4),
        (product, len(Kind)),
        (offset, SIZES[-1]),
    ):
        broken |= (value < 0) | (value >= size)
    order = jnp.where(
        product > 0, 4 * product, lookup(codes.FIRST_CODE, verb, np.int32, codes.NONE)
    )
    order = jnp.where(order == codes.NONE, order, order + direction)
    order = jnp.where(verb == int(Verb.ATTACK), jnp.take(ATTACK_CODES, offset, mode="clip"), order)
    # One word a cell, so that only one array has its batch moved to the end.
    word = barrier(jnp.where(broken, -1, order | verb << 8 | direction << 16 | product << 24))
    word = barrier(jnp.moveaxis(word, -1, 0).reshape(shape))
    order, verb, direction, product = ((word >> at).astype(jnp.uint8) for at in (0, 8, 16, 24))
    return order, verb, direction, product, word < 0


class _Claimed(NamedTuple):
    waiting: Int32[Array, "H W *batch"]
    current: Int32[Array, "*batch"]
    holding: Where
    """The units whose claims stand."""
    spent: Int32[Array, "*batch"]
    closed: Int32[Array, "*batch"]
    """The cell after which the bank is overclaimed, so that everything is refused."""


def _refused(
    table: UnitTable,
    seen: State,
    player: Player,
    claiming: Where,
    direction: Bytes,
    cost: Int32[Array, "H W *batch"],
) -> Where:
    """Finds the refused orders, taking one claim of each game at a time.

    Claims count before their legality is tested. So one off the board's side lands on the next
    row, and the first cost is accepted whatever the bank.
    """
    cells, width = reading_order(claiming.shape), claiming.shape[1]
    steps = {d: dy * width + dx for d, (dx, dy) in enumerate(STEPS)}
    held = codes.claims_cell(seen.order)
    direction = jnp.where(held, codes.direction_of(seen.order), direction)
    target = barrier(cells + lookup(steps, direction, np.int32))
    claimed = claims.claimed_funds(table, seen.piece, seen.order)
    bank, spent = (codes.of_player(pair, player) for pair in (seen.bank, claimed))

    def take_next(t: _Claimed) -> _Claimed:
        cell, price = t.current >> 10, t.current & 0xFF
        wanted = barrier(cell + lookup(steps, t.current >> 8 & 3, np.int32))
        fits = (t.current != NOBODY) & (cell <= t.closed) & ~union(t.holding & (target == wanted))
        fits &= (t.spent == 0) | (t.spent + price <= bank)
        spent = t.spent + jnp.where(fits, price, 0)
        closed = jnp.where(fits & (spent > bank), cell, t.closed)
        fits, cell = barrier((fits, cell))
        waiting = barrier(jnp.where(cells == cell, NOBODY, t.waiting))
        return _Claimed(waiting, least(waiting), t.holding | fits & (cells == cell), spent, closed)

    entries = cells << 10 | direction.astype(jnp.int32) << 8 | jnp.clip(cost, 0, 255)
    waiting = barrier(jnp.where(claiming, entries, NOBODY))
    closed = jnp.where((claimed > seen.bank).any(axis=0), -1, NOBODY)
    t = _Claimed(waiting, least(waiting), held, spent, closed)
    t = lax.while_loop(lambda t: (t.current != NOBODY).any(), take_next, t)
    return claiming & ~t.holding | (cells > t.closed)
