"""From the seven choices of each cell to orders, as MicroRTS-Py accepts and rewards them."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int, Int16, Int32

from jaxrts.errors import InputError
from jaxrts.game import Player
from jaxrts.games.directions import STEPS
from jaxrts.games.grid import Bytes, Where, fence, least, lookup, total, union
from jaxrts.games.microrts import claims, codes, issue
from jaxrts.games.microrts.claims import NOBODY
from jaxrts.games.microrts.gridnet.planes import ATTACK_AT, SIZES
from jaxrts.games.microrts.legal import allows, legal_orders
from jaxrts.games.microrts.state import State, acting, spoiled
from jaxrts.games.microrts.units import PRODUCTS, Kind, UnitTable, Verb
from jaxrts.noise import Keys

_ATTACK_CODES = np.full(SIZES[-1], codes.NONE, np.int32)
_ATTACK_CODES[ATTACK_AT] = np.arange(codes.ATTACK, codes.NONE)


class Accepted(NamedTuple):
    """A list for every idle unit of one player, in reading order."""

    order: Bytes
    pause: Int16[Array, "H W *batch"]
    """How long each NONE lasts: 1, unless it stands for an illegal order that has no code."""
    broken: Bool[Array, "*batch"]
    """Whether a choice that counts is out of its range."""


def reading_order(shape: tuple[int, ...]) -> Int32[Array, "H W *batch"]:
    row, column = (lax.broadcasted_iota(jnp.int32, shape, axis) for axis in (0, 1))
    return row * shape[1] + column


def accept(
    table: UnitTable, state: State, seen: State, player: Player, actions: Int[Array, "*batch U 7"]
) -> Accepted:
    """Refuses, in reading order, whatever clashes with the running total of the claims `seen`."""
    units, shape = acting(state, player), state.piece.shape
    order, verb, direction, product, broken = _decoded(actions, shape)
    cost = lookup({kind: table[kind].cost for kind in Kind}, product, np.int32)
    cost = fence(jnp.where(verb == int(Verb.PRODUCE), cost, 0))
    claiming = units & ((verb == int(Verb.MOVE)) | (verb == int(Verb.PRODUCE)))
    refused = _refused(table, seen, player, claiming, direction, cost)
    attack_time = lookup({k: table[k].attack_time for k in PRODUCTS}, state.kind, np.int16)
    pause = jnp.where(verb == int(Verb.ATTACK), attack_time, table[Kind.RESOURCE].build_time)
    pause = jnp.where(refused | (verb == int(Verb.NONE)), 1, pause).astype(jnp.int16)
    order = jnp.where(units, jnp.where(refused, codes.NONE, order), codes.IDLE)
    return fence(Accepted(order, pause, union(units & broken)))


def give(
    table: UnitTable, state: State, accepted: Accepted, key: Keys
) -> tuple[State, Float32[Array, "5 *batch"]]:
    """Issues the list, and counts its legal gathers, Workers, buildings, attacks and soldiers."""
    order, given = accepted.order, accepted.order != codes.IDLE
    legal = fence(jnp.where(allows(legal_orders(table, state, given), order), order, codes.IDLE))
    made = jnp.where(codes.is_produce(legal), codes.product_of(legal), 0)
    paid = [
        codes.is_verb(legal, codes.HARVEST) | codes.is_verb(legal, codes.RETURN),
        made == int(Kind.WORKER),
        (made == int(Kind.BASE)) | (made == int(Kind.BARRACKS)),
        codes.is_attack(legal),
        made > int(Kind.WORKER),
    ]
    counts = total(fence(jnp.stack(paid, axis=2).astype(jnp.uint8)), 1)
    place = fence((reading_order(order.shape) + 1).astype(jnp.uint16))
    span = jnp.where(union(given), order.shape[0] * order.shape[1], 0)
    state = issue.submit(table, state, order, place, span, key, accepted.pause)
    return spoiled(state, accepted.broken), counts.astype(jnp.float32)


def _decoded(actions: Array, shape: tuple[int, ...]) -> tuple[Bytes, Bytes, Bytes, Bytes, Where]:
    """Each cell's order code, verb, direction and product, and whether any is out of range."""
    wanted = (*shape[2:], shape[0] * shape[1], len(SIZES))
    if actions.shape != wanted or not jnp.issubdtype(actions.dtype, jnp.integer):
        raise InputError(
            f"actions are integers of shape {wanted}, not {actions.dtype} of shape {actions.shape}"
        )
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
    firsts = {Verb.MOVE: codes.MOVE, Verb.HARVEST: codes.HARVEST, Verb.RETURN: codes.RETURN}
    order = jnp.where(product > 0, 4 * product, lookup(firsts, verb, np.int32, codes.NONE))
    order = jnp.where(order == codes.NONE, order, order + direction)
    order = jnp.where(verb == int(Verb.ATTACK), jnp.take(_ATTACK_CODES, offset, mode="clip"), order)
    # One word a cell, so that only one array has its batch moved to the end.
    word = fence(jnp.where(broken, -1, order | verb << 8 | direction << 16 | product << 24))
    word = fence(jnp.moveaxis(word, -1, 0).reshape(shape))
    order, verb, direction, product = ((word >> at).astype(jnp.uint8) for at in (0, 8, 16, 24))
    return order, verb, direction, product, word < 0


class _Total(NamedTuple):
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
    """Takes one claim of each game at a time.

    Claims count before their legality is tested. So one off the board's side lands on the next
    row, and the first cost is accepted whatever the bank.
    """
    cells, width = reading_order(claiming.shape), claiming.shape[1]
    steps = {d: dy * width + dx for d, (dx, dy) in enumerate(STEPS)}
    held = codes.claims_cell(seen.order)
    direction = jnp.where(held, codes.direction_of(seen.order), direction)
    target = fence(cells + lookup(steps, direction, np.int32))
    claimed = claims.claimed_funds(table, seen.piece, seen.order)
    bank, spent = (codes.of_player(pair, player) for pair in (seen.bank, claimed))

    def take_next(t: _Total) -> _Total:
        cell, price = t.current >> 10, t.current & 0xFF
        wanted = fence(cell + lookup(steps, t.current >> 8 & 3, np.int32))
        fits = (t.current != NOBODY) & (cell <= t.closed) & ~union(t.holding & (target == wanted))
        fits &= (t.spent == 0) | (t.spent + price <= bank)
        spent = t.spent + jnp.where(fits, price, 0)
        closed = jnp.where(fits & (spent > bank), cell, t.closed)
        fits, cell = fence((fits, cell))
        waiting = fence(jnp.where(cells == cell, NOBODY, t.waiting))
        return _Total(waiting, least(waiting), t.holding | fits & (cells == cell), spent, closed)

    entries = cells << 10 | direction.astype(jnp.int32) << 8 | jnp.clip(cost, 0, 255)
    waiting = fence(jnp.where(claiming, entries, NOBODY))
    closed = jnp.where((claimed > seen.bank).any(axis=0), -1, NOBODY)
    t = _Total(waiting, least(waiting), held, spent, closed)
    t = lax.while_loop(lambda t: (t.current != NOBODY).any(), take_next, t)
    return claiming & ~t.holding | (cells > t.closed)
