"""Policies: one type for players, playout policies and tree policies.

A policy is a pytree. Its parameters are shared by all games, or carry the batch on their last axes.
"""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32

from jaxrts.compute import loops, noise
from jaxrts.compute.noise import Keys, Purpose
from jaxrts.compute.parameters import STATIC, register_with_params
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, NO_ORDER, Game, Orders, Player, take


class Policy(abc.ABC):
    """The base class of everything that chooses orders. Any pytree with `act` serves as well."""

    plays: ClassVar[str] = ""
    """The name of the only game that it can play, if there is one."""
    costly: ClassVar[bool] = False
    """Whether `play` should gather the games with a real decision, and ask only about those.

    The `notes` of such a policy's orders are not kept.
    """

    @abc.abstractmethod
    def act(self, game: Game, state: Any, player: Player, key: Keys) -> Orders:
        """Chooses one player's orders in each game of a batch.

        Args:
            game: The rules.
            state: The games, with batch shape `[*batch]`.
            player: 0 or 1, for all games or for each.
            key: One for each game. A game keeps its key throughout, so mix the time into it.

        Returns:
            `Orders` of shape `[U, *batch]`, with an entry for each place that a unit can act from.
        """

    def population(self) -> int | None:
        """How many games the parameters are for, or None if all games share them."""
        return None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        """Picks the parameters of some games, if each game has its own.

        Args:
            index: Numbers below `population()`, shape `[n]`.

        Returns:
            The policy for those `n` games.
        """
        return self


class DrawingPolicy(Policy):
    """A policy that draws each unit's order from a softmax over its legal orders.

    Units draw independently, and a draw that clashes with an earlier one is dropped.
    """

    @abc.abstractmethod
    def logits(self, game: Game, state: Any, player: Player) -> Float32[Array, "#U A *batch"]:
        """Gives the log-weight of each order, legal or not.

        Args:
            game, state, player: As for `act`.

        Returns:
            Shape `[U, A, *batch]`, or `[1, A, *batch]` if all units share them.
        """

    def act(self, game: Game, state: Any, player: Player, key: Keys) -> Orders:
        return game.resolve(state, player, self.scored_draws(game, state, player, key)[1])

    def scored_draws(
        self, game: Game, state: Any, player: Player, key: Keys
    ) -> tuple[Float32[Array, "*batch"], Int32[Array, "U *batch"]]:
        """Draws an order for each acting unit, and says how likely those draws were.

        Args:
            game, state, player, key: As for `act`.

        Returns:
            The log-probability of each game's draws, shape `[*batch]`, and the draws before any is
            dropped, shape `[U, *batch]`.
        """
        chances = probabilities(self.logits(game, state, player), game.legal(state, player))
        seed = noise.bits(noise.seed(key, Purpose.DRAW, game.clock(state)), player)
        draws = draw(lax.stop_gradient(chances), seed)
        return log_chance(chances, draws), draws

    def _clipped(self) -> Self:
        """The nearest policy whose parameters are in their range, for use after a training step."""
        return self


@register_with_params
@dataclasses.dataclass(frozen=True)
class Logits(DrawingPolicy):
    """A policy from your own JAX function, which gives the logits of the orders in one game.

    Attributes:
        function: `function(params, state, player)` gives shape `[A]` if all units share the
            logits, else `[U, A]` or `[H, W, A]`. Illegal orders are masked for you.
        params: Any pytree, such as Flax parameters or an Equinox module. Changing its arrays'
            values never recompiles.
        per_game: Whether every array in `params` has the batch on its last axes.
    """

    function: Callable[[Any, Any, Int32[Array, ""]], Float[Array, "... A"]] = dataclasses.field(
        metadata=STATIC
    )
    params: Any = None
    per_game: bool = dataclasses.field(default=False, metadata=STATIC)

    def logits(self, game: Game, state: Any, player: Player) -> Float32[Array, "#U A *batch"]:
        units, orders, *batch = jax.eval_shape(game.legal, state, player).shape

        def of_one(params: Any, state: Any, player: Array) -> Array:
            logits = jnp.asarray(self.function(params, state, player), jnp.float32)
            if logits.shape[-1:] != (orders,) or logits.size not in (orders, units * orders):
                raise InputError(
                    f"{name_of(self.function)} gave logits of shape {logits.shape}: expected "
                    f"({orders},) for all units alike, or ({units}, {orders}) for each cell"
                )
            return logits.reshape(-1, orders)

        if self.per_game:
            for shape in self._shapes():
                if list(shape[max(len(shape) - len(batch), 0) :]) != batch:
                    raise InputError(
                        f"per_game parameters of shape {shape} do not end in "
                        f"the games' batch shape {tuple(batch)}"
                    )
        of_all = over_batch(of_one, len(batch), shared_first=not self.per_game)
        return of_all(self.params, state, jnp.broadcast_to(jnp.int32(player), batch))

    def population(self) -> int | None:
        if not self.per_game:
            return None
        sizes = {shape[-1:] for shape in self._shapes()}
        if len(sizes) != 1 or () in sizes:
            raise InputError(
                "per_game parameters are arrays with the games on their last axis, "
                f"but these have shapes {self._shapes()}"
            )
        return sizes.pop()[0]

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        return dataclasses.replace(self, params=take(self.params, index)) if self.per_game else self

    def _expected(self) -> str:
        return f"{name_of(self.function)} must give logits [A] or [U, A] with no NaN or +inf"

    def _shapes(self) -> list[tuple[int, ...]]:
        return [jnp.shape(leaf) for leaf in jax.tree.leaves(self.params)]


