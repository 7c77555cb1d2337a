"""How `Weights` choose orders: every idle unit draws, and then clashes are settled by age."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int32, UInt16

from jaxrts.compute import loops, noise
from jaxrts.games.grid import Bytes, Where, around, barrier, bit_mask, least
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays import claims
from jaxrts.games.microrts.arrays.draw import PerVerb, draw
from jaxrts.games.microrts.arrays.legal import Legal, affordable, legal_orders
from jaxrts.games.microrts.orders import NEVER
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import UnitTable


class DrawRules(NamedTuple):
    """How each of the two players draws."""

    weights: tuple[PerVerb, PerVerb]
    redraws: tuple[Bool[Array, "*batch"], Bool[Array, "*batch"]] | None
    """Whether a draw that clashes is drawn again; None if that is nowhere so."""


class Choice(NamedTuple):
    """The legal orders, and what the units drew from them."""

    legal: Legal
    drawn: Bytes
    """Each unit's first draw."""
    standing: Bytes
    """The orders to issue."""


def choose(
    table: UnitTable,
    state: State,
    acting: Where,
    draw_rules: DrawRules,
    key: noise.Keys,
    *,
    blind: bool,
) -> Choice:
    """Draws clash-free orders for the `acting` units. If `blind`, each player sees only its own."""
    legal = legal_orders(table, state, acting)
    seed = noise.seed(key, noise.Purpose.DRAW, state.time)
    funds = claims.free_funds(table, state)
    drawn = jnp.where(acting, draw(state.piece, legal, draw_rules.weights, seed), codes.IDLE)
    if draw_rules.redraws is None:
        allowed = barrier(claims.unless_overclaimed(drawn, funds))
        return Choice(legal, drawn, claims.resolve(table, state, allowed, funds, blind=blind))
    redraws = codes.by_owner(state.piece, draw_rules.redraws)
    allowed = barrier(jnp.where(redraws, drawn, claims.unless_overclaimed(drawn, funds)))
    standing = _redraw(
        table, state, legal, allowed, redraws, draw_rules, noise.mix(seed), funds, blind
    )
    return Choice(legal, drawn, standing)


class _Round(NamedTuple):
    drawn: Bytes
    standing: Bytes
    refused: UInt16[Array, "*batch"]
    """The turn of the first unit that must draw again."""


def _redraw(
    table: UnitTable,
    state: State,
    legal: Legal,
    drawn: Bytes,
    redraws: Where,
    draw_rules: DrawRules,
    seed: noise.Bits,
    funds: Int32[Array, "2 *batch"],
    blind: bool,
) -> Bytes:
    """Lets each refused unit in turn draw again, among the orders that earlier units leave it."""
    piece, turn = state.piece, claims.turns_by_age(state)
    busy = state.order != codes.IDLE

    def again(r: _Round) -> _Round:
        earlier = turn < r.refused
        if blind:
            earlier &= turn ^ r.refused < 0x8000
        ahead = barrier(jnp.where(earlier & ~busy, r.standing, state.order))
        taken = claims.claimed_cells(ahead)
        left = state.bank - claims.claimed_funds(table, piece, ahead)
        free = legal.free & ~bit_mask(around(taken))
        rest = legal._replace(free=barrier(free), products=barrier(affordable(table, piece, left)))
        me = (turn == r.refused) & (r.drawn != codes.IDLE)
        drawn = barrier(jnp.where(me, draw(piece, rest, draw_rules.weights, seed), r.drawn))
        standing = claims.resolve(table, state, drawn, funds, blind=blind)
        return _Round(drawn, standing, least(jnp.where(redraws & (standing != drawn), turn, NEVER)))

    # No unit has turn 0, so the first round only resolves.
    first = _Round(drawn, drawn, jnp.full(state.time.shape, np.uint16(0)))
    return loops.while_any(lambda r: r.refused != NEVER, again, first, passes=3).standing
