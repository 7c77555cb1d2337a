"""The timing wheel: for each of the next 64 cycles, a list of the orders that may then be due.

A longer order stays in its list for further turns of the wheel.
"""

from jaxrts.compute.scalar.bits import lowest_bit, shift_down
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.games.microrts.kernel.model import WHEEL, Game


@inline
def append(game: Game, slot: int, due: int) -> None:
    """Schedules a unit's order after all others of that cycle."""
    spoke = due & WHEEL - 1
    game.link[game.tail[spoke]] = WHEEL + slot
    game.tail[spoke] = WHEEL + slot
    game.wheel |= 1 << spoke


@scalar
def insert(game: Game, slot: int) -> None:
    """Schedules a unit's order at the place of its turn."""
    unit = game.units[slot]
    at = spoke = unit.due & WHEEL - 1
    while at != game.tail[spoke] and game.units[game.link[at] - WHEEL].turn < unit.turn:
        at = game.link[at]
    if at == game.tail[spoke]:
        append(game, slot, unit.due)
    else:
        game.link[WHEEL + slot], game.link[at] = game.link[at], WHEEL + slot


@scalar
def remove(game: Game, slot: int) -> None:
    """Takes a unit's order off the wheel."""
    at = spoke = game.units[slot].due & WHEEL - 1
    while game.link[at] != WHEEL + slot:
        at = game.link[at]
    game.link[at] = game.link[WHEEL + slot]
    if game.tail[spoke] == WHEEL + slot:
        game.tail[spoke] = at
        if at == spoke:
            game.wheel &= ~(1 << spoke)


@inline
def next_time(game: Game) -> int:
    """The next cycle whose list is not empty, or the one after a whole turn of the wheel."""
    by = game.time + 1 & WHEEL - 1
    return game.time + 1 + lowest_bit(shift_down(game.wheel, by) | game.wheel << (-by & WHEEL - 1))
