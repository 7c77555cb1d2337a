"""Advances time. Orders complete in phases, to the same effect as in their order of issue."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int16, Int32, UInt16

from jaxrts.compute import loops, noise
from jaxrts.games.directions import DIRECTIONS, STEPS
from jaxrts.games.grid import (
    Bytes,
    Plane,
    Where,
    anywhere,
    around,
    barrier,
    cell_numbers,
    facing,
    least,
    lookup,
    narrowest,
    neighbour,
    opposite,
)
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.orders import NOBODY
from jaxrts.games.microrts.state import MAX_RANK, State, player_totals
from jaxrts.games.microrts.units import MAX_AMOUNT, MOBILE, PRODUCTS, Kind, UnitTable

Amounts = Int16[Array, "H W *batch"]
_SMALL_LOAD = 15
"""Loads up to this are summed as bytes."""
_HERE, _NOWHERE = 4, 5
"""Where a cell's unit comes from, if not from one of the four directions."""


def jump(
    table: UnitTable,
    state: State,
    key: noise.Keys,
    moving: Bool[Array, "*batch"],
    until: Int32[Array, "*batch"],
    asking: bool = True,
) -> State:
    """Takes the `moving` games to their next event, but not past `until` or their limit.

    If `asking`, an idle unit is asked again next cycle, so it makes the next cycle an event.
    """
    timed = codes.is_owned(state.piece) if asking else state.order != codes.IDLE
    soonest = jnp.maximum(least(jnp.where(timed, state.wait, np.int16(MAX_AMOUNT))), 1)
    cycles = jnp.clip(jnp.minimum(until, state.limit) - state.time, 0, soonest)
    cycles = jnp.where(moving, cycles, 0)
    # Ranks start afresh each cycle, but a count that has overflowed stays, to end the game.
    afresh = (cycles > 0) & (state.last_rank <= MAX_RANK)
    state = state._replace(
        time=state.time + cycles,
        last_rank=jnp.where(afresh, 0, state.last_rank),
        fault=state.fault | (state.last_rank < 0),  # `KEEPS_PLACES`, which phases cannot follow.
    )
    return _complete(table, state, barrier(cycles.astype(jnp.int16)), key)


def _complete(table: UnitTable, state: State, cycles: Array, key: noise.Keys) -> State:
    """Lets `cycles` pass, and carries out the orders that are then due."""
    piece = state.piece
    due = barrier(_drop_futile(piece, jnp.where(state.wait == cycles, state.order, codes.IDLE)))
    due, depleted, mined = _harvest(table, state, due)
    paid = _pay(table, state, due)
    due = barrier(jnp.where(codes.is_produce(due) & (paid.age == 0), codes.NONE, due))

    # Moves and births. No two arrive on one cell, because each has claimed its own.
    arrival = barrier(_incoming(due))
    source = codes.direction_of(arrival) ^ 2
    walked, born = codes.is_verb(arrival, codes.MOVE), codes.is_produce(arrival)
    vacated = codes.is_verb(due, codes.MOVE) | depleted

    # An attack finds the unit that it was aimed at or an empty cell, never an arrival.
    damage = _damage(table, state, due, key)
    stays = barrier((state.hp > damage) & ~vacated)
    origin = jnp.where(walked | born, source, jnp.where(stays, np.uint8(_HERE), np.uint8(_NOWHERE)))
    origin = barrier(barrier(origin).astype(jnp.int16))

    def carried(leaving: Plane, staying: Plane) -> Plane:
        kept = jnp.where(origin == _HERE, staying, 0)
        return jnp.where(origin < _HERE, facing(leaving, origin), kept)

    full = {kind: table[kind].hp for kind in PRODUCTS}
    newborn = barrier(lookup(full, codes.product_of(arrival), narrowest(max(full.values()))))
    load = jnp.where(codes.is_verb(due, codes.RETURN), 0, state.load - mined)
    load = jnp.where(codes.is_verb(due, codes.HARVEST), table[Kind.WORKER].harvest_amount, load)
    parent = facing(piece, source, codes.WALL)
    arriving = jnp.where(born, parent & codes.OWNED | codes.product_of(arrival), parent)
    ongoing = barrier(stays & (state.wait > cycles))
    return barrier(
        state._replace(
            piece=jnp.where(
                walked | born,
                arriving,
                jnp.where(stays | (piece == codes.WALL), piece, codes.EMPTY),
            ),
            hp=jnp.where(newborn > 0, newborn, carried(state.hp, state.hp - damage)),
            load=jnp.where(newborn > 0, 0, carried(state.load, load)),
            age=carried(paid.age, state.age),
            order=jnp.where(ongoing, state.order, codes.IDLE),
            wait=jnp.where(ongoing, state.wait - cycles, 0),
            rank=jnp.where(ongoing, state.rank, 0),
            bank=paid.bank,
            last_age=paid.last_age,
        )
    )


