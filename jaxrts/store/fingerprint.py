"""A digest of a user's code and parameters, which is the same in every process.

A function counts by its bytecode and by all that it refers to: defaults, closures and globals,
other functions and classes among them. Comments and the rest of its file do not count, and
libraries count by name.
"""

import contextlib
import dataclasses
import enum
import functools
import hashlib
import re
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxrts.compute.parameters import key_data

_LIBRARIES = sys.stdlib_module_names | {
    *("chex", "equinox", "flax", "haiku", "jax", "jaxlib", "jaxrts", "jaxtyping", "ml_dtypes"),
    *("numpy", "optax", "scipy"),
}
_PLAIN = type(None), bool, int, float, complex, str, bytes
_INSTALLED = {"site-packages", "dist-packages"}


def fingerprint(value: Any) -> str:
    """Sixteen hexadecimal digits that change with any code, number or structure in `value`."""
    digest, pending = hashlib.sha256(), [value]
    seen: dict[int, Any] = {}  # It holds each object, so that no other can take its id.
    while pending:
        item = pending.pop()
        if type(item) in _PLAIN:
            digest.update(f"{item!a},".encode())
        elif isinstance(item, jax.Array | np.ndarray | np.generic) and item.dtype != object:
            array = np.asarray(key_data(item))
            digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
        elif id(item) in seen:
            digest.update(f"again {seen[id(item)][0]},".encode())
        else:
            parts = list(_parts(item))
            if _can_recur(item):
                seen[id(item)] = len(seen), item
            digest.update(f"{len(parts)} parts,".encode())
            pending += reversed(parts)
    return digest.hexdigest()[:16]


def _can_recur(item: Any) -> bool:
    """Whether it could hold itself. Equal tuples and the like count alike, shared or not."""
    return not isinstance(item, tuple | frozenset | types.CodeType | jax.tree_util.PyTreeDef)


def _parts(item: Any) -> Iterable[Any]:
    """What an object that is no plain value or array consists of."""
    match item:
        case enum.Enum():
            return type(item).__name__, item.name, item.value
        case type():
            return _class_parts(item)
        case types.ModuleType():
            return [_library(item.__name__)]
        case types.FunctionType():
            return _function_parts(item)
        case types.CodeType():
            arguments = item.co_varnames[: item.co_argcount + item.co_kwonlyargcount]
            return item.co_code, item.co_consts, item.co_names, arguments
        case types.MethodType():
            return item.__func__, item.__self__
        case functools.partial():
            return item.func, item.args, item.keywords
        case property():
            return [item.fget]
        case functools.cached_property():
            return [item.func]
        case jax.tree_util.PyTreeDef():
            return item.node_data(), *item.children()
        case np.ndarray():
            return item.tolist()
        case set() | frozenset():
            return sorted(map(fingerprint, item))
        case Mapping():
            return type(item), *sorted(item.items(), key=lambda entry: _text(entry[0]))
        case tuple() | list():
            return type(item), *item
    return _object_parts(item)


def _object_parts(item: Any) -> Iterable[Any]:
    kind = type(item)
    if not jax.tree_util.all_leaves([item]):
        return jax.tree.flatten(item, is_leaf=lambda part: part is not item)
    if dataclasses.is_dataclass(item):
        return kind, *(getattr(item, field.name, None) for field in dataclasses.fields(item))
    if (callable(item) and hasattr(item, "__wrapped__")) or kind in (classmethod, staticmethod):
        return [item.__wrapped__]
    if kind is types.SimpleNamespace or not _library(kind.__module__):
        return kind, object.__getstate__(item)
    return kind, _text(item)


def _class_parts(kind: type) -> Iterator[Any]:
    yield kind.__name__
    if library := _library(kind.__module__):
        yield library
        return
    yield kind.__bases__
    for name, member in sorted(vars(kind).items()):
        if not name.startswith("__") or isinstance(member, types.FunctionType):
            yield name, member


def _function_parts(function: types.FunctionType) -> Iterator[Any]:
    if library := _library(function.__globals__.get("__name__")):
        yield library, function.__name__
        if _library(function.__module__) and "<locals>" not in function.__qualname__:
            return  # Otherwise it is a wrapper, as from `vmap`, and may enclose the user's code.
    values = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The cell is empty.
            values.append(cell.cell_contents)
    yield tuple(values)
    if not library:
        yield function.__code__, function.__defaults__, function.__kwdefaults__
        names = sorted(_names(function.__code__))
        yield from _named(function.__globals__, names, set())
        for value in filter(_is_own_module, values):
            yield from _named(vars(value), names, set())


def _names(code: types.CodeType) -> set[str]:
    """The globals and attributes that the code names, in its inner functions too."""
    inner = (own for own in code.co_consts if isinstance(own, types.CodeType))
    return set(code.co_names).union(*map(_names, inner))


def _named(space: Mapping[str, Any], names: list[str], visited: set[int]) -> Iterator[Any]:
    """What the names stand for in a namespace, and in the user's modules that they lead to."""
    visited.add(id(space))
    for name in names:
        if name in space and not name.startswith("__"):
            yield name, (value := space[name])
            if _is_own_module(value) and id(vars(value)) not in visited:
                yield from _named(vars(value), names, visited)


def _is_own_module(value: Any) -> bool:
    return isinstance(value, types.ModuleType) and not _library(value.__name__)


def _library(module: str | None) -> str:
    """What stands for the code of a module that is installed, or "" for the user's own."""
    if (package := str(module).partition(".")[0]) in _LIBRARIES:
        return package
    path = Path(getattr(sys.modules.get(str(module)), "__file__", None) or "")
    if _INSTALLED.isdisjoint(path.parts) or not path.is_file():
        return ""
    return _file_digest(path)  # It may be the user's package, so a new version must count.


@functools.cache
def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _text(item: Any) -> str:
    """The `repr`, without the addresses that differ between processes."""
    return re.sub(r"0x[0-9a-fA-F]{6,}", "", repr(item))
