"""Turning any object with an `act` method into a `Policy`, once, where a user hands it over."""

import dataclasses
from collections.abc import Hashable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Int

from jaxrts.compute import backend
from jaxrts.compute.noise import Keys
from jaxrts.compute.parameters import STATIC
from jaxrts.errors import InputError
from jaxrts.game import Game, Orders, Player
from jaxrts.io import files
from jaxrts.policy import DrawingPolicy, Policy

_ARRAYS = jax.Array, np.ndarray, np.generic, jax.ShapeDtypeStruct


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Attributes:
    """An object that is no pytree, as the pytree of its attributes."""

    kind: Any = dataclasses.field(metadata=STATIC)
    attributes: dict[str, Any]

    def rebuilt(self) -> Any:
        own = self.kind.__new__(self.kind)
        vars(own).update(self.attributes)
        return own


@dataclasses.dataclass(frozen=True)
class _Constants:
    """All of a pytree but its arrays, which are None among the `leaves`."""

    structure: Any
    leaves: tuple[Any, ...] = dataclasses.field(compare=False)
    identity: tuple[Any, ...]
    """What `jit` compares in place of the leaves, which may have no hash."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Adapted(Policy):
    """A user's object with `act`. Its arrays are data, and all else in it is a constant."""

    arrays: list[Any]
    constants: _Constants = dataclasses.field(metadata=STATIC)

    @classmethod
    def of(cls, own: Any) -> Self:
        if jax.tree_util.all_leaves([own]) and hasattr(own, "__dict__"):
            own = _Attributes(type(own), dict(vars(own)))
        leaves, structure = jax.tree.flatten(own)
        others = tuple(None if isinstance(leaf, _ARRAYS) else leaf for leaf in leaves)
        identity = tuple((type(x), x if isinstance(x, Hashable) else id(x)) for x in others)
        arrays = [leaf for leaf in leaves if isinstance(leaf, _ARRAYS)]
        return cls(arrays, _Constants(structure, others, identity))

    @property
    def pytree(self) -> Any:
        """The pytree that it was made `of`."""
        arrays = iter(self.arrays)
        leaves = (next(arrays) if leaf is None else leaf for leaf in self.constants.leaves)
        return jax.tree.unflatten(self.constants.structure, leaves)

    @property
    def own(self) -> Any:
        """The user's object."""
        return tree.rebuilt() if isinstance(tree := self.pytree, _Attributes) else tree

    @property
    def plays(self) -> str:  # type: ignore[override]
        return name if isinstance(name := getattr(self.own, "plays", ""), str) else ""

    @property
    def costly(self) -> bool:  # type: ignore[override]
        return getattr(self.own, "costly", False) is True

    def act(self, game: Game, state: Any, player: Player, key: Keys) -> Orders:
        return (_checked_act if self.costly else _compiled_act)(self, game, state, player, key)

    def population(self) -> int | None:
        return count() if callable(count := getattr(self.own, "population", None)) else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        return self if self.population() is None else self.of(self.own.take(index))

    def _expected(self) -> str:
        return f"{type(self.own).__name__}.act must give each unit an order's code or NO_ORDER"


def has_act(given: Any) -> bool:
    """Whether it is a policy in the wide sense: an object, and not a class, with `act`."""
    return callable(getattr(given, "act", None)) and not isinstance(given, type)


def adapted(given: Any, role: str = "a policy") -> Policy:
    """`given` as a `Policy` that can pass through `jit`. `role` names it if it has no `act`."""
    if isinstance(given, DrawingPolicy) and not jax.tree_util.all_leaves([given]):
        return given
    if isinstance(given, Policy) and (given.costly or _is_data(given)):
        return given
    if isinstance(given, type) and hasattr(given, "act"):
        raise InputError(f"{role} is an object, not a class: give {given.__name__}()")
    if not has_act(given):
        raise InputError(
            f"{role} must be a Policy, or a pytree with act(game, state, player, key), "
            f"not {files.quoted(given)}"
        )
    return Adapted.of(given)


def unadapted(given: Any) -> Any:
    """The user's own object, if `given` is one adapted, and otherwise `given`."""
    return given.own if isinstance(given, Adapted) else given


def _is_data(tree: Any) -> bool:
    return all(isinstance(leaf, (*_ARRAYS, int, float)) for leaf in jax.tree.leaves(tree))


def _checked_act(policy: Adapted, game: Game, state: Any, player: Player, key: Keys) -> Orders:
    own = policy.own
    orders, name = own.act(game, state, player, key), f"{type(own).__name__}.act"
    shape = len(game.catalogue(state).cell), *np.shape(game.clock(state))
    expected = f"expected jaxrts.Orders of integers of shape {shape}, which is [U, *batch]"
    if not isinstance(orders, Orders):
        raise InputError(f"{name} gave {type(orders).__name__}: {expected}")
    for field in (orders.order, *([] if orders.rank is None else [orders.rank])):
        if not isinstance(field, _ARRAYS):
            raise InputError(f"{name} gave Orders of {type(field).__name__}: {expected}")
        if field.shape != shape or not jnp.issubdtype(field.dtype, jnp.integer):
            raise InputError(f"{name} gave {field.dtype} of shape {field.shape}: {expected}")
    return orders


_compiled_act = backend.jit(_checked_act)
