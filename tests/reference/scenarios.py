"""Seeded positions, unit tables and order lists that make rare rules common."""

from jaxrts.games.microrts.maps import Map, Order, Unit
from jaxrts.games.microrts.units import MOBILE, PRODUCTS, Conflict, Kind, Verb, unit_table
from tests.reference.engine import STEPS, wait

MIXES = (
    # Resource, Base, Barracks, Worker, Light, Heavy, Ranged
    (2, 2, 2, 4, 2, 2, 2),
    (5, 2, 0, 12, 0, 0, 0),
    (0, 5, 5, 2, 0, 0, 0),
    (0, 4, 0, 6, 1, 1, 2),
)
"""Weights of the types in a bit of everything, a mine, a factory and a siege."""
VERB_WEIGHTS = {
    Verb.NONE: 1,
    Verb.MOVE: 2,
    Verb.HARVEST: 20,
    Verb.RETURN: 20,
    Verb.PRODUCE: 2,
    Verb.ATTACK: 8,
}
WAITS = (-1, 0, 1, 2, 3, 5, 7, 10, 13, 20)


def random_map(rng, width, height, table):
    """A crowded position, of two cells or more, in which both players have a unit."""
    if width * height < 2:
        raise ValueError("two players need two cells")
    cells = [(x, y) for x in range(width) for y in range(height)]
    units = []
    while not {0, 1} <= {unit.owner for unit in units}:
        units = _random_units(rng, cells, width, table)
    rng.shuffle(units)
    empty = sorted(set(cells) - {(unit.x, unit.y) for unit in units})
    walls = rng.sample(empty, round(len(empty) * rng.uniform(0, 0.25)))
    banks = tuple(
        rng.choice((0, 1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 6, 10, 11, 15, 20)) for _ in range(2)
    )
    return Map(width, height, tuple(units), banks, frozenset(walls))


def _random_units(rng, cells, width, table):
    mix, mingling = rng.choice(MIXES), rng.choice((0.05, 0.5))
    board = {}
    for x, y in rng.sample(cells, max(2, round(len(cells) * rng.uniform(0.2, 0.6)))):
        owner = int((2 * x >= width) != (rng.random() < mingling))
        board[x, y] = _random_unit(rng, table, rng.choices(list(Kind), mix)[0], owner, x, y)
    for scene in (_town, _race, _siege, _duel):
        if rng.random() < 0.5:
            x, y = rng.choice(cells)
            around = [(x + dx, y + dy) for dx, dy in rng.sample(STEPS, 4)]
            around = [cell for cell in around if cell in cells]
            for unit in scene(rng, rng.randrange(2), (x, y), around):
                board[unit.x, unit.y] = unit
    return list(board.values())


def _town(rng, owner, centre, around):
    """Bases that share a bank and a doorstep."""
    for cell in around:
        yield Unit(Kind.BASE, owner, *cell, 30)


def _race(rng, owner, centre, around):
    """The last of a mineral among empty-handed workers."""
    yield Unit(Kind.RESOURCE, -1, *centre, 1, rng.choice((1, 1, 2)))
    for cell in around:
        yield Unit(Kind.WORKER, owner ^ (rng.random() < 0.3), *cell, rng.choice((1, 9, 20)))


def _siege(rng, owner, centre, around):
    """A falling Base between an attacker and loaded workers."""
    yield Unit(Kind.BASE, owner, *centre, 1)
    for cell in around[:1]:
        yield Unit(rng.choice(MOBILE), 1 - owner, *cell, 9)
    for cell in around[1:]:
        yield Unit(Kind.WORKER, owner, *cell, rng.choice((1, 9)), rng.randint(1, 3))


def _duel(rng, owner, centre, around):
    """Two enemies side by side, each one blow from death."""
    for side, cell in enumerate([centre, *around[:1]]):
        yield Unit(rng.choice(MOBILE), owner ^ side, *cell, 1)


