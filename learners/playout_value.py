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
from jaxtyping import Array, ArrayLike, Float, Float32, Int32, UInt32

from jaxrts import backend, noise
from jaxrts.errors import InputError
from jaxrts.game import Game, Player, discounted, take
from jaxrts.policy import DrawingPolicy, Policy

__all__ = ["playout_value"]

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
) -> Float32[Array, "*batch"]:
    """Each game's mean over `playouts` discounted evaluations, on the scale of a search's values.

    Its gradient with respect to `policy` is the unbiased estimate mean(z Σψ), found by playing the
    same playouts again, so memory does not grow with their length. With `baseline`, each z is less
    the mean of the others from its position. The value and its gradient share their noise: a loss
    that is not linear in the value needs two calls, with different keys.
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
    return _mean(game, int(playouts), baseline, policy, task).reshape(batch)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1, 2))
def _mean(game: Game, playouts: int, baseline: bool, policy: Policy, task: _Task) -> Array:
    return _results(game, playouts, policy, task).mean(axis=1)


def _forward(game: Game, playouts: int, baseline: bool, policy: Policy, task: _Task) -> Any:
    results = _results(game, playouts, policy, task)
    return results.mean(axis=1), (policy, task, results)


def _backward(game: Game, playouts: int, baseline: bool, kept: Any, cotangent: Array) -> Any:
    policy, task, results = kept
    if baseline:
        results = (results - results.mean(axis=1, keepdims=True)) * playouts / (playouts - 1)
    return _gradient(game, playouts, policy, task, cotangent[:, None] * results / playouts), None


_mean.defvjp(_forward, _backward)


@functools.partial(backend.jit, static_argnames="playouts")
def _results(game: Game, playouts: int, policy: Policy, task: _Task) -> Float32[Array, "S P"]:
    def run(numbers: Int32[Array, " L"]) -> Float32[Array, " L"]:
        start, player, key = lanes(numbers)
        end = game.playout(start, policy, key, task.cycles)
        elapsed = game.clock(end) - game.clock(start)
        return discounted(game.evaluate(end, player), task.discount, elapsed)

    numbers, lanes = _batches(game, playouts, task)
    return lax.map(run, numbers).ravel()[: len(task.player) * playouts].reshape(-1, playouts)


@functools.partial(backend.jit, static_argnames="playouts")
def _gradient(
    game: Game, playouts: int, policy: DrawingPolicy, task: _Task, factors: Float32[Array, "S P"]
) -> Any:
    def add(total: Any, numbers: Int32[Array, " L"]) -> tuple[Any, None]:
        start, _, key = lanes(numbers)
        factor = factors.ravel().at[numbers].get(mode="fill", fill_value=0)
        part = game.playout_gradient(start, policy, key, task.cycles, factor)
        return jax.tree.map(jnp.add, total, part), None

    numbers, lanes = _batches(game, playouts, task)
    return lax.scan(add, jax.tree.map(jnp.zeros_like, policy), numbers)[0]


def _batches(
    game: Game, playouts: int, task: _Task
) -> tuple[Int32[Array, "batches L"], Callable[[Array], tuple[Any, Array, noise.Keys]]]:
    """The playouts' numbers in batches, the last padded, and what each batch starts from."""
    positions = len(task.player)
    width = min(backend.lanes(task.state, positions), positions * playouts)
    numbers = jnp.arange(-(-positions * playouts // width) * width, dtype=jnp.int32)

    def lanes(numbers: Int32[Array, " L"]) -> tuple[Any, Array, noise.Keys]:
        position = jnp.minimum(numbers // playouts, positions - 1)
        key = noise.derive(noise.keys_from(task.words[position]), numbers % playouts)
        return game.without_limit(take(task.state, position)), task.player[position], key

    return numbers.reshape(-1, width), lanes
