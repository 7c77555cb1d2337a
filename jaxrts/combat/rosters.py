"""Unit statistics: those of a microRTS table, and StarCraft's. Axis: `K` unit types."""

import csv
import dataclasses
import functools
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from jaxtyping import Float32

from jaxrts.combat.armies import Armies, Parameters
from jaxrts.errors import InputError
from jaxrts.games.microrts import Conflict, Kind, UnitTable, UnitType, unit_table
from jaxrts.games.microrts.units import MAX_AMOUNT, MOBILE, PRODUCTS, stored_production
from jaxrts.io import documents, files

MAX_GROUP = 10_000
_RACE = re.compile("^(terran|zerg|protoss)")
_SIZES = "small", "medium", "large"
_AGAINST_SIZES = {"explosive": (0.5, 0.75, 1), "concussive": (1, 0.5, 0.25)}
"""The share of a ground weapon's damage that each size takes."""

_NUMBERS = [
    (field.name, documents.whole(-MAX_AMOUNT, MAX_AMOUNT)) for field in dataclasses.fields(UnitType)
]
_StoredTable: Any = msgspec.defstruct(
    "Table",
    [
        *((kind.name.lower(), msgspec.defstruct("Type", _NUMBERS)) for kind in Kind),
        ("conflict", documents.whole(1, 3)),
        ("unavailable", list[documents.choice(kind.label for kind in PRODUCTS)], []),  # type: ignore[misc]
    ],
)


class Roster(NamedTuple):
    """The `K` unit types of a game: their names and statistics."""

    names: tuple[str, ...]
    parameters: Parameters
    """The hardcoded parameters: damage over cooldown, and targets by kill score."""
    table: UnitTable | None
    """None for StarCraft."""

    @property
    def score(self) -> Float32[np.ndarray, " K"]:
        """Each type's kill score, `[K]`: in microRTS, its cost."""
        return np.asarray(self.parameters.priority[0])

    def find(self, name: str) -> int | None:
        """Returns a type's index, or None. Case, spaces, the race and plurals do not matter."""
        known, word = _spellings(self.names), _plain(name)
        return known.get(word, known.get(_RACE.sub("", word)))  # "Zergling" starts like a race.

    def armies(self, first: Mapping[str, int], second: Mapping[str, int]) -> Armies:
        """Builds two undamaged armies, `[2, K]`.

        Args:
            first: The number of units of each name, such as `{"Marine": 12}`.
            second: The same for the other army.
        """
        count, size = np.zeros((2, len(self.names)), np.float32), documents.whole(0, MAX_GROUP)
        for own, army in zip(count, (first, second), strict=True):
            for name, units in army.items():
                if (kind := self.find(name)) is None:
                    raise InputError(f"{files.quoted(name)} is not one of {', '.join(self.names)}")
                own[kind] += documents.convert(units, size, f"the number of {name}")
        return Armies(count)

    def is_like(self, other: "Roster") -> bool:
        """Whether `other` has the same units, whatever its conflict strategy and production."""
        return (self.table and self.table.types) == (other.table and other.table.types)

    def to_json(self) -> Any:
        """Returns the `units` field of a file of combats or of fitted parameters."""
        if self.table is None:
            return "starcraft"
        types = {kind.name.lower(): dataclasses.asdict(self.table[kind]) for kind in Kind}
        return {"conflict": int(self.table.conflict), **types, **stored_production(self.table)}


def microrts_roster(table: UnitTable | None = None) -> Roster:
    """Builds the roster of microRTS's four fighting types.

    Args:
        table: The unit table. By default, the first stock one.

    Returns:
        The roster of Worker, Light, Heavy and Ranged, in that order.
    """
    table = table or unit_table()
    types = [table[kind] for kind in MOBILE]
    dpf = [[(own.min_damage + own.max_damage) / 2 / own.attack_time] * len(types) for own in types]
    numbers = [own.hp for own in types], [0] * len(types), dpf, [own.cost for own in types]
    return Roster(tuple(kind.label for kind in MOBILE), _parameters(*numbers), table)


def starcraft_roster() -> Roster:
    """Returns the roster of 40 common units of Brood War, by BWAPI's numbers, without upgrades.

    Examples:
        >>> roster = starcraft_roster()
        >>> roster.names[roster.find("marines")]
        'Terran_Marine'
    """
    text = (resources.files("jaxrts.combat") / "starcraft.csv").read_text("utf-8")
    rows = list(csv.DictReader(text.splitlines()))

    def dpf(unit: dict[str, str], target: dict[str, str]) -> float:
        layer = "air" if int(target["flying"]) else "ground"
        if not unit[f"{layer}_damage"]:
            return 0
        factors = _AGAINST_SIZES.get(unit["ground_type"]) if layer == "ground" else None
        factor = factors[_SIZES.index(target["size"])] if factors else 1
        return factor * int(unit[f"{layer}_damage"]) / int(unit[f"{layer}_cooldown"])

    hp = [int(row["hp"]) + int(row["shields"]) for row in rows]
    flying, score = ([int(row[name]) for row in rows] for name in ("flying", "score"))
    matrix = [[dpf(unit, target) for target in rows] for unit in rows]
    return Roster(tuple(row["name"] for row in rows), _parameters(hp, flying, matrix, score), None)


def roster_from(units: Any) -> Roster:
    """Reads what `Roster.to_json` returned."""
    stored = documents.convert(units, Literal["starcraft"] | _StoredTable, "units")
    if stored == "starcraft":
        return starcraft_roster()
    types = (getattr(stored, kind.name.lower()) for kind in Kind)
    numbers = tuple(UnitType(**msgspec.structs.asdict(own)) for own in types)
    unavailable = frozenset(Kind[label.upper()] for label in stored.unavailable)
    with documents.at("units"):
        return microrts_roster(UnitTable(numbers, Conflict(stored.conflict), unavailable))


def _parameters(hp: Any, flying: Any, dpf: Any, score: Any) -> Parameters:
    kinds = np.float32, bool, np.float32, np.float32
    return Parameters._make(map(np.array, (hp, flying, dpf, [score] * 3), kinds))


@functools.cache
def _spellings(names: tuple[str, ...]) -> dict[str, int]:
    words = enumerate(_RACE.sub("", _plain(name)) for name in names)
    return {form: i for i, word in words for form in (word, f"{word}s", re.sub("y$", "ies", word))}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
