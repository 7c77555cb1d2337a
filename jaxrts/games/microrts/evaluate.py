"""microRTS's SimpleSqrtEvaluationFunction3, with its three weights as data."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float32

from jaxrts.errors import InputError
from jaxrts.game import Ending, Player
from jaxrts.games.grid import fence, fold, has_bit, lookup, union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.state import State, player_totals, status
from jaxrts.games.microrts.units import MAX_AMOUNT, PRODUCTS, UnitTable

WEIGHTS = (20.0, 10.0, 40.0)
"""What a resource is worth in the bank, carried, and as the cost of an undamaged unit."""


def evaluate(
    table: UnitTable, state: State, player: Player, weights: Float[ArrayLike, "3 *#batch"] | None
) -> Float32[Array, "*batch"]:
    worth = jnp.asarray(WEIGHTS if weights is None else weights, jnp.float32)
    if worth.shape not in ((3,), (3, *state.time.shape)):
        raise InputError(
            "the evaluation has three weights (bank, carried, unit), on the first axis, "
            f"but these have shape {worth.shape}"
        )
    piece, kind = state.piece, codes.kind_of(state.piece)
    cost = lookup({k: table[k].cost for k in PRODUCTS}, kind, np.uint8)
    full = lookup({k: table[k].hp for k in PRODUCTS}, kind, np.int16, 1)
    # The Java engine divides integers, so a damaged unit counts for nothing.
    health = jnp.floor((state.hp.astype(jnp.float32) + 0.5) / full.astype(jnp.float32))
    value = fence(cost * jnp.sqrt(health))
    loads, owners = player_totals(piece, state.load, MAX_AMOUNT), union(piece)
    scores = []
    for p in (0, 1):
        army = fold(jnp.add, jnp.where(codes.belongs(piece, p), value, 0), bound=1)
        parts = fence((worth[0] * state.bank[p], worth[1] * loads[p], worth[2] * army))
        scores.append(jnp.where(has_bit(owners, 4 + p), sum(parts), 0))
    own, both = jnp.where(jnp.asarray(player) == 0, scores[0], scores[1]), scores[0] + scores[1]
    result = jnp.where(both == 0, 0.5, 2 * own / both - 1)
    usable = (status(state).ending < int(Ending.OVERFLOW)) & (worth >= 0).all(axis=0)
    return jnp.where(usable, result, jnp.nan)
