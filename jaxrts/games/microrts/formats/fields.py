"""Parsing whole numbers, flags and unit types from text, such as XML attributes."""

import re
from collections.abc import Mapping

from jaxrts.errors import InputError
from jaxrts.games.microrts.units import Kind
from jaxrts.io.files import quoted

Fields = Mapping[str, str]

_WHOLE = re.compile(r"\s*([+-]?[0-9]+)(?:\.0+)?\s*")
_MAX_INT = 2**31 - 1
_KINDS = {kind.name: kind for kind in Kind}


def whole_number(text: str, what: str) -> int:
    """Parses a whole number that fits 32 bits. `what` names it in errors."""
    match = _WHOLE.fullmatch(text)
    if not match:
        raise InputError(f"{what} is {quoted(text)}, not a whole number")
    if len(match[1]) > 20 or abs(number := int(match[1])) > _MAX_INT:
        raise InputError(f"{what} is {quoted(text)}, which is too large")
    return number


def kind_named(name: str) -> Kind:
    """The unit type of that name, in any letter case."""
    kind = _KINDS.get(name.strip().upper())
    if kind is None:
        known = ", ".join(kind.label for kind in Kind)
        raise InputError(f"unknown unit type {quoted(name)}: the types are {known}")
    return kind


def field(fields: Fields, name: str, owner: str) -> str:
    """A required field. `owner` says whose it is in messages."""
    if name not in fields:
        raise InputError(f"{owner} has no '{name}'")
    return fields[name]


def integer(fields: Fields, name: str, owner: str) -> int:
    """A required whole number."""
    return whole_number(field(fields, name, owner), f"{owner}'s '{name}'")


def flag(fields: Fields, name: str, owner: str) -> bool:
    """A required `true` or `false`."""
    text = field(fields, name, owner).strip().lower()
    if text not in ("true", "false"):
        raise InputError(f"{owner}'s '{name}' is {quoted(fields[name])}, not true or false")
    return text == "true"
