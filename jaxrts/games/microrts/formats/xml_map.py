"""microRTS's XML form of a position, alone in a map file or inside a trace."""

import functools
from xml.etree.ElementTree import Element

from jaxrts.errors import InputError
from jaxrts.games.microrts.formats.fields import field, integer, kind_named
from jaxrts.games.microrts.formats.terrain import parse_walls
from jaxrts.games.microrts.formats.xml_tree import members, only
from jaxrts.games.microrts.maps import Map, Unit


def read_position(element: Element) -> tuple[Map, dict[int, Unit]]:
    """Reads an `rts.PhysicalGameState` element. Returns the map, and its units by id."""
    width, height = (integer(element.attrib, name, "the map") for name in ("width", "height"))
    walls = parse_walls(only(element, "terrain").text or "", width, height)
    units: dict[int, Unit] = {}
    for child in members(element, "units", "rts.units.Unit"):
        number, unit = _unit(tuple(child.items()))
        if number in units:
            raise InputError(f"two units have the ID {number}")
        units[number] = unit
    return Map(width, height, tuple(units.values()), _banks(element), walls), units


@functools.lru_cache(maxsize=1024)  # Most units stay the same from one trace entry to the next.
def _unit(attributes: tuple[tuple[str, str], ...]) -> tuple[int, Unit]:
    fields = dict(attributes)
    number = integer(fields, "ID", "a unit")
    who = f"unit {number}"
    numbers = (
        integer(fields, name, who) for name in ("player", "x", "y", "hitpoints", "resources")
    )
    return number, Unit(kind_named(field(fields, "type", who)), *numbers)


def _banks(element: Element) -> tuple[int, int]:
    players = members(element, "players", "rts.Player")
    if len(players) != 2:
        raise InputError(f"a map has two players, not {len(players)}")
    banks = {
        integer(player.attrib, "ID", "a player"): integer(player.attrib, "resources", "a player")
        for player in players
    }
    if banks.keys() != {0, 1}:
        raise InputError("the players' IDs must be 0 and 1")
    return banks[0], banks[1]
