"""Playing games again, and keeping them as traces. Axes: `N` games, `n` games of one batch."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Int, Key

from jaxrts import schedule
from jaxrts.errors import InputError
from jaxrts.fixtures import Fixtures
from jaxrts.game import Ending, Orders, take
from jaxrts.games.microrts.formats.traces import MAX_ENTRIES, Entry, Trace
from jaxrts.games.microrts.game import MicroRTS
from jaxrts.games.microrts.listing import decode_orders
from jaxrts.games.microrts.positions import to_map
from jaxrts.games.microrts.state import State
from jaxrts.policy import Policy

_BATCH_CELLS = 4096
"""A batch's games are held whole, so it has at most this many cells."""


class Moment(NamedTuple):
    state: State
    orders: tuple[Orders, ...]


def record(
    game: MicroRTS,
    starts: State,
    first: Policy,
    second: Policy,
    keys: Key[Array, " N"],
    *,
    start: Int[ArrayLike, " #N"] | None = None,
    seat: Int[ArrayLike, " #N"] = 0,
) -> Iterator[Trace]:
    """The traces of the games that `jaxrts.play` plays with the same arguments, in order."""
    fixtures = Fixtures.checked(game, starts, first, second, keys, start, seat)
    for seats, moments in in_batches(game, fixtures):
        for lane, own_seat in enumerate(seats):
            yield Trace(game.table, tuple(_entries(moments, lane, own_seat)))


def in_batches(game: MicroRTS, fixtures: Fixtures) -> Iterator[tuple[Any, list[Moment]]]:
    """The seats and the events of some games at a time. Any further lanes are padding."""
    games, cells = len(fixtures.seat), fixtures.starts.piece[..., 0].size
    lanes = 1 if games <= 4 else min(max(_BATCH_CELLS // cells, 1), 64)
    for begin in range(0, games, lanes):
        numbers = np.arange(begin, min(begin + lanes, games))
        batch = fixtures.subset(np.resize(numbers, lanes))
        yield batch.seat[: len(numbers)], list(_moments(game, batch, len(numbers)))


def _moments(game: MicroRTS, batch: Fixtures, real: int) -> Iterator[Moment]:
    """Every event of the games, and last their ends, with no orders. Further lanes are padding."""
    state, keys = take(batch.starts, batch.start), batch.keys
    for _ in range(MAX_ENTRIES):
        ending = np.asarray(game.status(state).ending)
        if (ending > Ending.LIMIT).any():
            raise InputError(f"a game ended with {Ending(ending.max()).name}, and has no trace")
        if not (ending == Ending.RUNNING).any():
            yield Moment(state, ())
            return
        orders = tuple(
            schedule.orders_of(game, policy, state, batch.seat ^ side, keys, real)
            for side, policy in enumerate((batch.first, batch.second))
        )
        yield Moment(state, orders)
        state = jax.device_get(game.step(state, orders, keys, batch.seat))  # type: ignore[arg-type]
    raise InputError(f"a game is too long for a trace, which has at most {MAX_ENTRIES:,} entries")


def _entries(moments: list[Moment], lane: int, seat: int) -> Iterator[Entry]:
    shown = None
    for moment, following in zip(moments, [*moments[1:], None], strict=True):
        state = take(moment.state, lane)
        position = to_map(state)
        ids = tuple(int(state.age[unit.y, unit.x]) for unit in position.units)
        if following is None or following.state.time[lane] == state.time:
            yield Entry(int(state.time), position, (), ids)
            return
        owner = state.owner
        orders = [
            order
            for player in (0, 1)
            for order in decode_orders(state, take(moment.orders[player ^ seat], lane))
            if owner[order.y, order.x] == player and state.wait[order.y, order.x] == 0
        ]
        if orders or position != shown:
            yield Entry(int(state.time), position, tuple(orders), ids)
        shown = position
