"""Between the protocol's `Orders`, which have an entry for each cell, and `Game.choices`."""

import numpy as np

from jaxrts.compute.scalar.bits import sort
from jaxrts.compute.scalar.entry import Call, argument
from jaxrts.compute.scalar.functions import scalar
from jaxrts.compute.scalar.memory import I32, Span, Struct, view
from jaxrts.game import BROKEN, NO_ORDER
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.model import Game, belongs, index_of, is_running
from jaxrts.games.microrts.kernel.packing import Batch
from jaxrts.games.microrts.state import NOTES
from jaxrts.games.microrts.units import MAX_AMOUNT

LIST_INPUTS = 4


class OrderList(Struct):
    """One player's `Orders` for a whole batch. An absent field is empty."""

    order: Span[I32]
    rank: Span[I32]
    notes: Span[I32]
    pause: Span[I32]
    """One for all, or one for each entry of `order`."""


@scalar
def take_list(given: OrderList, call: Call, first: int) -> None:
    """Points at `LIST_INPUTS` inputs of a call."""
    given.order = view(argument(call, first), np.int32)
    given.rank = view(argument(call, first + 1), np.int32)
    given.notes = view(argument(call, first + 2), np.int32)
    given.pause = view(argument(call, first + 3), np.int32)


@scalar
def read_list(
    game: Game, batch: Batch, given: OrderList, player: int, busy_too: bool, trusted: bool
) -> bool:
    """Adds the orders of the player's idle units to the choices, in order of issue.

    Returns False if one of them is no order at all. The ranks are kept as places if `trusted`, and
    are otherwise counted from 1.
    """
    if not is_running(game):
        return True
    for note in range(NOTES if len(given.notes) else 0):
        game.notes[NOTES * player + note] = given.notes[note * batch.lanes + batch.lane]
    count, sound = 0, True
    for slot in range(game.slots):
        unit = game.units[slot]
        if belongs(unit, player) and (busy_too or unit.order == codes.IDLE):
            at = index_of(game, unit.cell) * batch.lanes + batch.lane
            if 0 <= given.order[at] < game.rules.orders:
                game.keys[count] = (given.rank[at] if len(given.rank) else 0) << 16 | slot
                count += 1
            else:
                sound &= given.order[at] == NO_ORDER
    sort(game.keys, count)
    for i in range(count):
        choice, unit = game.choices[game.chosen + i], game.units[game.keys[i] & 0xFFFF]
        at = index_of(game, unit.cell) * batch.lanes + batch.lane
        choice.slot, choice.order = game.keys[i] & 0xFFFF, given.order[at]
        choice.wait = min(max(given.pause[at if len(given.pause) > 1 else 0], 1), MAX_AMOUNT)
        choice.place = unit.age if len(given.rank) == 0 else given.rank[at] if trusted else i + 1
    game.chosen += count
    return sound


@scalar
def write_list(game: Game, batch: Batch, order: Span[I32], sound: bool) -> None:
    """Writes the choices among entries of `NO_ORDER`; or `BROKEN` everywhere, unless `sound`."""
    for i in range(game.chosen):
        choice = game.choices[i]
        index = index_of(game, game.units[choice.slot].cell)
        order[index * batch.lanes + batch.lane] = choice.order
    for index in range(0 if sound else game.width * game.height):
        order[index * batch.lanes + batch.lane] = BROKEN
