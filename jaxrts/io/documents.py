"""Users' JSON and TOML documents, checked against msgspec schemas.

A schema is any type that msgspec knows. msgspec does the checking. This module adds tolerance
(keys and `Literal` choices in any letter case with `-` and `_` alike, 3.0 for a whole number)
and messages that give the place, what belongs there and what was found.
"""

import contextlib
import dataclasses
import functools
import math
import tomllib
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, overload

import msgspec
from msgspec import Meta, inspect

from jaxrts.errors import InputError
from jaxrts.io import files

T = TypeVar("T")
_MISMATCH = msgspec.ValidationError, UnicodeError  # JSON can hold half a surrogate pair.
_TABLES = inspect.StructType, inspect.DataclassType, inspect.DictType
_LISTS = inspect.CollectionType, inspect.TupleType, inspect.NamedTupleType
_cached = functools.lru_cache(1024)  # Bounded, since schemas are also made at run time.
_type_info = _cached(inspect.type_info)


def whole(low: int, high: int) -> Any:
    """The schema of a whole number within bounds that are known only at run time."""
    return Annotated[int, Meta(ge=int(low), le=int(high))]


def number(low: float, high: float) -> Any:
    """The schema of a number within bounds, of which `high` may be infinite. It gives a float."""
    return Annotated[float, Meta(ge=float(low), le=None if high == math.inf else float(high))]


def choice(names: Iterable[str]) -> Any:
    """The schema of one of some names."""
    return Literal[tuple(names)]


def array(item: Any, *shape: int) -> Any:
    """The schema of nested lists of `item` with these lengths."""
    for length in reversed(shape):
        item = Annotated[list[item], Meta(min_length=length, max_length=length)]
    return item


def read_toml(path: files.PathLike, limit: int) -> dict[str, Any]:
    """The tables in a TOML file of at most `limit` bytes."""
    with files.naming(path):
        text = "\n".join(files.read_text(path, limit).splitlines())
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}") from None


def load(
    path: files.PathLike,
    schema: type[T],
    limit: int,
    version_key: str,
    newest: int,
    read: Callable[[files.PathLike, int], Any] = files.read_json,
) -> T:
    """Reads a versioned file of at most `limit` bytes as a `schema`. Errors name the file."""
    with files.naming(path):
        return convert(check_version(read(path, limit), version_key, newest), schema)


def check_version(document: Any, key: str, newest: int) -> dict[str, Any]:
    """Refuses a document whose format, under `key`, is newer. Returns its other fields."""
    head = msgspec.defstruct("Head", [("version", whole(1, 2**31))], rename={"version": key})
    if (version := msgspec.structs.astuple(convert(document, head))[0]) > newest:
        raise InputError(f"format {version} is newer than {newest}; upgrade microrts-jax")
    return {name: value for name, value in document.items() if _plain(name) != _plain(key)}


@overload
def convert(value: Any, schema: type[T], place: str = "") -> T: ...
@overload
def convert(value: Any, schema: Any, place: str = "") -> Any: ...
def convert(value: Any, schema: Any, place: str = "") -> Any:
    """Turns parsed JSON or TOML into a `schema`, or raises an `InputError` that says where not.

    Args:
        value: Dicts, lists and scalars.
        schema: A type. A `Struct` ignores unknown fields unless it has `forbid_unknown_fields`,
            and its `__post_init__` may raise an `InputError`.
        place: Where `value` stands in its document, such as `units.worker[2]`.
    """
    if not _has_fields(schema):  # Then nothing misspelt can pass unseen.
        with contextlib.suppress(*_MISMATCH):
            return msgspec.convert(value, schema)
    tidy = value
    for option in _options(schema):
        tidy = _tidied(tidy, option, place)
    try:
        return msgspec.convert(tidy, schema)
    except _MISMATCH as error:
        if isinstance(error.__cause__, InputError):
            with at(place):
                raise error.__cause__ from None
        raise refusal(place, " or ".join(map(_wanted, _options(schema))), value) from None


def refusal(place: str, wanted: str, value: Any) -> InputError:
    """The error for a value that is not what belongs at a place."""
    return InputError(f"{place or 'the document'} must be {wanted}, not {files.quoted(value)}")


