"""Replaying traces on the array engine, through `MicroRTS.issue` and `MicroRTS.cycle`.

Boards are padded with walls to one of two sizes, so a unit table needs at most two compilations.
Each player has a Barracks walled into the padding. That keeps the game running, because the Java
engine, and so a trace, can go on after a player is out. Axis: `L` traces replayed together.
"""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts.compute import backend, noise
from jaxrts.compute.engines import kernel_obstacle
from jaxrts.errors import InputError
from jaxrts.game import NO_ORDER, Orders, take
from jaxrts.games.grid import union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.differences import Difference, first_difference
from jaxrts.games.microrts.formats import Entry, Trace
from jaxrts.games.microrts.game import MicroRTS
from jaxrts.games.microrts.listing import encode_orders
from jaxrts.games.microrts.maps import MAX_SIDE
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.state import MAX_CYCLES, State
from jaxrts.games.microrts.units import Kind, Verb

_LANES_BY_SIDE = {16: 8, MAX_SIDE: 1}
_PLANES = ("piece", "hp", "load", "age", "order", "wait", "rank")
_PADDING = {"piece": codes.WALL, "order": codes.IDLE}


def padded_side(trace: Trace) -> int:
    """The side of the padded board on which the trace is replayed."""
    position = trace.entries[0].position
    return min(side for side in _LANES_BY_SIDE if side >= max(position.width, position.height))


def replay(
    traces: Sequence[Trace], names: Sequence[str]
) -> Iterator[tuple[int, Difference | None]]:
    """The index and first difference of each trace. All share a table and a `padded_side`."""
    game, side = MicroRTS(traces[0].table, "arrays"), padded_side(traces[0])
    lanes = _LANES_BY_SIDE[side]
    waiting = collections.deque(sorted(enumerate(traces), key=lambda t: -len(t[1].entries)))
    held: list[_Replay | None] = [None] * lanes
    richest = max(traces, key=_largest_pile)  # Only a large pile makes `load` 32 bits wide.
    state = jax.tree.map(lambda field: np.stack([field] * lanes, -1), _start(richest, side))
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
                difference = first_difference(current.trace, current.done, board, current.cancelled)
                if difference is None and current.done + 1 < len(current.trace.entries):
                    _refuse_busy_units(current.entry, board, names[current.index])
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
    """Issues player 0's orders and player 1's, and lets cycles pass. Flags cancelled claims."""
    order, rank, pause = lists
    key = noise.keys_from(np.zeros((len(cycles), 2), np.uint32))

    def issue(player: Array, state: State) -> State:
        return game.issue(state, player, Orders(order, rank), key, pause)

    issued = lax.fori_loop(0, 2, issue, state)
    claimed = codes.claims_cell(state.order) | codes.claims_cell(order.astype(np.uint8))
    return game.cycle(issued, key, cycles), union(claimed & (issued.order == codes.NONE))


def _largest_pile(trace: Trace) -> int:
    return max((unit.load for unit in trace.entries[0].position.units), default=0)


def _refuse_busy_units(entry: Entry, board: State, name: str) -> None:
    ordered = set()
    for x, y, *_ in entry.orders:
        if board.order[y, x] != codes.IDLE:
            verb, until = (
                Verb(codes.ALL_VERBS[board.order[y, x]]),
                entry.time + int(board.wait[y, x]),
            )
            cause = f"gets an order during its {verb.name}, which lasts until cycle {until}"
        elif (x, y) in ordered and codes.is_owned(board.piece[y, x]):
            cause = "gets two orders"
        else:
            ordered.add((x, y))
            continue
        raise InputError(
            f"{name}: at cycle {entry.time} the unit at ({x}, {y}) {cause}. Only the kernel "
            f"plays orders to busy units, and {kernel_obstacle() or 'the engine is `arrays`'}"
        )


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
    """The progress of one trace's replay."""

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
