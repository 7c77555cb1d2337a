"""A policy from a user's JAX function of one acting unit."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Float32, Int32

from jaxrts.compute import backend
from jaxrts.compute.noise import Keys
from jaxrts.compute.parameters import register_with_params
from jaxrts.errors import InputError
from jaxrts.game import Orders, Player, check_player, kernel_of
from jaxrts.games.microrts.arrays import features as array_features
from jaxrts.games.microrts.arrays import unit_logits as on_arrays
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.unit_views import MAX_RADIUS, Rows, UnitView, view_of
from jaxrts.io import arguments
from jaxrts.policy import DrawingPolicy, log_chance, name_of, probabilities


@register_with_params
@dataclasses.dataclass(frozen=True)
class UnitLogits(DrawingPolicy):
    """A policy from your own JAX function, which gives the logits of one acting unit's orders.

    It is evaluated only for units that have a choice. So it is far quicker than `Logits`, and fits
    boards of any size.

    Attributes:
        function: `function(params, unit)` turns a `UnitView` into logits `[A]`. Illegal orders are
            masked for you.
        params: any pytree, such as Flax parameters or an Equinox module, shared by all games.
        radius: how many cells the unit sees in each direction, from 0 to 7.
        features: whether its view has the features of its orders.

    Examples:
        >>> from jaxrts.games.microrts import MicroRTS
        >>> def by_type(params, unit):
        ...     return params[unit.kind[0, 0]]
        >>> policy = UnitLogits(by_type, jnp.zeros((7, 65)), radius=0)
        >>> game = MicroRTS()
        >>> int(game.playout(game.start("basesWorkers8x8A"), policy, jax.random.key(0)).time)
        100
    """

    plays = "microrts"

    function: Callable[[Any, UnitView], Float[Array, " A"]]
    params: Any = None
    radius: int = 2
    features: bool = False

    def __post_init__(self) -> None:
        arguments.check_range("radius", self.radius, 0, MAX_RADIUS)

    def act(self, game: Any, state: State, player: Player, key: Keys) -> Orders:
        """Draws an order for each idle unit, and makes NONE of those that clash."""
        check_player(player)
        if type(self) is UnitLogits and (kernel := kernel_of(game)):
            return kernel.act(state, self, player, key)
        return _act(self, game, state, player, key)

    def logits(self, game: Any, state: State, player: Player) -> Float32[Array, "U A *batch"]:
        """The function's logits at the player's units that have a choice, and 0 elsewhere."""
        return _logits(self, game, state, game.legal(state, player), player)

    def scored_draws(
        self, game: Any, state: State, player: Player, key: Keys
    ) -> tuple[Float32[Array, "*batch"], Int32[Array, "U *batch"]]:
        """The log-probability of the draws of `act`, and those draws before any is dropped."""
        logits = self.logits(game, state, player)
        return _scored_draws(game, state, logits, game.legal(state, player), key)

    def _draws_among(
        self, game: Any, state: State, legal: Bool[Array, "U A *batch"], key: Keys
    ) -> tuple[Float32[Array, "*batch"], Int32[Array, "U *batch"]]:
        """`scored_draws` on arrays, for the units of either player that have `legal` orders."""
        return _scored_draws(game, state, _logits(self, game, state, legal, None), legal, key)

    def _of_rows(self, rows: Rows, orders: int) -> Float32[Array, "n A"]:
        def of_one(row: Rows) -> Float32[Array, " A"]:
            logits = jnp.asarray(self.function(self.params, view_of(row)), jnp.float32)
            if logits.shape != (orders,):
                raise InputError(
                    f"{name_of(self.function)} gave logits of shape {logits.shape}: "
                    f"expected ({orders},), one for each order of the unit"
                )
            return logits

        # The barriers keep XLA from fusing, and so rounding, otherwise in another program.
        return lax.optimization_barrier(jax.vmap(of_one)(lax.optimization_barrier(rows)))

    def _expected(self) -> str:
        return f"{name_of(self.function)} must give logits of shape [A] with no NaN or +inf"


@backend.jit
def _act(policy: UnitLogits, game: Any, state: State, player: Player, key: Keys) -> Orders:
    return game.resolve(state, player, policy.scored_draws(game, state, player, key)[1])


@backend.jit
def _logits(
    policy: UnitLogits, game: Any, state: State, legal: Array, player: Player | None
) -> Float32[Array, "U A *batch"]:
    shape, batch = legal.shape, state.time.shape

    def in_a_row(field: Array) -> Array:
        return field.reshape(*field.shape[: field.ndim - len(batch)], math.prod(batch))

    state, legal = jax.tree.map(in_a_row, (state, legal))

    def features_at(units: Array) -> Array:
        if player is not None and (kernel := kernel_of(game)):
            return kernel.features(state, in_a_row(jnp.broadcast_to(player, batch)), units)
        return array_features.of_units(game.table, state, legal, units)

    def evaluate(rows: Rows) -> Array:
        return policy._of_rows(rows, shape[1])

    wanted = features_at if policy.features else None
    return on_arrays.logits(state, legal, policy.radius, wanted, evaluate).reshape(shape)


def _scored_draws(
    game: Any, state: State, logits: Array, legal: Array, key: Keys
) -> tuple[Float32[Array, "*batch"], Int32[Array, "U *batch"]]:
    draws = on_arrays.draw(state, logits, legal, game.catalogue(state).listing, key)
    return log_chance(probabilities(logits, legal), draws), draws
