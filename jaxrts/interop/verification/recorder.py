"""Games that the Java engine plays on request, and their conversion to rows and to traces."""

import contextlib
import enum
import functools
import itertools
import json
import os
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int16, Int32

from jaxrts.errors import InputError
from jaxrts.game import Ending
from jaxrts.games.microrts import Kind, Map, Order, Unit, UnitTable, Verb, codes, save_map
from jaxrts.games.microrts.formats import Entry, Trace
from jaxrts.games.microrts.kernel.host.replays import UNIT_ROW, Rows
from jaxrts.games.microrts.order_rules import code_of, duration_of, target_of
from jaxrts.games.summary import GameInfo
from jaxrts.interop import distribution
from jaxrts.interop.verification.mix import BOT_CLASSES, MILLISECONDS, Setup
from jaxrts.io import programs

_SOURCES = [f"verification/{name}.java" for name in ("Recorder", "Luck", "Careless")]
_JAVA_OPTIONS = (
    *("-Djava.awt.headless=true", "-XX:+UseSerialGC"),
    *("-Xlog:disable", "-XX:+DisplayVMOutputToStderr"),  # Only games may go to stdout.
)
_HEADER = struct.Struct("7i")
"""The bytes of the three tables that follow; the `Cut`; the first interruption; the outcome."""
_IDLE = len(Verb) << 8
"""Java packs an order as a verb and two numbers of four bits, and the lack of one as this."""


class Cut(enum.IntEnum):
    """Why a game's recording stops before its end."""

    WHOLE = 0
    UNPAID_PRODUCTION = 1
    HARVESTED_UNIT = 2
    BOT_FAILED = 3


class JavaGame(NamedTuple):
    """A game as the Java engine played it. `U` counts the units of all entries, `O` the orders."""

    setup: Setup
    rows: Rows
    cut: Cut
    first_interruption: int | None
    """The first entry with an order to a busy unit, or with two orders to one unit."""
    outcome: tuple[int, int]
    """The `Ending` and the winner at the last entry."""
    packed_pending: Int16[np.ndarray, " U"]
    packed_orders: Int32[np.ndarray, "O 3"]
    """The orders as Java wrote them, since an illegal one may have no code."""


class Recorder:
    """A Java process that plays one game after another. `started` makes one."""

    def __init__(self, process: subprocess.Popen[bytes], folder: Path) -> None:
        self._process, self._folder = process, folder
        self._map_files: dict[Map, str] = {}

    def play(self, setups: Sequence[Setup]) -> Iterator[JavaGame]:
        """Yields the games in order. Java goes on to the next while the caller works."""
        assert self._process.stdin
        requests = "".join(f"{json.dumps(self._request(setup))}\n" for setup in setups)
        with contextlib.suppress(OSError):  # If Java has ended, reading says why.
            self._process.stdin.write(requests.encode())
            self._process.stdin.flush()
        return map(self._read_game, setups)

    def _request(self, setup: Setup) -> dict[str, Any]:
        if (file := self._map_files.get(setup.map)) is None:
            file = self._map_files[setup.map] = f"map{len(self._map_files)}.xml"
            save_map(self._folder / file, setup.map)
        bots = {"blue": BOT_CLASSES[setup.blue], "red": BOT_CLASSES[setup.red]}
        return setup._asdict() | bots | {"map": file, "milliseconds": MILLISECONDS}

    def _read_game(self, setup: Setup) -> JavaGame:
        *sizes, cut, interruption, over, winner = _HEADER.unpack(self._read(_HEADER.size, setup))
        entries = self._read(sizes[0], setup).view(np.int32).reshape(-1, 5)
        units = self._read(sizes[1], setup).view(UNIT_ROW)
        packed = self._read(sizes[2], setup).view(np.int32).reshape(-1, 3)
        code, duration = _lookups(setup.unit_table)
        pending = units["order"].copy()
        units["order"] = code.take(pending)
        place, order, parameter = packed.T
        first_unit = np.cumsum(entries[:, 3]) - entries[:, 3]
        kind = units["piece"][np.repeat(first_unit, entries[:, 4]) + place] & 0xF
        cycles = np.where(order >> 8 == Verb.NONE, parameter, duration[kind, order])
        orders = np.stack([place, code[order], np.maximum(cycles, 1)], 1, dtype=np.int32)
        ending = Ending.RUNNING if cut else Ending.ELIMINATION if over else Ending.LIMIT
        return JavaGame(
            setup,
            Rows(entries, units, orders),
            Cut(cut),
            None if interruption < 0 else interruption,
            (ending, -1 if cut else winner),
            pending,
            packed,
        )

    def _read(self, size: int, setup: Setup) -> Any:
        stdout: Any = self._process.stdout
        if stdout.readinto(data := np.empty(size, np.uint8)) < size:
            said = (self._folder / "errors.txt").read_text(errors="replace").strip()[-2000:]
            raise InputError(f"the Java engine failed in {setup}: {said or 'its process ended'}")
        return data


