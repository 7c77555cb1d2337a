"""The features of a unit's legal orders, four orders at a time.

A feature's values for the four orders of an `OrderGroup` are the four bytes of a word. `wanted` has
a bit for each feature that is asked for: the others' words mean nothing.
"""

from jaxrts.compute.scalar.bits import lowest_bit, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import fill, part
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.features import FEATURES_OF, MOST_COUNTED, NEAR, Feature
from jaxrts.games.microrts.kernel import roster
from jaxrts.games.microrts.kernel.choose import free_funds
from jaxrts.games.microrts.kernel.draw import ATTACK, HARVEST, MOVE, NONE, PRODUCE
from jaxrts.games.microrts.kernel.legal import (
    FREE_WAYS,
    NEIGHBOURS,
    affordable,
    count_shots,
    is_enemy_at,
    surroundings,
)
from jaxrts.games.microrts.kernel.model import (
    BARRACKS,
    KINDS,
    STRIDE,
    WORKER,
    Game,
    OrderGroup,
    Unit,
    coordinates,
    duration,
)
from jaxrts.games.microrts.kernel.roster import HERE, NOBODY, Exposure, Nearest
from jaxrts.games.microrts.kernel.table import EACH_WAY
from jaxrts.games.microrts.units import Verb

_ATTACK_FEATURES = len(FEATURES_OF[Verb.ATTACK])
_DIRECTIONS = 0x03020100


def _bits(names: str) -> int:
    return sum(1 << Feature[name.upper()] for name in names.split())


ALL_FEATURES = (1 << len(Feature)) - 1
_OF_VERB = tuple(sum(1 << feature for feature in FEATURES_OF[verb]) for verb in Verb)
_OF_NONE, _OF_MOVE, _OF_HARVEST, _OF_RETURN, _OF_PRODUCE, _OF_ATTACK = _OF_VERB

# The features that need each of the costly questions.
_ENEMY = _bits(
    "wait_near_enemy toward_enemy away_from_enemy toward_near_enemy away_from_near_enemy "
    "toward_weaker_enemy harvest_near_enemy enemy_distance place_toward_enemy toward_enemy_building"
)
_SITES = _bits(
    "toward_minerals away_from_minerals fetch fetch_near fetch_as_oldest place_toward_minerals "
    "toward_base away_from_base deliver"
)
_EXPOSURE = _bits(
    "wait_in_reach wait_in_ambush into_reach into_deadly_reach out_of_reach into_range first_strike"
)
_ORDERED = _bits("product_count first_product")
_ATTACKERS = _bits("target_under_attack")
_ROOM = _bits("crowding cramped place_cramped")
_ROSTER = _ENEMY | _SITES | _EXPOSURE | _ORDERED | _ATTACKERS
_ROSTER |= _bits("produce_when_weaker")


@inline
def survey(game: Game, wanted: int) -> None:
    """Prepares `describe` for the units of this position."""
    if wanted & _ROSTER:
        roster.call_roll(game)


