"""Where games are played: the rules, the maps and the cycle limit. Axes: `N` games."""

import dataclasses
import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import ArrayLike, Int

from jaxrts import backend, files
from jaxrts.errors import InputError
from jaxrts.experiments.journal import Journal
from jaxrts.fixtures import Fixtures, per_game
from jaxrts.game import take
from jaxrts.games.microrts import (
    BUILTIN_MAPS,
    Conflict,
    Kind,
    Map,
    MicroRTS,
    State,
    UnitTable,
    format_map,
    load_map,
    load_unit_table,
    unit_table,
)
from jaxrts.games.microrts.formats.map_files import find_imported
from jaxrts.games.microrts.positions import from_map
from jaxrts.policy import Policy
from jaxrts.runner import Outcomes, as_they_end, game_keys

__all__ = ["Arena"]

MAX_MAPS = 256

MapLike = Map | files.PathLike
_GAMES_PER_LANE = 64


class Arena:
    """Maps of any sizes under one set of rules.

    A map is a `Map`, a built-in name or a file. `table` is a `UnitTable`, a stock version (1, 2 or
    3) or a file, and `conflict` replaces its conflict strategy.
    """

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
        self._groups: list[tuple[Int[np.ndarray, " S"], State]] = []
        for size in dict.fromkeys(sizes):
            members = np.flatnonzero([other == size for other in sizes])
            states = [from_map(self.maps[index], max_cycles) for index in members]
            self._groups.append((members, jax.tree.map(lambda *f: np.stack(f, -1), *states)))

    def config(self) -> dict[str, Any]:
        """All that affects results, for `open_run`: contents count, and file names do not."""
        table = self.game.table
        return {
            "maps": [f"{m.width}x{m.height} {_digest(format_map(m))}" for m in self.maps],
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

    def starts(self) -> State:
        """A game at time 0 on each map, if they have one size."""
        if len(self._groups) > 1:
            raise InputError("maps of different sizes do not stack: see Arena.one_size")
        return self._groups[0][1]

    def rotation(
        self, numbers: Int[ArrayLike, " N"], fixed_sides: bool = False
    ) -> tuple[Int[np.ndarray, " N"], Int[np.ndarray, " N"]]:
        """The map and the seat of each game: both seats on one map, then on to the next map."""
        turn, seat = np.divmod(np.asarray(numbers), 1 if fixed_sides else 2)
        return turn % len(self.maps), seat

    def chunk_size(self) -> int:
        """How many games to `play` between checkpoints, so that batches are full."""
        lanes = min(backend.lanes(take(starts, 0)) for _, starts in self._groups)
        return lanes * backend.workers() * _GAMES_PER_LANE

    def play(
        self,
        first: Policy,
        second: Policy,
        seed: int,
        numbers: Int[ArrayLike, " N"],
        map_index: Int[ArrayLike, " #N"] = 0,
        seat: Int[ArrayLike, " #N"] = 0,
        progress: Callable[[int], object] | None = None,
        journal: Journal | None = None,
    ) -> Outcomes:
        """The games with these numbers, in the order given; `first` is player `seat`.

        Either policy may hold parameters for each of the `N` games. A result depends on the seed
        and the game's number, and not on which games are played with it. A `journal` keeps
        the games of costly policies as they end, and spares those that it already holds.
        """
        numbers = np.asarray(numbers)
        if numbers.ndim != 1:
            raise InputError(f"the games' numbers have shape {numbers.shape}: expected one axis")
        games = len(numbers)
        map_index = per_game("map_index", map_index, games, len(self.maps))
        seat = per_game("seat", seat, games, 2)
        first, second = jax.device_get((first, second))
        for size in (first.population(), second.population()):
            if size not in (None, games):
                raise InputError(f"a policy has parameters for {size} games, not {games}")
        outcomes = Outcomes.blank(games)
        report = progress or (lambda games: None)
        journal = journal if first.costly or second.costly else None
        known = journal.recall(numbers, outcomes) if journal else np.zeros(games, bool)
        report(int(known.sum()))
        for members, starts in self._groups:
            if not (here := np.flatnonzero(np.isin(map_index, members) & ~known)).size:
                continue
            fixtures = Fixtures.checked(
                self.game,
                starts,
                first.take(here),
                second.take(here),
                game_keys(seed, numbers[here]),
                np.searchsorted(members, map_index[here]),
                seat[here],
            )
            for index, part in as_they_end(self.game, fixtures):
                outcomes.put(here[index], part)
                if journal:
                    journal.note(numbers[here[index]], part)
                report(len(index))
        return outcomes


def located(name: str, folder: Path) -> str:
    """As `load_map` prefers: a built-in map, then a file in `folder`, then an imported map."""
    if name.lower() in map(str.lower, BUILTIN_MAPS):
        return name
    imported = None if os.path.lexists(folder / name) else find_imported(name)
    return str(imported or folder / name)


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The names, fit to write as UTF-8, with repeats numbered: `a`, `a #2`."""
    found: dict[str, None] = {}
    for name in names:
        name = name.encode(errors="backslashreplace").decode()
        label, count = name, 1
        while label in found:
            count += 1
            label = f"{name} #{count}"
        found[label] = None
    return tuple(found)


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


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