def _random_unit(rng, table, kind, owner, x, y):
    if kind == Kind.RESOURCE:
        return Unit(kind, -1, x, y, 1, rng.choice((0, 1, 1, 1, 2, 3, 9)))
    full = table[kind].hp
    hp = rng.choice((full, full, full, 1, 1, rng.randint(1, full), 2 * full + 1))
    loaded = rng.random() < (0.4 if kind == Kind.WORKER else 0.05)
    return Unit(kind, owner, x, y, hp, rng.randint(1, 3) if loaded else 0)


def random_table(rng, conflict=Conflict.CANCEL_BOTH, random_damage=True):
    """A custom table with short, often equal times, so that much completes together."""
    table = unit_table(1, conflict)
    for kind in MOBILE:
        low = rng.randint(0, 3)
        table = table.replace(
            kind,
            attack_time=rng.randint(1, 3),
            attack_range=rng.choice((1, 1, 2, 3)),
            min_damage=low,
            max_damage=low + (rng.randint(0, 2) if random_damage else 0),
        )
    for kind in MOBILE:
        table = table.replace(kind, move_time=rng.randint(4, 9))
    for kind in PRODUCTS:
        table = table.replace(
            kind,
            cost=rng.randint(1, 4),
            hp=rng.randint(1, 5),
            build_time=rng.randint(4, 12),
            sight=rng.randint(0, 4),
        )
    return table.replace(
        Kind.WORKER, harvest_time=rng.randint(4, 12), harvest_amount=rng.randint(1, 3)
    )


def slow_table(rng, conflict=Conflict.CANCEL_BOTH, reach=3, random_damage=True):
    """A custom table in which attacks can outlast moves, and the longest range is `reach`."""
    table = random_table(rng, conflict, random_damage)
    for kind in MOBILE:
        table = table.replace(
            kind,
            attack_time=rng.randint(4, 12),
            move_time=rng.randint(1, 4),
            attack_range=reach if kind == Kind.RANGED else rng.randint(1, reach),
        )
    return table


def random_orders(rng, game, player, illegal=0.08, left_out=0.15, stray=0.05):
    """A shuffled list of orders, at most one a cell, that are mostly legal and heed no claims.

    Each idle unit is `left_out`, or else given an arbitrary and most likely `illegal` order,
    with these probabilities. With probability `stray` one order is for some other cell.
    """
    idle = game.idle(player)
    orders = []
    for x, y in idle:
        if rng.random() < left_out:
            continue
        orders.append(_likely_order(rng, game, x, y, illegal))
    if rng.random() < stray:
        cell = rng.randrange(game.map.width), rng.randrange(game.map.height)
        if cell not in idle:
            orders.append(arbitrary_order(rng, game, *cell))
    rng.shuffle(orders)
    return orders


def unruly_orders(rng, game, player, extra=0.08):
    """`random_orders` as real bots give them: any unit, busy or not, may get `extra` ones."""
    orders = random_orders(rng, game, player, stray=0)
    for unit in game.units():
        while unit.owner == player and rng.random() < extra:
            orders.append(_likely_order(rng, game, unit.x, unit.y, illegal=0.08))
    rng.shuffle(orders)
    return orders


def _likely_order(rng, game, x, y, illegal):
    if rng.random() < illegal:
        return arbitrary_order(rng, game, x, y)
    legal = game.legal(x, y)
    order = rng.choices(legal, [VERB_WEIGHTS[order.verb] for order in legal])[0]
    return wait(x, y, rng.choice(WAITS)) if order.verb == Verb.NONE else order


def arbitrary_order(rng, game, x, y):
    """Any well-formed order. An attack aims at a cell of the board in or near the longest range."""
    verb, far = rng.choice(list(Verb)), max(game.table.reach, 3)
    if verb == Verb.NONE:
        return wait(x, y, rng.choice(WAITS))
    if verb == Verb.ATTACK:
        target = (
            rng.randint(max(x - far, 0), min(x + far, game.map.width - 1)),
            rng.randint(max(y - far, 0), min(y + far, game.map.height - 1)),
        )
        return Order(x, y, verb, target=target)
    product = rng.choice(list(Kind)) if verb == Verb.PRODUCE else Kind.RESOURCE
    return Order(x, y, verb, rng.randrange(len(STEPS)), product)
