"""Which orders a unit may be given. Legality ignores claims."""

from jaxrts.compute.scalar.bits import eight_bytes
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import U8, Span
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.model import FREE, STRIDE, Game, Traits, Unit
from jaxrts.games.microrts.kernel.table import EACH_WAY
from jaxrts.games.microrts.units import MAX_COST, MAX_RANGE

FREE_WAYS = FREE * EACH_WAY
NEIGHBOURS = 4


@inline
def surroundings(game: Game, cell: int) -> int:
    """The four neighbouring cells, as a byte for each direction."""
    board = game.board
    up, right = board[cell - STRIDE], board[cell + 1]
    return up | right << 8 | board[cell + STRIDE] << 16 | board[cell - 1] << 24


@inline
def directions(mask: int) -> int:
    """A bit for each byte that is not 0. Each byte is below 128."""
    return ((mask + 0x7F * EACH_WAY) & 0x80 * EACH_WAY) * 0x204081 >> 28 & 15


@inline
def affordable(game: Game, traits: Traits, funds: int) -> int:
    """A bit for each kind that the piece makes at a cost within the funds."""
    return traits.makes & game.rules.covered[min(max(funds, 0), MAX_COST)]


@inline
def is_enemy_at(game: Game, traits: Traits, cell: int, attack: int) -> bool:
    return game.board[cell + game.rules.offset[attack]] & traits.enemies != 0


@scalar
def count_shots(game: Game, traits: Traits, cell: int) -> int:
    """How many enemies are in range, beyond the four neighbours."""
    if traits.reach <= MAX_RANGE:  # Most often the square around the unit has none at all.
        seen = 0
        for dy in range(-MAX_RANGE, MAX_RANGE + 1):
            seen |= eight_bytes(game.board, cell + dy * STRIDE - MAX_RANGE)
        if (seen | seen >> 32) & traits.enemies == 0:
            return 0
    shots = 0
    for i in range(NEIGHBOURS, traits.targets):
        shots += is_enemy_at(game, traits, cell, game.rules.attacks[i])
    return shots


@scalar
def nth_shot(game: Game, traits: Traits, cell: int, n: int) -> int:
    """The attack on the n-th of the enemies that `count_shots` counts."""
    i = NEIGHBOURS - 1
    while n >= 0:
        i += 1
        n -= is_enemy_at(game, traits, cell, game.rules.attacks[i])
    return game.rules.attacks[i]


@scalar
def is_legal(game: Game, unit: Unit, order: int) -> bool:
    traits, there = game.rules.traits[unit.piece], game.board[unit.cell + game.rules.offset[order]]
    if order == codes.NONE:
        return True
    if order >= codes.ATTACK:
        in_range = traits.targets > 0 and order <= game.rules.attacks[traits.targets - 1]
        return in_range and there & traits.enemies != 0
    if order >= codes.HARVEST:
        loaded = unit.load > 0
        return loaded == (order >= codes.RETURN) and there & traits.work[loaded] != 0
    if order >= codes.PRODUCE:
        return (
            there & FREE & affordable(game, traits, game.bank[unit.piece >> 5]) >> (order >> 2) != 0
        )
    return there & traits.walks != 0


@scalar
def list_legal(game: Game, unit: Unit, orders: Span[U8]) -> int:
    """Lists the unit's legal orders as `Catalogue.listing` does, and counts them."""
    traits, around = game.rules.traits[unit.piece], surroundings(game, unit.cell)
    count, loaded = _add_ways(orders, 0, codes.ATTACK, around & traits.enemies), unit.load > 0
    if traits.targets > NEIGHBOURS:
        for n in range(count_shots(game, traits, unit.cell)):
            orders[count] = nth_shot(game, traits, unit.cell, n)
            count += 1
    count = _add_ways(orders, count, codes.HARVEST + 4 * loaded, around & traits.work[loaded])
    products = affordable(game, traits, game.bank[unit.piece >> 5])
    while products:
        count = _add_ways(orders, count, 4 * game.rules.nth_bit[4 * products], around & FREE_WAYS)
        products &= products - 1
    count = _add_ways(orders, count, codes.MOVE, around & traits.walks)
    orders[count] = codes.NONE
    return count + 1


@inline
def _add_ways(orders: Span[U8], count: int, first: int, mask: int) -> int:
    for way in range(NEIGHBOURS):
        orders[count] = first + way
        count += mask >> 8 * way & 255 != 0
    return count
