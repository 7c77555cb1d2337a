"""Unit statistics: those of a microRTS table, and StarCraft's. Axis: `K` unit types."""

import csv
import dataclasses
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32

from jaxrts import files
from jaxrts.combat.armies import Armies, Parameters
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.games.microrts import Conflict, Kind, UnitTable, UnitType, unit_table
from jaxrts.games.microrts.units import MAX_AMOUNT, MOBILE

MAX_GROUP = 10_000
_SIZES = "small", "medium", "large"
_AGAINST_SIZES = {"explosive": (0.5, 0.75, 1), "concussive": (1, 0.5, 0.25)}
"""For ground weapons."""


class Roster(NamedTuple):
    names: tuple[str, ...]
    parameters: Parameters
    """The hardcoded ones: damage over cooldown, and targets by kill score."""
    table: UnitTable | None
    """None for StarCraft."""

    @property
    def score(self) -> Float32[np.ndarray, " K"]:
        """The kill score: in microRTS, the cost."""
        return np.asarray(self.parameters.priority[0])

    def find(self, name: str) -> int | None:
        """A type's index. Letter case, spaces and the race do not matter."""
        plain = [_plain(own) for own in self.names]
        return plain.index(_plain(name)) if _plain(name) in plain else None

    def armies(self, first: Mapping[str, int], second: Mapping[str, int]) -> Armies:
        """Two undamaged armies, from the number of units of each name."""
        count = np.zeros((2, len(self.names)), np.float32)
        for own, army in zip(count, (first, second), strict=True):
            for name, units in army.items():
                if (kind := self.find(name)) is None:
                    raise InputError(f"{files.quoted(name)} is not one of {', '.join(self.names)}")
                own[kind] += Field(units, f"the number of {name}").whole(0, MAX_GROUP)
        return Armies(count)

    def is_like(self, other: "Roster") -> bool:
        """Whether the units are the same, whatever the conflict strategy."""
        return (self.table and self.table.types) == (other.table and other.table.types)

    def to_json(self) -> Any:
        if self.table is None:
            return "starcraft"
        types = {kind.name.lower(): dataclasses.asdict(self.table[kind]) for kind in Kind}
        return {"conflict": int(self.table.conflict), **types}


def microrts_roster(table: UnitTable | None = None) -> Roster:
    """The four types that fight, all on the ground. By default, of the first stock table."""
    table = table or unit_table()
    types = [table[kind] for kind in MOBILE]
    dpf = [[(own.min_damage + own.max_damage) / 2 / own.attack_time] * len(types) for own in types]
    numbers = [own.hp for own in types], [0] * len(types), dpf, [own.cost for own in types]
    return Roster(tuple(kind.label for kind in MOBILE), _parameters(*numbers), table)


def starcraft_roster() -> Roster:
    """The common combat units of StarCraft: Brood War, without upgrades, by BWAPI's numbers."""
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


def roster_from(field: Field) -> Roster:
    """What `Roster.to_json` gave."""
    if isinstance(field.value, str):
        field.choice(["starcraft"])
        return starcraft_roster()
    names = [own.name for own in dataclasses.fields(UnitType)]
    types = tuple(
        UnitType(*(field.get(kind.name).get(name).whole(-MAX_AMOUNT, MAX_AMOUNT) for name in names))
        for kind in Kind
    )
    conflict = Conflict(field.get("conflict").whole(1, 3))
    with field.blamed():
        return microrts_roster(UnitTable(types, conflict))


def _parameters(hp: Any, flying: Any, dpf: Any, score: Any) -> Parameters:
    kinds = np.float32, bool, np.float32, np.float32
    return Parameters._make(map(np.array, (hp, flying, dpf, [score] * 3), kinds))


def _plain(name: str) -> str:
    return re.sub(r"^(terran|zerg|protoss)", "", re.sub(r"[\s_-]", "", name.lower()))
