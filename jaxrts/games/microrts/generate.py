"""Random maps that are the same for both players."""

import numbers

import numpy as np

from jaxrts.errors import InputError
from jaxrts.games.microrts.maps import MAX_SIDE, Map, Unit
from jaxrts.games.microrts.units import Kind, unit_table
from jaxrts.games.walls import symmetric_walls
from jaxrts.io import arguments

MIN_SIDE = 6
MOST_WALLS = 0.4
_MINERALS = 25


def random_map(width: int = 16, height: int = 16, *, walls: float = 0.1, seed: int = 0) -> Map:
    """Generates a map with 180° symmetry: a Base, a Worker and two minerals for each player.

    Args:
        width: from 6 to 128.
        height: from 6 to 128.
        walls: the most of the board that walls cover, up to 0.4. They never cut an open cell off.
        seed: the same seed gives the same map.

    Returns:
        The map.

    Examples:
        >>> board = random_map(12, 10, seed=3)
        >>> board.name, len(board.units)
        ('random12x10-3', 8)
    """
    for name, side in (("width", width), ("height", height)):
        arguments.check_range(f"the {name}", side, MIN_SIDE, MAX_SIDE)
    if not 0 <= walls <= MOST_WALLS:
        raise InputError(f"the share of walls is {walls}: the range is 0 to {MOST_WALLS}")
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise InputError(f"the seed is {seed}: it must be a whole number from 0")
    rng, table = np.random.default_rng(seed), unit_table()
    x, y = (int(rng.integers(2, max(side // 2 - 1, 3))) for side in (width, height))
    # Minerals on the edges, in line with the Base, close off nothing.
    camp = [(Kind.RESOURCE, 0, y), (Kind.RESOURCE, x, 0), (Kind.BASE, x, y)]
    camp.append((Kind.WORKER, *((x - 1, y), (x, y - 1))[rng.integers(2)]))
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
    wall = symmetric_walls(rng, standing, present, int(walls * width * height))
    cells = frozenset((u, v) for v, u in np.argwhere(wall).tolist())
    return Map(width, height, tuple(units), walls=cells, name=f"random{width}x{height}-{seed}")
