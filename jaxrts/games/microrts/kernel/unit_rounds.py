"""Playouts whose logits come from JAX, which calls the kernel in rounds.

In a round, each playout under way takes the logits of the units that it asked about, plays on, and
writes the views of its next units into the free rows. Further playouts begin while rows remain.
Between rounds a playout is a snapshot in `memory`, so a round costs its units and not the board.

`host.unit_rounds` shows the inputs and outputs. The operation is a `Job`.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from jaxrts.compute.noise import Purpose
from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import quotient
from jaxrts.compute.scalar.entry import Call, argument, result
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import (
    F32,
    I32,
    I64,
    U8,
    U16,
    Span,
    Struct,
    fill,
    part,
    size_of,
    view,
)
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel import unit_rows
from jaxrts.games.microrts.kernel.choose import list_idle, resolve
from jaxrts.games.microrts.kernel.cycle import next_event
from jaxrts.games.microrts.kernel.evaluate import ARMY_WORTH, BANK_WORTH, LOAD_WORTH, evaluate
from jaxrts.games.microrts.kernel.features import ALL_FEATURES, survey
from jaxrts.games.microrts.kernel.interface import QUEUE_BYTES, Job
from jaxrts.games.microrts.kernel.legal import list_legal
from jaxrts.games.microrts.kernel.lists import write_list
from jaxrts.games.microrts.kernel.model import Game, idle_words, is_running, later, number_of
from jaxrts.games.microrts.kernel.packing import Batch, attach, load, store
from jaxrts.games.microrts.kernel.snapshots import LARGEST_SNAPSHOT, compact, restore, save
from jaxrts.games.microrts.kernel.weighted import start_all
from jaxrts.games.microrts.state import NO_LIMIT
from jaxrts.games.microrts.unit_views import ROWS

_SETTINGS, _KEYS, _PLAYERS, _CYCLES, _FACTORS, _LOGITS = range(6)
_ASKED, _AROUND, _BANK, _FEATURES, _RESIDUALS, _MEMORY, _PROBLEMS, _FOUND, _PLAYED = range(9)


class _Settings(Struct):
    radius: I32
    each: I32
    """The playouts from each position, or 0 for one with the game's own key and limit."""
    room: I32
    """The bytes of `memory` for each playout under way."""


class _Queue(Struct):
    """The head of `memory`."""

    begun: I64
    count: I64
    places: Annotated[Span[U16], ROWS]
    """Places in `memory`: those of the `count` playouts under way, oldest first, then the free."""


class _Playout(Struct):
    """The head of a place. A byte for each idle unit's order follows, and then the snapshot."""

    number: I64
    start: I64
    until: I64
    drawn: I64
    """How many of the idle units have their order."""
    asked: I64
    """How many have that, or a row in this round."""
    row: I64
    """The first of those rows."""


class _Workspace(Struct):
    rows: I64
    """How many are in use."""
    memory: Span[U8]
    settings: Span[_Settings]
    views: unit_rows.Views
    orders: Annotated[Span[U8], 256]
    shares: Annotated[Span[I32], 256]
    freed: Annotated[Span[U16], ROWS]
    game: Game
    batch: Batch
    start: Annotated[Span[U8], LARGEST_SNAPSHOT]


_PLAYOUT_BYTES = size_of(_Playout)


def kernel() -> tuple[Callable[[Call], None], int]:
    return _run, size_of(_Workspace)


@scalar
def _run(call: Call) -> None:
    space, is_first = view(call.workspace, _Workspace)[0], len(argument(call, _LOGITS)) == 0
    attach(space.game, space.batch, call)
    space.rows, space.memory = 0, result(call, _MEMORY)
    space.settings = view(argument(call, _SETTINGS), _Settings)
    space.views.around = view(result(call, _AROUND), np.int16)
    space.views.bank = view(result(call, _BANK), np.int32)
    space.views.features, space.views.radius = result(call, _FEATURES), space.settings[0].radius
    fill(result(call, _RESIDUALS), 0)
    queue = view(space.memory, _Queue)[0]
    if is_first:
        queue.begun = queue.count = 0
        fill(result(call, _FOUND), 255)
        for place in range(ROWS):
            queue.places[place] = place
    _resume_all(space, call, queue)
    total = space.batch.lanes * max(space.settings[0].each, 1)
    while queue.begun < total and max(space.rows, queue.count) < ROWS:
        if not _begin(space, call, queue.places[queue.count], queue.begun):
            queue.count += 1
        queue.begun += 1
    view(result(call, _ASKED), np.int32)[0] = space.rows
    unit_rows.repeat_first(space.views, space.rows)


@inline
def _resume_all(space: _Workspace, call: Call, queue: _Queue) -> None:
    count, queue.count = queue.count, 0
    for i in range(count):
        place = queue.places[i]
        if _resume(space, call, place):
            space.freed[i - queue.count] = place
        else:
            queue.places[queue.count] = place
            queue.count += 1
    for i in range(queue.count, count):
        queue.places[i] = space.freed[i - queue.count]


@inline
def _room(space: _Workspace, place: int) -> Span[U8]:
    size = space.settings[0].room
    return part(space.memory, QUEUE_BYTES + place * size, size)


@inline
def _snapshot(game: Game, room: Span[U8]) -> Span[U8]:
    first = _PLAYOUT_BYTES + game.width * game.height + 7 & ~7
    return part(room, first, len(room) - first)


