"""Fog of war: what a player sees, and the game without the rest."""

from jaxrts.compute.scalar.bits import sort
from jaxrts.compute.scalar.functions import scalar
from jaxrts.compute.scalar.memory import U8, Span
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.cycle import remove
from jaxrts.games.microrts.kernel.model import (
    DEAD,
    Game,
    belongs,
    coordinates,
    duration,
    index_of,
)
from jaxrts.games.microrts.state import MAX_AGE, MAX_RANK, NOTES

_LAST = 1 << 40


@scalar
def mark_visible(game: Game, player: int, seen: Span[U8], first: int, step: int) -> None:
    """Sets `seen[first + step * cell]` for each cell, in reading order, that the player sees."""
    for slot in range(game.slots):
        unit = game.units[slot]
        if belongs(unit, player):
            (x, y), sight = coordinates(unit.cell), game.rules.traits[unit.piece].sight
            for row in range(max(y - sight, 0), min(y + sight + 1, game.height)):
                across = sight
                while across * across + (row - y) * (row - y) > sight * sight:
                    across -= 1
                for at in range(max(x - across, 0), min(x + across + 1, game.width)):
                    seen[first + step * (row * game.width + at)] = 1


@scalar
def hide(game: Game, seen: Span[U8]) -> None:
    """Removes the units on the cells that are not `seen`."""
    for slot in range(game.slots):
        unit = game.units[slot]
        if not (unit.piece & DEAD or seen[index_of(game, unit.cell)]):
            remove(game, slot)


@scalar
def observe(game: Game, player: int, seen: Span[U8]) -> None:
    """Hides what the player does not see, and counts ages and ranks afresh."""
    game.unseen |= (game.alive[1 - player] > 0) * (codes.PLAYER_1 >> player)
    hide(game, seen)
    units = orders = 0
    for slot in range(game.slots):
        unit = game.units[slot]
        if not unit.piece & DEAD:
            unit.age = units = units + 1
            if unit.order != codes.IDLE:
                issued = unit.due - game.time - duration(game, unit.piece, unit.order)
                place = _LAST if unit.order == codes.NONE else issued << 16 | unit.rank
                game.keys[orders] = place << 16 | slot
                orders += 1
    sort(game.keys, orders)
    for i in range(orders):
        game.units[game.keys[i] & 0xFFFF].rank = i + 1
    game.last_age = game.last_age if game.last_age > MAX_AGE else units
    game.last_rank = game.last_rank if game.last_rank > MAX_RANK else orders
    game.cancel_old = False
    for note in range(NOTES):
        game.notes[NOTES * (1 - player) + note] = 0