def _drop_futile(piece: Bytes, due: Bytes) -> Bytes:
    """Turns into NONE a HARVEST whose minerals are gone, and a RETURN whose Base is."""
    there = codes.kind_of(facing(piece, codes.direction_of(due), codes.WALL))
    futile = codes.is_verb(due, codes.HARVEST) & (there != int(Kind.RESOURCE))
    futile |= codes.is_verb(due, codes.RETURN) & (there != int(Kind.BASE))
    return jnp.where(futile, codes.NONE, due)


def _incoming(due: Bytes) -> Bytes:
    """The MOVE or PRODUCE that completes onto each cell."""
    arrival = jnp.full_like(due, codes.IDLE)
    for d, order in enumerate(around(due, outside=codes.IDLE)):
        arrival = jnp.where(codes.claims_towards(order, opposite(d)), order, arrival)
    return arrival


def _harvest(table: UnitTable, state: State, due: Bytes) -> tuple[Bytes, Where, Amounts]:
    """Drops harvests that come too late. Also gives the depleted minerals and the amounts mined."""
    amount = table[Kind.WORKER].harvest_amount
    orders = around(due, outside=codes.IDLE)
    mines_here = [order == codes.HARVEST + opposite(d) for d, order in enumerate(orders)]
    miners = barrier(sum(own.astype(jnp.uint8) for own in mines_here))
    mined = miners.astype(jnp.int16) * amount

    def drop_late() -> Bytes:
        late = jnp.zeros(due.shape, bool)
        ranks = [neighbour(state.rank, d) for d in DIRECTIONS]
        for d in DIRECTIONS:
            ahead = sum(
                (mines_here[e] & (ranks[e] < ranks[d])).astype(jnp.int16)
                for e in DIRECTIONS
                if e != d
            )
            gone = barrier((ahead > 0) & (ahead * amount >= state.load))
            late |= (due == codes.HARVEST + opposite(d)) & neighbour(gone, opposite(d))
        return jnp.where(late, codes.NONE, due)

    depleted = barrier((miners > 0) & (mined >= state.load))
    in_time = loops.if_needed(lambda: anywhere(depleted & (miners > 1)), drop_late, lambda: due)
    return in_time, depleted, mined


class _Payments(NamedTuple):
    bank: Int32[Array, "2 *batch"]
    age: UInt16[Array, "H W *batch"]
    """The age of the unit that leaves each cell: a mover's own, or a product's (0 if unpaid)."""
    last_age: Int32[Array, "*batch"]
    current: Int32[Array, "*batch"]


