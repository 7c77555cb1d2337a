"""Users' parameters as pytrees, which may hold more than floating-point arrays."""

import dataclasses
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

Tree = TypeVar("Tree")

STATIC = {"static": True}
"""Marks a field as a constant for `register_dataclass`, which a user's subclass may call."""
_PARAMS = jax.tree_util.GetAttrKey("params")


def register_with_params(kind: type[Tree]) -> type[Tree]:
    """Makes a dataclass a pytree whose only data is the field `params`.

    Leaves of `params` that cannot be data, such as an Equinox module's activation function, become
    constants, as the class's other fields are.
    """
    names = [field.name for field in dataclasses.fields(kind) if field.name != "params"]  # type: ignore[arg-type]

    def flatten(own: Any) -> tuple[list[Any], Any]:
        # What `unflatten` made keeps its constants, whatever JAX or optax has put in as leaves.
        structure, constants = vars(own).get("_constants") or _constants_in(own.params)
        data = _replaced(own.params, structure, [(at, None) for at, _ in constants])
        return [data], (tuple(getattr(own, name) for name in names), (structure, constants))

    def flatten_with_keys(own: Any) -> tuple[list[Any], Any]:
        (params,), rest = flatten(own)
        return [(_PARAMS, params)], rest

    def unflatten(rest: Any, children: Any) -> Any:
        own, (settings, constants), (data,) = object.__new__(kind), rest, children
        vars(own).update(zip(names, settings, strict=True))
        vars(own).update(params=_replaced(data, *constants), _constants=constants)
        return own

    jax.tree_util.register_pytree_with_keys(kind, flatten_with_keys, unflatten, flatten)
    return kind


def _constants_in(params: Any) -> tuple[Any, tuple[tuple[int, Any], ...]]:
    """The pytree's structure and its constant leaves by their places, or None if it has none.

    Those are functions and text; and in an Equinox module, as that library has it, plain numbers.
    """

    def is_equinox(part: Any) -> bool:
        return any(base.__module__.startswith("equinox.") for base in type(part).__mro__)

    marked = [
        (leaf, callable(leaf) or isinstance(leaf, (str, int, float) if is_equinox(part) else str))
        for part in jax.tree.leaves(params, is_leaf=is_equinox)
        for leaf in jax.tree.leaves(part)
    ]
    constants = tuple((at, leaf) for at, (leaf, is_constant) in enumerate(marked) if is_constant)
    return jax.tree.structure(params) if constants else None, constants


def _replaced(params: Any, structure: Any, leaves: Any) -> Any:
    if structure is None:
        return params
    return structure.unflatten(
        (dict(enumerate(structure.flatten_up_to(params))) | dict(leaves)).values()
    )


def floats(tree: Tree) -> Tree:
    """The part that training changes: the tree with None for its integers, booleans and keys."""
    return jax.tree.map(lambda leaf: leaf if _is_float(leaf) else None, tree)


def with_floats(tree: Tree, new: Any) -> Tree:
    """The tree with its floating-point leaves replaced, in order, by the leaves of `new`."""
    replacements = iter(jax.tree.leaves(new))
    return jax.tree.map(lambda leaf: next(replacements) if _is_float(leaf) else leaf, tree)


def zeroed(tree: Tree) -> Tree:
    """The start of a sum of gradients: the tree with zeros for its floating-point leaves."""
    return with_floats(tree, jax.tree.map(jnp.zeros_like, floats(tree)))


def added(total: Tree, gradient: Tree) -> Tree:
    """The sum of two such trees' floating-point leaves, with the other leaves of the first."""
    return with_floats(total, jax.tree.map(jnp.add, floats(total), floats(gradient)))


def is_key(leaf: Any) -> bool:
    """Whether it is an array of random keys, such as an NNX module may hold."""
    return isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def key_data(leaf: Any) -> Any:
    """The leaf, with random keys as plain integers."""
    return jax.random.key_data(leaf) if is_key(leaf) else leaf


def _is_float(leaf: Any) -> bool:
    return isinstance(leaf, float) or jnp.issubdtype(getattr(leaf, "dtype", int), jnp.floating)
