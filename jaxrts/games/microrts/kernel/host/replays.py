"""A trace as the arrays that the kernel replays in one call."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Int32, Shaped

from jaxrts.compute.calls import Operation, call_on_host
from jaxrts.compute.direct import Control
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.formats import Entry, Trace
from jaxrts.games.microrts.kernel.host import encoding
from jaxrts.games.microrts.kernel.interface import REPLAYS
from jaxrts.games.microrts.order_rules import check_order, code_of, duration_of
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.state import KEEPS_PLACES, MAX_CYCLES, State
from jaxrts.games.microrts.units import UnitTable

UNIT_ROW = np.dtype(
    {
        "names": ["x", "y", "piece", "hp", "order", "wait", "load"],
        "formats": ["u1", "u1", "i2", "i2", "i2", "i4", "i4"],
    }
)
"""One unit at one moment. All but `x` and `y` are as in `State`."""
_NOT_RECORDED = -1


class Rows(NamedTuple):
    """A recorded game as three tables. `E` counts entries, `U` their units and `O` their orders."""

    entries: Int32[np.ndarray, "E 5"]
    """The time, both banks, and how many units and orders the entry has."""
    units: Shaped[np.ndarray, " U"]
    """A `UNIT_ROW` for each, oldest first."""
    orders: Int32[np.ndarray, "O 3"]
    """In order of issue: the unit's place among its entry's, the code, and the duration."""


class End(NamedTuple):
    """Where a replay stopped: at the first entry that differs, or after the last."""

    board: State
    matched: int
    """How many entries did not differ."""
    interruptions: int
    """How many orders went to busy units."""
    tossed: bool
    """Whether a coin has settled a clash."""
    ending: int
    winner: int
    """The `Status` of the board."""


def play(trace: Trace, control: Control) -> End:
    """Replays the trace as Java does, which goes on after a player is out."""
    entries, orders = [], []
    for entry in trace.entries:
        position, given = entry.position, list(_orders(trace.table, entry))
        entries.append((entry.time, *position.banks, len(position.units), len(given)))
        orders += given
    units = [unit for entry in trace.entries for unit in _units(trace.table, entry)]
    rows = Rows(np.array(entries, np.int32), np.array(units, UNIT_ROW), np.array(orders, np.int32))
    start = from_map(trace.entries[0].position, MAX_CYCLES)
    endless = {"time": start.time + trace.entries[0].time, "unseen": start.unseen | codes.OWNED}
    return play_rows(trace.table, start._replace(**endless), rows, control)


def play_rows(table: UnitTable, start: State, rows: Rows, control: Control) -> End:
    """Replays a game from `start`, whose arrays it changes. The kernel trusts the rows' numbers."""
    start = start._replace(last_rank=start.last_rank + KEEPS_PLACES)
    shape, numbers, *fields = encoding.encode_games(encoding.encode_table(table), start)
    inputs = [control.flag, *rows, shape, numbers, *fields]
    (report,) = call_on_host(Operation(REPLAYS, 0), inputs, [((5,), np.int32)])
    matched, interruptions, tossed, ending, winner = report.tolist()
    return End(State(*fields), matched, interruptions, bool(tossed), ending, winner)


def _units(table: UnitTable, entry: Entry) -> Iterator[tuple[int, ...]]:
    """The entry's units, as the fields of `UNIT_ROW`."""
    size = entry.position.width, entry.position.height
    jobs = {order[:2]: (code_of(table, order, *size), left) for order, left in entry.pending or ()}
    idle = _NOT_RECORDED if entry.pending is None else codes.IDLE, 0
    for kind, owner, x, y, hp, load in entry.position.units:
        yield x, y, kind | (owner + 1) << 4, hp, *jobs.get((x, y), idle), load


def _orders(table: UnitTable, entry: Entry) -> Iterator[tuple[int, int, int]]:
    """Player 0's orders and then player 1's: the unit's number, the code, and the duration."""
    width, height, units = entry.position.width, entry.position.height, entry.position.units
    numbers = {(unit.x, unit.y): number for number, unit in enumerate(units)}
    for player in (0, 1):
        for order in entry.orders:
            check_order(order, width, height)
            number = numbers.get((order.x, order.y))
            if number is not None and units[number].owner == player:
                cycles = max(duration_of(table, units[number].kind, order), 1)
                yield number, code_of(table, order, width, height), cycles