def _pay(table: UnitTable, state: State, due: Bytes) -> _Payments:
    """Pays for products one at a time, in order of issue, which also gives them their ages.

    Loads reach the bank afterwards, unless a build is quick enough to have been issued later.
    """
    producing, returning = codes.is_produce(due), codes.is_verb(due, codes.RETURN)
    durations = {int(kind): table[kind].build_time for kind in PRODUCTS}
    returns_queue = min(durations.values()) <= table[Kind.WORKER].move_time
    if returns_queue:
        durations[codes.RETURN // 4] = table[Kind.WORKER].move_time
    longest_first = sorted(set(durations.values()), reverse=True)
    group = due >> 2
    seniority = lookup({g: longest_first.index(t) for g, t in durations.items()}, group, np.uint8)
    # An entry sorts by order of issue, and carries the owner and the product in its low byte.
    queued = producing | returning & returns_queue
    seniority, low = barrier((seniority, jnp.where(queued, state.piece & codes.OWNED | group, 0)))
    entry = seniority.astype(jnp.int32) << 24 | state.rank.astype(jnp.int32) << 8 | low
    queue = barrier(jnp.where(low != 0, entry, NOBODY))

    def serve(p: _Payments) -> _Payments:
        live = p.current != NOBODY
        payer = jnp.stack([p.current & bit != 0 for bit in (codes.PLAYER_0, codes.PLAYER_1)]) & live
        cost = lookup({k: table[k].cost for k in PRODUCTS}, p.current & 0xF, np.int32)
        pays = payer & (cost > 0) & (p.bank >= cost)
        bank, made = p.bank - jnp.where(pays, cost, 0), pays[0] | pays[1]
        last_age = p.last_age + made
        served = queue == p.current
        if returns_queue:
            bank += player_totals(
                state.piece, jnp.where(served & returning, state.load, 0), MAX_AMOUNT
            )
        bank, last_age, newest = barrier((bank, last_age, (last_age * made).astype(jnp.uint16)))
        age = jnp.where(served & (newest > 0), newest, p.age)
        return _Payments(bank, age, last_age, least(jnp.where(queue > p.current, queue, NOBODY)))

    p = _Payments(state.bank, jnp.where(producing, 0, state.age), state.last_age, least(queue))
    p = loops.while_any(lambda p: p.current != NOBODY, serve, p, passes=2)
    if returns_queue:
        return p
    loads = barrier(jnp.where(returning, state.load, 0))
    returned = loops.if_needed(
        lambda: anywhere(barrier(loads > _SMALL_LOAD)),
        lambda: player_totals(state.piece, loads, MAX_AMOUNT),
        lambda: player_totals(state.piece, barrier(loads.astype(jnp.uint8)), _SMALL_LOAD),
    )
    return p._replace(bank=p.bank + returned)


def _damage(table: UnitTable, state: State, due: Bytes, key: noise.Keys) -> Amounts:
    """The damage that each cell takes."""
    kind, most = codes.kind_of(state.piece), max(table[k].max_damage for k in MOBILE)
    dtype = narrowest(most * len(codes.TARGETS))
    blow = lookup({k: table[k].min_damage for k in MOBILE}, kind, dtype)
    spread = {k: table[k].max_damage - table[k].min_damage + 1 for k in MOBILE}
    if max(spread.values()) > 1:
        seed = noise.seed(key, noise.Purpose.DAMAGE, state.time)
        bits = noise.bits(seed, cell_numbers(due.shape))
        blow += noise.below(bits, lookup(spread, kind, np.int16)).astype(dtype)
    blow = barrier(blow)

    def taken_from(targets: range, so_far: Plane) -> Plane:
        back = [(-codes.TARGETS[i][0], -codes.TARGETS[i][1]) for i in targets]
        orders, amounts = around(due, back, codes.IDLE), around(blow, back)
        for i, order, amount in zip(targets, orders, amounts, strict=True):
            so_far += jnp.where(order == codes.ATTACK + i, amount, 0)
            so_far = barrier(so_far) if (targets[-1] - i) % 8 == 0 else so_far  # Eight a pass.
        return so_far

    near = taken_from(range(len(STEPS)), jnp.zeros_like(blow))
    far = range(len(STEPS), len(codes.TARGETS))
    damage = loops.if_needed(
        lambda: anywhere(codes.is_shot(due)), lambda: taken_from(far, near), lambda: near
    )
    return damage.astype(jnp.int16)