def name_of(function: Any) -> str:
    """What a message calls a user's function."""
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def expectations(policies: Iterable[Any]) -> list[str]:
    """What each function of the user's in these policies must give, to explain a fault."""
    found = []
    for policy in policies:
        if hasattr(policy, "_expected"):
            found.append(policy._expected())
        elif callable(function := getattr(policy, "function", None)):
            found.append(f"{name_of(function)} must give no NaN")
        parts = (getattr(policy, name, None) for name in ("playout", "tree", "value"))
        found += expectations(part for part in parts if dataclasses.is_dataclass(part))
    return list(dict.fromkeys(found))


def over_batch(
    function: Callable[[Any, Any, Array], Array], axes: int, shared_first: bool
) -> Callable[[Any, Any, Array], Array]:
    """A function of (parameters, one game, a player), mapped over trailing batch axes."""
    for _ in range(axes):
        function = jax.vmap(function, (None if shared_first else -1, -1, -1), -1)
    return function


def probabilities(
    logits: Float32[Array, "#U A *batch"], legal: Bool[Array, "U A *batch"]
) -> Float32[Array, "U A *batch"]:
    """The softmax over each unit's legal orders, uniform where all of them have logit -inf."""
    masked = jnp.where(legal, logits, -jnp.inf)
    top = lax.stop_gradient(masked.max(axis=1, keepdims=True))
    weights = jnp.exp(masked - jnp.where(top == -jnp.inf, 0, top))
    weights = jnp.where((top == -jnp.inf) & ~jnp.isnan(masked), legal, weights)
    total = weights.sum(axis=1, keepdims=True)
    return weights / jnp.where(total == 0, 1, total)


def log_chance(
    chances: Float32[Array, "U A *batch"], draws: Int32[Array, "U *batch"]
) -> Float32[Array, "*batch"]:
    """The log-probability of all a game's draws together."""
    drawn = draws[:, None] == lax.broadcasted_iota(jnp.int32, chances.shape, 1)
    chance = jnp.where(drawn, chances, 0).sum(axis=1)
    return jnp.log(jnp.where(draws >= 0, chance, 1)).sum(axis=0)


def draw(chances: Float32[Array, "U A *batch"], seed: noise.Bits) -> Int32[Array, "U *batch"]:
    """An order for each unit that has any, or `BROKEN` where the chances are NaN."""
    shape = chances.shape[:1] + chances.shape[2:]
    point = noise.unit_interval(noise.bits(seed, lax.broadcasted_iota(jnp.int32, shape, 0)))
    chances, point = loops.barrier((chances, point))

    def consider(order: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        """The draw is the last possible order that begins at or before the point."""
        begins, drawn = carry
        chance = lax.dynamic_index_in_dim(chances, order, axis=1, keepdims=False)
        return begins + chance, jnp.where((chance > 0) & (begins <= point), order, drawn)

    nothing = jnp.zeros(shape, jnp.float32), jnp.full(shape, NO_ORDER, jnp.int32)
    total, drawn = lax.fori_loop(jnp.int32(0), jnp.int32(chances.shape[1]), consider, nothing)
    return jnp.where(jnp.isnan(total), BROKEN, drawn)
