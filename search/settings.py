"""What an iteration needs to know about a search."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Float32, Int, Int32

from jaxrts.errors import InputError
from jaxrts.game import take
from jaxrts.noise import Keys
from jaxrts.policy import DrawingPolicy, Policy, over_batch


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Value:
    """Your own evaluation: `function(params, state, player)` gives one game's value in [-1, 1].

    With `per_game`, every array in `params` has the batch on its last axis.
    """

    function: Callable[[Any, Any, Int32[Array, ""]], Float[Array, ""]] = dataclasses.field(
        metadata={"static": True}
    )
    params: Any = None
    per_game: bool = dataclasses.field(default=False, metadata={"static": True})

    def __call__(self, state: Any, player: Int32[Array, " B"]) -> Float32[Array, " B"]:
        def of_one(params: Any, state: Any, player: Array) -> Array:
            value = jnp.asarray(self.function(params, state, player), jnp.float32)
            if value.size != 1:
                raise InputError(f"the value function gave shape {value.shape}, not one number")
            return value.reshape(())

        return over_batch(of_one, 1, shared_first=not self.per_game)(self.params, state, player)

    def population(self) -> int | None:
        return jnp.shape(jax.tree.leaves(self.params)[0])[-1] if self.per_game else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        return dataclasses.replace(self, params=take(self.params, index)) if self.per_game else self


class Lanes(NamedTuple):
    """The data of `B` searches."""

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


def check_playout(playout: Any) -> None:
    if playout is not None and not isinstance(playout, Policy):
        raise InputError(f"playout must be a Policy, not {type(playout).__name__}")
    if playout is not None and playout.costly:
        raise InputError("a search cannot play playouts: give a policy such as biased")
