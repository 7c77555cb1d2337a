"""Random variations of a map's starting position."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from jaxrts.errors import InputError
from jaxrts.games.directions import STEPS
from jaxrts.games.microrts.maps import Map, Unit
from jaxrts.games.microrts.units import MOBILE, Kind, UnitTable


def varied(
    position: Map,
    rng: np.random.Generator,
    shift: int,
    forces: Mapping[Kind, int],
    table: UnitTable,
) -> Map:
    """Moves each unit up to `shift` steps, and adds `forces` beside each player's oldest unit.

    Nothing crosses a wall or minerals, and a building is not put beside minerals.
    """
    units = list(position.units)
    minerals = {(u.x, u.y) for u in units if u.kind == Kind.RESOURCE}
    barred = position.walls | minerals

    def around(unit: Unit, steps: int) -> list[tuple[int, int]]:
        """The free cells within so many steps."""
        reached = {(unit.x, unit.y)}
        for _ in range(steps):
            reached |= {
                (x, y)
                for x, y in _beside(reached) - barred
                if 0 <= x < position.width and 0 <= y < position.height
            }
        return sorted(reached - {(other.x, other.y) for other in units})

    def placed(unit: Unit, cells: list[tuple[int, int]]) -> Unit:
        x, y = cells[rng.integers(len(cells))]
        return unit._replace(x=x, y=y)

    mines = _beside(minerals)
    for index, unit in enumerate(units):
        if unit.owner >= 0:
            cells = [c for c in around(unit, shift) if unit.kind in MOBILE or c not in mines]
            units[index] = placed(unit, [(unit.x, unit.y), *cells])
    for player in (0, 1):
        for kind in (kind for kind, count in forces.items() for _ in range(count)):
            leaders = [unit for unit in units if unit.owner == player][:1]
            rings = (around(leader, steps) for leader in leaders for steps in (2, 4, 8, 16))
            if not (cells := next(filter(None, rings), [])):
                raise InputError(f"{position.name or 'the map'} has no room for these forces")
            units.append(placed(Unit(kind, player, 0, 0, table[kind].hp), cells))
    return dataclasses.replace(position, units=tuple(units))


def _beside(cells: set[tuple[int, int]]) -> set[tuple[int, int]]:
    return {(x + dx, y + dy) for x, y in cells for dx, dy in STEPS}
