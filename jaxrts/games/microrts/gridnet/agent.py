"""A GridNet network as an agent, and a small stock network. Axes: `P` planes, `U` cells."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float32, Shaped

from jaxrts import backend, noise
from jaxrts.errors import InputError
from jaxrts.game import NO_ORDER, Orders, Player, check_player
from jaxrts.games.microrts import codes
from jaxrts.games.microrts import orders as lists
from jaxrts.games.microrts.gridnet import actions, planes
from jaxrts.games.microrts.gridnet.sampling import sample_actions
from jaxrts.games.microrts.state import State
from jaxrts.policy import Policy

MAX_PARAMETERS = 60_000
"""Of a `convnet`, whose text must fit in a policy file."""
_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class GridAgent(Policy):
    """Plays as in the GridNet environment: a unit that waits is asked again next cycle.

    `function(params, observation)` turns planes `[N, H, W, P]` into logits `[N, H * W, 78]`.
    """

    plays = "microrts"

    function: Callable[[Any, Array], Array] = dataclasses.field(metadata=_STATIC)
    params: Any = None
    layout: str = dataclasses.field(default="plain", metadata=_STATIC)

    def act(self, game: Any, state: State, player: Player, key: noise.Keys) -> Orders:
        check_player(player)
        return _act(self, game, state, player, key)


@backend.jit
def _act(agent: GridAgent, game: Any, state: State, player: Player, key: noise.Keys) -> Orders:
    seen = planes.observation(game, state, player, agent.layout)
    mask = planes.action_mask(game, state, player, agent.layout)
    logits = agent.function(agent.params, seen.reshape(-1, *seen.shape[-3:]))
    if logits.size != mask.size or logits.shape[-1] != mask.shape[-1]:
        raise InputError(f"the network gave logits of shape {logits.shape}, not 78 for each cell")
    key = noise.derive(noise.derive(key, state.time), player)
    chosen = sample_actions(logits.reshape(mask.shape), mask, key)
    view = planes.view(game, state, player, agent.layout)
    order, _, broken = actions.accept(game.table, state, view, player, chosen)
    code = jnp.where(order < codes.NONE, order.astype(jnp.int32), NO_ORDER)
    rank = actions.reading_order(order.shape) + 1
    return lists.or_broken(Orders(lists.flat(code), lists.flat(rank)), broken)


def convolve(
    layers: Sequence[Float[Array, "inputs outputs"]], seen: Shaped[Array, "N H W P"]
) -> Float32[Array, "N U outputs"]:
    """Convolutions with ReLU between them.

    A layer on `C` channels is a matrix of `C + 1` rows (1x1) or `9 * C + 1` (3x3), the last being
    the bias.
    """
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
    """The agent that `convolve` makes of these layers. It has a text, so it can be saved."""
    if not isinstance(terrain, bool) or not isinstance(fog, bool):
        raise InputError("terrain and fog must be true or false")
    layout = "_".join(["terrain"] * terrain + ["fog"] * fog) or "plain"
    try:
        tables = [np.asarray(layer, np.float64) for layer in layers]
    except (TypeError, ValueError, OverflowError):
        raise InputError("a convnet's layers are a list of tables of numbers") from None
    channels = planes.LAYOUTS[layout]
    for number, table in enumerate(tables, 1):
        if table.ndim != 2 or len(table) not in (channels + 1, 9 * channels + 1) or not table.size:
            raise InputError(
                f"layer {number} has shape {table.shape}: on {channels} channels it needs "
                f"{channels + 1} or {9 * channels + 1} rows"
            )
        if not (np.abs(table) < 1e30).all():
            raise InputError(f"layer {number} has a weight that is not finite")
        channels = table.shape[1]
    if channels != sum(planes.SIZES):
        raise InputError(f"the last layer has {channels} outputs, not {sum(planes.SIZES)}")
    if sum(table.size for table in tables) > MAX_PARAMETERS:
        raise InputError(f"a convnet has at most {MAX_PARAMETERS:,} weights: use a GridAgent")
    return GridAgent(convolve, tuple(table.astype(np.float32) for table in tables), layout)
