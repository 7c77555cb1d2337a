"""A small network over a unit's surroundings. Axes: `F` features, `D` hidden units, `A` orders."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float32, Key

from jaxrts.errors import InputError
from jaxrts.game import Game, Player
from jaxrts.games.grid import fence, shifted
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.orders import flat
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import PRODUCTS, Kind
from jaxrts.policy import DrawingPolicy

_AROUND = codes.TARGETS[:12]
"""The cells within two steps."""
FEATURES = 5 * len(_AROUND) + len(PRODUCTS) + 1
MAX_HIDDEN = 64


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Network(DrawingPolicy):
    """One hidden layer of tanh units, the same for every unit, game and board size."""

    plays = "microrts"

    hidden: Float32[Array, "D F"]
    output: Float32[Array, "A D+1"]
    """The last column is the bias."""

    def logits(self, game: Game, state: State, player: Player) -> Float32[Array, "U A *batch"]:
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
    return fence(jnp.stack([flat(plane) for plane in planes])).astype(jnp.float32)


def network(hidden: Float[ArrayLike, "D F"], output: Float[ArrayLike, "A D+1"]) -> Network:
    """The network with these weights, checked."""
    try:
        layers: list[Any] = [np.asarray(layer, np.float64) for layer in (hidden, output)]
    except (TypeError, ValueError, OverflowError):
        raise InputError("a network's weights are two tables of numbers") from None
    size = len(np.atleast_1d(layers[0]))
    shapes = [(size, FEATURES), (codes.NUM_ORDERS, size + 1)]
    if [layer.shape for layer in layers] != shapes or not 1 <= size <= MAX_HIDDEN:
        raise InputError(
            f"a network's weights have shapes (D, {FEATURES}) and ({codes.NUM_ORDERS}, D + 1), "
            f"with D from 1 to {MAX_HIDDEN}, not {layers[0].shape} and {layers[1].shape}"
        )
    if not all((np.abs(layer) < 1e30).all() for layer in layers):
        raise InputError("a network's weights must be finite")
    return Network(*(layer.astype(np.float32) for layer in layers))


def new_network(key: Key[Array, ""], size: int = 8) -> Network:
    """An untrained network of `size` hidden units, which draws uniformly."""
    if not isinstance(size, int) or not 1 <= size <= MAX_HIDDEN:
        raise InputError(f"a network has from 1 to {MAX_HIDDEN} hidden units, not {size}")
    hidden = 0.4 * jax.random.normal(key, (size, FEATURES))
    return network(hidden, np.zeros((codes.NUM_ORDERS, size + 1)))
