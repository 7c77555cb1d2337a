"""Replaying Java's games on the kernel and on the array engine, and comparing every state.

Axes: `L` lanes, each of which replays one game at a time; `N` rows of units or of orders.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax
from jaxtyping import Bool, Int, Int16, Int32

from jaxrts.compute import backend, noise
from jaxrts.compute.direct import Control
from jaxrts.game import NO_ORDER, Orders, Status, take
from jaxrts.games.microrts import Map, MicroRTS, State, codes
from jaxrts.games.microrts.kernel.host import replays
from jaxrts.games.microrts.positions import from_map
from jaxrts.interop.verification.mix import size_of
from jaxrts.interop.verification.recorder import JavaGame

_PLANES = "piece", "hp", "load", "age", "order", "wait", "rank"
_PADDING = {"piece": codes.WALL, "order": codes.IDLE}
_COMPARED = "piece", "hp", "load", "order", "wait"


class Replayed(NamedTuple):
    """How far an engine followed a game."""

    agreed: int
    """How many states were Java's."""
    board: State | None = None
    """The engine's next state, if that differs."""
    outcome: tuple[int, int] | None = None
    """The engine's `Ending` and winner, if it followed the game to the last state."""


def on_kernel(game: JavaGame) -> Replayed:
    """Replays a whole game, orders to busy units included."""
    start = State._make(map(np.copy, _start(game.setup.map, game.setup.cycles)))
    end = replays.play_rows(game.setup.unit_table, start, game.rows, Control())
    if end.matched < len(game.rows.entries):
        return Replayed(end.matched, end.board)
    if end.board.time != game.rows.entries[-1, 0]:
        return Replayed(end.matched - 1, end.board)
    return Replayed(end.matched, outcome=(end.ending, end.winner))


def on_arrays(games: Sequence[JavaGame], control: Control) -> Iterator[tuple[int, Replayed]]:
    """Yields each game's index and replay, which stops at its first order to a busy unit.

    The games share a table and a `Size`. Walls fill out the smaller boards.
    """
    rules, size = MicroRTS(games[0].setup.unit_table, "arrays"), size_of(games[0].setup.map)
    starts = [_start(game.setup.map, game.setup.cycles, size.side) for game in games]
    log, lengths = _Log(games), [_playable(game) for game in games]
    waiting = sorted(range(len(games)), key=lengths.__getitem__)  # The longest go first.
    widest = max(starts, key=lambda start: start.load.itemsize)
    state = jax.tree.map(lambda field: np.stack([field] * size.lanes, -1), widest)
    state.limit[:] = 0  # A lane without a game rests.
    held, entry, last = np.full(size.lanes, -1), *np.zeros((2, size.lanes), np.int64)
    while not control.flag[0]:
        if waiting and (held < 0).any():
            state = jax.tree.map(np.array, state)
            for lane in np.flatnonzero(held < 0)[: len(waiting)]:
                held[lane] = index = waiting.pop()
                entry[lane] = log.first_entry[index]
                last[lane] = entry[lane] + lengths[index] - 1
                for field, fresh in zip(state, starts[index], strict=True):
                    field[..., lane] = fresh
        if not len(lanes := np.flatnonzero(held >= 0)):
            return
        same = log.agrees(state, lanes, entry[lanes])
        goes_on = same & (entry[lanes] < last[lanes])
        before, (state, status) = (
            state,
            _step(rules, state, *log.orders(state, lanes[goes_on], entry)),
        )
        state = State._make(map(np.asarray, state))
        for lane, agrees in zip(lanes[~goes_on], same[~goes_on], strict=True):
            index, held[lane] = int(held[lane]), -1
            agreed = int(entry[lane] - log.first_entry[index] + agrees)
            if not agrees:
                yield index, Replayed(agreed, _cropped(before, lane, games[index].setup.map))
            elif agreed < len(games[index].rows.entries):
                yield index, Replayed(agreed)
            else:
                ending, winner = (int(np.asarray(field)[lane]) for field in status)
                yield index, Replayed(agreed, outcome=(ending, winner))
        entry += 1


