"""Simulation balancing (Silver and Tesauro, 2009): fitting playouts' mean results to true values.

Axes: `S` positions.
"""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import Mesh
from jaxtyping import Array, Float32, Int32, Key

from jaxrts import backend, cluster, noise
from jaxrts.errors import InputError
from jaxrts.game import Game, take
from jaxrts.learners.playout_value import playout_value
from jaxrts.policy import DrawingPolicy

if TYPE_CHECKING:
    import optax

__all__ = ["PAPER", "Balancing", "Estimator", "Examples", "init", "squared_errors", "update"]


class Examples(NamedTuple):
    """Positions, and what each is truly worth to `player`."""

    state: Any
    player: Int32[Array, " S"]
    value: Float32[Array, " S"]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Estimator:
    """A step draws `states` positions, and plays two sets of `playouts` from each.

    If `symmetric`, each set's residual multiplies the other's gradient. Otherwise one set gives
    only the residual and the other only the gradient. The rest are `playout_value`'s.
    """

    states: int = 32
    playouts: int = 32
    baseline: bool = True
    symmetric: bool = True
    cycles: int = 100
    discount: float = 0.99

    def __post_init__(self) -> None:
        for name in ("states", "playouts", "cycles"):
            if not isinstance(count := getattr(self, name), int) or not 1 <= count <= 2**20:
                raise InputError(f"{name} is {count!r}: the range is 1 to {2**20:,}")
        if not 0 <= self.discount <= 1:
            raise InputError(f"discount is {self.discount}: the range is 0 to 1")

    @property
    def cost(self) -> int:
        """The playouts of one step."""
        return 2 * self.states * self.playouts


PAPER = Estimator(states=1, playouts=1000, baseline=False, symmetric=False)
"""With `optax.sgd(α)`, a step is θ += α (V* − V) g."""


class Balancing(NamedTuple):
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
    """(V* − V)² for each position, as the product of two independent residuals.

    So neither it nor its gradient is biased by the playouts' variance, and it can be negative.
    """
    keys = _split(key, 2 * len(examples.value)).reshape(2, -1)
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
    """Every array in `policy` is trained."""
    leaves = jax.tree.leaves(policy)
    if not isinstance(policy, DrawingPolicy) or not leaves:
        raise InputError("simulation balancing trains a DrawingPolicy that has parameters")
    if not all(jnp.issubdtype(jnp.result_type(leaf), jnp.floating) for leaf in leaves):
        raise InputError("the policy's parameters must all be floating-point")
    policy = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.float32), policy)
    return Balancing(policy, optimizer.init(policy), jnp.int32(0))


def update(
    game: Game,
    state: Balancing,
    examples: Examples,
    key: Key[Array, ""],
    optimizer: "optax.GradientTransformation",
    estimator: Estimator = Estimator(),
    mesh: Mesh | None = None,
) -> tuple[Balancing, Float32[Array, ""]]:
    """One step down half the mean squared error, and an estimate of that error before the step.

    Pass the same key throughout: a step's noise comes from the key and the step's number.
    The devices of a `mesh` share the playouts. If it spans a cluster, each process takes some of
    the positions, on all its own devices.
    """
    chosen, words = _chosen(examples, key, state.steps, estimator)
    if mesh is not None and mesh.is_multi_process:
        policy, drawn = jax.device_get((state.policy, (chosen, words)))
        parts = cluster.in_parts(
            _gradient_here, estimator.states, lambda n: (game, policy, *take(drawn, n), estimator)
        )
        half, gradient = jax.tree.map(lambda *own: sum(own), *parts)
    else:
        half, gradient = _gradient(game, state.policy, chosen, words, estimator, mesh)
    return _stepped(state, gradient, optimizer), 2 * half


def _split(key: Key[Array, ""], count: int) -> Key[Array, " count"]:
    """`jax.random.split`, which counts in 64 bits, with 32."""
    typed = noise.keys_from(noise.words_of(key, ()))
    return jax.vmap(jax.random.fold_in, (None, 0))(typed, jnp.arange(count, dtype=jnp.uint32))


@jax.jit
def _chosen(
    examples: Examples, key: Key[Array, ""], step: Int32[Array, ""], estimator: Estimator
) -> tuple[Examples, Array]:
    choosing, playing = _split(jax.random.fold_in(key, step), 2)
    chosen = jax.random.key_data(_split(choosing, estimator.states))[:, 0] % len(examples.value)
    keys = _split(playing, 2 * estimator.states).reshape(2, -1)
    return take(examples, chosen), jax.random.key_data(keys).swapaxes(1, 2)


@functools.partial(backend.jit, static_argnames="mesh")
def _gradient(
    game: Game,
    policy: DrawingPolicy,
    examples: Examples,
    words: Array,
    estimator: Estimator,
    mesh: Mesh | None,
) -> tuple[Float32[Array, ""], DrawingPolicy]:
    def loss(policy: DrawingPolicy) -> Float32[Array, ""]:
        keys = noise.keys_from(words.swapaxes(1, 2))
        return _errors(game, policy, examples, keys, estimator, mesh).sum() / (2 * estimator.states)

    return jax.value_and_grad(loss)(policy)


def _gradient_here(*given: Any) -> Any:
    """One process's part, on its own devices."""
    mesh = backend.mesh(jax.local_devices()) if jax.local_device_count() > 1 else None
    return jax.device_get(_gradient(*given, mesh))  # type: ignore[call-arg]


@functools.partial(jax.jit, static_argnames="optimizer")
def _stepped(
    state: Balancing, gradient: Any, optimizer: "optax.GradientTransformation"
) -> Balancing:
    import optax  # Slow to import, and most commands have no use for it.

    change, carried = optimizer.update(gradient, state.optimizer, state.policy)
    return Balancing(optax.apply_updates(state.policy, change), carried, state.steps + 1)
