"""The stock policies: six weights, one for each verb, with RandomBiased and Random as cases."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int

from jaxrts import backend
from jaxrts.arguments import is_traced
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, Game, Orders, Player, check_player
from jaxrts.games.grid import fence
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.choose import Tastes, choose
from jaxrts.games.microrts.draw import PerVerb, usable
from jaxrts.games.microrts.orders import to_orders
from jaxrts.games.microrts.state import State, acting
from jaxrts.games.microrts.units import Verb
from jaxrts.noise import Keys
from jaxrts.policy import DrawingPolicy

_SMALLEST, _LARGEST = 1e-30, 1e30


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Weights(DrawingPolicy):
    """Each legal order gets its verb's weight. Build one with `weights`, which checks them."""

    plays = "microrts"

    values: Float32[Array, "6 *#batch"]
    """For NONE, MOVE, HARVEST, RETURN, PRODUCE and ATTACK."""
    redraw: bool = dataclasses.field(default=False, metadata={"static": True})
    """Whether a draw that clashes is drawn again, rather than turned into NONE."""
    logarithmic: bool = dataclasses.field(default=False, metadata={"static": True})
    """Whether `values` are the weights' logarithms."""

    @property
    def linear(self) -> Float32[Array, "6 *#batch"]:
        """The weights themselves."""
        return jax.nn.softmax(self.values, axis=0) if self.logarithmic else self.values

    def act(self, game: Any, state: State, player: Player, key: Keys) -> Orders:
        check_player(player)
        return _act(self, game, state, player, key)

    def logits(self, game: Game, state: State, player: Player) -> Float32[Array, "1 A *batch"]:
        logs = jnp.where(self.spread(state) > 0, self.logs(state), -jnp.inf)
        return jnp.where(self.unusable(state), jnp.nan, logs)[None, codes.VERBS]

    def population(self) -> int | None:
        return self.values.shape[-1] if self.values.ndim > 1 else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        table = self.values.reshape(len(Verb), -1)
        return dataclasses.replace(self, values=table[:, index if self.population() else 0 * index])

    def spread(self, state: State) -> PerVerb:
        """The weights of each game."""
        batch, own = state.time.shape, self.values.shape[1:]
        if self.values.shape[:1] != (len(Verb),) or own not in ((), batch):
            raise InputError(
                f"weights of shape {self.values.shape} do not fit games of batch shape {batch}: "
                f"expected (6,) or {(6, *batch)}"
            )
        values = self.linear if own else self.linear.reshape(-1, *[1] * len(batch))
        return jnp.broadcast_to(values.astype(jnp.float32), (len(Verb), *batch))

    def logs(self, state: State) -> PerVerb:
        """Their logarithms, with 0 and no gradient for a weight of 0."""
        values = self.spread(state)
        return jnp.log(jnp.where(values > 0, values, 1))

    def unusable(self, state: State) -> Bool[Array, "*batch"]:
        """Where traced weights, which `weights` cannot check, are negative or not finite."""
        values = self.spread(state)
        return ~((values >= 0) & (values < jnp.inf)).all(axis=0)


def weights(*values: Float[ArrayLike, "..."] | Sequence[Any]) -> Weights:
    """`weights(1, 0, 2, 1, 0, 5)`, or one array of shape `[6, *batch]` for a vector in each game.

    The verbs are NONE, MOVE, HARVEST, RETURN, PRODUCE and ATTACK.
    """
    given = values[0] if len(values) == 1 else values
    traced = is_traced(given)
    try:
        array = jnp.asarray(given, jnp.float32) if traced else np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"weights must be numbers: {error}") from None
    if array.shape[:1] != (len(Verb),):
        raise InputError(
            "there are six weights (NONE, MOVE, HARVEST, RETURN, PRODUCE, ATTACK), "
            f"on the first axis, but these have shape {array.shape}"
        )
    if not traced:
        bad = ~((array == 0) | (array >= _SMALLEST) & (array <= _LARGEST))
        if bad.any():
            raise InputError(
                f"a weight is {array[bad][0]:g}: weights must be finite and not negative "
                f"(0, or from {_SMALLEST:g} to {_LARGEST:g})"
            )
    return Weights(array.astype(np.float32))  # type: ignore[arg-type]


def softmax(logarithms: Float[ArrayLike, " 6"] = np.zeros(len(Verb))) -> Weights:
    """Six weights given by their logarithms, the form to train."""
    policy = Weights(jnp.asarray(logarithms, jnp.float32), logarithmic=True)
    if policy.values.shape != (len(Verb),):
        raise InputError(f"there are six logarithms, but these have shape {policy.values.shape}")
    return policy


def biased() -> Weights:
    """RandomBiased: attacks, harvests and returns weigh 5, and every other order 1."""
    return weights(1, 1, 5, 5, 1, 5)


def random() -> Weights:
    """Random: uniform among the legal orders that do not clash."""
    return dataclasses.replace(weights(1, 1, 1, 1, 1, 1), redraw=True)


def tastes_of(state: State, first: Weights, second: Weights, seat: Player = 0) -> Tastes:
    """The two policies by player, `first` being player `seat`."""
    a = fence(usable(first.spread(state)))
    swapped = jnp.broadcast_to(jnp.asarray(seat) != 0, state.time.shape)

    def seated(a: Any, b: Any) -> tuple[Array, Array]:
        return fence((jnp.where(swapped, b, a), jnp.where(swapped, a, b)))

    return Tastes(
        (a, a) if first is second else seated(a, usable(second.spread(state))),
        seated(first.redraw, second.redraw) if first.redraw or second.redraw else None,
    )


@backend.jit
def _act(policy: Weights, game: Any, state: State, player: Player, key: Keys) -> Orders:
    tastes = tastes_of(state, policy, policy)
    chosen = choose(game.table, state, acting(state, player), tastes, key, blind=False).standing
    return Orders(jnp.where(policy.unusable(state), BROKEN, to_orders(chosen).order))
