"""Feature policies: a softmax over each unit's legal orders, linear in named features."""

import collections
import dataclasses
import difflib
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32

from jaxrts.compute import backend
from jaxrts.compute.noise import Keys
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, Orders, Player, check_player, kernel_of
from jaxrts.games.microrts.arrays import linear as on_arrays
from jaxrts.games.microrts.arrays.features import describe
from jaxrts.games.microrts.features import ENTRIES, ENTRY_AT, MAX_WEIGHT, TYPES_OF, Feature
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import PRODUCTS
from jaxrts.io import files
from jaxrts.io.arguments import is_traced
from jaxrts.policy import DrawingPolicy

_NAMES = tuple(f"{kind.name}_{feature.name}".lower() for feature, kind in ENTRIES)
_FEATURE_OF_ENTRY = np.array([feature for feature, _ in ENTRIES], np.int32)
_PLACES = {
    **{own.name.lower(): ENTRY_AT[list(TYPES_OF[own]), own].tolist() for own in Feature},
    **{name: [place] for place, name in enumerate(_NAMES)},
}
"""The weights that each keyword sets. A type's own keyword comes later, and so prevails."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Linear(DrawingPolicy):
    """A policy whose logits are linear in the features of an order. Build one with `linear`.

    Attributes:
        values: `[P, *batch]`, a weight for each feature and each type of unit that can have it.
        names: the `P` weights' names, such as `worker_toward_enemy`.
        limit: no weight may be further from 0. Under `jit`, one that is ends the game in a fault.
    """

    plays = "microrts"
    names: ClassVar[tuple[str, ...]] = _NAMES
    limit: ClassVar[float] = MAX_WEIGHT

    values: Float32[Array, "P *#batch"]

    def act(self, game: Any, state: State, player: Player, key: Keys) -> Orders:
        """Draws an order for each idle unit, and makes NONE of those that clash."""
        check_player(player)
        if type(self) is Linear and (kernel := kernel_of(game)):
            return kernel.act(state, self, player, key)
        return _act(self, game, state, player, key)

    def logits(self, game: Any, state: State, player: Player) -> Float32[Array, "U A *batch"]:
        """The log-weight of each order. Only those of the player's legal orders mean anything."""
        return _logits(self, game, state)

    def scored_draws(
        self, game: Any, state: State, player: Player, key: Keys
    ) -> tuple[Float32[Array, "*batch"], Int32[Array, "U *batch"]]:
        """The log-probability of the draws of `act`, and those draws before any is dropped."""
        if type(self).logits is not Linear.logits:
            return super().scored_draws(game, state, player, key)
        return self.draws_among(game, state, game.legal(state, player), key)

    def draws_among(
        self, game: Any, state: State, legal: Bool[Array, "U A *batch"], key: Keys
    ) -> tuple[Float32[Array, "*batch"], Int32[Array, "U *batch"]]:
        """`scored_draws` for the units, of either player, that have `legal` orders."""
        table, weights, unusable = game.table, self.spread(state), self.unusable(state)
        features = describe(table, state)
        draws = on_arrays.draw(table, state, features, weights, legal, key)
        logits = on_arrays.logits(table, state, features, weights)
        score = on_arrays.log_probability(logits, legal, draws)
        return jnp.where(unusable, jnp.nan, score), jnp.where(unusable, BROKEN, draws)

    def population(self) -> int | None:
        """How many games the weights are for, or None if all games share them."""
        return self.values.shape[-1] if self.values.ndim > 1 else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        """The policy of these games of its population."""
        if self.population() is None:
            return self
        return dataclasses.replace(self, values=self.values.reshape(len(_NAMES), -1)[:, index])

    def named(self) -> dict[str, float]:
        """The keywords, few and without zeros, with which `linear` builds this one policy."""
        if self.values.shape != (len(_NAMES),):
            raise InputError(
                f"only one policy has names, and these are {self.values.shape} weights"
            )
        values = np.asarray(self.values, np.float32).tolist()
        found: dict[str, float] = {}
        for name in (feature.name.lower() for feature in Feature):
            counts = collections.Counter(values[place] for place in _PLACES[name])
            usual, most = counts.most_common(1)[0]
            if most <= counts[0] or (most == 1 and len(counts) > 1):
                usual = 0
            found |= {name: usual} if usual else {}
            found |= {_NAMES[at]: values[at] for at in _PLACES[name] if values[at] != usual}
        return found

    def spread(self, state: State) -> Float32[Array, "P *batch"]:
        """The weights of each game."""
        batch, own = state.time.shape, (len(_NAMES),)
        if self.values.shape not in (own, own + batch):
            raise InputError(
                f"weights of shape {self.values.shape} do not fit games of batch shape {batch}: "
                f"expected {own} or {own + batch}"
            )
        values = self.values.reshape(self.values.shape + (1,) * (len(batch) + 1 - self.values.ndim))
        return jnp.broadcast_to(values.astype(jnp.float32), own + batch)

    def unusable(self, state: State) -> Bool[Array, "*batch"]:
        """The games in which traced weights, which `linear` cannot check, are NaN or too large."""
        return ~(abs(self.spread(state)) <= MAX_WEIGHT).all(axis=0)

    def _clipped(self) -> Self:
        return dataclasses.replace(self, values=jnp.clip(self.values, -MAX_WEIGHT, MAX_WEIGHT))


