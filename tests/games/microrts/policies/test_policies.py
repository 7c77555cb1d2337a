"""The stock policies, and the fast paths `turn` and `playout` that have them built in."""

import collections
import dataclasses
import itertools
import random

import jax
import numpy as np
import pytest
from scipy import stats

import jaxrts
from jaxrts.games import microrts
from jaxrts.games.microrts import Verb, decode_orders, parse_map, weights
from tests.games.microrts.lockstep import (
    GAMES,
    KEYS,
    SEATS,
    STOCK,
    TABLES,
    Lockstep,
    assert_same,
    assert_same_play,
    each,
    scenarios,
    states_of,
    varied_weights,
)
from tests.reference import Event, Game
from tests.reference.engine import wait

pytestmark = pytest.mark.usefixtures("either_engine")


def in_progress(name, seed):
    """Games after some arbitrary orders, which leave claims, and banks overclaimed."""
    rng = random.Random(seed)
    both = Lockstep(TABLES[name], scenarios(seed, TABLES[name]))
    for _ in range(3):
        both.play_at_random(rng)
    assert any(game.overclaimed() for game in both.references)
    for game in both.references:
        game.events.clear()
    return both


def assert_sound(game, player, orders, redraw):
    """Every idle unit has a legal order, and together they respect the running total."""
    assert [order[:2] for order in orders] == ([] if game.over else game.idle(player))
    for i, order in enumerate(orders):
        assert order in game.legal(order.x, order.y)
        assert game.fits(player, orders[:i], order)
        assert redraw or not game.overclaimed() or order.verb == Verb.NONE


@pytest.mark.parametrize("redraw", [False, True])
@pytest.mark.slow
@pytest.mark.parametrize("either_engine", ["kernel"], indirect=True)
def test_a_turn_is_two_blind_choices_and_a_step(redraw):
    both = in_progress("v1-both", 11)
    game, first = both.game, varied_weights(1)
    second = dataclasses.replace(varied_weights(2), redraw=redraw)
    for _ in range(60):
        orders = (
            first.act(game, both.state, SEATS, KEYS),
            second.act(game, both.state, 1 - SEATS, KEYS),
        )
        sides = [both.decode(side) for side in orders]
        for i, (seat, reference) in enumerate(zip(SEATS, both.references, strict=True)):
            assert_sound(reference, seat, sides[0][i], redraw=False)
            assert_sound(reference, 1 - seat, sides[1][i], redraw)
        lists = [[sides[seat ^ p][i] for i, seat in enumerate(SEATS)] for p in (0, 1)]
        seated = tuple(both.encode(side)[0] for side in sides)
        stepped = game.step(both.state, seated, KEYS, SEATS)
        both.state = game.turn(both.state, first, second, KEYS, SEATS)
        assert_same_play(both.state, stepped)
        both.tell(0, lists[0])
        both.tell(1, lists[1])
        both.catch_up()
        both.check()
    assert sum(reference.events[Event.CLASH_WITH_OPPONENT] for reference in both.references) > 10


@pytest.mark.parametrize(
    ("name", "redraw"), [("v1-both", False), ("v1-both", True), ("custom-both", False)]
)
@pytest.mark.slow
@pytest.mark.parametrize("either_engine", ["kernel"], indirect=True)
def test_a_playout_is_each_player_choosing_and_issuing_in_turn(name, redraw):
    both = in_progress(name, 12)
    game, policy = both.game, dataclasses.replace(varied_weights(3), redraw=redraw)
    played = game.playout(both.state, policy, KEYS, each(60))
    for _ in range(60):
        for player in (0, 1):
            lists = both.decode(policy.act(game, both.state, each(player), KEYS))
            for reference, orders in zip(both.references, lists, strict=True):
                assert_sound(reference, player, orders, redraw)
            orders, pause = both.encode(lists)
            both.state = game.issue(both.state, player, orders, KEYS, pause)
            both.tell(player, lists)
        both.state = game.cycle(both.state, KEYS, each(1))
        both.catch_up()
    assert_same_play(played, both.state)
    both.state = played
    both.check()
    assert not any(g.events[Event.CELL_CLASH] + g.events[Event.BANK_CLASH] for g in both.references)


def joint_choices(position, policy, rounds):
    """How often player 0 chooses each list of orders."""
    state, counts = states_of([position] * GAMES), collections.Counter()
    policy = policy.take(np.arange(GAMES))
    for seed in range(rounds):
        orders = policy.act(STOCK, state, each(0), jaxrts.game_keys(seed, np.arange(GAMES)))
        counts.update(map(tuple, np.asarray(orders.order).T.tolist()))
    one = jaxrts.take(state, 0)
    return {tuple(decode_orders(one, jaxrts.Orders(np.array(k)))): n for k, n in counts.items()}


