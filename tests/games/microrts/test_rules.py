"""The rules against the reference engine, on crowded positions and arbitrary orders."""

import collections
import random

import numpy as np
import pytest

from jaxrts.games.microrts import decode_orders, list_legal
from jaxrts.games.microrts.codes import NUM_ORDERS
from tests.games.microrts.lockstep import (
    KEYS,
    SEATS,
    TABLES,
    Lockstep,
    scenarios,
    split,
)
from tests.reference import Event
from tests.reference.scenarios import random_orders

pytestmark = pytest.mark.usefixtures("either_engine", "optimised")


@pytest.mark.parametrize(
    "name",
    [pytest.param(own, marks=() if own == "v3-coin" else pytest.mark.slow) for own in TABLES],
)
def test_issuing_and_cycles_equal_the_reference(name):
    rng, table, events = random.Random(name), TABLES[name], collections.Counter()
    for seed in range(3 if "custom" in name else 1):
        both = Lockstep(table, scenarios(f"{name} {seed}", table))
        for _ in range(25 if "custom" in name else 110):
            both.play_at_random(rng)
            both.check()
        events += sum((game.events for game in both.references), collections.Counter())
    assert [event for event in Event if not events[event]] == []


@pytest.mark.parametrize(("width", "height"), [(6, 5), (1, 19)])
@pytest.mark.slow
def test_a_step_equals_the_reference_from_either_seat(width, height):
    rng, table = random.Random(3), TABLES["v1-both"]
    both = Lockstep(table, scenarios(3, table, width, height))
    for _ in range(40):
        lists = [both.coded([random_orders(rng, g, p) for g in both.references]) for p in (0, 1)]
        seated = [[lists[seat ^ side][i] for i, seat in enumerate(SEATS)] for side in (0, 1)]
        orders = tuple(both.encode(side)[0] for side in seated)
        both.state = both.game.step(both.state, orders, KEYS, SEATS)
        both.tell(0, lists[0])
        both.tell(1, lists[1])
        both.catch_up()
        both.check()
    assert max(game.time for game in both.references) > 80


def positions(name, count=6):
    """Games in progress, every few cycles."""
    rng = random.Random(5)
    both = Lockstep(TABLES[name], scenarios(5, TABLES[name]))
    for _ in range(count):
        yield both
        for _ in range(5):
            both.play_at_random(rng)


@pytest.mark.parametrize("name", ["v1-both", "custom-both"])
def test_legal_orders_equal_the_reference(name):
    seen = set()
    for both in positions(name):
        for player in (0, 1):
            legal = np.asarray(both.game.legal(both.state, player))
            acting = np.asarray(both.game.acting(both.state, player))
            assert (acting == legal.any(axis=1)).all()
            seen |= set(np.nonzero(legal)[1].tolist())
            for i, (state, game) in enumerate(both.pairs()):
                idle = [] if game.over else game.idle(player)
                listed = list_legal(both.game, state, player)
                assert sorted(listed) == sorted(o for cell in idle for o in game.legal(*cell))
                assert list(dict.fromkeys(order[:2] for order in listed)) == idle
                assert (legal[..., i] == np.asarray(both.game.legal(state, player))).all()
    assert seen == set(range(NUM_ORDERS))


@pytest.mark.parametrize("name", ["v1-both", "custom-both"])
def test_resolving_draws_equals_the_running_total(name):
    rng, dropped, overclaimed = random.Random(7), 0, 0
    for both in positions(name):
        for player in (0, 1):
            draws = [
                [] if g.over else [rng.choice(g.legal(*cell)) for cell in g.idle(player)]
                for g in both.references
            ]
            resolved = both.game.resolve(both.state, player, both.encode(draws)[0].order)
            for (state, game), drawn, orders in zip(
                both.pairs(), draws, split(resolved), strict=True
            ):
                expected = game.resolve(player, drawn)
                assert decode_orders(state, orders) == expected
                dropped += expected != drawn
                overclaimed += bool(drawn) and game.overclaimed()
    assert dropped > 30 and overclaimed > 0


@pytest.mark.parametrize("name", ["v1-both", "custom-both"])
def test_the_evaluation_equals_the_reference(name):
    for both in positions(name):
        for player in (0, 1):
            expected = [game.evaluate(player) for game in both.references]
            actual = both.game.evaluate(both.state, player)
            np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_many_cycles_at_once_equal_single_ones():
    for both in positions("v3-coin", count=3):
        both.play_at_random(random.Random(8))
        cycles = np.arange(len(SEATS), dtype=np.int32) % 30
        both.state = both.game.cycle(both.state, KEYS, cycles)
        for game, count in zip(both.references, cycles, strict=True):
            for _ in range(count):
                if not game.over:
                    game.cycle()
        both.check()
