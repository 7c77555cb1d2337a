"""Between a batch of `State`s, which has the batch last, and one `Game`.

The plane of pieces is read once for every 64 games, a vector at a time. All else is read and
written only at the cells that hold units.
"""

from typing import Annotated

import numpy as np

from jaxrts.compute.library import ON_GPU
from jaxrts.compute.scalar.bits import equal_bytes, lowest_bit, quotient, sort
from jaxrts.compute.scalar.entry import Call, argument
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import I16, I32, I64, U8, U16, Span, Struct, fill, part, view
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.interface import BATCH_INPUTS, Problem
from jaxrts.games.microrts.kernel.model import (
    AREA,
    BASE,
    CLAIMED,
    DEAD,
    FREE,
    KINDS,
    RESOURCE,
    RIM,
    STRIDE,
    Game,
    Unit,
    cell_at,
    duration,
    index_of,
)
from jaxrts.games.microrts.kernel.snapshots import index_units, lift_units
from jaxrts.games.microrts.kernel.table import read_table
from jaxrts.games.microrts.state import KEEPS_PLACES, NOTES

_BLOCK_BITS = 0 if ON_GPU else 6  # On a GPU, the neighbouring games are other threads'.
_BLOCK = 1 << _BLOCK_BITS
_NO_LANE = -_BLOCK - 1