class _Log:
    """The rows of several games, end to end, to be read at one entry for each lane."""

    def __init__(self, games: Sequence[JavaGame]) -> None:
        entries, self._units, self._orders = map(
            np.concatenate, zip(*(game.rows for game in games), strict=True)
        )
        self._time, self._banks = entries[:, 0], entries[:, 1:3].T
        self._unit_count, self._order_count = entries[:, 3], entries[:, 4]
        self._first_unit, self._first_order = _firsts(entries[:, 3]), _firsts(entries[:, 4])
        self.first_entry = _firsts(np.array([len(game.rows.entries) for game in games]))

    def agrees(
        self, state: State, lanes: Int[np.ndarray, " L"], entry: Int[np.ndarray, " L"]
    ) -> Bool[np.ndarray, " L"]:
        """Whether each lane has its entry's time, banks, units, order of age and orders."""
        count = self._unit_count[entry]
        owner, place = _spread(count)
        units = self._units.take(self._first_unit[entry][owner] + place)
        cells = _flat_cells(state, units, lanes[owner])
        wrong = np.zeros(len(units), bool)
        for name in _COMPARED:
            wrong |= getattr(state, name).take(cells) != units[name]
        age = state.age.take(cells)
        wrong[1:] |= (age[1:] <= age[:-1]) & (place[1:] > 0)
        present = (state.piece != codes.EMPTY) & (state.piece != codes.WALL)
        same = present.sum((0, 1), np.uint16)[lanes] == count
        same &= state.time[lanes] == self._time[entry]
        same &= (state.bank[:, lanes] == self._banks[:, entry]).all(0)
        same[owner[wrong]] = False
        return same

    def orders(
        self, state: State, lanes: Int[np.ndarray, " N"], entries: Int[np.ndarray, " L"]
    ) -> tuple[Int16[np.ndarray, "3 H W L"], Int32[np.ndarray, " L"]]:
        """These lanes' orders as planes of codes, ranks and pauses, and the cycles to pass then."""
        entry = entries[lanes]
        owner, place = _spread(self._order_count[entry])
        unit, code, pause = self._orders[self._first_order[entry][owner] + place].T
        units = self._units.take(self._first_unit[entry][owner] + unit)
        planes = np.full((3, *state.piece.shape), NO_ORDER, np.int16)
        planes.reshape(3, -1)[:, _flat_cells(state, units, lanes[owner])] = code, place, pause
        cycles = np.zeros(len(entries), np.int32)
        cycles[lanes] = self._time[entry + 1] - self._time[entry]
        return planes, cycles


@backend.jit
def _step(
    game: MicroRTS, state: State, planes: Int16[Any, "3 H W L"], cycles: Int32[Any, " L"]
) -> tuple[State, Status]:
    """Issues player 0's orders and player 1's, and lets cycles pass, with the key 0."""
    order, rank, pause = planes
    key = noise.keys_from(np.zeros((len(cycles), 2), np.uint32))

    def issue(player: Any, state: State) -> State:
        return game.issue(state, player, Orders(order, rank), key, pause)

    state = game.cycle(lax.fori_loop(0, 2, issue, state), key, cycles)
    return state, game.status(state)


def _playable(game: JavaGame) -> int:
    """How many of the game's states come before any order to a busy unit is issued."""
    first = game.first_interruption
    return len(game.rows.entries) if first is None else first + 1


@functools.lru_cache(maxsize=512)
def _start(position: Map, cycles: int, side: int | None = None) -> State:
    """A game's first state, filled out with walls to a square of `side` if that is given."""
    state = from_map(position, cycles)
    widths = [(0, (side or own) - own) for own in state.piece.shape]
    planes: dict[str, Any] = {
        name: np.pad(getattr(state, name), widths, constant_values=_PADDING.get(name, 0))
        for name in _PLANES
    }
    return state._replace(**planes)


def _cropped(state: State, lane: int, position: Map) -> State:
    one = take(state, lane)
    return one._replace(
        **{n: getattr(one, n)[: position.height, : position.width] for n in _PLANES}
    )


def _flat_cells(state: State, units: np.ndarray, lanes: Int[np.ndarray, " N"]) -> np.ndarray:
    """Where each unit's cell is in a flattened plane."""
    _, width, lane_count = state.piece.shape
    return (units["y"].astype(np.intp) * width + units["x"]) * lane_count + lanes


def _firsts(counts: Int[np.ndarray, " L"]) -> Int[np.ndarray, " L"]:
    """Where each run starts, if runs of these lengths lie end to end."""
    return np.cumsum(counts) - counts


def _spread(counts: Int[np.ndarray, " L"]) -> tuple[Int[np.ndarray, " N"], Int[np.ndarray, " N"]]:
    """For runs of these lengths, end to end: each item's run, and its place within that."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - _firsts(counts)[run]