@scalar
def _lay_out(space: _Workspace, call: Call, number: int) -> None:
    """Puts the terrain of a playout's position on the board, and that position in `start`."""
    lane = quotient(number, max(space.settings[0].each, 1))
    if lane != space.batch.lane:
        result(call, _PROBLEMS)[lane] = load(space.game, space.batch, lane)
        if space.settings[0].each:
            space.game.limit = NO_LIMIT
        save(space.game, space.start)


@scalar
def _begin(space: _Workspace, call: Call, place: int, number: int) -> bool:
    game, room = space.game, _room(space, place)
    _lay_out(space, call, number)
    restore(game, space.start)
    own, cycles = view(room, _Playout)[0], view(argument(call, _CYCLES), np.int32)
    own.number, own.start, own.until = number, game.time, later(game, cycles[space.batch.lane])
    own.drawn = own.asked = 0
    return _play_on(space, call, room)


@scalar
def _resume(space: _Workspace, call: Call, place: int) -> bool:
    room = _room(space, place)
    own = view(room, _Playout)[0]
    if space.rows == ROWS and own.drawn == own.asked:
        return False
    _lay_out(space, call, own.number)
    restore(space.game, _snapshot(space.game, room))
    return _play_on(space, call, room)


@scalar
def _play_on(space: _Workspace, call: Call, room: Span[U8]) -> bool:
    """Plays until it needs logits, or has ended. Says whether it has ended."""
    game, own, lane = space.game, view(room, _Playout)[0], space.batch.lane
    key, each = view(argument(call, _KEYS), np.int64)[lane], space.settings[0].each
    key = noise.derive(key, own.number - lane * each) if each else key
    player = int(view(argument(call, _PLAYERS), np.int32)[lane] != 0)
    game.chosen, sound = 0, True
    while is_running(game) and game.time < own.until:
        if game.slots > game.width * game.height:
            compact(game)
        game.chosen = 0
        for side in range(2):
            if call.operation != Job.ACT.value or side == player:
                list_idle(game, side)
        sound = _draw_asked(space, call, room, key)
        if sound and _ask(space, own):
            save(game, _snapshot(game, room))
            return False
        if not sound or call.operation == Job.ACT.value:
            break
        for word in range(2 * idle_words(game)):
            game.idle[word] = 0
        start_all(game, key, game.chosen, False)
        next_event(game, key, own.until)
        own.drawn = own.asked = 0
    _finish(space, call, own, player, sound)
    return True


@inline
def _draw_asked(space: _Workspace, call: Call, room: Span[U8], key: int) -> bool:
    """Gives the choices the orders that have been drawn, now or before. False after a NaN."""
    game, own, width = space.game, view(room, _Playout)[0], space.game.rules.orders
    drawn, seed = (
        part(room, _PLAYOUT_BYTES, game.chosen),
        noise.seed(key, Purpose.DRAW.value, game.time),
    )
    for i in range(own.drawn, own.asked):
        unit, drawn[i] = game.units[game.choices[i].slot], codes.NONE
        legal = part(space.orders, 0, list_legal(game, unit, space.orders))
        if len(legal) > 1:
            logits = part(view(argument(call, _LOGITS), np.float32), own.row * width, width)
            total = unit_rows.share_out(logits, legal, space.shares)
            if total == 0:
                return False
            dice = noise.bits(seed, number_of(unit.cell))
            drawn[i] = unit_rows.draw(legal, space.shares, total, dice)
            if call.operation == Job.GRADIENT.value:
                _write_residuals(space, call, own, legal, total, drawn[i])
            own.row += 1
    own.drawn = own.asked
    for i in range(own.drawn):
        game.choices[i].order = drawn[i]
    return True


@inline
def _write_residuals(
    space: _Workspace, call: Call, own: _Playout, legal: Span[U8], total: int, drawn: int
) -> None:
    """The playout's factor times the gradient of the draw's log-probability by the logits."""
    width, factor = space.game.rules.orders, view(argument(call, _FACTORS), np.float32)[own.number]
    row: Span[F32] = part(view(result(call, _RESIDUALS), np.float32), own.row * width, width)
    for i in range(len(legal)):
        chance = np.float32(space.shares[i]) / np.float32(total)
        row[legal[i]] = factor * (np.float32(legal[i] == drawn) - chance)


@inline
def _ask(space: _Workspace, own: _Playout) -> bool:
    """Writes the views of the next units that have a choice. Says whether any unit must wait."""
    game, own.row = space.game, space.rows
    if len(space.views.features) and own.asked < game.chosen:
        survey(game, ALL_FEATURES)
    while own.asked < game.chosen and space.rows < ROWS:
        unit, own.asked = game.units[game.choices[own.asked].slot], own.asked + 1
        if list_legal(game, unit, space.orders) > 1:
            unit_rows.write(game, unit, space.views, space.rows)
            space.rows += 1
    return own.asked < game.chosen or space.rows > own.row


@scalar
def _finish(space: _Workspace, call: Call, own: _Playout, player: int, sound: bool) -> None:
    game, batch = space.game, space.batch
    if call.operation == Job.ACT.value:
        resolve(game, player, 0)
        write_list(game, batch, view(result(call, _FOUND), np.int32), sound)
        return
    game.fault |= not sound
    if call.operation == Job.VALUES.value:
        value = evaluate(game, player, BANK_WORTH, LOAD_WORTH, ARMY_WORTH)
        view(result(call, _FOUND), np.float32)[own.number] = value
        view(result(call, _PLAYED), np.int32)[own.number] = game.time - own.start
    elif call.operation == Job.PLAYOUT.value:
        if result(call, _PROBLEMS)[batch.lane]:
            batch.fault[batch.lane] = True
        else:
            store(game, batch)
