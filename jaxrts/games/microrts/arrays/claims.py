"""Claims: the cell that a MOVE or PRODUCE reserves, and the funds that a PRODUCE does."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int32

from jaxrts.compute import loops
from jaxrts.games.grid import (
    Bytes,
    Where,
    around,
    barrier,
    either,
    facing,
    least,
    neighbour,
    opposite,
)
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.orders import NEVER, NOBODY, Turns
from jaxrts.games.microrts.state import State, player_totals
from jaxrts.games.microrts.units import UnitTable


def first_claim(order: Bytes, turn: Turns) -> Turns:
    """At each cell, the earliest turn of the orders that claim it, or `NEVER`."""
    turns = (
        jnp.where(claims, neighbour(turn, d), NEVER) for d, claims in enumerate(_claimants(order))
    )
    return barrier(functools.reduce(jnp.minimum, turns))


def claimed_cells(order: Bytes) -> Where:
    """The cells that any of the orders claims."""
    return barrier(either(_claimants(order)))


def _claimants(order: Bytes) -> list[Where]:
    """For each direction, whether the neighbour there claims the cell."""
    others = around(order, outside=codes.IDLE)
    return [codes.claims_towards(other, opposite(d)) for d, other in enumerate(others)]


def is_preceded(order: Bytes, turn: Turns, first: Turns) -> Where:
    """The orders whose cell was claimed in an earlier turn."""
    return codes.claims_cell(order) & (facing(first, codes.direction_of(order)) < turn)


def claimed_funds(table: UnitTable, piece: Bytes, order: Bytes) -> Int32[Array, "2 *batch"]:
    """What each player's PRODUCE orders cost in all."""
    return player_totals(piece, barrier(codes.cost_of(table, order)), codes.top_cost(table))


def turns_by_age(state: State) -> Turns:
    """Numbers the units' turns: player 0's from the oldest, then player 1's."""
    return state.age + codes.by_owner(state.piece, (np.uint16(0), np.uint16(0x8000)))


class _Resolution(NamedTuple):
    candidates: Bytes
    """The draws not yet refused for their cost."""
    standing: Bytes
    """Those of them that are first to their cell."""
    overspent: Bool[Array, "2 *batch"]
    last_paid: Int32[Array, "*batch"]
    """The turn of the last PRODUCE known to be accepted."""
    left: Int32[Array, "2 *batch"]


def free_funds(table: UnitTable, state: State) -> Int32[Array, "2 *batch"]:
    """What the orders in progress leave of each bank. Negative if it is overclaimed."""
    return state.bank - claimed_funds(table, state.piece, state.order)


def unless_overclaimed(order: Bytes, funds: Int32[Array, "2 *batch"]) -> Bytes:
    """Turns every draw into NONE while either bank is overclaimed, as RandomBiased does."""
    overclaimed = barrier((funds[0] < 0) | (funds[1] < 0))
    return jnp.where(overclaimed & (order != codes.IDLE), codes.NONE, order)


def resolve(
    table: UnitTable, state: State, draw: Bytes, funds: Int32[Array, "2 *batch"], *, blind: bool
) -> Bytes:
    """Takes the draws by age, and turns into NONE each that clashes with the claims before it.

    Player 0's turns precede player 1's. If `blind`, as in a match, each player sees only its own.

    Cells are settled all at once. The loop runs only while the cells' winners cost more than a
    bank: it accepts the earliest PRODUCE, and drops the later ones that no longer fit.
    """
    piece = state.piece
    busy = state.order != codes.IDLE
    turn = barrier(jnp.where(busy, np.uint16(0), turns_by_age(state)))
    cost = barrier(codes.cost_of(table, draw))

    def unaffordable(left: Array) -> Where:
        return cost > codes.by_owner(piece, barrier(jnp.clip(left, 0, 255).astype(jnp.uint8)))

    def settle(candidates: Bytes, last_paid: Array, left: Array) -> _Resolution:
        def first_among(known: Where | bool) -> Turns:
            orders = jnp.where(busy, state.order, jnp.where(known, candidates, codes.IDLE))
            return first_claim(barrier(orders), turn)

        if blind:
            lost = [
                is_preceded(candidates, turn, first_among(codes.belongs(piece, player)))
                for player in (0, 1)
            ]
            beaten = codes.by_owner(piece, (lost[0], lost[1]))
        else:
            beaten = is_preceded(candidates, turn, first_among(True))
        standing = barrier(jnp.where(beaten, codes.NONE, candidates))
        paying = jnp.where(codes.is_produce(standing), cost, 0)
        spent = player_totals(piece, paying, codes.top_cost(table))
        return _Resolution(candidates, standing, spent > jnp.maximum(funds, 0), last_paid, left)

    def accept_one(t: _Resolution) -> _Resolution:
        # Player 0 goes first, because a cell that it gives up can pass to player 1.
        active = jnp.stack([t.overspent[0], t.overspent[1] & ~t.overspent[0]])
        waiting = (
            codes.is_produce(t.standing) & codes.by_owner(piece, active) & (turn > t.last_paid)
        )
        entry = least(barrier(jnp.where(waiting, turn.astype(jnp.int32) << 8 | cost, NOBODY)))
        last_paid = jnp.where(entry == NOBODY, t.last_paid, entry >> 8)
        left = t.left - jnp.where(active, entry & 0xFF, 0)
        candidates = jnp.where((turn > last_paid) & unaffordable(left), codes.NONE, t.candidates)
        return settle(barrier(candidates), last_paid, left)

    candidates = barrier(jnp.where(unaffordable(funds), codes.NONE, draw))
    start = settle(candidates, jnp.zeros_like(state.time), funds)
    return loops.while_any(lambda t: t.overspent.any(axis=0), accept_one, start, passes=1).standing
