"""microRTS's SimpleSqrtEvaluationFunction3, with its three weights as data."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Real

from jaxrts.errors import InputError
from jaxrts.game import Ending, Player
from jaxrts.games.grid import barrier, fold, has_bit, lookup, union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.state import State, player_totals, status
from jaxrts.games.microrts.units import MAX_AMOUNT, PRODUCTS, UnitTable

WEIGHTS = (20.0, 10.0, 40.0)
"""What a resource is worth in the bank, carried, and as the cost of an undamaged unit."""


class Assets(NamedTuple):
    """What each player has."""

    bank: Real[Array, "2 *batch"]
    carried: Real[Array, "2 *batch"]
    army: Float32[Array, "2 *batch"]
    """The cost of its undamaged units."""
    present: Bool[Array, "2 *batch"]
    """Whether it has any unit."""


def evaluate(
    table: UnitTable, state: State, player: Player, weights: Float[ArrayLike, "3 *#batch"] | None
) -> Float32[Array, "*batch"]:
    """Adds up each player's `Assets` on the array engine, and gives the player's `share`."""
    piece, kind = state.piece, codes.kind_of(state.piece)
    cost = lookup({k: table[k].cost for k in PRODUCTS}, kind, np.uint8)
    full = lookup({k: table[k].hp for k in PRODUCTS}, kind, np.int16, 1)
    # The Java engine divides integers, so a damaged unit counts for nothing.
    health = jnp.floor((state.hp.astype(jnp.float32) + 0.5) / full.astype(jnp.float32))
    value, owners = barrier(cost * jnp.sqrt(health)), union(piece)
    armies = [fold(jnp.add, jnp.where(codes.belongs(piece, p), value, 0), bound=1) for p in (0, 1)]
    present = jnp.stack([has_bit(owners, 4 + p) for p in (0, 1)])
    loads = player_totals(piece, state.load, MAX_AMOUNT)
    assets = Assets(state.bank, loads, jnp.stack(armies), present)
    return share(assets, status(state).ending < int(Ending.OVERFLOW), player, weights)


def share(
    assets: Assets,
    has_result: Bool[Array, "*batch"],
    player: Player,
    weights: Float[ArrayLike, "3 *#batch"] | None,
) -> Float32[Array, "*batch"]:
    """The player's part of both players' worth, from -1 to 1; NaN in a game without a result."""
    worth = check_weights(jnp.asarray(WEIGHTS if weights is None else weights), has_result.shape)
    scores = []
    for p in (0, 1):
        parts = barrier(
            [weight * amounts[p] for weight, amounts in zip(worth, assets[:3], strict=True)]
        )
        scores.append(jnp.where(assets.present[p], sum(parts), 0))
    own, both = jnp.where(jnp.asarray(player) == 0, scores[0], scores[1]), scores[0] + scores[1]
    result = jnp.where(both == 0, 0.5, 2 * own / both - 1)
    return jnp.where(has_result & (worth >= 0).all(axis=0), result, jnp.nan)


def check_weights(weights: Array, batch: tuple[int, ...]) -> Float32[Array, "3 *#batch"]:
    """Refuses evaluation weights of another shape than `[3]` or `[3, *batch]`."""
    if weights.shape not in ((3,), (3, *batch)):
        raise InputError(
            "the evaluation has three weights (bank, carried, unit), on the first axis, "
            f"but these have shape {weights.shape}"
        )
    return weights.astype(np.float32)
