"""Issuing orders: starting them, and cancelling those that clash."""

from jaxrts.compute.noise import Purpose
from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import sort, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel import wheel
from jaxrts.games.microrts.kernel.cycle import release_claims
from jaxrts.games.microrts.kernel.legal import is_legal
from jaxrts.games.microrts.kernel.model import (
    CLAIMED,
    Game,
    Unit,
    clear_idle,
    duration,
    number_of,
)
from jaxrts.games.microrts.units import Conflict


@inline
def start(game: Game, slot: int, order: int, wait: int, rank: int) -> None:
    """Sets an idle unit's order going. The caller has checked it, and clears the `idle` bit."""
    unit = game.units[slot]
    _assign(game, unit, order, wait)
    unit.rank, unit.turn = rank, game.turns
    game.turns += 1
    wheel.append(game, slot, game.time + wait)


@inline
def _assign(game: Game, unit: Unit, order: int, wait: int) -> None:
    target = unit.cell + game.rules.offset[order]
    unit.order, unit.target, unit.due = order, target, game.time + wait
    game.board[target] |= where(order < codes.HARVEST, CLAIMED, 0)
    game.claimed[unit.piece >> 5] += game.rules.cost[order]


@inline
def submit(game: Game, key: int, slot: int, order: int, pause: int, rank: int, legal: bool) -> None:
    """Issues any order. If it is illegal, it becomes a NONE of the same duration.

    A NONE lasts `pause`. If the unit is busy, the order takes the place of its old one. `legal`
    says that the order is known to be so.
    """
    unit = game.units[slot]
    player, wait = (
        unit.piece >> 5,
        where(order == codes.NONE, pause, duration(game, unit.piece, order)),
    )
    if not (legal or is_legal(game, unit, order)):
        order = codes.NONE
    cost, there = game.rules.cost[order], game.board[unit.cell + game.rules.offset[order]]
    contested = (order < codes.HARVEST) & (there & CLAIMED != 0)
    if contested | (cost > 0) & (game.claimed[player] + cost > game.bank[player]):
        order, wait = _settle_clashes(game, key, unit, order, wait)
    if unit.order == codes.IDLE:
        clear_idle(game, slot, player)
        start(game, slot, order, wait, rank)
    else:
        _replace(game, slot, order, wait)


@scalar
def submit_choices(game: Game, key: int, first: int, end: int, legal: bool) -> None:
    """Issues some of the `choices` in turn. Their places follow `last_rank`."""
    for i in range(first, end):
        choice = game.choices[i]
        rank = game.last_rank + choice.place
        submit(game, key, choice.slot, choice.order, choice.wait, rank, legal)


@scalar
def _replace(game: Game, slot: int, order: int, wait: int) -> None:
    unit = game.units[slot]
    release_claims(game, unit)
    wheel.remove(game, slot)
    _assign(game, unit, order, wait)
    wheel.insert(game, slot)


@scalar
def _settle_clashes(game: Game, key: int, unit: Unit, order: int, wait: int) -> tuple[int, int]:
    """Compares a new order with each in progress. Gives what becomes of it, and its duration."""
    rules, rivals = game.rules, 0
    target, cost = unit.cell + rules.offset[order], rules.cost[order]
    spare = game.bank[unit.piece >> 5] - cost
    for slot in range(game.slots):
        other = game.units[slot]
        if other.order < codes.HARVEST:
            dear = cost > 0 and other.piece >> 5 == unit.piece >> 5
            if other.target == target or (dear and rules.cost[other.order] > spare):
                game.keys[rivals] = other.turn << 16 | slot
                rivals += 1
    sort(game.keys, rivals)
    for i in range(rivals):
        slot = game.keys[i] & 0xFFFF
        other = game.units[slot]
        left = other.due - game.time
        if left != duration(game, other.piece, other.order):
            order, wait = codes.NONE, 1
            continue
        drop_new = drop_old = True
        if rules.conflict == Conflict.CANCEL_RANDOM.value:
            seed = noise.bits(noise.seed(key, Purpose.COIN.value, game.time), number_of(unit.cell))
            drop_old = noise.bits(seed, number_of(other.cell)) >> 31 == 0
            drop_new = not drop_old
        elif rules.conflict == Conflict.CANCEL_ALTERNATING.value:
            drop_old, drop_new = game.cancel_old != 0, game.cancel_old == 0
            game.cancel_old = drop_new
        if drop_old:
            _replace(game, slot, codes.NONE, min(left, wait))
        if drop_new:
            order, wait = codes.NONE, min(left, wait)
    return order, wait
