"""Where games of Tron are played."""

import os
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from jaxrts import files
from jaxrts.arguments import check_range
from jaxrts.experiments.venue import MAX_MAPS, Venue, distinct
from jaxrts.games.tron import Map, Tron, format_map, load_map
from jaxrts.games.tron.state import from_maps

MAP = "blocks15"


class TronArena(Venue):
    """Maps of any sizes. A map is a `tron.Map`, a built-in name or a file."""

    plays: ClassVar[str] = "tron"

    def __init__(
        self,
        maps: Map | files.PathLike | Iterable[Map | files.PathLike] = MAP,
        max_cycles: int = 3000,
    ) -> None:
        given = [maps] if isinstance(maps, Map | str | os.PathLike) else list(maps)
        check_range("the number of maps", len(given), 1, MAX_MAPS)
        self.maps: tuple[Map, ...] = tuple(map(load_map, given))
        self.names = distinct(board.name or "map" for board in self.maps)
        self.game, self.max_cycles = Tron(), max_cycles
        self._groups = [(np.arange(len(given)), from_maps(self.maps, max_cycles))]

    def config(self) -> dict[str, Any]:
        maps = [f"{m.width}x{m.height} {files.digest(format_map(m))}" for m in self.maps]
        return {"game": self.plays, "maps": maps, "max_cycles": self.max_cycles}
