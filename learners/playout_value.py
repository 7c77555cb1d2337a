"""The mean result of playouts, as a function that `jax.grad` can differentiate.

Axes: `S` positions, `P` playouts from each, `L` lanes.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, ArrayLike, Float, Float32, Int32, UInt32

from jaxrts.compute import backend, noise
from jaxrts.compute.parameters import added, floats, with_floats, zeroed
from jaxrts.errors import InputError
from jaxrts.game import Game, Player, discounted, kernel_of, take
from jaxrts.io import arguments
from jaxrts.policy import DrawingPolicy, Policy
from jaxrts.runner.adapter import adapted

MAX_PLAYOUTS = 2**24


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Setup:
    """The arguments that a compiled program depends on."""

    game: Game
    playouts: int
    mesh: Mesh | None


class _Inputs(NamedTuple):
    state: Any
    player: Int32[Array, " S"]
    key_data: UInt32[Array, "S 2"]
    cycles: Int32[Array, ""]
    discount: Float32[Array, ""]


def playout_value(
    game: Game,
    policy: DrawingPolicy,
    state: Any,
    player: Player,
    key: noise.Keys,
    playouts: int = 64,
    *,
    cycles: ArrayLike = 100,
    discount: Float[ArrayLike, ""] = 0.99,
    baseline: bool = True,
    mesh: Mesh | None = None,
) -> Float32[Array, "*batch"]:
    """Estimates the value of games by playouts, differentiably in the policy's parameters.

    The gradient is the unbiased estimate mean(z ∇ log P(draws)), where z is a playout's result.
    It comes from playing the same playouts again, so memory does not grow with their length. The
    value and its gradient share their noise: a loss that is not linear in the value needs two
    calls, with different keys.

    Args:
        game: the rules.
        policy: plays both sides, with parameters that all games share.
        state: games of any batch shape.
        player: whose value it is, 0 or 1, for all games or `[*batch]`.
        key: one for each game, `[*batch]`.
        playouts: how many to play from each game; at least 2 with `baseline`.
        cycles: the length of a playout.
        discount: the factor on a result for every 10 cycles played.
        baseline: whether the gradient takes from each z the mean of its game's other playouts.
        mesh: devices of this process, on one axis, that share the playouts.

    Returns:
        `[*batch]`, the mean discounted evaluation, on the scale of a search's values.

    Examples:
        >>> from jaxrts.games import microrts
        >>> game, key = microrts.MicroRTS(), jax.random.key(0)
        >>> state = game.start(microrts.parse_map("L0 W1"))
        >>> gradient = jax.grad(lambda p: playout_value(game, p, state, 0, key))(microrts.softmax())
        >>> gradient.values.shape
        (6,)
    """
    batch = np.shape(game.clock(state))
    positions = math.prod(batch)
    most = MAX_PLAYOUTS // max(positions, 1)
    playouts = arguments.check_range("playouts", playouts, 1 + baseline, most)
    policy = adapted(policy)  # type: ignore[assignment]
    if policy.population() is not None:
        raise InputError("playout_value takes one policy for all games")
    if len(batch) != 1:
        state = jax.tree.map(lambda f: f.reshape(*f.shape[: f.ndim - len(batch)], positions), state)
    inputs = _Inputs(state, *_flat(batch, player, key, cycles, discount))
    values = _mean(_Setup(game, playouts, mesh), baseline, policy, inputs)
    return values if len(batch) == 1 else values.reshape(batch)


@functools.partial(jax.jit, static_argnums=0)
def _flat(
    batch: tuple[int, ...], player: Player, key: noise.Keys, cycles: ArrayLike, discount: ArrayLike
) -> tuple[Array, Array, Array, Array]:
    """The fields of `_Inputs` after the state, in one dispatch, since each is costly."""
    return (
        jnp.broadcast_to(jnp.asarray(player, jnp.int32), batch).ravel(),
        noise.key_data_of(key, batch).reshape(math.prod(batch), 2),
        jnp.asarray(cycles, jnp.int32),
        jnp.asarray(discount, jnp.float32),
    )


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _mean(setup: _Setup, baseline: bool, policy: Policy, inputs: _Inputs) -> Array:
    return _forward(setup, baseline, policy, inputs)[0]


def _forward(setup: _Setup, baseline: bool, policy: Policy, inputs: _Inputs) -> Any:
    if kernel := _kernel_for(setup, policy):
        state, player, key_data, cycles, discount = inputs
        key = noise.keys_from(key_data)
        value, played = kernel.values(state, policy, player, key, cycles, setup.playouts)
        results = _discounted(value, discount, played)
    else:
        results = _batched_results(setup, policy, inputs)
    return results.mean(axis=1), (policy, inputs, results)


def _backward(setup: _Setup, baseline: bool, kept: Any, cotangent: Array) -> Any:
    (policy, inputs, results), playouts = kept, setup.playouts
    if baseline:
        results = (results - results.mean(axis=1, keepdims=True)) * playouts / (playouts - 1)
    factors = cotangent[:, None] * results / playouts
    if kernel := _kernel_for(setup, policy):
        key = noise.keys_from(inputs.key_data)
        return kernel.gradient(inputs.state, policy, key, inputs.cycles, factors), None
    return _batched_gradient(setup, policy, inputs, factors), None


_mean.defvjp(_forward, _backward)


def _kernel_for(setup: _Setup, policy: Policy) -> Any:
    """The game's kernel, if it can play all of a position's playouts in one call."""
    kernel = kernel_of(setup.game)
    return kernel if kernel and setup.mesh is None and kernel.can_play_out(policy) else None


_discounted = jax.jit(discounted)


@backend.jit
def _batched_results(setup: _Setup, policy: Policy, inputs: _Inputs) -> Float32[Array, "S P"]:
    game, playouts = setup.game, setup.playouts

    def played(batches: Int32[Array, "batches L"], policy: Policy, inputs: _Inputs) -> Array:
        def run(numbers: Int32[Array, " L"]) -> Float32[Array, " L"]:
            start, player, key = _starts(setup, inputs, numbers)
            end = game.playout(start, policy, key, inputs.cycles)
            elapsed = game.clock(end) - game.clock(start)
            return discounted(game.evaluate(end, player), inputs.discount, elapsed)

        return lax.map(run, batches)

    results = _across_devices(played, setup.mesh, _batches(setup, inputs), policy, inputs)
    return results.ravel()[: len(inputs.player) * playouts].reshape(-1, playouts)


@backend.jit
def _batched_gradient(
    setup: _Setup, policy: DrawingPolicy, inputs: _Inputs, factors: Float32[Array, "S P"]
) -> Any:
    def summed(batches: Array, policy: DrawingPolicy, inputs: _Inputs, factors: Array) -> Any:
        def add(total: Any, numbers: Int32[Array, " L"]) -> tuple[Any, None]:
            start, _, key = _starts(setup, inputs, numbers)
            factor = factors.ravel().at[numbers].get(mode="fill", fill_value=0)
            part = setup.game.playout_gradient(start, policy, key, inputs.cycles, factor)
            return added(total, part), None

        return floats(lax.scan(add, zeroed(policy), batches)[0])

    parts = _across_devices(summed, setup.mesh, _batches(setup, inputs), policy, inputs, factors)
    return with_floats(policy, jax.tree.map(lambda part: part.sum(axis=0), parts))


def _batches(setup: _Setup, inputs: _Inputs) -> Int32[Array, "batches L"]:
    """The playouts' numbers, padded to equally many full batches for each device."""
    positions, devices = len(inputs.player), setup.mesh.size if setup.mesh else 1
    each = -(-positions * setup.playouts // devices)
    width = min(backend.lanes(inputs.state, positions), each)
    return jnp.arange(-(-each // width) * width * devices, dtype=jnp.int32).reshape(-1, width)


def _starts(
    setup: _Setup, inputs: _Inputs, numbers: Int32[Array, " L"]
) -> tuple[Any, Array, noise.Keys]:
    """The game, the player and the key of each of these playouts."""
    game, playouts = setup.game, setup.playouts
    position = jnp.minimum(numbers // playouts, len(inputs.player) - 1)
    key = noise.derive(noise.keys_from(inputs.key_data[position]), numbers % playouts)
    return game.without_limit(take(inputs.state, position)), inputs.player[position], key


def _across_devices(
    function: Callable[..., Any], mesh: Mesh | None, batches: Array, *data: Any
) -> Any:
    """Each device's result for its batches, on a new first axis, and known to all of them."""
    if mesh is None:
        return jax.tree.map(lambda result: result[None], function(batches, *data))
    return jax.shard_map(
        lambda own, data: lax.all_gather(function(own, *data), mesh.axis_names),
        mesh=mesh,
        in_specs=(PartitionSpec(mesh.axis_names), PartitionSpec()),
        out_specs=PartitionSpec(),
        check_vma=False,
    )(batches, data)
