"""A small network over a unit's surroundings. Axes: `F` features, `D` hidden units, `A` orders."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float32, Key

from jaxrts.compute import draws
from jaxrts.errors import InputError
from jaxrts.game import Player
from jaxrts.games.grid import barrier, shifted
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.orders import flat
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import PRODUCTS, Kind, check_reach
from jaxrts.io import arguments
from jaxrts.policy import DrawingPolicy

_AROUND = codes.TARGETS[:12]
"""The cells within two steps."""
FEATURES = 5 * len(_AROUND) + len(PRODUCTS) + 1
MAX_HIDDEN = 2**20


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Network(DrawingPolicy):
    """A policy with one hidden layer of tanh units, shared by all units, games and board sizes."""

    plays = "microrts"

    hidden: Float32[Array, "D F"]
    output: Float32[Array, "A D+1"]
    """The last column is the bias."""

    def logits(self, game: Any, state: State, player: Player) -> Float32[Array, "U A *batch"]:
        """The log-weight of each order of each cell, `[U, A, *batch]`."""
        check_reach(game.table, "a network")
        inputs = _features(state, player)
        middle = jnp.tanh(jnp.tensordot(self.hidden, inputs, 1, precision="highest"))
        middle = jnp.concatenate([middle, jnp.ones_like(middle[:1])])
        return jnp.tensordot(self.output, middle, 1, precision="highest").swapaxes(0, 1)


def _features(state: State, player: Player) -> Float32[Array, "F U *batch"]:
    """The unit's kind and whether it is loaded, and what stands on each cell around it."""
    own, enemy = codes.owner_bit(player), codes.owner_bit(1 - jnp.asarray(player))
    planes = [*(codes.is_kind(state.piece, kind) for kind in PRODUCTS), state.load > 0]
    for offset in _AROUND:
        other = shifted(state.piece, offset, codes.WALL)
        planes += [other & own != 0, other & enemy != 0, other == own | int(Kind.BASE)]
        planes += [other == int(Kind.RESOURCE), other == codes.WALL]
    return barrier(jnp.stack([flat(plane) for plane in planes])).astype(jnp.float32)


def network(hidden: Float[ArrayLike, "D F"], output: Float[ArrayLike, "A D+1"]) -> Network:
    """Makes a network policy with given weights.

    Args:
        hidden: `[D, 67]`, for `D` hidden units.
        output: `[65, D + 1]`, a row for each order, with the bias last.

    Returns:
        The policy, whose two leaves can be trained.
    """
    problem = "a network's weights are two tables of numbers"
    layers = [arguments.floats(layer, problem) for layer in (hidden, output)]
    what = f"a network's weights have shapes (D, {FEATURES}) and ({codes.NUM_ORDERS}, D + 1)"
    arguments.check_shape(what, layers[0], (None, FEATURES))
    size = arguments.check_range("the number of hidden units", len(layers[0]), 1, MAX_HIDDEN)
    arguments.check_shape(what, layers[1], (codes.NUM_ORDERS, size + 1))
    if not arguments.is_traced(layers) and not all(
        (np.abs(layer) < 1e30).all() for layer in layers
    ):
        raise InputError("a network's weights must be finite")
    return Network(*(layer.astype(np.float32) for layer in layers))


def new_network(key: Key[Array, ""], size: int = 8) -> Network:
    """Makes an untrained network policy, which draws uniformly.

    Args:
        key: for the hidden layer's random weights.
        size: the number of hidden units.

    Returns:
        The policy.
    """
    arguments.check_range("the number of hidden units", size, 1, MAX_HIDDEN)
    hidden = 0.4 * draws.normal(key, (size, FEATURES))
    return network(hidden, np.zeros((codes.NUM_ORDERS, size + 1)))
