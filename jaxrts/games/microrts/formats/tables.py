"""microRTS's unit tables, as JSON or XML."""

from typing import Any
from xml.etree.ElementTree import Element

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.games.microrts.formats import xml_tree
from jaxrts.games.microrts.formats.fields import Fields, field, flag, integer, kind_named
from jaxrts.games.microrts.units import MAKES, MOBILE, Kind, UnitTable, UnitType

MAX_TABLE_BYTES = files.MIB

NUMBERS = {
    "cost": "cost",
    "hp": "hp",
    "min_damage": "minDamage",
    "max_damage": "maxDamage",
    "attack_range": "attackRange",
    "build_time": "produceTime",
    "move_time": "moveTime",
    "attack_time": "attackTime",
    "harvest_time": "harvestTime",
    "harvest_amount": "harvestAmount",
    "sight": "sightRadius",
}
ROLES = {
    "isResource": (Kind.RESOURCE,),
    "isStockpile": (Kind.BASE,),
    "canHarvest": (Kind.WORKER,),
    "canMove": MOBILE,
    "canAttack": MOBILE,
}

_Type = tuple[Fields, list[str]]
"""A unit type as a file gives it: its fields, and the names of its products."""


def load_unit_table(path: files.PathLike) -> UnitTable:
    """The table in a JSON or XML file. It may change the stock types' numbers, not their roles."""
    with files.naming(path):
        return parse_unit_table(files.read_text(path, MAX_TABLE_BYTES, errors="replace"))


def parse_unit_table(text: str) -> UnitTable:
    if xml_tree.is_xml(text):
        return table_from_xml(xml_tree.parse(text, xml_tree.TABLE))
    return _table_from_json(files.parse_json(text))


def table_from_xml(element: Element) -> UnitTable:
    """The table in an `rts.units.UnitTypeTable` element."""
    types: list[_Type] = []
    for child in element:
        xml_tree.expect(child, "rts.units.UnitType")
        products = [field(item.attrib, "type", "<produces>") for item in child.findall("produces")]
        types.append((child.attrib, products))
    return _table(element.attrib, types)


def _table_from_json(document: Any) -> UnitTable:
    if not isinstance(document, dict) or not isinstance(document.get("unitTypes"), list):
        raise InputError("not a unit table: it has no 'unitTypes' list")
    types: list[_Type] = []
    for item in document["unitTypes"]:
        if not isinstance(item, dict) or not isinstance(item.get("produces"), list):
            raise InputError("each of 'unitTypes' must be an object with a 'produces' list")
        types.append((_as_text(item), [str(name) for name in item["produces"]]))
    return _table(_as_text(document), types)


def _as_text(members: dict[str, Any]) -> Fields:
    return {name: str(value) for name, value in members.items()}


def _table(header: Fields, types: list[_Type]) -> UnitTable:
    found: dict[Kind, UnitType] = {}
    for fields, products in types:
        kind = kind_named(field(fields, "name", "a unit type"))
        if kind in found:
            raise InputError(f"the table defines {kind.label} twice")
        _check_role(kind, fields, products)
        numbers = {ours: integer(fields, theirs, kind.label) for ours, theirs in NUMBERS.items()}
        found[kind] = UnitType(**numbers)
    if missing := [kind.label for kind in Kind if kind not in found]:
        raise InputError(f"the table lacks {', '.join(missing)}: it needs all seven stock types")
    conflict = integer(header, "moveConflictResolutionStrategy", "the table")
    return UnitTable(tuple(found[kind] for kind in Kind), conflict)  # type: ignore[arg-type]


def _check_role(kind: Kind, fields: Fields, products: list[str]) -> None:
    reason = "a table may change the stock types' numbers, but not their ids or roles"
    if integer(fields, "ID", kind.label) != kind:
        raise InputError(f"{kind.label}'s 'ID' must be {kind.value}: {reason}")
    for role, holders in ROLES.items():
        if flag(fields, role, kind.label) != (kind in holders):
            stock = "true" if kind in holders else "false"
            raise InputError(f"{kind.label}'s '{role}' must be {stock}: {reason}")
    makes = MAKES.get(kind, ())
    if tuple(sorted(map(kind_named, products))) != makes:
        stock = ", ".join(product.label for product in makes) or "nothing"
        raise InputError(f"{kind.label} must produce {stock}: {reason}")
