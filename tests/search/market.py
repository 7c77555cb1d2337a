"""A toy game behind the protocol: each unit buys one item, and the worths add up.

Both players start idle, so a search sees one decision of its own and then the opponent's. Item 1
claims the only cell, items 2 and 3 cost 1, and item 0 is free.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrts import NO_ORDER, Ending, Logits, Status
from jaxrts.game import Catalogue, Claims

UNITS, ITEMS = 2, 4
CELL, COST = np.array([-1, 0, -1, -1], np.int32), np.array([0, 0, 1, 1], np.int32)


class Stalls(NamedTuple):
    offered: Any  # [player, unit, item]
    worth: Any  # [player, unit, item], for player 0
    bought: Any  # [player, unit]
    funds: Any
    time: Any


def stalls(games, worth, theirs=(), funds=2):
    """`worth[unit][item]` for player 0, None where not offered, and `theirs` for player 1."""
    table = np.full((2, UNITS, ITEMS), np.nan, np.float32)
    for player, rows in enumerate((worth, theirs)):
        for unit, row in enumerate(rows):
            table[player, unit, : len(row)] = np.array(row, float)
    bought = np.full((2, UNITS), NO_ORDER, np.int32)
    one = Stalls(~np.isnan(table), np.nan_to_num(table), bought, np.int32(funds), np.int32(0))
    return jax.tree.map(lambda field: np.repeat(np.asarray(field)[..., None], games, -1), one)


def _flat(params, state, player):
    return params


def prior(weights):
    """A tree policy from `[ITEMS]` weights, or `[ITEMS, games]`."""
    with np.errstate(divide="ignore"):
        logits = np.log(np.asarray(weights, np.float32))
    return Logits(_flat, logits, per_game=logits.ndim > 1)


def _own(field, player):
    return jnp.where(jnp.asarray(player) == 0, field[0], field[1])


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Market:
    def catalogue(self, state):
        return Catalogue(np.tile(CELL, (UNITS, 1)), COST, np.arange(ITEMS, dtype=np.int32))

    def status(self, state):
        running = self.acting(state, 0).any(axis=0) | self.acting(state, 1).any(axis=0)
        ending = jnp.where(running, Ending.RUNNING, Ending.LIMIT).astype(jnp.int8)
        return Status(ending, jnp.full_like(ending, -1))

    def clock(self, state):
        return state.time

    def without_limit(self, state):
        return state

    def default_policy(self):
        return prior([1] * ITEMS)

    def acting(self, state, player):
        return self.legal(state, player).any(axis=1)

    def legal(self, state, player):
        return _own(state.offered, player) & (_own(state.bought, player) < 0)[:, None]

    def claims(self, state, player):
        return Claims((state.bought == 1).any(axis=(0, 1))[None], state.funds)

    def commit(self, state, player, orders):
        mine = (jnp.arange(2)[:, None, None] == player) & (orders.order >= 0)
        return state._replace(bought=jnp.where(mine, orders.order, state.bought))

    def advance(self, state, key):
        return state

    def playout(self, state, policy, key, cycles=100):
        return state._replace(time=state.time + cycles)

    def evaluate(self, state, player, weights=None):
        bought = state.bought[:, :, None] == jnp.arange(ITEMS)[:, None]
        total = jnp.where(bought, state.worth, 0).sum(axis=(0, 1, 2))
        return jnp.where(player == 0, total, -total) * (1 if weights is None else weights[0])
