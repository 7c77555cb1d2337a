"""Simulation balancing (Silver and Tesauro, 2009): fitting playouts' mean results to true values.

Axes: `S` positions.
"""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh
from jaxtyping import Array, Float32, Int32, Key

from jaxrts.compute import backend, draws, noise
from jaxrts.compute.parameters import floats, with_floats
from jaxrts.errors import InputError
from jaxrts.game import Game, take
from jaxrts.io import arguments
from jaxrts.learners.playout_value import playout_value
from jaxrts.policy import DrawingPolicy

if TYPE_CHECKING:
    import optax

__all__ = ["PAPER", "Balancing", "Estimator", "Examples", "init", "squared_errors", "update"]

_LINE_SEARCH_STEPS = jax.tree_util.GetAttrKey("num_linesearch_steps")


class Examples(NamedTuple):
    """The training set: a batch of `S` positions, and the true value of each for `player`."""

    state: Any
    player: Int32[Array, " S"]
    value: Float32[Array, " S"]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Estimator:
    """How a training step estimates the error and its gradient.

    Attributes:
        states: the positions that a step draws.
        playouts: the size of each of the two sets of playouts from a position.
        baseline: as for `playout_value`, as are `cycles` and `discount`.
        symmetric: whether each set's residual multiplies the other's gradient. Otherwise one set
            gives only the residual, and the other only the gradient.
    """

    states: int = 32
    playouts: int = 32
    baseline: bool = True
    symmetric: bool = True
    cycles: int = 100
    discount: float = 0.99

    def __post_init__(self) -> None:
        for name in ("states", "playouts", "cycles"):
            arguments.check_range(name, getattr(self, name), 1, 2**20)
        if not 0 <= self.discount <= 1:
            raise InputError(f"discount is {self.discount}: the range is 0 to 1")

    @property
    def cost(self) -> int:
        """The playouts of one step."""
        return 2 * self.states * self.playouts


PAPER = Estimator(states=1, playouts=1000, baseline=False, symmetric=False)
"""The paper's estimator: with `optax.sgd(α)`, a step is θ += α (V* − V) g."""


class Balancing(NamedTuple):
    """The state of training: the policy, the optimizer's state and the number of steps taken."""

    policy: DrawingPolicy
    optimizer: "optax.OptState"
    steps: Int32[Array, ""]


def squared_errors(
    game: Game,
    policy: DrawingPolicy,
    examples: Examples,
    key: Key[Array, ""],
    estimator: Estimator = Estimator(),
    mesh: Mesh | None = None,
) -> Float32[Array, " S"]:
    """Estimates (V* − V)² for each position, V being the mean result of the policy's playouts.

    It is the product of two independent residuals, so neither it nor its gradient is biased by the
    playouts' variance, and it can be negative.

    Args:
        game: the rules.
        policy: plays both sides of the playouts.
        examples: `S` positions and their true values V*.
        key: one key.
        estimator: the number and length of the playouts. Its `states` is not used.
        mesh: devices that share the playouts. Only those of this process take part.

    Returns:
        `[S]`, differentiable in `policy`.
    """
    _check_values(game, examples)
    keys = draws.split(key, 2 * len(examples.value)).reshape(2, -1)
    return _errors(game, policy, examples, keys, estimator, mesh)


def _errors(
    game: Game,
    policy: DrawingPolicy,
    examples: Examples,
    keys: Key[Array, "2 S"],
    estimator: Estimator,
    mesh: Mesh | None,
) -> Float32[Array, " S"]:
    state, player, value = examples

    def residual(keys: Key[Array, " S"]) -> Float32[Array, " S"]:
        options = {name: getattr(estimator, name) for name in ("cycles", "discount", "baseline")}
        return value - playout_value(
            game, policy, state, player, keys, estimator.playouts, mesh=mesh, **options
        )

    if estimator.symmetric:
        return lax.map(residual, keys).prod(axis=0)
    product = lax.stop_gradient(residual(keys[0])) * residual(keys[1])
    return 2 * product - lax.stop_gradient(product)


def init(policy: DrawingPolicy, optimizer: "optax.GradientTransformation") -> Balancing:
    """Starts training a policy.

    Args:
        policy: every floating-point array in it is trained.
        optimizer: any optax optimizer.

    Returns:
        The state before the first step.
    """
    if not isinstance(policy, DrawingPolicy) or not jax.tree.leaves(policy):
        raise InputError("simulation balancing trains a DrawingPolicy that has parameters")
    trained = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.float32), floats(policy))
    if not jax.tree.leaves(trained):
        raise InputError("only floating-point parameters are trained, and the policy has none")
    return Balancing(with_floats(policy, trained), optimizer.init(trained), jnp.int32(0))


