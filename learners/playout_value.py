"""The mean result of playouts, as a function that `jax.grad` can differentiate.

Axes: `S` positions, `P` playouts from each, `L` lanes.
"""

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

from jaxrts import backend, noise
from jaxrts.errors import InputError
from jaxrts.game import Game, Player, discounted, take
from jaxrts.policy import DrawingPolicy, Policy

MAX_PLAYOUTS = 2**24


class _Task(NamedTuple):
    state: Any
    player: Int32[Array, " S"]
    words: UInt32[Array, "S 2"]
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
    """Each game's mean over `playouts` discounted evaluations, on the scale of a search's values.

    Its gradient with respect to `policy` is the unbiased estimate mean(z Σψ), found by playing the
    same playouts again, so memory does not grow with their length. With `baseline`, each z is less
    the mean of the others from its position. The value and its gradient share their noise: a loss
    that is not linear in the value needs two calls, with different keys.

    With a `mesh` of one axis, of devices of this process, they share the playouts.
    """
    batch = np.shape(game.clock(state))
    positions = math.prod(batch)
    most = MAX_PLAYOUTS // max(positions, 1)
    if not isinstance(playouts, int | np.integer) or not 1 + baseline <= playouts <= most:
        raise InputError(f"playouts is {playouts}: the range here is {1 + baseline} to {most:,}")
    if not isinstance(policy, Policy) or policy.population() is not None:
        raise InputError("playout_value takes one policy for all games")
    task = _Task(
        jax.tree.map(lambda f: f.reshape(*f.shape[: f.ndim - len(batch)], positions), state),
        jnp.broadcast_to(jnp.asarray(player, jnp.int32), batch).reshape(positions),
        noise.words_of(key, batch).reshape(positions, 2),
        jnp.asarray(cycles, jnp.int32),
        jnp.asarray(discount, jnp.float32),
    )
    return _mean(game, int(playouts), baseline, mesh, policy, task).reshape(batch)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1, 2, 3))
def _mean(
    game: Game, playouts: int, baseline: bool, mesh: Mesh | None, policy: Policy, task: _Task
) -> Array:
    return _results(game, playouts, mesh, policy, task).mean(axis=1)


def _forward(
    game: Game, playouts: int, baseline: bool, mesh: Mesh | None, policy: Policy, task: _Task
) -> Any:
    results = _results(game, playouts, mesh, policy, task)
    return results.mean(axis=1), (policy, task, results)


def _backward(
    game: Game, playouts: int, baseline: bool, mesh: Mesh | None, kept: Any, cotangent: Array
) -> Any:
    policy, task, results = kept
    if baseline:
        results = (results - results.mean(axis=1, keepdims=True)) * playouts / (playouts - 1)
    return _gradient(
        game, playouts, mesh, policy, task, cotangent[:, None] * results / playouts
    ), None


_mean.defvjp(_forward, _backward)


@functools.partial(backend.jit, static_argnames=("playouts", "mesh"))
def _results(
    game: Game, playouts: int, mesh: Mesh | None, policy: Policy, task: _Task
) -> Float32[Array, "S P"]:
    def played(batches: Int32[Array, "batches L"], policy: Policy, task: _Task) -> Array:
        def run(numbers: Int32[Array, " L"]) -> Float32[Array, " L"]:
            start, player, key = _lanes(game, playouts, task, numbers)
            end = game.playout(start, policy, key, task.cycles)
            elapsed = game.clock(end) - game.clock(start)
            return discounted(game.evaluate(end, player), task.discount, elapsed)

        return lax.map(run, batches)

    results = _shared(played, mesh, _batches(playouts, mesh, task), policy, task)
    return results.ravel()[: len(task.player) * playouts].reshape(-1, playouts)


@functools.partial(backend.jit, static_argnames=("playouts", "mesh"))
def _gradient(
    game: Game,
    playouts: int,
    mesh: Mesh | None,
    policy: DrawingPolicy,
    task: _Task,
    factors: Float32[Array, "S P"],
) -> Any:
    def summed(batches: Array, policy: DrawingPolicy, task: _Task, factors: Array) -> Any:
        def add(total: Any, numbers: Int32[Array, " L"]) -> tuple[Any, None]:
            start, _, key = _lanes(game, playouts, task, numbers)
            factor = factors.ravel().at[numbers].get(mode="fill", fill_value=0)
            part = game.playout_gradient(start, policy, key, task.cycles, factor)
            return jax.tree.map(jnp.add, total, part), None

        return lax.scan(add, jax.tree.map(jnp.zeros_like, policy), batches)[0]

    parts = _shared(summed, mesh, _batches(playouts, mesh, task), policy, task, factors)
    return jax.tree.map(lambda part: part.sum(axis=0), parts)


def _batches(playouts: int, mesh: Mesh | None, task: _Task) -> Int32[Array, "batches L"]:
    """The playouts' numbers, padded to equally many full batches for each device."""
    positions, devices = len(task.player), mesh.size if mesh else 1
    each = -(-positions * playouts // devices)
    width = min(backend.lanes(task.state, positions), each)
    return jnp.arange(-(-each // width) * width * devices, dtype=jnp.int32).reshape(-1, width)


def _lanes(
    game: Game, playouts: int, task: _Task, numbers: Int32[Array, " L"]
) -> tuple[Any, Array, noise.Keys]:
    """What these playouts start from."""
    position = jnp.minimum(numbers // playouts, len(task.player) - 1)
    key = noise.derive(noise.keys_from(task.words[position]), numbers % playouts)
    return game.without_limit(take(task.state, position)), task.player[position], key


def _shared(function: Callable[..., Any], mesh: Mesh | None, batches: Array, *data: Any) -> Any:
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
