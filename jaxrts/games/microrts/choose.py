"""The stock policies' joint choice: every idle unit draws, then clashes are settled by age."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int32, UInt16

from jaxrts import noise
from jaxrts.games.grid import Bytes, Where, around, bit_mask, fence, least
from jaxrts.games.microrts import claims, codes
from jaxrts.games.microrts.claims import NEVER
from jaxrts.games.microrts.draw import PerVerb, draw
from jaxrts.games.microrts.legal import Legal, affordable, legal_orders
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import UnitTable


class Tastes(NamedTuple):
    """How each of the two players draws."""

    weights: tuple[PerVerb, PerVerb]
    redraws: tuple[Bool[Array, "*batch"], Bool[Array, "*batch"]] | None
    """Whether a draw that clashes is drawn again; None if that is nowhere so."""


class Choice(NamedTuple):
    legal: Legal
    drawn: Bytes
    """Each unit's first draw."""
    standing: Bytes
    """The orders to issue."""


def choose(
    table: UnitTable, state: State, acting: Where, tastes: Tastes, key: noise.Keys, *, blind: bool
) -> Choice:
    """A consistent order for each `acting` unit. If `blind`, neither player sees the other's."""
    legal = legal_orders(table, state, acting)
    seed = noise.seed(key, noise.Purpose.DRAW, state.time)
    funds = claims.free_funds(table, state)
    drawn = jnp.where(acting, draw(state.piece, legal, tastes.weights, seed), codes.IDLE)
    if tastes.redraws is None:
        allowed = fence(claims.unless_overclaimed(drawn, funds))
        return Choice(legal, drawn, claims.resolve(table, state, allowed, funds, blind=blind))
    insists = codes.by_owner(state.piece, tastes.redraws)
    allowed = fence(jnp.where(insists, drawn, claims.unless_overclaimed(drawn, funds)))
    standing = _redraw(table, state, legal, allowed, insists, tastes, noise.mix(seed), funds, blind)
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
    insists: Where,
    tastes: Tastes,
    seed: noise.Bits,
    funds: Int32[Array, "2 *batch"],
    blind: bool,
) -> Bytes:
    """One refused unit at a time draws again, among the orders that the earlier ones leave it."""
    piece, turn = state.piece, claims.turns_by_age(state)
    busy = state.order != codes.IDLE

    def again(r: _Round) -> _Round:
        earlier = turn < r.refused
        if blind:
            earlier &= turn ^ r.refused < 0x8000
        ahead = fence(jnp.where(earlier & ~busy, r.standing, state.order))
        taken = claims.claimed_cells(ahead)
        left = state.bank - claims.claimed_funds(table, piece, ahead)
        free = legal.free & ~bit_mask(around(taken))
        rest = legal._replace(free=fence(free), products=fence(affordable(table, piece, left)))
        me = (turn == r.refused) & (r.drawn != codes.IDLE)
        drawn = fence(jnp.where(me, draw(piece, rest, tastes.weights, seed), r.drawn))
        standing = claims.resolve(table, state, drawn, funds, blind=blind)
        return _Round(drawn, standing, least(jnp.where(insists & (standing != drawn), turn, NEVER)))

    # No unit has turn 0, so the first round only resolves.
    first = _Round(drawn, drawn, jnp.full(state.time.shape, np.uint16(0)))
    return lax.while_loop(lambda r: (r.refused != NEVER).any(), again, first).standing
