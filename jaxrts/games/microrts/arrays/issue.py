"""Issues orders: starts them, and cancels those that clash."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int16, Int32

from jaxrts.compute import loops, noise
from jaxrts.games.grid import Bytes, Where, barrier, beside, cell_numbers, least
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays import claims
from jaxrts.games.microrts.arrays.legal import allows, legal_orders
from jaxrts.games.microrts.orders import NEVER, NOBODY, Turns
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import MAX_AMOUNT, Conflict, UnitTable


def start(
    table: UnitTable,
    state: State,
    order: Bytes,
    place: Turns,
    span: Int32[Array, "*batch"],
    cycles: Int16[Array, "H W *batch"] | None = None,
) -> State:
    """Starts legal orders of idle units. `place`, from 1 to `span`, is their order in the list.

    `cycles` overrides the orders' own durations.
    """
    given, before = order != codes.IDLE, barrier(state.last_rank.astype(jnp.uint16))
    if cycles is None:
        cycles = codes.duration_of(table, state.piece, order)
    return barrier(
        state._replace(
            order=jnp.where(given, order, state.order),
            wait=jnp.where(given, cycles, state.wait),
            rank=jnp.where(given, before + place, state.rank),
            last_rank=state.last_rank + span,
        )
    )


def start_by_age(
    table: UnitTable, state: State, order: Bytes, running: Bool[Array, "*batch"]
) -> State:
    """Starts player 0's orders from its oldest unit, then player 1's."""
    offset = barrier(state.last_age.astype(jnp.uint16))
    place = state.age + codes.by_owner(state.piece, (np.uint16(0), offset))
    return start(table, state, order, place, jnp.where(running, 2 * state.last_age, 0))


def submit(
    table: UnitTable,
    state: State,
    order: Bytes,
    place: Turns,
    span: Int32[Array, "*batch"],
    key: noise.Keys,
    pause: Array | int = codes.PAUSE,
) -> State:
    """Issues any orders of idle units. An illegal one becomes a NONE of the same duration."""
    given = order != codes.IDLE
    wait = jnp.clip(pause, 1, MAX_AMOUNT).astype(jnp.int16)
    cycles = jnp.where(order == codes.NONE, wait, codes.duration_of(table, state.piece, order))
    illegal = given & ~allows(legal_orders(table, state, given), order)
    order = barrier(jnp.where(illegal, codes.NONE, order))
    return cancel_clashes(table, start(table, state, order, place, span, cycles), given, key)


class _Clashes(NamedTuple):
    order: Bytes
    wait: Int16[Array, "H W *batch"]
    cancel_old: Array
    waiting: Turns
    """The ranks of the orders still to be looked at, and `NEVER` elsewhere."""
    current: Array
    """The least of them."""


def cancel_clashes(table: UnitTable, state: State, new: Where, key: noise.Keys) -> State:
    """Compares each of the `new`, just started, orders with every earlier order in progress.

    Only orders that can clash enter the loop, which takes one of each game at a time.
    """
    piece, rank, submitted = state.piece, state.rank, state.order
    this_cycle = state.wait == codes.duration_of(table, piece, submitted)
    turn = barrier(jnp.where(this_cycle, rank, np.uint16(0)))
    overdrawn = claims.claimed_funds(table, piece, submitted) > state.bank
    may_clash = claims.is_preceded(submitted, turn, claims.first_claim(submitted, turn))
    may_clash |= codes.is_produce(submitted) & codes.by_owner(piece, overdrawn)

    def compare_next(c: _Clashes) -> _Clashes:
        me = (c.waiting == c.current) & (c.waiting != NEVER)
        target = beside(cell_numbers(piece.shape), codes.direction_of(submitted))
        cost = codes.cost_of(table, submitted).astype(jnp.int32)
        # One reduction fetches the cell that my order claims, its cost and its owner.
        mine = least(barrier(jnp.where(me, target << 16 | cost << 8 | piece, NOBODY)))
        my_cost, my_side = mine >> 8 & 0xFF, mine & codes.OWNED
        spare = jnp.where(my_side == codes.PLAYER_0, state.bank[0], state.bank[1]) - my_cost
        unaffordable = (my_cost > 0) & (piece & codes.OWNED == my_side) & (cost > spare)
        rival = (
            codes.claims_cell(c.order)
            & (turn < c.current)
            & ((target == mine >> 16) | unaffordable)
        )
        rivals = barrier(jnp.where(rival & (c.current != NEVER), turn, NEVER))
        seed = noise.seed(key, noise.Purpose.COIN, state.time)

        def clash(p: _Clashes) -> _Clashes:
            return _clash(table.conflict, p, me, seed)

        pairs = c._replace(waiting=rivals, current=least(rivals))
        pairs = loops.while_any(_unfinished, clash, pairs, passes=2)
        waiting = barrier(jnp.where(me, NEVER, c.waiting))
        return pairs._replace(waiting=waiting, current=least(waiting))

    waiting = barrier(jnp.where(new & may_clash, rank, NEVER))
    c = _Clashes(submitted, state.wait, state.cancel_old, waiting, least(waiting))
    c = loops.while_any(_unfinished, compare_next, c, passes=3)
    return state._replace(order=c.order, wait=c.wait, cancel_old=c.cancel_old)


def _unfinished(c: _Clashes) -> Array:
    return c.current != NEVER


def _clash(conflict: Conflict, c: _Clashes, me: Where, seed: noise.Bits) -> _Clashes:
    """Settles the clash of the order at `me` with its next rival. Turn 0 is every older order."""
    older = c.current == 0
    same_cycle = (c.current != NEVER) & ~older
    rival = c.waiting == c.current
    cancel_old = c.cancel_old
    if conflict == Conflict.CANCEL_BOTH:
        drop_me = drop_rival = same_cycle
    else:
        if conflict == Conflict.CANCEL_RANDOM:
            cells = cell_numbers(me.shape)
            mine, theirs = (least(jnp.where(at, cells, NOBODY)) for at in (me, rival))
            spare_me = noise.bits(noise.bits(seed, mine), theirs) >> 31 == 0
        else:
            spare_me, cancel_old = cancel_old, cancel_old ^ same_cycle
        drop_me, drop_rival = same_cycle & ~spare_me, same_cycle & spare_me
    shorter = jnp.where(older, 1, least(jnp.where(me | rival, c.wait, np.int16(32_767))))
    cancelled = barrier(me & (drop_me | older) | rival & drop_rival)
    waiting = barrier(jnp.where(rival, NEVER, c.waiting))
    return _Clashes(
        jnp.where(cancelled, codes.NONE, c.order),
        jnp.where(cancelled, shorter, c.wait),
        cancel_old,
        waiting,
        least(waiting),
    )
