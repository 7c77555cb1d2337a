"""The settings of a search, and a user's own evaluation function."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Float32, Int, Int32

from jaxrts.compute import backend
from jaxrts.compute.noise import Keys
from jaxrts.compute.parameters import STATIC, register_with_params
from jaxrts.errors import InputError
from jaxrts.game import take
from jaxrts.policy import DrawingPolicy, Logits, Policy, name_of, over_batch
from jaxrts.runner.adapter import adapted

MAX_ITERATIONS = 4_000_000
"""For one tree. Beyond it a float32 mean would stop moving."""
RATES = ("epsilon_0", "epsilon_l", "epsilon_g", "discount")
"""The settings from 0 to 1, which may differ in every game."""
_MOST_PER_SECOND = 20_000, 400_000
"""Upper bounds on the iterations a second of one tree, and of all a position's trees on a CPU."""


@register_with_params
@dataclasses.dataclass(frozen=True)
class Value:
    """Your own evaluation function for a search, as in `mcts(value=Value(function, params))`.

    Attributes:
        function: `function(params, state, player)` gives the value of one game, from -1 to 1.
        params: any pytree. Changing its numbers compiles nothing.
        per_game: whether every array in `params` has the games on its last axis.
    """

    function: Callable[[Any, Any, Int32[Array, ""]], Float[Array, ""]] = dataclasses.field(
        metadata=STATIC
    )
    params: Any = None
    per_game: bool = dataclasses.field(default=False, metadata=STATIC)

    def __call__(self, state: Any, player: Int32[Array, " B"]) -> Float32[Array, " B"]:
        def of_one(params: Any, state: Any, player: Array) -> Array:
            value = jnp.asarray(self.function(params, state, player), jnp.float32)
            if value.size != 1:
                raise InputError(
                    f"the value function {name_of(self.function)} gave shape {value.shape}, "
                    "not one number, of shape ()"
                )
            return value.reshape(())

        return over_batch(of_one, 1, shared_first=not self.per_game)(self.params, state, player)

    def _expected(self) -> str:
        return f"{name_of(self.function)} must give a value of shape () that is not NaN"

    def population(self) -> int | None:
        """How many games the parameters are for, or None if all games share them."""
        return Logits(self.function, self.params, self.per_game).population()

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        """The evaluation of the games `index`, `[n]`, of its population."""
        return dataclasses.replace(self, params=take(self.params, index)) if self.per_game else self


@dataclasses.dataclass(frozen=True)
class Settings(Policy):
    """The fields of an `MCTS` agent, which `mcts` describes."""

    iterations: int | None = dataclasses.field(metadata=STATIC)
    playout: Policy | None
    tree: DrawingPolicy | None
    epsilon_0: Float32[Array, "*#batch"]
    epsilon_l: Float32[Array, "*#batch"]
    epsilon_g: Float32[Array, "*#batch"]
    evaluation: Float32[Array, "F *#batch"] | None
    value: Value | None
    playout_cycles: int = dataclasses.field(metadata=STATIC)
    depth: int = dataclasses.field(metadata=STATIC)
    discount: Float32[Array, "*#batch"]
    ucb: bool = dataclasses.field(metadata=STATIC)
    trees: int = dataclasses.field(metadata=STATIC)
    seconds: float | None = dataclasses.field(metadata=STATIC)
    memory: int | None = dataclasses.field(metadata=STATIC)
    max_units: int | None = dataclasses.field(metadata=STATIC)

    @property
    def most_iterations(self) -> int:
        """The most iterations that one tree can run on the array engine."""
        if self.iterations is not None:
            return self.iterations
        alone, together = _MOST_PER_SECOND
        rate = min(alone, together / self.trees) if backend.on_cpu() else alone
        return min(math.ceil(rate * (self.seconds or 0)), MAX_ITERATIONS)

    def population(self) -> int | None:
        """How many games the parameters are for, or None if all games share them."""
        parts = self.playout, self.tree, self.value
        sizes = {part.population() for part in parts if part is not None}
        sizes |= {rate.shape[-1] for name in RATES if (rate := getattr(self, name)).ndim}
        if self.evaluation is not None and self.evaluation.ndim > 1:
            sizes.add(self.evaluation.shape[-1])
        sizes.discard(None)
        if len(sizes) > 1:
            raise InputError(f"the search's parameters are for different numbers of games: {sizes}")
        return sizes.pop() if sizes else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        """The agent of the games `index`, `[n]`, of its population."""

        def of_games(values: Any, axes: int) -> Any:
            return values[..., index] if values.ndim > axes else values[..., None][..., 0 * index]

        changes = {name: of_games(getattr(self, name), 0) for name in RATES}
        if self.evaluation is not None:
            changes["evaluation"] = of_games(self.evaluation, 1)
        for name in ("playout", "tree", "value"):
            if (part := getattr(self, name)) is not None:
                changes[name] = part.take(index)
        return dataclasses.replace(self, **changes)


class SearchParams(NamedTuple):
    """The inputs of `B` searches that are data, and so compile nothing when they change."""

    player: Int32[Array, " B"]
    key: Keys
    start: Int32[Array, " B"]
    """The time that values are discounted from."""
    playout: Policy
    tree: DrawingPolicy | None
    value: Value | None
    evaluation: Float32[Array, "F B"] | None
    epsilon_0: Float32[Array, " B"]
    epsilon_l: Float32[Array, " B"]
    epsilon_g: Float32[Array, " B"]
    discount: Float32[Array, " B"]
    playout_cycles: Int32[ArrayLike, ""]
    depth: Int32[ArrayLike, ""]


def check_playout(given: Any) -> Policy | None:
    """Returns a playout policy as a `Policy`. A search is refused."""
    playout = None if given is None else adapted(given, "playout")
    if playout is not None and playout.costly:
        raise InputError("a search cannot play playouts: give a policy such as biased")
    return playout
