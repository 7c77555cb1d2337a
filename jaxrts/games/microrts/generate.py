"""Random maps that are the same for both players."""

import numbers

import numpy as np

from jaxrts.errors import InputError
from jaxrts.games.microrts.maps import MAX_SIDE, Map, Unit
from jaxrts.games.microrts.units import Kind, unit_table
from jaxrts.games.walls import symmetric_walls

MIN_SIDE = 6
MOST_WALLS = 0.4
_MINERALS = 25


def random_map(width: int = 16, height: int = 16, *, walls: float = 0.1, seed: int = 0) -> Map:
    """A Base, a Worker and two minerals each, on a board that a half turn leaves the same.

    Up to the share `walls` of the cells are walls, which never cut an open cell off.
    """
    for name, side in (("width", width), ("height", height)):
        if not isinstance(side, numbers.Integral) or not MIN_SIDE <= side <= MAX_SIDE:
            raise InputError(f"the {name} is {side}: the range is {MIN_SIDE} to {MAX_SIDE}")
    if not 0 <= walls <= MOST_WALLS:
        raise InputError(f"the share of walls is {walls}: the range is 0 to {MOST_WALLS}")
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise InputError(f"the seed is {seed}: it must be a whole number from 0")
    dice, table = np.random.default_rng(seed), unit_table()
    x, y = (int(dice.integers(2, max(side // 2 - 1, 3))) for side in (width, height))
    # Minerals on the edges, in line with the Base, close off nothing.
    camp = [(Kind.RESOURCE, 0, y), (Kind.RESOURCE, x, 0), (Kind.BASE, x, y)]
    camp.append((Kind.WORKER, *((x - 1, y), (x, y - 1))[dice.integers(2)]))
    units = [
        Unit(kind, player, *cell, table[kind].hp)
        if kind != Kind.RESOURCE
        else Unit(kind, -1, *cell, table[kind].hp, _MINERALS)
        for kind, u, v in camp
        for player, cell in enumerate([(u, v), (width - 1 - u, height - 1 - v)])
    ]
    standing, present = np.zeros((2, height, width), bool)
    for unit in units:
        standing[unit.y, unit.x], present[unit.y, unit.x] = unit.kind != Kind.WORKER, True
    wall = symmetric_walls(dice, standing, present, int(walls * width * height))
    cells = frozenset((u, v) for v, u in np.argwhere(wall).tolist())
    return Map(width, height, tuple(units), walls=cells, name=f"random{width}x{height}-{seed}")