class Batch(Struct):
    """The fields of `State`, flat, and what has been seen of them."""

    piece: Span[U8]
    hp: Span[I16]
    load: Span[U8]
    """Of 16 or of 32 bits a cell."""
    age: Span[U16]
    order: Span[U8]
    wait: Span[I16]
    rank: Span[U16]
    bank: Span[I32]
    time: Span[I32]
    limit: Span[I32]
    last_age: Span[I32]
    last_rank: Span[I32]
    cancel_old: Span[U8]
    fault: Span[U8]
    unseen: Span[U8]
    notes: Span[I32]
    lanes: I64
    """How many games there are."""
    lane: I64
    """Which of them is on the board."""
    words: I64
    found: I64
    """How many `cells` there are."""
    marks: Annotated[Span[I64], _BLOCK * AREA // 64]
    """For each game of a block, `words` of bits: the cells with units or walls of its own."""
    cells: Annotated[Span[U16], AREA]
    """The marked cells of the game on the board, in reading order."""
    cell_of: Annotated[Span[U16], AREA]
    """From reading order to the board, for marked cells."""


@scalar
def attach(game: Game, batch: Batch, call: Call) -> None:
    """Takes the table and the batch from the last inputs of a call."""
    at = -BATCH_INPUTS
    shape = view(argument(call, at), np.int32)
    game.height, game.width, batch.lanes, batch.lane = shape[0], shape[1], shape[2], _NO_LANE
    batch.words = game.height * game.width + 63 >> 6
    if call.is_first:
        read_table(game.rules, argument(call, at + 1))
    batch.piece, batch.hp = argument(call, at + 2), view(argument(call, at + 3), np.int16)
    batch.load, batch.age = argument(call, at + 4), view(argument(call, at + 5), np.uint16)
    batch.order, batch.wait = argument(call, at + 6), view(argument(call, at + 7), np.int16)
    batch.rank = view(argument(call, at + 8), np.uint16)
    batch.bank = view(argument(call, at + 9), np.int32)
    batch.time = view(argument(call, at + 10), np.int32)
    batch.limit = view(argument(call, at + 11), np.int32)
    batch.last_age = view(argument(call, at + 12), np.int32)
    batch.last_rank = view(argument(call, at + 13), np.int32)
    batch.cancel_old, batch.fault = argument(call, at + 14), argument(call, at + 15)
    batch.unseen, batch.notes = argument(call, at + 16), view(argument(call, at + 17), np.int32)


@scalar
def load(game: Game, batch: Batch, lane: int) -> int:
    """Puts one game on the board, and gives its `Problem`. With one, the game is a bare fault."""
    if lane >> _BLOCK_BITS == batch.lane >> _BLOCK_BITS:
        lift_units(game)
        for i in range(batch.found):
            game.board[batch.cell_of[batch.cells[i]]] = FREE
    else:
        _survey(game, batch, lane & -_BLOCK)
    batch.lane, lanes = lane, batch.lanes
    game.time, game.limit = batch.time[lane], batch.limit[lane]
    game.last_age, game.last_rank = batch.last_age[lane], max(batch.last_rank[lane], 0)
    game.keeps_places = batch.last_rank[lane] < 0
    game.cancel_old, game.fault = batch.cancel_old[lane], batch.fault[lane]
    game.unseen, game.slots = batch.unseen[lane], 0
    game.bank[0], game.bank[1] = batch.bank[lane], batch.bank[lanes + lane]
    for note in range(2 * NOTES):
        game.notes[note] = batch.notes[note * lanes + lane]
    problem = _read_units(game, batch)
    if min(game.time, game.last_age) < 0:
        problem = Problem.COUNTER.value
    if problem:
        lift_units(game)
        game.slots, game.fault = 0, True
    index_units(game)
    return problem


@scalar
def store(game: Game, batch: Batch) -> None:
    """Writes the game over the one that was loaded, which cannot be loaded again."""
    _erase_units(game, batch)
    _write(game, batch, batch.lane)


@scalar
def store_as(game: Game, batch: Batch, lane: int) -> None:
    """Writes the game over a copy, in another lane, of the one that was loaded."""
    loaded, batch.lane = batch.lane, lane
    store(game, batch)
    batch.lane = loaded


@scalar
def _survey(game: Game, batch: Batch, first: int) -> None:
    """Lays out the walls that a block of games shares, and marks each one's other pieces."""
    width, lanes, piece = game.width, batch.lanes, batch.piece
    count, area = min(lanes - first, _BLOCK), width * game.height
    everyone = (1 << count) - 1 if count < 64 else -1
    fill(part(game.board, 0, (game.height + 2 * RIM) * STRIDE), 0)
    for y in range(game.height):
        fill(part(game.board, cell_at(0, y), width), FREE)
    fill(part(batch.marks, 0, count * batch.words), 0)
    index, in_vector = 0, max(quotient(64, lanes), 1)
    while index < area:
        at, empty, walls = index * lanes + first, 0, 0
        if not ON_GPU and at + 64 <= len(piece):
            empty = equal_bytes(piece, at, codes.EMPTY)
            if empty == -1:
                index += in_vector
                continue
            walls = equal_bytes(piece, at, codes.WALL)
        else:
            for i in range(count):
                empty |= (piece[at + i] == codes.EMPTY) << i
                walls |= (piece[at + i] == codes.WALL) << i
        present = everyone & ~empty
        if present:
            y = quotient(index, width)
            batch.cell_of[index] = cell = cell_at(index - y * width, y)
            if walls & everyone == everyone:
                game.board[cell], present = 0, 0
        while present:
            batch.marks[lowest_bit(present) * batch.words + (index >> 6)] |= 1 << (index & 63)
            present &= present - 1
        index += 1


@scalar
def _read_units(game: Game, batch: Batch) -> int:
    lane, lanes, units, batch.found = batch.lane, batch.lanes, 0, 0
    for word in range(batch.words):
        marks = batch.marks[(lane & _BLOCK - 1) * batch.words + word]
        while marks:
            index = 64 * word + lowest_bit(marks)
            marks &= marks - 1
            batch.cells[batch.found] = index
            batch.found += 1
            game.board[batch.cell_of[index]] = 0
            if batch.piece[index * lanes + lane] != codes.WALL:
                game.keys[units] = batch.age[index * lanes + lane] << 16 | index
                units += 1
    sort(game.keys, units)
    for slot in range(units):
        index = game.keys[slot] & 0xFFFF
        problem = _read_unit(game, batch, game.units[slot], index)
        if problem:
            return problem
        game.slots = slot + 1
    return Problem.NONE.value


@inline
def _read_unit(game: Game, batch: Batch, unit: Unit, index: int) -> int:
    at = index * batch.lanes + batch.lane
    piece, order, wait = batch.piece[at], batch.order[at], batch.wait[at]
    unit.cell, unit.piece, unit.order = batch.cell_of[index], piece, order
    unit.hp, unit.age, unit.rank = batch.hp[at], batch.age[at], batch.rank[at]
    unit.load = (
        view(batch.load, np.int32)[at] if _is_wide(batch) else view(batch.load, np.int16)[at]
    )
    unit.target, unit.due = unit.cell + game.rules.offset[order], game.time + wait
    if not (piece == RESOURCE or (piece >> 4 in (1, 2) and BASE <= piece & 15 < KINDS)):
        return Problem.PIECE.value
    if unit.hp <= 0:
        return Problem.HIT_POINTS.value
    if unit.load < 0:
        return Problem.LOAD.value
    if order != codes.IDLE:
        if order >= game.rules.orders or piece == RESOURCE:
            return Problem.ORDER.value
        if wait <= 0:
            return Problem.WAIT.value
        issued = 0 if game.keeps_places else wait - duration(game, piece, order)
        unit.turn = issued << 16 | unit.rank
    if order < codes.HARVEST:
        if game.board[unit.target] != FREE:
            return Problem.CLAIM.value
        game.board[unit.target] = FREE | CLAIMED
    game.board[unit.cell] = game.rules.traits[piece].look
    return Problem.NONE.value


@inline
def _is_wide(batch: Batch) -> bool:
    return len(batch.load) > 2 * len(batch.piece)


@inline
def _erase_units(game: Game, batch: Batch) -> None:
    for i in range(batch.found):
        at = batch.cells[i] * batch.lanes + batch.lane
        if batch.piece[at] != codes.WALL:
            batch.piece[at], batch.order[at] = codes.EMPTY, codes.IDLE
            batch.hp[at] = batch.age[at] = batch.wait[at] = batch.rank[at] = 0
            _write_load(batch, at, 0)


@inline
def _write_load(batch: Batch, at: int, amount: int) -> None:
    if _is_wide(batch):
        view(batch.load, np.int32)[at] = amount
    else:
        view(batch.load, np.int16)[at] = amount


@inline
def _write(game: Game, batch: Batch, lane: int) -> None:
    lanes = batch.lanes
    if game.keeps_places:
        _rank_by_turn(game)
    for slot in range(game.slots):
        unit = game.units[slot]
        if not unit.piece & DEAD:
            at, busy = index_of(game, unit.cell) * lanes + lane, unit.order != codes.IDLE
            batch.piece[at], batch.order[at] = unit.piece, unit.order
            batch.hp[at], batch.age[at] = unit.hp, unit.age
            batch.wait[at], batch.rank[at] = (unit.due - game.time) * busy, unit.rank * busy
            _write_load(batch, at, unit.load)
    batch.time[lane], batch.limit[lane], batch.last_age[lane] = game.time, game.limit, game.last_age
    batch.last_rank[lane] = KEEPS_PLACES if game.keeps_places else game.last_rank
    batch.cancel_old[lane], batch.fault[lane] = game.cancel_old, game.fault
    batch.unseen[lane] = game.unseen
    batch.bank[lane], batch.bank[lanes + lane] = game.bank[0], game.bank[1]
    for note in range(2 * NOTES):
        batch.notes[note * lanes + lane] = game.notes[note]


@scalar
def _rank_by_turn(game: Game) -> None:
    """Numbers all orders in progress from 1, in the order in which they complete."""
    busy = 0
    for slot in range(game.slots):
        if game.units[slot].order != codes.IDLE:
            game.keys[busy] = game.units[slot].turn << 16 | slot
            busy += 1
    sort(game.keys, busy)
    for i in range(busy):
        game.units[game.keys[i] & 0xFFFF].rank = i + 1