def update(
    game: Game,
    state: Balancing,
    examples: Examples,
    key: Key[Array, ""],
    optimizer: "optax.GradientTransformation",
    estimator: Estimator = Estimator(),
    mesh: Mesh | None = None,
) -> tuple[Balancing, Float32[Array, ""]]:
    """Takes one gradient step on half the mean squared error of a random minibatch.

    Args:
        game: the rules.
        state: from `init` or the last step.
        examples: the whole training set.
        key: the same throughout, since a step's noise comes from it and the step's number.
        optimizer: the one given to `init`. It is also given the loss's `value`, `grad` and
            `value_fn`. A line search plays the step's playouts again for each point that it tries.
        estimator: the size of the minibatch, and the number and length of its playouts.
        mesh: devices that share the playouts. If it spans a cluster, each process takes some of
            the positions, on all its own devices.

    Returns:
        The next state, and an estimate of the mean squared error before the step.
    """
    _check_values(game, examples)
    arguments.check_shape("a player for each example", examples.player, np.shape(examples.value))
    chosen, key_data = _minibatch(examples, key, state.steps, estimator)
    mesh = mesh.local_mesh if mesh is not None and mesh.is_multi_process else mesh
    half, gradient = _gradient(game, state.policy, chosen, key_data, estimator, mesh)
    apply = _apply_with_playouts if has_line_search(state.optimizer) else _apply_alone
    minibatch = game, chosen, key_data, estimator
    return apply(state, half, gradient, minibatch, optimizer, mesh), 2 * half


def has_line_search(optimizer_state: "optax.OptState") -> bool:
    """Whether an optimiser evaluates the loss at points of its own choice, as `lbfgs` does."""
    return bool(line_search_steps(optimizer_state))


def line_search_steps(optimizer_state: "optax.OptState") -> list[Int32[Array, ""]]:
    """How many points each of an optimiser's line searches tried in the last step."""
    leaves = jax.tree.leaves_with_path(optimizer_state)
    return [leaf for path, leaf in leaves if path[-1:] == (_LINE_SEARCH_STEPS,)]


def _check_values(game: Game, examples: Examples) -> None:
    batch = np.shape(game.clock(examples.state))
    arguments.check_shape("a value for each example", examples.value, batch)


@jax.jit
def _minibatch(
    examples: Examples, key: Key[Array, ""], step: Int32[Array, ""], estimator: Estimator
) -> tuple[Examples, Array]:
    choosing, playing = draws.split(draws.fold_in(key, step))
    chosen = jax.random.key_data(draws.split(choosing, estimator.states))[:, 0] % len(
        examples.value
    )
    keys = draws.split(playing, 2 * estimator.states).reshape(2, -1)
    return take(examples, chosen), jax.random.key_data(keys).swapaxes(1, 2)


@functools.partial(backend.jit, static_argnames="mesh")
def _gradient(
    game: Game,
    policy: DrawingPolicy,
    examples: Examples,
    key_data: Array,
    estimator: Estimator,
    mesh: Mesh | None,
) -> tuple[Float32[Array, ""], DrawingPolicy]:
    loss = functools.partial(_loss, game, examples, key_data, estimator, mesh, policy)
    return jax.value_and_grad(loss)(floats(policy))


def _loss(
    game: Game,
    examples: Examples,
    key_data: Array,
    estimator: Estimator,
    mesh: Mesh | None,
    policy: DrawingPolicy,
    trained: Any,
) -> Float32[Array, ""]:
    """Half the minibatch's mean squared error, with `trained` as the policy's floats."""
    policy, keys = with_floats(policy, trained), noise.keys_from(key_data.swapaxes(1, 2))
    return _errors(game, policy, examples, keys, estimator, mesh).sum() / (2 * estimator.states)


def _apply_gradient(
    state: Balancing,
    loss: Float32[Array, ""],
    gradient: Any,
    minibatch: tuple[Game, Examples, Array, Estimator],
    optimizer: "optax.GradientTransformation",
    mesh: Mesh | None,
) -> Balancing:
    import optax  # Slow to import, and most commands have no use for it.

    def loss_at(tried: Any) -> Float32[Array, ""]:
        policy = with_floats(state.policy, tried)._clipped()
        return _loss(*minibatch, mesh, policy, floats(policy))

    # The estimate can be below 0, where a step in proportion to it, as Polyak's is, would climb.
    value = loss if has_line_search(state.optimizer) else jnp.maximum(loss, 0)
    trained = floats(state.policy)
    change, carried = optax.with_extra_args_support(optimizer).update(
        gradient, state.optimizer, trained, value=value, grad=gradient, value_fn=loss_at
    )
    if has_line_search(state.optimizer):
        # Curvature from two minibatches is noisy, and one wild step can saturate a softmax.
        largest = jnp.max(
            jnp.stack([jnp.abs(own).max(initial=0) for own in jax.tree.leaves(change)])
        )
        change = jax.tree.map(lambda own: own / jnp.maximum(largest, 1).astype(own.dtype), change)
    policy = with_floats(state.policy, optax.apply_updates(trained, change))
    return Balancing(policy._clipped(), carried, state.steps + 1)


_apply_alone = jax.jit(_apply_gradient, static_argnames=("optimizer", "mesh"))
_apply_with_playouts = backend.jit(_apply_gradient, static_argnames=("optimizer", "mesh"))
