"""Where microRTS is played: the rules, the maps and the cycle limit."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.experiments.venue import MAX_MAPS, Venue, distinct
from jaxrts.game import stack_on_host
from jaxrts.games.microrts import (
    BUILTIN_MAPS,
    Conflict,
    Kind,
    Map,
    MicroRTS,
    UnitTable,
    format_map,
    load_map,
    load_unit_table,
    unit_table,
)
from jaxrts.games.microrts.formats.map_files import find_imported
from jaxrts.games.microrts.positions import from_map

MapLike = Map | files.PathLike


class Arena(Venue):
    """Maps of any sizes under one set of rules.

    A map is a `Map`, a built-in name or a file. `table` is a `UnitTable`, a stock version (1, 2 or
    3) or a file, and `conflict` replaces its conflict strategy.
    """

    plays: ClassVar[str] = "microrts"
    game: MicroRTS
    maps: tuple[Map, ...]

    def __init__(
        self,
        maps: MapLike | Iterable[MapLike],
        *,
        table: UnitTable | int | files.PathLike = 1,
        conflict: int | None = None,
        max_cycles: int = 3000,
    ) -> None:
        given = [maps] if isinstance(maps, Map | str | os.PathLike) else list(maps)
        if not 1 <= len(given) <= MAX_MAPS:
            raise InputError(f"there are {len(given)} maps: the range is 1 to {MAX_MAPS}")
        self.maps = tuple(m if isinstance(m, Map) else load_map(m) for m in given)
        self.names = distinct(m.name or "map" for m in self.maps)
        self.game = MicroRTS(_table(table, conflict))
        self.max_cycles = max_cycles
        sizes = [(m.width, m.height) for m in self.maps]
        self._groups = []
        for size in dict.fromkeys(sizes):
            members = np.flatnonzero([other == size for other in sizes])
            states = [from_map(self.maps[index], max_cycles) for index in members]
            self._groups.append((members, stack_on_host(states)))

    def config(self) -> dict[str, Any]:
        table = self.game.table
        return {
            "maps": [f"{m.width}x{m.height} {files.digest(format_map(m))}" for m in self.maps],
            "table": {kind.label: dataclasses.asdict(table[kind]) for kind in Kind},
            "conflict": int(table.conflict),
            "max_cycles": self.max_cycles,
        }

    def one_size(self, most: float = np.inf) -> "Arena":
        """The same maps, walled out to one size so that their games share batches.

        They stay as they are if some map's area would grow by a factor above `most`.
        """
        width, height = (
            max(sizes) for sizes in zip(*((m.width, m.height) for m in self.maps), strict=True)
        )
        if len(self._groups) == 1 or any(
            width * height > most * m.width * m.height for m in self.maps
        ):
            return self

        def widened(m: Map) -> Map:
            outside = {
                (x, y) for x, y in np.ndindex(width, height) if x >= m.width or y >= m.height
            }
            return dataclasses.replace(m, width=width, height=height, walls=m.walls | outside)

        return Arena(map(widened, self.maps), table=self.game.table, max_cycles=self.max_cycles)


def located(name: str, folder: Path) -> str:
    """As `load_map` prefers: a built-in map, then a file in `folder`, then an imported map."""
    if name.lower() in map(str.lower, BUILTIN_MAPS):
        return name
    imported = None if os.path.lexists(folder / name) else find_imported(name)
    return str(imported or folder / name)


def _table(table: UnitTable | int | files.PathLike, conflict: int | None) -> UnitTable:
    if isinstance(table, int):
        table = unit_table(table)
    elif not isinstance(table, UnitTable):
        table = load_unit_table(table)
    if conflict is None:
        return table
    if conflict not in tuple(Conflict):
        raise InputError(f"the conflict strategy must be 1, 2 or 3, not {conflict}")
    return dataclasses.replace(table, conflict=Conflict(conflict))
