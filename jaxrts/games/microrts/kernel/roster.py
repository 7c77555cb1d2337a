"""What a unit knows about the others: the ways to the nearest, and who can strike whom.

A roster holds units' places as bytes, so one instruction compares a unit with 32 others. An enemy
that is moving counts where it is going. A mask has a byte for each direction, which is 0 or 1.
"""

from typing import NamedTuple

import numpy as np

from jaxrts.compute.scalar.bits import count_bits, lowest_bit, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import fill, part
from jaxrts.compute.scalar.vectors import (
    LANES,
    Vector,
    at_least,
    at_most,
    gaps,
    least,
    only,
    plus,
    vector_at,
)
from jaxrts.games.directions import STEPS
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.model import (
    BASE_0,
    BASE_1,
    IS_BUILDING,
    IS_SHOOTER,
    IS_WORKER,
    KINDS,
    MINERALS,
    WORKER,
    Game,
    Roster,
    Traits,
    Unit,
    coordinates,
    duration,
)
from jaxrts.games.microrts.units import LONGEST_RANGE

NOBODY = 254
"""The distance to the nearest of none, which is the longest on any board."""
HERE = 32
"""Where a fifth byte of a mask, for the unit's own cell, begins."""
_FIVE = 0x0101010101
_SITES = 2


def _ranges() -> np.ndarray:
    """By a cell's offset, with five bits each for dy and dx: which ranges reach it.

    There is a byte for each next cell and for `HERE`, in which bit r stands for range r.
    """
    dy, dx = (np.indices((32, 32)).reshape(2, -1) + 16) % 32 - 16
    return sum(  # type: ignore[return-value]
        ((dx - x) ** 2 + (dy - y) ** 2 <= reach**2).astype(np.int64) << 8 * way + reach
        for way, (x, y) in enumerate([*STEPS, (0, 0)])
        for reach in range(1, LONGEST_RANGE + 1)
    )


_RANGES = np.asarray(_ranges())


class Nearest(NamedTuple):
    steps: int
    ways: int
    """The steps that shorten that distance."""


class Exposure(NamedTuple):
    """Masks of the cells around a unit, and `HERE`."""

    reach: int
    """An enemy can strike the cell."""
    deadly: int
    """It can with a blow that kills the unit."""
    in_range: int
    """The unit can strike an enemy from the cell."""
    out_of_step: int
    """It can strike a mobile one whose order does not end with the unit's step."""
    arriving: int
    """It can strike one that is moving."""


@scalar
def call_roll(game: Game) -> None:
    """Brings the rosters up to date."""
    rules, sites, counts, listed = game.rules, game.rosters[_SITES], 0, 0
    for slot in range(game.slots):
        unit = game.units[slot]
        tags, player = rules.tags[unit.piece], unit.piece >> 5 & 1
        cell = where(unit.order < codes.PRODUCE, unit.target, unit.cell)
        if tags & (MINERALS | BASE_0 | BASE_1):
            _enter(sites, listed, cell, tags)
            listed += 1
        if tags & codes.OWNED:
            roster, place = game.rosters[player], counts >> 16 * player & 0xFFFF
            _enter(roster, place, cell, tags)
            roster.orders[place], roster.slots[place] = unit.order, slot
            counts += 1 << 16 * player
    sites.count = listed
    fill(part(sites.tags, listed, LANES), 0)
    lead = 0
    for kind in range(WORKER, KINDS):
        lead += rules.cost[4 * kind] * (game.census[kind] - game.census[8 + kind])
    for player in range(2):
        roster, place = game.rosters[player], 0
        roster.count, roster.lead, lead = counts >> 16 * player & 0xFFFF, lead, -lead
        fill(part(roster.tags, roster.count, LANES), 0)
        if game.census[8 * player + WORKER]:
            while not roster.tags[place] & IS_WORKER:
                place += 1
            roster.oldest_worker = game.units[roster.slots[place]].age


@inline
def _enter(roster: Roster, place: int, cell: int, tags: int) -> None:
    (roster.x[place], roster.y[place]), roster.tags[place] = coordinates(cell), tags


@inline
def _steps(roster: Roster, start: int, x: int, y: int, tags: int) -> Vector:
    """The steps from a cell to those of `LANES` units that have the tags, and else 255."""
    steps = plus(gaps(vector_at(roster.x, start), x), gaps(vector_at(roster.y, start), y))
    return only(steps, vector_at(roster.tags, start), tags)