def assert_distributed(counts, chances):
    chances = {outcome: chance for outcome, chance in chances.items() if chance}
    assert counts.keys() == chances.keys()
    observed = np.array([counts[outcome] for outcome in chances])
    expected = observed.sum() * np.array([*chances.values()])
    assert len(chances) == 1 or stats.chisquare(observed, expected).pvalue > 1e-3


def chances_among(orders, values):
    masses = [values[order.verb] for order in orders]
    masses = masses if any(masses) else [1] * len(orders)
    return {order: mass / sum(masses) for order, mass in zip(orders, masses, strict=True)}


LONE_UNITS = {
    "harvester": "banks 10 0\n . 5 . . . .\n W1 W0 . . . .\n . . . . . .",
    "carrier": "banks 5 0\n . B0 # . . .\n B0 W0+1@1 L1 . . .\n # . . . . .",
    "ranged": "banks 0 0\n W1 . . W1 . .\n . R0 W1 . W1 W1\n . . . W1 . .",
    "barracks": "banks 2 0\n . . . . . .\n . K0 . . . .\n . # . . . W1",
}


@pytest.mark.parametrize("unit", LONE_UNITS)
@pytest.mark.parametrize(
    "values", [(1, 1, 5, 5, 1, 5), (3, 0.5, 2, 7, 1, 4), (0, 0, 1, 0, 0, 0), (0, 0, 0, 0, 0, 0)]
)
def test_each_legal_order_is_drawn_by_its_verbs_weight(unit, values):
    position = parse_map(LONE_UNITS[unit] + "\n . . . . . ." * 2)
    counts = collections.Counter()
    for orders, count in joint_choices(position, weights(values), rounds=100).items():
        counts[next(order for order in orders if order[:2] == (1, 1))] += count
    legal = Game(position, STOCK.table).legal(1, 1)
    assert_distributed(counts, chances_among(legal, values))


CROWD = parse_map("""
    banks 5 0
    W0@2 .    B0@1 # # #
    .    W0@3 .    # # #
    #    #    #    # # #
    #    #    #    # # #
    #    #    #    # # W1
""")


def test_random_draws_uniformly_among_the_orders_that_older_units_leave():
    game, chances = Game(CROWD, STOCK.table), {(): 1.0}
    for cell in game.idle(0):
        longer = {}
        for chosen, chance in chances.items():
            fitting = [order for order in game.legal(*cell) if game.fits(0, chosen, order)]
            longer |= {(*chosen, order): chance / len(fitting) for order in fitting}
        chances = longer
    assert_distributed(joint_choices(CROWD, microrts.random(), rounds=200), chances)


def test_biased_waits_when_its_draw_clashes():
    game, chances = Game(CROWD, STOCK.table), collections.Counter()
    draws = list(itertools.product(*(game.legal(*cell) for cell in game.idle(0))))
    for drawn in draws:
        chances[tuple(game.resolve(0, drawn))] += 1 / len(draws)
    assert chances[tuple(wait(*cell) for cell in game.idle(0))] > 0
    assert_distributed(joint_choices(CROWD, microrts.biased(), rounds=200), chances)


def test_only_the_ratios_of_weights_matter():
    state, policy = states_of(scenarios(13)), varied_weights(4)
    expected = STOCK.playout(state, policy, KEYS, each(100))
    for scale in (2.0**-90, 2.0**90):
        assert_same(STOCK.playout(state, weights(policy.values * scale), KEYS, each(100)), expected)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ((1, 1, 1, 1, 1, -1), "a weight is -1"),
        ((1, 1, 1, 1, 1, float("nan")), "a weight is nan"),
        ((1, 1, 1, 1, 1, float("inf")), "a weight is inf"),
        ((1, 1, 1), "six weights"),
        ((1, 1, 1, 1, 1, "x"), "must be numbers"),
    ],
)
def test_bad_weights_are_refused(values, cause):
    with pytest.raises(jaxrts.InputError, match=cause):
        weights(*values)


def test_bad_weights_made_under_jit_end_their_games_with_a_fault():
    state, values = states_of(scenarios(14)), np.ones((6, GAMES), np.float32)
    values[2, :3] = np.nan, -1, np.inf
    policy = jax.device_get(jax.jit(weights)(values))
    for after in (
        STOCK.playout(state, policy, KEYS, each(20)),
        STOCK.turn(state, varied_weights(0), policy, KEYS, SEATS),
    ):
        faults = STOCK.status(after).ending == jaxrts.Ending.FAULT
        assert np.flatnonzero(faults).tolist() == [0, 1, 2]
        assert np.isnan(STOCK.evaluate(after, 0)).tolist() == faults.tolist()