@contextlib.contextmanager
def at(place: str) -> Iterator[None]:
    """Starts the message of any `InputError` with a place in a document."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def _tidied(value: Any, schema: Any, place: str) -> Any:
    """`value` spelt as `schema` has it, with its parts converted so that each is blamed alone."""
    info, bare = _type_info(schema), _bare(schema)
    if isinstance(info, inspect.IntType) and isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(info, inspect.LiteralType) and isinstance(value, str):
        return {_plain(name): name for name in info.values}.get(_plain(value), value)
    if isinstance(info, _LISTS) and isinstance(value, list | tuple):
        parts = list(_hints(bare).values()) or get_args(bare) or [Any]
        parts = [parts[0]] * len(value) if isinstance(info, inspect.CollectionType) else parts
        items = enumerate(zip(value, parts, strict=False))
        return [convert(*item, f"{place}[{i}]") for i, item in items] + list(value[len(parts) :])
    if isinstance(info, _TABLES) and isinstance(value, Mapping):
        return _members(value, bare, place)
    return value


def _members(table: Mapping[str, Any], schema: Any, place: str) -> dict[str, Any]:
    info, inside, found = _type_info(schema), f"{place}." if place else "", {}
    fields = getattr(info, "fields", ())
    parts = {field.encode_name: _hints(schema)[field.name] for field in fields}
    names, rest = (choice(parts), Any) if fields else get_args(schema) or (str, Any)
    if not getattr(info, "forbid_unknown_fields", not fields):
        known = set(map(_plain, parts))
        table = {key: value for key, value in table.items() if _plain(key) in known}
    for key, value in table.items():
        name = key if key in parts else convert(key, names, f"a field of {place or 'the document'}")
        if name in found:
            raise InputError(f"{inside}{name} is given twice")
        found[name] = convert(value, parts.get(name, rest), f"{inside}{name}")
    if missing := [f.encode_name for f in fields if f.required and f.encode_name not in found]:
        raise InputError(f"{inside}{missing[0]} is missing")
    return found


def _wanted(schema: Any) -> str:
    match _type_info(schema):
        case inspect.IntType(ge=low, le=high):
            return f"a whole number{_bounds(low, high, ',')}"
        case inspect.FloatType(ge=low, le=high):
            return f"a number{_bounds(low, high, 'g')}"
        case inspect.LiteralType():
            return f"one of {', '.join(map(str, get_args(schema)))}"
        case inspect.CollectionType(min_length=low, max_length=high):
            return f"a list of {low}" if low and low == high else f"a list{_bounds(low, high, ',')}"
        case inspect.TupleType(item_types=parts) | inspect.NamedTupleType(fields=parts):
            return f"a list of {len(parts)}"
    names = {str: "text", bool: "true or false"}
    return names.get(_bare(schema), "a table of fields")


def _bounds(low: float | None, high: float | None, style: str) -> str:
    return "".join(
        f" {word} {bound:{style}}"
        for word, bound in (("from", low), ("up to" if low is None else "to", high))
        if bound is not None
    )


def _options(schema: Any) -> tuple[Any, ...]:
    """The members of a union, but for None: a message need not offer it."""
    union = get_origin(schema) in (typing.Union, types.UnionType)
    absent = type(None), msgspec.UnsetType
    return tuple(own for own in get_args(schema) if own not in absent) if union else (schema,)


def _bare(schema: Any) -> Any:
    return get_args(schema)[0] if get_origin(schema) is Annotated else schema


@_cached
def _hints(schema: Any) -> dict[str, Any]:
    return typing.get_type_hints(schema, include_extras=True) if isinstance(schema, type) else {}


@_cached
def _has_fields(schema: Any) -> bool:
    """Whether it holds a struct or a dataclass at any depth."""
    named = hasattr(schema, "__struct_fields__") or dataclasses.is_dataclass(schema)
    return named or any(map(_has_fields, (*get_args(schema), *_hints(schema).values())))


def _plain(name: Any) -> str | None:
    return name.strip().lower().replace("-", "_") if isinstance(name, str) else None
