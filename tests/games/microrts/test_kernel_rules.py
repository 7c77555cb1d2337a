"""What only the kernel plays, against the reference: busy units, slow attacks and long ranges."""

import collections
import dataclasses
import random

import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.games.microrts import (
    Kind,
    MicroRTS,
    Order,
    Verb,
    decode_orders,
    encode_orders,
    list_legal,
    parse_map,
    unit_table,
)
from tests.games.microrts.lockstep import KEYS, Lockstep, each, scenarios, split
from tests.reference import Event, Game, KernelEvent
from tests.reference.scenarios import slow_table, unruly_orders

SLOW_EVENTS = KernelEvent.KILLED_BEFORE_MOVING, KernelEvent.HIT_NEWCOMER, KernelEvent.HIT_FRIEND


def in_runs(orders):
    """The list, cut wherever a unit would get a second order."""
    runs = [[]]
    for order in orders:
        if any(order[:2] == other[:2] for other in runs[-1]):
            runs.append([])
        runs[-1].append(order)
    return runs


def play_unruly(both, rng):
    """One cycle of lists with orders to busy units, and with several orders to one unit."""
    for player in (0, 1):
        lists = [[] if game.over else unruly_orders(rng, game, player) for game in both.references]
        runs = list(map(in_runs, lists))
        for n in range(max(map(len, runs))):
            orders, pause = both.encode([own[n] if n < len(own) else [] for own in runs])
            both.state = both.game.issue(both.state, player, orders, KEYS, pause, interrupt=True)
        for game, orders in zip(both.references, lists, strict=True):
            game.issue(player, orders, interrupt=True)
    both.state = both.game.cycle(both.state, KEYS, each(1))
    both.catch_up()


def check_places(both):
    for state, game in both.pairs():
        ranks = [state.rank[order.y, order.x] for order, _ in game.pending()]
        assert ranks == list(range(1, len(ranks) + 1))


def missed(both, wanted):
    events = sum((game.events for game in both.references), collections.Counter())
    return [event for event in wanted if events[event] < 2]


@pytest.mark.parametrize("conflict", [1, 2, 3])
@pytest.mark.slow
def test_orders_to_busy_units_equal_the_reference(conflict):
    rng = random.Random(conflict)
    table = slow_table(rng, conflict, reach=5)
    both = Lockstep(table, scenarios(conflict, table))
    for _ in range(30):
        play_unruly(both, rng)
        both.check()
        check_places(both)
    clashes = [event for event in Event if "clash" in event]
    busy = [event for event in KernelEvent if event not in SLOW_EVENTS]
    assert missed(both, [*busy, *clashes, Event.ILLEGAL_ORDER, Event.ORDER_LOST]) == []


@pytest.mark.parametrize("conflict", [1, 2, 3])
@pytest.mark.slow
def test_slow_attacks_and_fewer_products_equal_the_reference(conflict):
    rng = random.Random(10 + conflict)
    table = dataclasses.replace(slow_table(rng, conflict), unavailable={Kind.BASE, Kind.LIGHT})
    both = Lockstep(table, scenarios(conflict, table))
    for _ in range(30):
        both.play_at_random(rng)
        both.check()
    assert missed(both, [*SLOW_EVENTS, Event.ATTACK_MISSED, Event.ILLEGAL_ORDER]) == []


@pytest.mark.parametrize("reach", [4, 5, 6, 7])
@pytest.mark.slow
def test_long_ranges_equal_the_reference(reach):
    rng = random.Random(reach)
    table = dataclasses.replace(slow_table(rng, reach=reach), unavailable={Kind.HEAVY})
    both, squares = Lockstep(table, scenarios(reach, table, 9, 6)), set()
    for state, game in list(both.pairs())[:24]:
        for player in (0, 1):
            legal = list_legal(both.game, state, player)
            assert sorted(legal) == sorted(o for at in game.idle(player) for o in game.legal(*at))
            for order in (order for order in legal if order.verb == Verb.ATTACK):
                squares.add((order.target[0] - order.x) ** 2 + (order.target[1] - order.y) ** 2)
                assert decode_orders(state, encode_orders(both.game, state, [order])[0]) == [order]
    assert max(squares) == reach**2
    masks = split(both.game.legal(both.state, 0))
    for mask, game in zip(masks, both.references, strict=True):
        assert mask.sum() == sum(len(game.legal(*cell)) for cell in game.idle(0))
    for _ in range(14):
        both.play_at_random(rng)
    both.check()
    assert missed(both, [KernelEvent.LONG_SHOT]) == []


def test_an_order_that_replaces_another_completes_in_its_place():
    """The attack is the last to be issued, yet it lands before its victim steps away."""
    position, table = parse_map("W0 W1 . B1"), unit_table()
    pause, step = Order(0, 0, Verb.NONE), Order(1, 0, Verb.MOVE, 1)
    blow = Order(0, 0, Verb.ATTACK, target=(1, 0))
    game, reference = MicroRTS(table), Game(position, table)
    state = game.start(position)
    for player, order, cycles in (0, pause, 0), (1, step, 5), (0, blow, 5):
        orders, pauses = encode_orders(game, state, [order])
        state = game.issue(state, player, orders, KEYS[0], pauses, interrupt=True)
        state = game.cycle(state, KEYS[0], cycles)
        reference.issue(player, [order], interrupt=True)
        for _ in range(cycles):
            reference.cycle()
    assert np.count_nonzero(state.hp) == len(reference.units()) == 2


def test_the_array_engine_refuses_to_interrupt():
    game = MicroRTS(engine="arrays")
    state = game.start("basesWorkers8x8A")
    with pytest.raises(InputError, match="only the kernel plays orders to busy units"):
        game.issue(state, 0, encode_orders(game, state, [])[0], KEYS[0], interrupt=True)
