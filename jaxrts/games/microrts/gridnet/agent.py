"""A GridNet network as an agent, and a small stock network. Axes: `P` planes, `U` cells."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float32, Shaped

from jaxrts.compute import backend, noise
from jaxrts.compute.parameters import STATIC, register_with_params
from jaxrts.errors import InputError
from jaxrts.game import NO_ORDER, Orders, Player, check_player, kernel_of
from jaxrts.games.microrts import codes
from jaxrts.games.microrts import orders as lists
from jaxrts.games.microrts.grid_codes import LAYOUTS, SIZES
from jaxrts.games.microrts.gridnet import actions, planes
from jaxrts.games.microrts.gridnet.sampling import sample_actions
from jaxrts.games.microrts.kernel.host import gridnet as kernel_gridnet
from jaxrts.games.microrts.state import State
from jaxrts.io import arguments
from jaxrts.policy import Policy, name_of


@register_with_params
@dataclasses.dataclass(frozen=True)
class GridAgent(Policy):
    """A policy from your own GridNet network. A unit that waits is asked again next cycle.

    Attributes:
        function: `function(params, observation)` turns planes `[N, H, W, P]` into logits
            `[N, H * W, 78]`.
        params: any pytree, shared by all games.
        layout: of the planes, as for `observation`.
    """

    plays = "microrts"

    function: Callable[[Any, Array], Array] = dataclasses.field(metadata=STATIC)
    params: Any = None
    layout: str = dataclasses.field(default="plain", metadata=STATIC)

    def act(self, game: Any, state: State, player: Player, key: noise.Keys) -> Orders:
        """Samples the player's orders from the network, masked to the legal ones."""
        check_player(player)
        return _act(self, game, state, player, key)

    def _expected(self) -> str:
        return f"{name_of(self.function)} must give logits [N, H * W, 78] with no NaN"


@backend.jit
def _act(agent: GridAgent, game: Any, state: State, player: Player, key: noise.Keys) -> Orders:
    seen, mask = planes.observation_and_mask(game, state, player, agent.layout)
    logits = agent.function(agent.params, seen.reshape(-1, *seen.shape[-3:]))
    if logits.size != mask.size or logits.shape[-1] != mask.shape[-1]:
        raise InputError(
            f"the network {name_of(agent.function)} gave logits of shape {logits.shape}, not 78 "
            f"for each cell: expected {mask.reshape(-1, *mask.shape[-2:]).shape}"
        )
    key = noise.derive(noise.derive(key, state.time), player)
    chosen = sample_actions(logits.reshape(mask.shape), mask, key)
    rank = lists.flat(actions.reading_order(state.piece.shape) + 1)
    if kernel_of(game):
        return Orders(kernel_gridnet.accept(game.table, state, player, chosen, agent.layout), rank)
    view = planes.view(game, state, player, agent.layout)
    order, _, broken = actions.accept(game.table, state, view, player, chosen)
    code = jnp.where(order < codes.NONE, order.astype(jnp.int32), NO_ORDER)
    return lists.or_broken(Orders(lists.flat(code), rank), broken)


def convolve(
    layers: Sequence[Float[Array, "inputs outputs"]], seen: Shaped[Array, "N H W P"]
) -> Float32[Array, "N U outputs"]:
    """Applies convolutions with ReLU between them.

    Args:
        layers: on `C` channels, a matrix of `C + 1` rows (1x1) or `9 * C + 1` (3x3), the last
            row being the bias, with a column for each output channel.
        seen: observations, `[N, H, W, P]`.

    Returns:
        The last layer's outputs, `[N, H * W, outputs]`.
    """
    arguments.check_shape("observations are [N, H, W, P]", seen, (None,) * 4)
    x, (games, height, width, _) = seen.astype(jnp.float32), seen.shape
    for depth, layer in enumerate(layers):
        x = jax.nn.relu(x) if depth else x
        if len(layer) != x.shape[-1] + 1:
            x = jnp.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
            x = jnp.concatenate(
                [x[:, i : i + height, j : j + width] for i, j in np.ndindex(3, 3)], -1
            )
        x = jnp.matmul(x, layer[:-1], precision="highest") + layer[-1]
    return x.reshape(games, height * width, -1)


def convnet(
    layers: Sequence[Float[ArrayLike, "inputs outputs"]], terrain: bool = False, fog: bool = False
) -> GridAgent:
    """Makes a `GridAgent` of a convolutional network, whose policy file needs no code.

    Args:
        layers: as for `convolve`, ending in 78 outputs.
        terrain: whether it sees the planes of walls.
        fog: whether it plays under fog of war.

    Returns:
        The policy.
    """
    if not isinstance(terrain, bool) or not isinstance(fog, bool):
        raise InputError("terrain and fog must be true or false")
    layout = "_".join(["terrain"] * terrain + ["fog"] * fog) or "plain"
    try:
        tables = [np.asarray(layer, np.float64) for layer in layers]
    except (TypeError, ValueError, OverflowError):
        raise InputError("a convnet's layers are a list of tables of numbers") from None
    channels = LAYOUTS[layout]
    for number, table in enumerate(tables, 1):
        if table.ndim != 2 or len(table) not in (channels + 1, 9 * channels + 1) or not table.size:
            raise InputError(
                f"layer {number} has shape {table.shape}: on {channels} channels it needs "
                f"{channels + 1} or {9 * channels + 1} rows"
            )
        if not (np.abs(table) < 1e30).all():
            raise InputError(f"layer {number} has a weight that is not finite")
        channels = table.shape[1]
    if channels != sum(SIZES):
        raise InputError(f"the last layer has {channels} outputs, not {sum(SIZES)}")
    return GridAgent(convolve, tuple(table.astype(np.float32) for table in tables), layout)