def java_command() -> list[str]:
    """The command that starts a recorder. On first use, it fetches the engine and compiles."""
    java = distribution.jdk_program("java")
    paths = distribution.own_program(*_SOURCES), *distribution.jars()
    return [java, *_JAVA_OPTIONS, "-cp", os.pathsep.join(map(str, paths)), "Recorder"]


@contextlib.contextmanager
def started(command: list[str]) -> Iterator[Recorder]:
    """Runs a recorder in a temporary folder until the block ends."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        open(Path(folder, "errors.txt"), "wb") as errors,
        contextlib.suppress(BrokenPipeError),  # From closing a dead process's stdin.
        programs.spawn(command, cwd=folder, stderr=errors, **pipes) as process,
    ):
        try:
            yield Recorder(process, Path(folder))
        finally:
            process.kill()


def to_trace(game: JavaGame, length: int) -> Trace:
    """The game's first `length` entries, with their orders in progress."""
    setup, first_unit, first_order, new_ids = game.setup, 0, 0, itertools.count()
    entries: list[Entry] = []
    for time, *banks, unit_count, order_count in game.rows.entries[:length].tolist():
        own, units, pending = slice(first_unit, first_unit + unit_count), [], []
        for row, order in zip(
            game.rows.units[own].tolist(), game.packed_pending[own].tolist(), strict=True
        ):
            x, y, piece, hp, _, wait, load = row
            units.append(Unit(Kind(piece & 0xF), (piece >> 4) - 1, x, y, hp, load))
            if order != _IDLE:
                pending.append((_unpacked(x, y, order, wait), wait))
        given = game.packed_orders[first_order : first_order + order_count].tolist()
        orders = tuple(_unpacked(units[place].x, units[place].y, *rest) for place, *rest in given)
        size = setup.map.width, setup.map.height
        position = Map(*size, tuple(units), tuple(banks), setup.map.walls)
        known = _ids_by_cell(entries[-1], position) if entries else {}
        ids = tuple(known[u.x, u.y] if (u.x, u.y) in known else next(new_ids) for u in units)
        entries.append(Entry(time, position, orders, ids, tuple(pending)))
        first_unit, first_order = first_unit + unit_count, first_order + order_count
    info = GameInfo(setup.map.name, setup.blue, setup.red, setup.cycles)
    return Trace(setup.unit_table, tuple(entries), info)


def _ids_by_cell(before: Entry, position: Map) -> dict[tuple[int, int], int]:
    """The ids of the entry's units, by their cells in the next position.

    No unit can arrive on a cell in the cycle in which another leaves it, and each such cycle has
    an entry. So a unit whose cell is now empty has died, or is at the target of its last MOVE.
    """
    old, occupied = before.ids_by_cell(), {(unit.x, unit.y) for unit in position.units}
    orders = *(order for order, _ in before.pending or ()), *before.orders
    moves = {(own.x, own.y): target_of(own) for own in orders if own.verb == Verb.MOVE}
    return {to: old[cell] for cell, to in moves.items() if cell not in occupied} | old


def _unpacked(x: int, y: int, packed: int, duration: int) -> Order:
    verb, first, second = Verb(packed >> 8), (packed >> 4 & 0xF) - 8, (packed & 0xF) - 8
    if verb == Verb.NONE:
        return Order(x, y, verb, duration=duration)
    if verb == Verb.ATTACK:
        return Order(x, y, verb, target=(x + first, y + second))
    return Order(x, y, verb, first, Kind(second if 0 <= second < len(Kind) else 0))


@functools.cache
def _lookups(table: UnitTable) -> tuple[Int16[np.ndarray, " P"], Int32[np.ndarray, "7 P"]]:
    """The code of each of the `P` packed orders, and its duration for each kind of unit."""
    orders = [_unpacked(8, 8, packed, 0) for packed in range(_IDLE)]
    code = [code_of(table, order, 16, 16) for order in orders]
    duration = [[*(duration_of(table, kind, order) for order in orders), 0] for kind in Kind]
    return np.array([*code, codes.IDLE], np.int16), np.array(duration, np.int32)
