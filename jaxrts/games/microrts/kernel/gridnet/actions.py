"""From the seven choices of each cell to orders, as in `microrts.gridnet.actions`."""

from typing import Annotated

from jaxrts.compute.scalar.bits import sort
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import I32, I64, U8, Span, Struct, fill, part
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.grid_codes import ATTACK_CODES, SIZES
from jaxrts.games.microrts.kernel.gridnet.interface import Setting
from jaxrts.games.microrts.kernel.issue import submit_choices
from jaxrts.games.microrts.kernel.legal import is_legal
from jaxrts.games.microrts.kernel.model import (
    AREA,
    KINDS,
    WORKER,
    Game,
    Unit,
    awaits_order,
    duration,
    index_of,
)
from jaxrts.games.microrts.maps import MAX_SIDE
from jaxrts.games.microrts.units import Verb

CHOICES = len(SIZES)
_VERBS, _TARGETS = SIZES[0], SIZES[-1]
_PRODUCT, _TARGET = 5, 6
_GATHERS, _WORKERS, _BUILDINGS, _ATTACKS, _SOLDIERS = range(5)


class Total(Struct):
    """A running total of claims, legal or not."""

    spent: I64
    is_closed: I64
    """Whether a bank is overclaimed, so that everything is refused."""
    taken: Annotated[Span[U8], AREA + 2 * MAX_SIDE]
    """In reading order, from the row above the board to the row below it."""


@scalar
def accept(
    game: Game, player: int, actions: Span[I32], settings: Span[I32], seen: Span[U8], total: Total
) -> bool:
    """Adds the choices of the player's idle units, in reading order. False if one is out of range.

    Under fog, only the claims of the units that are `seen` count.
    """
    count, sound = _line_up(game, player), True
    if count:
        _open(total, game, player, settings[Setting.FOG.value] != 0, seen)
    for i in range(count):
        index, slot = game.keys[i] >> 16, game.keys[i] & 0xFFFF
        own = part(actions, CHOICES * index, CHOICES)
        in_range, order, wait = _is_in_range(own), codes.NONE, 1
        sound &= in_range
        if not total.is_closed:
            if not in_range:
                continue
            if _claim(total, game, player, index, own, settings):
                order, wait = _decoded(game, game.units[slot], own, settings)
        choice = game.choices[game.chosen]
        choice.slot, choice.order, choice.wait, choice.place = slot, order, wait, index + 1
        game.chosen += 1
    return sound


@scalar
def give(game: Game, key: int, end: int, counts: Span[I32], first: int, step: int) -> None:
    """Issues the choices before `end`, and adds the legal ones to `counts[first + step * kind]`."""
    for i in range(end):
        choice = game.choices[i]
        order = choice.order
        if codes.PRODUCE <= order < codes.NONE and is_legal(game, game.units[choice.slot], order):
            counts[first + step * _reward_of(order)] += 1
    submit_choices(game, key, 0, end, False)
    if end:
        game.last_rank += game.width * game.height


@inline
def _line_up(game: Game, player: int) -> int:
    """Sorts the cells and slots of the player's idle units in `keys`, and counts them."""
    count = 0
    for slot in range(game.slots):
        if awaits_order(game.units[slot], player):
            game.keys[count] = index_of(game, game.units[slot].cell) << 16 | slot
            count += 1
    sort(game.keys, count)
    return count


@inline
def _open(total: Total, game: Game, player: int, fog: bool, seen: Span[U8]) -> None:
    """Starts the total with the orders in progress."""
    fill(part(total.taken, 0, (game.height + 2) * game.width), 0)
    total.spent, theirs = game.claimed[player], 0
    for slot in range(game.slots):
        unit = game.units[slot]
        if unit.order < codes.HARVEST and (not fog or seen[index_of(game, unit.cell)]):
            total.taken[game.width + index_of(game, unit.target)] = 1
            theirs += game.rules.cost[unit.order] * (unit.piece >> 5 != player)
    total.is_closed = total.spent > game.bank[player] or theirs > game.bank[1 - player]


@inline
def _is_in_range(own: Span[I32]) -> bool:
    """Whether the verb and the choices that it reads are. Its direction has the verb's number."""
    verb = own[0]
    if verb == Verb.ATTACK.value:
        return 0 <= own[_TARGET] < _TARGETS
    if verb == Verb.PRODUCE.value and not 0 <= own[_PRODUCT] < KINDS:
        return False
    return verb == Verb.NONE.value or (0 < verb < _VERBS and 0 <= own[verb] < 4)


@inline
def _claim(
    total: Total, game: Game, player: int, index: int, own: Span[I32], settings: Span[I32]
) -> bool:
    """Adds the choice's claims to the total, if they fit.

    One off the board's side lands on the next row, and the first cost fits whatever the bank.
    """
    verb, price = own[0], 0
    if verb == Verb.PRODUCE.value:
        product = own[_PRODUCT]
        price = game.rules.cost[4 * product] if product else settings[Setting.MINERALS_COST.value]
    elif verb != Verb.MOVE.value:
        return True
    way = own[verb]
    wanted = game.width + index + (2 - way if way & 1 else (way - 1) * game.width)
    if total.taken[wanted] or (total.spent and total.spent + price > game.bank[player]):
        return False
    total.taken[wanted] = 1
    total.spent += price
    total.is_closed = total.spent > game.bank[player]
    return True


@inline
def _decoded(game: Game, unit: Unit, own: Span[I32], settings: Span[I32]) -> tuple[int, int]:
    """The order, and how long it lasts if it is NONE, as an illegal one without a code is."""
    verb = own[0]
    if verb == Verb.NONE.value:
        return codes.NONE, 1
    if verb == Verb.ATTACK.value:
        return int(ATTACK_CODES[own[_TARGET]]), duration(game, unit.piece, codes.ATTACK)
    if verb == Verb.PRODUCE.value:
        order = 4 * own[_PRODUCT] + own[verb] if own[_PRODUCT] else codes.NONE
        return order, settings[Setting.MINERALS_TIME.value]
    if verb == Verb.MOVE.value:
        return codes.MOVE + own[verb], 1
    return (codes.HARVEST if verb == Verb.HARVEST.value else codes.RETURN) + own[verb], 1


@inline
def _reward_of(order: int) -> int:
    if order >= codes.HARVEST:
        return _ATTACKS if order >= codes.ATTACK else _GATHERS
    if order >> 2 == WORKER:
        return _WORKERS
    return _BUILDINGS if order >> 2 < WORKER else _SOLDIERS
