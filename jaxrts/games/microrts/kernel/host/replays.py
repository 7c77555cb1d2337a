"""A trace as the arrays that the kernel replays in one call."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxrts.compute.calls import Operation, call_on_host
from jaxrts.compute.threads import Control
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.formats import Entry, Trace
from jaxrts.games.microrts.kernel.host import encoding
from jaxrts.games.microrts.kernel.interface import REPLAYS
from jaxrts.games.microrts.listing import check_order, code_of, duration_of
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.state import KEEPS_PLACES, MAX_CYCLES, State
from jaxrts.games.microrts.units import UnitTable


class End(NamedTuple):
    """Where a replay stopped: at the first entry that differs, or after the last."""

    board: State
    matched: int
    """How many entries did not differ."""
    interruptions: int
    """How many orders went to busy units."""
    tossed: bool
    """Whether a coin has settled a clash."""


def play(trace: Trace, control: Control) -> End:
    """Replays the trace as Java does, which goes on after a player is out."""
    entries, orders = [], []
    for entry in trace.entries:
        position, given = entry.position, list(_orders(trace.table, entry))
        entries.append((entry.time, *position.banks, len(position.units), len(given)))
        orders += given
    units = [unit for entry in trace.entries for unit in entry.position.units]
    start = from_map(trace.entries[0].position, MAX_CYCLES)
    start = start._replace(
        time=start.time + trace.entries[0].time,
        last_rank=start.last_rank + KEEPS_PLACES,
        unseen=start.unseen | codes.OWNED,
    )
    shape, table, *fields = encoding.encode_games(encoding.encode_table(trace.table), start)
    rows = [np.array(own, np.int32) for own in (entries, units, orders)]
    inputs = [control.flag, *rows, shape, table, *fields]
    (report,) = call_on_host(Operation(REPLAYS, 0), inputs, [((3,), np.int32)])
    matched, interruptions, tossed = report.tolist()
    return End(State(*fields), matched, interruptions, bool(tossed))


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
