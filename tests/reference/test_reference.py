import collections
import random

import pytest

from jaxrts.games.microrts.maps import Map, Order, Unit
from jaxrts.games.microrts.units import Kind, Verb, unit_table
from tests.reference import Event, Game
from tests.reference.engine import wait
from tests.reference.scenarios import random_map, random_orders, random_table

UP, RIGHT, DOWN, LEFT = range(4)


def worker(owner, x, y, load=0):
    return Unit(Kind.WORKER, owner, x, y, 1, load)


def run(game, cycles):
    for _ in range(cycles):
        game.cycle()


def test_legal_orders_come_in_the_engines_order():
    units = (Unit(Kind.RESOURCE, -1, 1, 0, 1, 5), worker(0, 1, 1), worker(1, 0, 1))
    game = Game(Map(3, 3, units, walls=frozenset({(1, 2)})), unit_table())
    assert game.legal(1, 1) == [
        Order(1, 1, Verb.ATTACK, target=(0, 1)),
        Order(1, 1, Verb.HARVEST, UP),
        Order(1, 1, Verb.PRODUCE, RIGHT, Kind.BARRACKS),
        Order(1, 1, Verb.MOVE, RIGHT),
        wait(1, 1),
    ]


def test_two_workers_kill_each_other():
    game = Game(Map(2, 1, (worker(0, 0, 0), worker(1, 1, 0))), unit_table())
    game.issue(0, [Order(0, 0, Verb.ATTACK, target=(1, 0))])
    game.issue(1, [Order(1, 0, Verb.ATTACK, target=(0, 0))])
    run(game, 4)
    assert not game.over
    game.cycle()
    assert (game.over, game.winner, game.evaluate(0)) == (True, None, 0.5)


@pytest.mark.parametrize(
    ("conflict", "coin", "expected"),
    [
        (1, None, [(Verb.NONE, 8), (Verb.NONE, 8)]),
        (2, True, [(Verb.MOVE, 10), (Verb.NONE, 8)]),
        (2, False, [(Verb.NONE, 8), (Verb.MOVE, 8)]),
        (3, None, [(Verb.MOVE, 10), (Verb.NONE, 8)]),
    ],
)
def test_the_strategy_settles_a_cell_clash(conflict, coin, expected):
    position = Map(3, 1, (worker(0, 0, 0), Unit(Kind.LIGHT, 1, 2, 0, 4)))
    game = Game(position, unit_table(1, conflict), coin=lambda new, old: coin)
    game.issue(0, [Order(0, 0, Verb.MOVE, RIGHT)])
    game.issue(1, [Order(2, 0, Verb.MOVE, LEFT)])
    assert [(order.verb, left) for order, left in game.pending()] == expected


def test_the_first_harvester_issued_takes_the_last_mineral():
    units = (worker(0, 0, 0), Unit(Kind.RESOURCE, -1, 1, 0, 1, 1), worker(0, 2, 0), worker(1, 3, 0))
    game = Game(Map(4, 1, units), unit_table())
    game.issue(0, [Order(2, 0, Verb.HARVEST, LEFT), Order(0, 0, Verb.HARVEST, RIGHT)])
    run(game, 20)
    assert game.position().units == (worker(0, 0, 0), worker(0, 2, 0, load=1), worker(1, 3, 0))


def test_pairwise_clashes_let_a_bank_be_overclaimed():
    bases = [Unit(Kind.BASE, 0, x, 0, 10) for x in range(3)]
    game = Game(Map(5, 2, (*bases, worker(1, 4, 0)), banks=(2, 0)), unit_table())
    orders = [Order(x, 0, Verb.PRODUCE, DOWN, Kind.WORKER) for x in range(3)]
    assert game.resolve(0, orders) == [*orders[:2], wait(2, 0)]
    game.issue(0, orders)
    move = Order(4, 0, Verb.MOVE, DOWN)
    assert game.fits(1, [], move)
    assert game.resolve(1, [move]) == [wait(4, 0)]
    run(game, 50)
    assert game.banks == [0, 0]
    assert game.position().units[4:] == (worker(0, 0, 1), worker(0, 1, 1))


def test_fog_and_evaluation():
    units = (Unit(Kind.LIGHT, 0, 0, 0, 3), worker(1, 3, 1, load=2))
    game = Game(Map(4, 2, units, banks=(1, 0)), unit_table())
    assert game.visible(0) == {(0, 0), (1, 0), (2, 0), (0, 1), (1, 1)}
    assert game.evaluate(0) == 2 * 20 / (20 + 60) - 1


@pytest.mark.parametrize("custom", [False, True], ids=["stock", "custom"])
def test_scenarios_reach_every_event(custom):
    events = collections.Counter()
    for seed in range(60):
        rng = random.Random(seed)
        version, conflict = 1 + seed % 3, 1 + seed // 3 % 3
        table = random_table(rng, conflict) if custom else unit_table(version, conflict)
        game = Game(random_map(rng, 6, 5, table), table)
        while not game.over and game.time < (30 if custom else 110):
            for player in (0, 1):
                game.issue(player, random_orders(rng, game, player))
            game.cycle()
        events += game.events
    assert [event for event in Event if events[event] < 5] == []