def linear(
    values: Float[ArrayLike, "n *batch"] | None = None, /, **weights: Float[ArrayLike, "*#batch"]
) -> Linear:
    """A policy that draws each order in proportion to exp(the sum of its features' weights).

    Every weight is from -30 to 30, and 0 unless it is given. Weights are data: they may differ in
    every game, `jax.grad` of `playout_value` reaches them, and new ones compile nothing.

    Args:
        values: all the weights as one array: `[P, *batch]` in the order of `Linear.names`, or
            `[F, *batch]` in the order of `Feature`, for all types alike.
        **weights: by a feature's name, such as `attack`; or for one type of unit, such as
            `worker_attack`, which replaces that. Each is a number, or one for each game.

    Returns:
        The policy: a player, a playout policy or a tree policy.

    Examples:
        >>> policy = linear(attack=3, toward_enemy=1, worker_toward_enemy=0, fetch=2, deliver=2)
        >>> policy.named()["attack"]
        3.0
        >>> linear(policy.values / 2).named()["fetch"]
        1.0
    """
    for name in weights:
        _check_name(name)
    arrays: Any = jnp if is_traced((values, weights)) else np
    rows: Any = np.zeros(len(_NAMES), np.float32) if values is None else _entries(values)
    if not weights:
        return Linear(rows)
    given = {name: _numbers(name, weights[name]) for name in _PLACES if name in weights}
    try:
        batch = np.broadcast_shapes(rows.shape[1:], *(own.shape for own in given.values()))
    except ValueError:
        shapes = sorted({rows.shape[1:], *(own.shape for own in given.values())} - {()})
        raise InputError(f"the weights are for different numbers of games: {shapes}") from None
    columns = list(rows)
    for name, weight in given.items():
        for place in _PLACES[name]:
            columns[place] = weight
    return Linear(arrays.stack([arrays.broadcast_to(column, batch) for column in columns]))


def _entries(values: Any) -> Any:
    """All `P` weights, from as many or from one for each feature."""
    array = _numbers("a weight", values)
    if array.shape[:1] == (len(Feature),):
        return array[_FEATURE_OF_ENTRY]
    if array.shape[:1] != (len(_NAMES),):
        raise InputError(
            f"a linear policy has {len(_NAMES)} weights, or {len(Feature)} for all types alike, on "
            f"the first axis, but these have shape {array.shape}; or name them, as in attack=2"
        )
    return array


def _numbers(name: str, given: Any) -> Any:
    """32-bit floats, which are within the limit unless they are being traced."""
    if is_traced(given):
        return jnp.asarray(given, jnp.float32)
    try:
        array = np.asarray(given)
        numbers = array.astype(np.float64) if array.dtype.kind not in "bcSU" else None
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None or given is None:
        raise InputError(f"{name} must be a number, or one for each game: {files.quoted(given)}")
    if (bad := ~(abs(numbers) <= MAX_WEIGHT)).any():
        raise InputError(
            f"{name} is {numbers[bad][0]:g}: weights are from -{MAX_WEIGHT} to {MAX_WEIGHT} "
            f"(they are logarithms, so -{MAX_WEIGHT} is as good as never)"
        )
    return numbers.astype(np.float32)


def _check_name(name: str) -> None:
    if name in _PLACES:
        return
    kind, _, rest = name.upper().partition("_")
    if name.islower() and kind in (own.name for own in PRODUCTS) and rest in Feature.__members__:
        types = ", ".join(own.label for own in TYPES_OF[Feature[rest]])
        raise InputError(f"{name} would have no effect: {rest.lower()} is a feature of {types}")
    typed = kind in (own.name for own in PRODUCTS)
    known = _PLACES if typed else [feature.name.lower() for feature in Feature]
    nearest = difflib.get_close_matches(name.lower()[:100], known, n=3, cutoff=0)
    raise InputError(
        f"{files.quoted(name)} is not a feature: the nearest names are {', '.join(nearest)}"
    )


@backend.jit
def _act(policy: Linear, game: Any, state: State, player: Player, key: Keys) -> Orders:
    orders = game.resolve(state, player, policy.scored_draws(game, state, player, key)[1])
    return Orders(jnp.where(policy.unusable(state), BROKEN, orders.order))


@backend.jit
def _logits(policy: Linear, game: Any, state: State) -> Float32[Array, "U A *batch"]:
    logits = on_arrays.logits(game.table, state, describe(game.table, state), policy.spread(state))
    return jnp.where(policy.unusable(state), jnp.nan, logits)
