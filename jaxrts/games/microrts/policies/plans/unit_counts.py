"""Counts the units that each side has made and lost, and scores a plan's stages by them.

Axes: 2 is the planner and then its opponent; `K` the six `PRODUCTS`.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float64, Int, Int32

from jaxrts.game import Player
from jaxrts.games.grid import Where, barrier, total
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import PRODUCTS, UnitTable

FEATURES = (
    "unit_balance",
    "building_balance",
    "enemy_buildings_made",
    "enemy_soldiers_made",
    "enemy_workers_made",
    "buildings",
    "soldiers",
    "workers",
)
"""A balance is kills less losses in the previous stage."""
MILITARY_WEIGHT = 0.7
_BUILDINGS, _UNITS, _WORKERS, _SOLDIERS = slice(0, 2), slice(2, 6), slice(2, 3), slice(3, 6)


class UnitCounts(NamedTuple):
    """How many units of each type each side has made, and how many live."""

    made: Int[np.ndarray, "2 K *batch"]
    """Including the units that it started with."""
    living: Int[np.ndarray, "2 K *batch"]

    @property
    def lost(self) -> Int[np.ndarray, "2 K *batch"]:
        return self.made - self.living


def census(state: State, player: Player, among: Where | bool = True) -> Int32[Array, "2 K *batch"]:
    """Counts the units of each type on the cells `among`: the player's, then its opponent's."""
    piece = barrier(jnp.where(among, state.piece, codes.EMPTY))
    bits = codes.owner_bit(player), codes.owner_bit(player) ^ codes.OWNED
    marks = jnp.stack([piece == bit | int(kind) for bit in bits for kind in PRODUCTS], axis=2)
    return total(barrier(marks.astype(jnp.uint8)), 1).reshape(2, len(PRODUCTS), *state.time.shape)


def describe(before: UnitCounts, now: UnitCounts) -> Int[np.ndarray, "8 *batch"]:
    """The `FEATURES` of the games, from the counts at the start of the last stage and now."""
    lost = now.lost - before.lost
    groups = _BUILDINGS, _SOLDIERS, _WORKERS
    rows = [(lost[1] - lost[0])[group] for group in (_UNITS, _BUILDINGS)]
    rows += [counts[group] for counts in (now.made[1], now.living[0]) for group in groups]
    return np.stack([row.sum(axis=0) for row in rows])


def score_share(
    table: UnitTable, before: UnitCounts, now: UnitCounts, military: float = MILITARY_WEIGHT
) -> Float64[np.ndarray, "*batch"]:
    """The planner's share of what was scored between two moments, or 1/2 if nothing was.

    A side scores `military` times the cost that it destroys, and the rest times the cost of the
    buildings that it completes.
    """
    cost = np.array([table[kind].cost for kind in PRODUCTS], float)
    destroyed = np.einsum("pk...,k->p...", (now.lost - before.lost)[::-1], cost)
    built = np.einsum("pk...,k->p...", (now.made - before.made)[:, _BUILDINGS], cost[_BUILDINGS])
    own, other = military * destroyed + (1 - military) * built
    return np.divide(own, own + other, out=np.full(own.shape, 0.5), where=own + other > 0)
