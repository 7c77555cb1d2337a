"""Replaying the Java engine's traces through `MicroRTS.issue` and `MicroRTS.cycle`.

Boards are padded with walls to one of two sizes, so a unit table needs at most two compilations.
Each player has a Barracks walled into the padding. That keeps the game running, because the Java
engine, and so a trace, can go on after a player is out. Axis: `L` traces replayed together.
"""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts import backend, noise
from jaxrts.game import NO_ORDER, Orders, take
from jaxrts.games.grid import union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.formats import Entry, Trace
from jaxrts.games.microrts.game import MicroRTS
from jaxrts.games.microrts.listing import encode_orders
from jaxrts.games.microrts.maps import MAX_SIDE, Unit
from jaxrts.games.microrts.positions import from_map, units_of
from jaxrts.games.microrts.state import MAX_AGE, MAX_CYCLES, State
from jaxrts.games.microrts.units import MOBILE, Conflict, Kind, UnitTable, Verb

_LANES_BY_SIDE = {16: 8, MAX_SIDE: 1}
_PLANES = ("piece", "hp", "load", "age", "order", "wait", "rank")
_PADDING = {"piece": codes.WALL, "order": codes.IDLE}


class Difference(NamedTuple):
    """The first thing in which a replay departs from its trace."""

    cycle: int
    cell: tuple[int, int] | None
    """(x, y), or None for a bank."""
    field: str
    """`kind`, `owner`, `hp`, `load`, `bank0`, `bank1`, `age` (from 1) or `order`."""
    expected: int | str
    """What the trace has."""
    actual: int | str
    note: str = ""
    """Why the difference need not be one of the rules, if there is such a reason."""
    file: str = ""

    def __str__(self) -> str:
        place = f", cell {self.cell}" if self.cell else ""
        found = f"{self.field} is {self.actual}, but {self.expected} in the trace"
        doubt = self.note and f" ({self.note})"
        return f"{self.file}: cycle {self.cycle}{place}: {found}{doubt}"

    def to_json(self) -> dict[str, Any]:
        """The fields by name, with `note` only if there is one."""
        fields = {"file": self.file} | self._asdict() | {"cell": self.cell and list(self.cell)}
        return {name: value for name, value in fields.items() if name != "note" or value}


def program(trace: Trace) -> tuple[UnitTable, int]:
    """What traces must share to be replayed together: the table and the padded side."""
    position = trace.entries[0].position
    return trace.table, min(s for s in _LANES_BY_SIDE if s >= max(position.width, position.height))


def replay(traces: Sequence[Trace]) -> Iterator[tuple[int, Difference | None]]:
    """The index and first difference of each trace, as it ends. All have the same `program`."""
    table, side = program(traces[0])
    game, lanes = MicroRTS(table), _LANES_BY_SIDE[side]
    waiting = collections.deque(sorted(enumerate(traces), key=lambda t: -len(t[1].entries)))
    held: list[_Replay | None] = [None] * lanes
    state = jax.tree.map(lambda field: np.stack([field] * lanes, -1), _start(traces[0], side))
    while True:
        lists = np.full((3, *state.piece.shape), NO_ORDER, np.int32)
        cycles = np.zeros(lanes, np.int32)
        for lane in range(lanes):
            while held[lane] or waiting:
                if (current := held[lane]) is None:
                    current = held[lane] = _Replay(*waiting.popleft())
                    for field, fresh in zip(state, _start(current.trace, side), strict=True):
                        field[..., lane] = fresh
                board = current.board(state, lane)
                difference = current.compare(board)
                if difference is None and current.done + 1 < len(current.trace.entries):
                    height, width = board.piece.shape
                    orders, pauses = encode_orders(game, board, current.entry.orders)
                    lists[:, :height, :width, lane] = np.reshape(
                        [orders.order, orders.rank, pauses], (3, height, width)
                    )
                    cycles[lane] = current.move_on()
                    break
                yield current.index, difference
                held[lane] = None
        if not any(held):
            return
        state, cancelled = jax.tree.map(np.array, _step(game, state, lists, cycles))
        for current, lost_a_claim in zip(held, cancelled, strict=True):
            if current:
                current.cancelled |= bool(lost_a_claim)


@backend.jit
def _step(
    game: MicroRTS, state: State, lists: Int32[Any, "3 H W L"], cycles: Int32[Any, " L"]
) -> tuple[State, Bool[Array, " L"]]:
    """Player 0's orders, player 1's, then the cycles; and where a claim was cancelled."""
    order, rank, pause = lists
    key = noise.keys_from(np.zeros((len(cycles), 2), np.uint32))

    def issue(player: Array, state: State) -> State:
        return game.issue(state, player, Orders(order, rank), key, pause)

    issued = lax.fori_loop(0, 2, issue, state)
    claimed = codes.claims_cell(state.order) | codes.claims_cell(order.astype(np.uint8))
    return game.cycle(issued, key, cycles), union(claimed & (issued.order == codes.NONE))