@inline
def describe(game: Game, unit: Unit, wanted: int, first: int) -> int:
    """Puts the unit's orders, in `list_legal`'s order, in groups from `first`. Gives the end."""
    traits, around = game.rules.traits[unit.piece], surroundings(game, unit.cell)
    (x, y), player, count = coordinates(unit.cell), unit.piece >> 5, first
    enemy = building = minerals = base = Nearest(NOBODY, 0)
    exposed, crowding, cramped = Exposure(0, 0, 0, 0, 0), 0, 0
    if wanted & _ENEMY:
        enemy, building = roster.nearest_enemies(game, x, y, player)
    if wanted & _SITES:
        minerals, base = roster.nearest_sites(game, x, y, player)
    if wanted & _EXPOSURE:
        exposed = roster.exposure(game, unit, x, y)
    if wanted & _ROOM:
        crowding, cramped = _room(game, unit.cell, player)

    work, products = (
        around & traits.work[unit.load > 0],
        affordable(game, traits, game.bank[player]),
    )
    if around & traits.enemies or traits.targets > NEIGHBOURS:
        count += _describe_attacks(game, unit, wanted, first)
    if work:
        _describe_work(game.groups[count], unit.load > 0, _ways(work), enemy)
        count += 1
    while products and around & FREE_WAYS:
        group, product = game.groups[count], lowest_bit(products)
        _begin(group, PRODUCE, _OF_PRODUCE, 4 * product, around & FREE_WAYS)
        _describe_production(game, group, player, product, around, wanted)
        values = group.values
        values[Feature.ENEMY_DISTANCE.value] = min(enemy.steps // NEAR, MOST_COUNTED) * EACH_WAY
        values[Feature.PLACE_TOWARD_ENEMY.value] = enemy.ways
        values[Feature.PLACE_TOWARD_MINERALS.value] = minerals.ways
        values[Feature.PLACE_CRAMPED.value] = cramped
        count, products = count + 1, products & products - 1
    if around & traits.walks:
        group = game.groups[count]
        _begin(group, MOVE, _OF_MOVE, codes.MOVE, around & FREE_WAYS)
        _describe_fighting(game, group, unit, enemy, building, exposed)
        _describe_errands(game, group, unit, minerals, base)
        values = group.values
        values[Feature.MOVE.value] = EACH_WAY
        values[Feature.MOVE_CLASHES.value] = _claimed(around)
        values[Feature.CROWDING.value], values[Feature.CRAMPED.value] = crowding, cramped
        count += 1
    _describe_waiting(game.groups[count], enemy, exposed)
    return count + 1


@inline
def _begin(group: OrderGroup, verb: int, features: int, first: int, legal: int) -> None:
    """Makes the group the four orders from `first`, of which a mask tells the legal ones."""
    group.verb, group.features = verb, features
    group.orders, group.legal = first * EACH_WAY + _DIRECTIONS, legal


@inline
def _ways(mask: int) -> int:
    """1 for each byte that is not 0. Each byte is below 128."""
    return (mask + 0x7F * EACH_WAY) >> 7 & EACH_WAY


@inline
def _claimed(around: int) -> int:
    return around >> 6 & EACH_WAY


@inline
def _away(toward: int) -> int:
    return (toward << 16 | toward >> 16) & ~toward & EACH_WAY


@inline
def _room(game: Game, cell: int, player: int) -> tuple[int, int]:
    """For each next cell, how many of its other neighbours are the player's, and are not free."""
    board, side = game.board, 4 + player
    ahead = board[cell - 2 * STRIDE] | board[cell + 2] << 8
    ahead |= board[cell + 2 * STRIDE] << 16 | board[cell - 2] << 24
    right = board[cell - STRIDE + 1] | board[cell + STRIDE + 1] << 8
    right |= board[cell + STRIDE - 1] << 16 | board[cell - STRIDE - 1] << 24
    left = right << 8 | right >> 24
    friends = (ahead >> side & EACH_WAY) + (right >> side & EACH_WAY) + (left >> side & EACH_WAY)
    return friends, (~ahead & FREE_WAYS) + (~right & FREE_WAYS) + (~left & FREE_WAYS)


@inline
def _describe_waiting(group: OrderGroup, enemy: Nearest, exposed: Exposure) -> None:
    _begin(group, NONE, _OF_NONE, codes.NONE, 1)
    values = group.values
    values[Feature.NONE.value] = 1
    values[Feature.WAIT_NEAR_ENEMY.value] = enemy.steps <= NEAR
    values[Feature.WAIT_IN_REACH.value] = exposed.reach >> HERE
    values[Feature.WAIT_IN_AMBUSH.value] = exposed.arriving >> HERE


@inline
def _describe_fighting(
    game: Game, group: OrderGroup, unit: Unit, enemy: Nearest, building: Nearest, exposed: Exposure
) -> None:
    values, player, is_near = group.values, unit.piece >> 5, enemy.steps <= NEAR
    values[Feature.TOWARD_ENEMY.value] = enemy.ways
    values[Feature.AWAY_FROM_ENEMY.value] = _away(enemy.ways)
    values[Feature.TOWARD_NEAR_ENEMY.value] = enemy.ways * is_near
    values[Feature.AWAY_FROM_NEAR_ENEMY.value] = _away(enemy.ways) * is_near
    values[Feature.TOWARD_WEAKER_ENEMY.value] = enemy.ways * (game.rosters[player].lead > 0)
    values[Feature.TOWARD_ENEMY_BUILDING.value] = building.ways
    values[Feature.INTO_REACH.value] = exposed.reach
    values[Feature.INTO_DEADLY_REACH.value] = exposed.deadly
    values[Feature.OUT_OF_REACH.value] = (exposed.reach >> HERE) * EACH_WAY & ~exposed.reach
    values[Feature.INTO_RANGE.value] = exposed.in_range
    values[Feature.FIRST_STRIKE.value] = exposed.out_of_step


@inline
def _describe_errands(
    game: Game, group: OrderGroup, unit: Unit, minerals: Nearest, base: Nearest
) -> None:
    values, is_worker = group.values, unit.piece & 7 == WORKER
    is_loaded, fetch = is_worker & (unit.load > 0), minerals.ways * (is_worker & (unit.load == 0))
    values[Feature.MOVE_LOADED.value] = EACH_WAY * is_loaded
    values[Feature.TOWARD_MINERALS.value] = minerals.ways
    values[Feature.AWAY_FROM_MINERALS.value] = _away(minerals.ways)
    values[Feature.FETCH.value] = fetch
    values[Feature.FETCH_NEAR.value] = fetch * (minerals.steps <= NEAR)
    is_oldest = unit.age == game.rosters[unit.piece >> 5].oldest_worker
    values[Feature.FETCH_AS_OLDEST.value] = fetch * is_oldest
    values[Feature.TOWARD_BASE.value] = base.ways
    values[Feature.AWAY_FROM_BASE.value] = _away(base.ways)
    values[Feature.DELIVER.value] = base.ways * is_loaded


@inline
def _describe_work(group: OrderGroup, is_loaded: bool, legal: int, enemy: Nearest) -> None:
    features = where(is_loaded, _OF_RETURN, _OF_HARVEST)
    _begin(group, HARVEST + is_loaded, features, codes.HARVEST + 4 * is_loaded, legal)
    group.values[Feature.HARVEST.value] = group.values[Feature.RETURN_LOAD.value] = EACH_WAY
    group.values[Feature.HARVEST_NEAR_ENEMY.value] = EACH_WAY * (enemy.steps <= NEAR)


@inline
def _describe_production(
    game: Game, group: OrderGroup, player: int, product: int, around: int, wanted: int
) -> None:
    values, spare = group.values, free_funds(game, player) - game.rules.cost[4 * product]
    fill(part(values, Feature.PRODUCE.value, KINDS), 0)
    values[Feature.PRODUCE.value] = values[Feature.PRODUCE.value + product] = EACH_WAY
    if wanted & _ORDERED:
        count = roster.count_with_ordered(game, player, product)
        values[Feature.PRODUCT_COUNT.value] = EACH_WAY * min(count, MOST_COUNTED)
        values[Feature.FIRST_PRODUCT.value] = EACH_WAY * (count == 0)
    workers = min(game.census[8 * player + WORKER], MOST_COUNTED)
    values[Feature.WORKERS_FOR_BARRACKS.value] = EACH_WAY * workers * (product == BARRACKS)
    values[Feature.SPARE_FUNDS.value] = EACH_WAY * min(max(spare, 0), MOST_COUNTED)
    values[Feature.PRODUCE_WHEN_WEAKER.value] = EACH_WAY * (game.rosters[player].lead < 0)
    values[Feature.PRODUCE_CLASHES.value] = EACH_WAY * (spare < 0) | _claimed(around)


@scalar
def _describe_attacks(game: Game, unit: Unit, wanted: int, first: int) -> int:
    """Fills groups from `first` on with the attacks, nearest first, and counts those groups."""
    rules, traits, found = game.rules, game.rules.traits[unit.piece], 0
    shoots = traits.targets > NEIGHBOURS and count_shots(game, traits, unit.cell) > 0
    for i in range(traits.targets if shoots else NEIGHBOURS):
        order = rules.attacks[i]
        if is_enemy_at(game, traits, unit.cell, order):
            group, lane = game.groups[first + (found >> 2)], 1 << 8 * (found & 3)
            if lane == 1:
                group.verb, group.features, group.orders, group.legal = ATTACK, _OF_ATTACK, 0, 0
                fill(part(group.values, Feature.ATTACK.value, _ATTACK_FEATURES), 0)
            group.orders, group.legal = group.orders | order * lane, group.legal | lane
            _describe_target(game, group, lane, unit, order, i, wanted)
            found += 1
    return found + 3 >> 2


@inline
def _describe_target(
    game: Game, group: OrderGroup, lane: int, unit: Unit, order: int, nth: int, wanted: int
) -> None:
    """`lane` is 1 in the order's byte, and `nth` the order's place in `Rules.attacks`."""
    values, cell = group.values, unit.cell + game.rules.offset[order]
    victim, lands = game.units[game.slot_at[cell]], game.time + duration(game, unit.piece, order)
    theirs, escapes = game.rules.traits[victim.piece], victim.order < codes.PRODUCE
    values[Feature.ATTACK.value] |= lane
    values[Feature.ATTACK.value + (victim.piece & 7)] |= lane
    values[Feature.KILLS.value] |= lane * roster.kills(game.rules.traits[unit.piece], victim)
    values[Feature.TARGET_WOUNDED.value] |= lane * (victim.hp < theirs.hp)
    values[Feature.TARGET_ESCAPES.value] |= lane * (escapes & (victim.due <= lands))
    values[Feature.TARGET_THREATENS.value] |= lane * (nth < theirs.targets)
    if wanted & _ATTACKERS:
        is_shared = roster.is_under_attack(game, unit.piece >> 5, cell)
        values[Feature.TARGET_UNDER_ATTACK.value] |= lane * is_shared
