"""Generating symmetric maps, among them the built-in ones, and loading a map by name or path."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from jaxrts.errors import InputError
from jaxrts.games.tron.board import MAX_SIDE, Map, parse_map
from jaxrts.games.walls import symmetric_walls
from jaxrts.io import files
from jaxrts.io.arguments import check_range, check_seed

MAX_BYTES = 64 * 1024
MOST_WALLS = 0.4
_BUILTIN = {
    "open9": (9, 0.0, 0),
    "open15": (15, 0.0, 0),
    "blocks15": (15, 0.12, 1),
    "maze15": (15, 0.3, 2),
    "blocks25": (25, 0.12, 3),
    "blocks50": (50, 0.12, 4),
}
BUILTIN_MAPS = tuple(_BUILTIN)


def random_map(width: int = 15, height: int = 15, *, walls: float = 0.12, seed: int = 0) -> Map:
    """Generates a walled room that looks the same to both players, and is all connected.

    Args:
        width, height: From 6 to 50, with the outer wall.
        walls: The largest share of the inside that is walls, from 0 to 0.4.
        seed: Fixes the walls and the players' cells.

    Returns:
        A map that a half turn leaves the same.
    """
    for name, side in (("the width", width), ("the height", height)):
        check_range(name, side, 6, MAX_SIDE)
    if not 0 <= walls <= MOST_WALLS:
        raise InputError(f"the share of walls is {walls}: the range is 0 to {MOST_WALLS}")
    dice = np.random.default_rng(check_seed(seed))
    x, y = (int(dice.integers(1, side // 3 + 1)) for side in (width, height))
    heads = (x, y), (width - 1 - x, height - 1 - y)
    present = np.zeros((height - 2, width - 2), bool)
    present[y - 1, x - 1] = present[-y, -x] = True
    inside = symmetric_walls(dice, np.zeros_like(present), present, int(walls * present.size))
    cells = frozenset((u, v) for v, u in np.argwhere(np.pad(inside, 1, constant_values=1)).tolist())
    return Map(width, height, cells, heads, f"random{width}x{height}-{seed}")


def load_map(source: Map | files.PathLike) -> Map:
    """Finds a built-in Tron map, or reads a map file.

    Args:
        source: A name in `BUILTIN_MAPS`, in any letter case; a file of at most 64 KiB; or a `Map`.

    Returns:
        The map.
    """
    if isinstance(source, Map):
        return source
    if isinstance(source, str) and source.lower() in BUILTIN_MAPS:
        side, walls, seed = _BUILTIN[name := source.lower()]
        return dataclasses.replace(random_map(side, side, walls=walls, seed=seed), name=name)
    with files.naming(source):
        if not os.path.lexists(source):
            raise InputError(f"neither a file nor one of the Tron maps {', '.join(BUILTIN_MAPS)}")
        return parse_map(files.read_text(source, MAX_BYTES), Path(source).stem)
