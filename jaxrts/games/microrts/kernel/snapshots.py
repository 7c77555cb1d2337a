"""Copies of a position, which cost its units and not the board's area."""

import numpy as np

from jaxrts.compute.scalar.bits import sort, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import U8, Span, copy, fill, offset_of, part, size_of, view
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel import wheel
from jaxrts.games.microrts.kernel.cycle import count_in
from jaxrts.games.microrts.kernel.model import (
    AREA,
    CLAIMED,
    DEAD,
    FREE,
    WHEEL,
    Game,
    Unit,
    idle_words,
    set_idle,
)

_BLOCK = offset_of(Game, "link") + 2 * WHEEL
_UNIT = size_of(Unit)
_SLOTS_AT = offset_of(Game, "slots") // 8
LARGEST_SNAPSHOT = _BLOCK + (_UNIT + 4) * AREA
"""Of a position that has just been loaded or compacted."""


@inline
def snapshot_size(game: Game) -> int:
    """In bytes: a multiple of 8."""
    return _head(game.slots) + 16 * idle_words(game) + _UNIT * game.slots


@inline
def _head(slots: int) -> int:
    return _BLOCK + 2 * slots + 7 & ~7


@scalar
def save(game: Game, snapshot: Span[U8]) -> None:
    head, idle, units = _head(game.slots), 16 * idle_words(game), _UNIT * game.slots
    copy(snapshot, view(game, np.uint8), head)
    copy(part(snapshot, head, idle), view(game.idle, np.uint8), idle)
    copy(part(snapshot, head + idle, units), view(game.units, np.uint8), units)


@scalar
def restore(game: Game, snapshot: Span[U8]) -> None:
    """Goes back to a position that was saved on the same terrain."""
    lift_units(game)
    slots = view(snapshot, np.int64)[_SLOTS_AT]
    head, idle, units = _head(slots), 16 * ((slots >> 6) + 1), _UNIT * slots
    copy(view(game, np.uint8), snapshot, head)
    copy(view(game.idle, np.uint8), part(snapshot, head, idle), idle)
    copy(view(game.units, np.uint8), part(snapshot, head + idle, units), units)
    for slot in range(slots):
        unit = game.units[slot]
        game.board[unit.cell] = game.rules.traits[unit.piece & ~DEAD].look
        game.board[unit.target] |= where(unit.order < codes.HARVEST, CLAIMED, 0)
        game.slot_at[unit.cell] = slot


@inline
def lift_units(game: Game) -> None:
    """Leaves only the terrain on the board."""
    for slot in range(game.slots):
        unit = game.units[slot]
        game.board[unit.cell] = FREE
        game.board[where(unit.order < codes.HARVEST, unit.target, unit.cell)] = FREE


@scalar
def compact(game: Game) -> None:
    """Frees the slots of the dead."""
    kept = 0
    for slot in range(game.slots):
        if not game.units[slot].piece & DEAD:
            if kept < slot:
                copy(part(game.units, kept, 1), part(game.units, slot, 1), 1)
            kept += 1
    game.slots = kept
    index_units(game)


@scalar
def index_units(game: Game) -> None:
    """Derives the counts, the idle bits and the wheel from `units`, of which none is dead."""
    fill(game.alive, 0)
    fill(game.census, 0)
    fill(game.claimed, 0)
    fill(part(game.idle, 0, 2 * idle_words(game)), 0)
    busy = game.wheel = 0
    for spoke in range(WHEEL):
        game.tail[spoke] = spoke
    for slot in range(game.slots):
        unit = game.units[slot]
        game.slot_at[unit.cell] = slot
        count_in(game, unit.piece, 1)
        if unit.order != codes.IDLE:
            game.claimed[unit.piece >> 5] += game.rules.cost[unit.order]
            game.keys[busy] = unit.turn << 16 | slot
            busy += 1
        elif unit.piece & codes.OWNED:
            set_idle(game, slot, unit.piece >> 5)
    sort(game.keys, busy)
    for turn in range(busy):
        slot = game.keys[turn] & 0xFFFF
        game.units[slot].turn = turn
        wheel.append(game, slot, game.units[slot].due)
    game.turns = busy
