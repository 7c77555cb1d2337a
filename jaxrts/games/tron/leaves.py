"""Tron as each bot's search sees it: the same rules, with the bot's own way to score a leaf."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float32

from jaxrts.compute.noise import Keys
from jaxrts.game import Player
from jaxrts.games.tron import chambers, territory
from jaxrts.games.tron.game import Tron
from jaxrts.games.tron.state import State, of, status, waiting
from jaxrts.policy import Policy

_CELL, _EDGE = 55, 194
"""The contest winner's weights, which he fitted to 11,691 games."""
_SOFTNESS = 0.4
"""A lead of this share of both players' territory is worth tanh(1)."""
_TRUST = 0.8
"""The most that a territory is worth, beside a win."""


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Flooded(Tron):
    """Separated players are scored by flood fill, and others by a random playout to the end.

    A player who is alone plays to the end too, and scores its moves over the one weight, its room.
    """

    def playout(self, state: State, policy: Policy, key: Keys, cycles: ArrayLike = 100) -> State:
        state = _turn_finished(state, policy, key)
        flood = territory.voronoi(state)
        judged = flood.apart & ~state.resting.any(axis=0) & status(state).running
        state = state._replace(crashed=state.crashed | judged & (flood.cells <= flood.cells[::-1]))
        return Tron().playout(state, policy, key, cycles)

    def evaluate(
        self, state: State, player: Player, weights: Any = None
    ) -> Float32[Array, "*batch"]:
        filled = 2 * (state.time - 1) / jnp.maximum(weights[0], 1) - 1
        return jnp.where(state.resting.any(axis=0), filled, Tron().evaluate(state, player))


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Territorial(Tron):
    """No playouts: Voronoi territory or, for separated players, what their chambers can hold."""

    def playout(self, state: State, policy: Policy, key: Keys, cycles: ArrayLike = 100) -> State:
        return _turn_finished(state, policy, key)

    def evaluate(self, state: State, player: Player, weights: Any = None) -> Float32[Array, " B"]:
        running, flood = status(state).running, territory.voronoi(state)
        worth = _CELL * flood.cells + _EDGE * flood.edges
        share = of(worth - worth[::-1], player) / (worth[0] + worth[1] + 1)
        both = jax.tree.map(lambda field: jnp.concatenate([field, field], axis=-1), state)
        seats = jnp.concatenate([jnp.broadcast_to(p, running.shape) for p in (player, 1 - player)])
        own, other = jnp.split(chambers.bound(both, seats, jnp.tile(running & flood.apart, 2)), 2)
        value = jnp.where(
            flood.apart, jnp.tanh((own - other) / 2), _TRUST * jnp.tanh(share / _SOFTNESS)
        )
        return jnp.where(running, value, Tron().evaluate(state, player))


def _turn_finished(state: State, policy: Policy, key: Keys) -> State:
    """If only one player has given its move, the other answers blindly."""
    half_way = (state.pending >= 0).any(axis=0) & waiting(state).any(axis=0)
    return Tron().playout(state, policy, key, half_way.astype(jnp.int32))