def _start(trace: Trace, side: int) -> State:
    """The first entry on a padded board, with a Barracks of each player in an extra row."""
    entry = trace.entries[0]
    state = from_map(entry.position, MAX_CYCLES)
    widths = (0, side + 1 - entry.position.height), (0, side - entry.position.width)
    planes: dict[str, Any] = {
        name: np.pad(getattr(state, name), widths, constant_values=_PADDING.get(name, 0))
        for name in _PLANES
    }
    planes["piece"][side, :2] = Kind.BARRACKS | codes.PLAYER_0, Kind.BARRACKS | codes.PLAYER_1
    planes["hp"][side, :2] = 1
    planes["age"][side, :2] = state.last_age + 1, state.last_age + 2
    return state._replace(**planes, time=state.time + entry.time, last_age=state.last_age + 2)


@dataclasses.dataclass
class _Replay:
    """How far a trace has got."""

    index: int
    trace: Trace
    done: int = 0
    """How many entries have had their orders issued."""
    cancelled: bool = False

    @property
    def entry(self) -> Entry:
        return self.trace.entries[self.done]

    def move_on(self) -> int:
        """Goes to the next entry, and gives the cycles until then."""
        before, self.done = self.entry.time, self.done + 1
        return self.entry.time - before

    def board(self, state: State, lane: int) -> State:
        """The game in a lane, without its padding."""
        one, position = take(state, lane), self.entry.position
        cropped = {n: getattr(one, n)[: position.height, : position.width] for n in _PLANES}
        return one._replace(**cropped)

    def compare(self, board: State) -> Difference | None:
        difference = next(_differences(self.entry, board), None)
        if difference is None:
            return None
        return difference._replace(
            note="; ".join(filter(None, [difference.note, *self._doubts(board)]))
        )

    def _doubts(self, board: State) -> Iterator[str]:
        table, past = self.trace.table, self.trace.entries[: self.done]
        dice = any(table[kind].min_damage < table[kind].max_damage for kind in MOBILE)
        if dice and any(order.verb == Verb.ATTACK for entry in past for order in entry.orders):
            yield "may be due to chance: damage is random, and a trace does not record the dice"
        if self.cancelled and table.conflict == Conflict.CANCEL_RANDOM:
            yield "may be due to chance: clashes are settled by a coin that a trace does not record"
        if past and past[0].time > 0:
            yield f"the trace starts at cycle {past[0].time}, without the orders then in progress"
        if board.last_age > MAX_AGE:
            yield f"the replay stopped at cycle {board.time}: it can number {MAX_AGE:,} units"


def _differences(entry: Entry, board: State) -> Iterator[Difference]:
    """Units by cell in reading order, then banks, ages, and orders to units that are not idle."""
    time, expected, actual = entry.time, entry.position.units, units_of(board)
    if expected != actual:
        wanted, found = ({(u.y, u.x): _fields(u) for u in units} for units in (expected, actual))
        for y, x in sorted(wanted | found):
            want, have = (cells.get((y, x), {"kind": "empty"}) for cells in (wanted, found))
            for field in want:
                if field in have and want[field] != have[field]:
                    yield Difference(time, (x, y), field, want[field], have[field])
    for player, banks in enumerate(zip(entry.position.banks, board.bank.tolist(), strict=True)):
        if banks[0] != banks[1]:
            yield Difference(time, None, f"bank{player}", *banks)
    if expected != actual:
        ages = {unit: age for age, unit in enumerate(actual, 1)}
        for age, unit in enumerate(expected, 1):
            if ages.get(unit, age) != age:
                yield Difference(time, (unit.x, unit.y), "age", age, ages[unit])
    ordered = set()
    for x, y, *_ in entry.orders:
        if board.order[y, x] != codes.IDLE:
            verb, until = Verb(codes.VERBS[board.order[y, x]]), time + int(board.wait[y, x])
            yield Difference(time, (x, y), "order", "idle", f"{verb.name} until cycle {until}")
        if (x, y) in ordered and codes.is_owned(board.piece[y, x]):
            note = "the unit has two orders in one entry, and jaxrts ignores orders to busy units"
            yield Difference(time, (x, y), "order", "idle", "busy", note)
        ordered.add((x, y))


def _fields(unit: Unit) -> dict[str, int | str]:
    return {"kind": unit.kind.label, "owner": unit.owner, "hp": unit.hp, "load": unit.load}
