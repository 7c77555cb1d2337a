"""Policies with one weight for each verb, such as RandomBiased and Random."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int

from jaxrts.compute import backend
from jaxrts.compute.noise import Keys
from jaxrts.compute.parameters import STATIC
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, Orders, Player, check_player, kernel_of
from jaxrts.games.grid import barrier
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays.choose import DrawRules, choose
from jaxrts.games.microrts.arrays.draw import PerVerb, usable
from jaxrts.games.microrts.orders import to_orders
from jaxrts.games.microrts.state import State, acting
from jaxrts.games.microrts.units import Verb
from jaxrts.io import arguments
from jaxrts.policy import DrawingPolicy

_SMALLEST, _LARGEST = 1e-30, 1e30


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Weights(DrawingPolicy):
    """A policy that draws each legal order by its verb's weight. Build one with `weights`."""

    plays = "microrts"

    values: Float32[Array, "6 *#batch"]
    """For NONE, MOVE, HARVEST, RETURN, PRODUCE and ATTACK."""
    redraw: bool = dataclasses.field(default=False, metadata=STATIC)
    """Whether a draw that clashes is drawn again, rather than turned into NONE."""
    logarithmic: bool = dataclasses.field(default=False, metadata=STATIC)
    """Whether `values` are the weights' logarithms."""

    @property
    def linear(self) -> Float32[Array, "6 *#batch"]:
        """The weights, `[6]` or `[6, *batch]`, whether or not `values` are logarithms."""
        return jax.nn.softmax(self.values, axis=0) if self.logarithmic else self.values

    def act(self, game: Any, state: State, player: Player, key: Keys) -> Orders:
        """Draws an order for each of the player's idle units, with clashes settled by age."""
        check_player(player)
        if kernel := kernel_of(game):
            return kernel.act(state, self, player, key)
        return _act(self, game, state, player, key)

    def logits(self, game: Any, state: State, player: Player) -> Float32[Array, "1 A *batch"]:
        """The log-weight of each order, `[1, A, *batch]`, which all units share."""
        logs = jnp.where(self.spread(state) > 0, self.logs(state), -jnp.inf)
        verbs = codes.ALL_VERBS[: codes.order_count(game.table)]
        return jnp.where(self.unusable(state), jnp.nan, logs)[None, verbs]

    def population(self) -> int | None:
        """How many games the weights are for, or None if all games share them."""
        return self.values.shape[-1] if self.values.ndim > 1 else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        """The policy of the games `index`, `[n]`, of its population."""
        table = self.values.reshape(len(Verb), -1)
        return dataclasses.replace(self, values=table[:, index if self.population() else 0 * index])

    def spread(self, state: State) -> PerVerb:
        """The weights broadcast to the games of `state`, `[6, *batch]`."""
        batch, own = state.time.shape, self.values.shape[1:]
        if self.values.shape[:1] != (len(Verb),) or own not in ((), batch):
            raise InputError(
                f"weights of shape {self.values.shape} do not fit games of batch shape {batch}: "
                f"expected (6,) or {(6, *batch)}"
            )
        values = self.linear if own else self.linear.reshape(-1, *[1] * len(batch))
        return jnp.broadcast_to(values.astype(jnp.float32), (len(Verb), *batch))

    def logs(self, state: State) -> PerVerb:
        """The logarithms of `spread`, with 0 and no gradient for a weight of 0."""
        values = self.spread(state)
        return jnp.log(jnp.where(values > 0, values, 1))

    def unusable(self, state: State) -> Bool[Array, "*batch"]:
        """Which games, `[*batch]`, have a negative or non-finite weight, as traced ones can."""
        values = self.spread(state)
        return ~((values >= 0) & (values < jnp.inf)).all(axis=0)


def weights(*values: Float[ArrayLike, "..."] | Sequence[Any]) -> Weights:
    """Makes a policy that draws each legal order in proportion to its verb's weight.

    Args:
        values: the weights of NONE, MOVE, HARVEST, RETURN, PRODUCE and ATTACK, as six numbers, or
            as one array: `[6]`, or `[6, *batch]` for other weights in each game.

    Returns:
        The policy. Changing its weights compiles nothing.

    Examples:
        >>> weights(1, 0, 2, 1, 0, 5).values.tolist()
        [1.0, 0.0, 2.0, 1.0, 0.0, 5.0]
        >>> weights(np.ones((6, 100))).population()
        100
    """
    given = values[0] if len(values) == 1 else values
    array = arguments.floats(given, "weights must be numbers")
    if array.shape[:1] != (len(Verb),):
        raise InputError(
            "there are six weights (NONE, MOVE, HARVEST, RETURN, PRODUCE, ATTACK), "
            f"on the first axis, but these have shape {array.shape}"
        )
    if not arguments.is_traced(array):
        bad = ~((array == 0) | (array >= _SMALLEST) & (array <= _LARGEST))
        if bad.any():
            raise InputError(
                f"a weight is {array[bad][0]:g}: weights must be finite and not negative "
                f"(0, or from {_SMALLEST:g} to {_LARGEST:g})"
            )
    return Weights(array.astype(np.float32))


def softmax(logarithms: Float[ArrayLike, " 6"] = np.zeros(len(Verb))) -> Weights:
    """Makes a `weights` policy from the weights' logarithms, which is the form to train.

    Args:
        logarithms: `[6]`, in the order of `Verb`.

    Returns:
        The policy, whose one leaf is the logarithms.
    """
    values = jnp.asarray(logarithms, jnp.float32)
    arguments.check_shape("there are six logarithms", values, (len(Verb),))
    return Weights(values, logarithmic=True)


def biased() -> Weights:
    """Returns RandomBiased: attacks, harvests and returns weigh 5, and every other order 1."""
    return weights(1, 1, 5, 5, 1, 5)


def random() -> Weights:
    """Returns Random, which draws uniformly among the legal orders that do not clash."""
    return dataclasses.replace(weights(1, 1, 1, 1, 1, 1), redraw=True)


def draw_rules_of(state: State, first: Weights, second: Weights, seat: Player = 0) -> DrawRules:
    """Sorts two policies' weights by player, `first` being player `seat`."""
    a = barrier(usable(first.spread(state)))
    swapped = jnp.broadcast_to(jnp.asarray(seat) != 0, state.time.shape)

    def seated(a: Any, b: Any) -> tuple[Array, Array]:
        return barrier((jnp.where(swapped, b, a), jnp.where(swapped, a, b)))

    return DrawRules(
        (a, a) if first is second else seated(a, usable(second.spread(state))),
        seated(first.redraw, second.redraw) if first.redraw or second.redraw else None,
    )


@backend.jit
def _act(policy: Weights, game: Any, state: State, player: Player, key: Keys) -> Orders:
    draw_rules = draw_rules_of(state, policy, policy)
    chosen = choose(game.table, state, acting(state, player), draw_rules, key, blind=False).standing
    return Orders(jnp.where(policy.unusable(state), BROKEN, to_orders(chosen).order))
