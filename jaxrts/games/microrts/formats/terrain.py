"""The terrain of an XML map: a digit per cell, or runs of `A` (open) and `B` (wall)."""

import functools
import re

from jaxrts.errors import InputError
from jaxrts.games.microrts.formats.fields import whole_number
from jaxrts.games.microrts.maps import check_size
from jaxrts.io.files import quoted


@functools.lru_cache(maxsize=2)  # Every entry of a trace repeats the terrain.
def parse_walls(text: str, width: int, height: int) -> frozenset[tuple[int, int]]:
    """The (x, y) cells that are walls. White space is ignored."""
    check_size(width, height)
    cells = "".join(text.split())
    run_length = cells.startswith(("A", "B", "a", "b"))
    if stray := re.search("[^ABab0-9]" if run_length else "[^01]", cells):
        raise InputError(
            f"the terrain holds {quoted(stray[0])}: it must be all 0 and 1, or runs such as A12B3"
        )
    if run_length:
        cells = _expand(cells.upper(), width * height)
    if len(cells) != width * height:
        raise InputError(
            f"the terrain has {len(cells)} cells, and a {width}x{height} map has {width * height}"
        )
    return frozenset((i % width, i // width) for i, cell in enumerate(cells) if cell == "1")


def _expand(runs: str, area: int) -> str:
    cells = ""
    for run in re.finditer("([AB])([0-9]*)", runs):
        count = whole_number(run[2] or "1", "a run of terrain")
        if count == 0:
            raise InputError("the terrain has a run of 0 cells")
        if len(cells) + count > area:
            raise InputError(f"the terrain has more than the map's {area} cells")
        cells += ("1" if run[1] == "B" else "0") * count
    return cells