@inline
def _nearest(roster: Roster, x: int, y: int, first: int, second: int) -> tuple[Nearest, Nearest]:
    """The nearest units with each of two sets of tags."""
    one, two, start = Nearest(NOBODY, 0), Nearest(NOBODY, 0), 0
    while True:
        xs, ys = vector_at(roster.x, start), vector_at(roster.y, start)
        sides = ~at_least(ys, y), ~at_most(xs, x), ~at_most(ys, y), ~at_least(xs, x)
        one = _nearer(one, _steps(roster, start, x, y, first), sides)
        two = _nearer(two, _steps(roster, start, x, y, second), sides)
        start += LANES
        if start >= roster.count:
            return one, two


@inline
def _nearer(known: Nearest, steps: Vector, sides: tuple[int, int, int, int]) -> Nearest:
    """Takes in `LANES` more units. For each direction, `sides` has the bits of those that way."""
    low, (up, right, down, left) = least(steps), sides
    found = at_most(steps, low)
    ways = (found & up != 0) | (found & right != 0) << 8
    ways |= (found & down != 0) << 16 | (found & left != 0) << 24
    ways = where(low > known.steps, 0, ways) | where(low < known.steps, 0, known.ways)
    return Nearest(min(low, known.steps), ways)


@inline
def nearest_enemies(game: Game, x: int, y: int, player: int) -> tuple[Nearest, Nearest]:
    """Of any type, and of the buildings."""
    return _nearest(game.rosters[1 - player], x, y, codes.PLAYER_1 >> player, IS_BUILDING)


@inline
def nearest_sites(game: Game, x: int, y: int, player: int) -> tuple[Nearest, Nearest]:
    """Minerals, and the player's Bases."""
    return _nearest(game.rosters[_SITES], x, y, MINERALS, BASE_0 << player)


@inline
def kills(attacker: Traits, victim: Unit) -> bool:
    """Whether a blow of average damage kills."""
    return 2 * attacker.damage + attacker.outcomes - 1 >= 2 * victim.hp


@inline
def exposure(game: Game, unit: Unit, x: int, y: int) -> Exposure:
    rules, enemy = game.rules, unit.piece & codes.OWNED ^ codes.OWNED
    roster, own = game.rosters[enemy >> 5], rules.traits[unit.piece].reach
    arrival = game.time + duration(game, unit.piece, codes.MOVE)
    reach = deadly = in_range = out_of_step = arriving = start = 0
    while start < roster.count:
        close = at_most(_steps(roster, start, x, y, enemy), _within(max(own, 1)))
        close |= at_most(_steps(roster, start, x, y, IS_SHOOTER), _within(rules.reach))
        while close:
            place = start + lowest_bit(close)
            other = game.units[roster.slots[place]]
            traits = rules.traits[other.piece]
            ranges = _RANGES[(roster.y[place] - y & 31) << 5 | roster.x[place] - x & 31]
            theirs = ranges >> traits.reach
            is_off = (traits.reach > 0) & (other.order != codes.IDLE) & (other.due != arrival)
            reach, deadly = reach | theirs, deadly | where(kills(traits, unit), theirs, 0)
            in_range, out_of_step = in_range | ranges, out_of_step | where(is_off, ranges, 0)
            arriving |= where(other.order < codes.PRODUCE, ranges, 0)
            close &= close - 1
        start += LANES
    mine = in_range >> own & _FIVE, out_of_step >> own & _FIVE, arriving >> own & _FIVE
    return Exposure(reach & _FIVE, deadly & _FIVE, mine[0], mine[1], mine[2])


@inline
def _within(reach: int) -> int:
    """A bound on the steps to a cell that is in this range of a next cell."""
    return reach + (reach >> 1) + 1


@inline
def _busy_with(roster: Roster, start: int, first: int, last: int) -> int:
    """A bit for each of `LANES` units that has an order in this range."""
    orders = vector_at(roster.orders, start)
    present = (1 << min(roster.count - start, LANES)) - 1
    return at_least(orders, first) & at_most(orders, last) & present


@inline
def count_with_ordered(game: Game, player: int, kind: int) -> int:
    """The player's units of a kind, with those that are being made."""
    roster, count, start = game.rosters[player], game.census[8 * player + kind], 0
    while start < roster.count:
        count += count_bits(_busy_with(roster, start, 4 * kind, 4 * kind + 3))
        start += LANES
    return count


@inline
def is_under_attack(game: Game, player: int, cell: int) -> bool:
    """Whether one of the player's attacks in progress aims at the cell."""
    roster, found, start = game.rosters[player], False, 0
    while start < roster.count:
        attackers = _busy_with(roster, start, codes.ATTACK, codes.MOST_ORDERS)
        attackers &= ~_busy_with(roster, start, codes.NONE, codes.NONE)
        while attackers:
            found |= game.units[roster.slots[start + lowest_bit(attackers)]].target == cell
            attackers &= attackers - 1
        start += LANES
    return found
