import dataclasses
import random

import numpy as np
import pytest

from jaxrts.games.microrts import (
    Kind,
    Map,
    MicroRTS,
    Unit,
    list_pending,
    parse_map,
    to_map,
    unit_table,
)
from tests.games.microrts.lockstep import (
    GAMES,
    KEYS,
    STOCK,
    TABLES,
    Lockstep,
    assert_same,
    each,
    scenarios,
    split,
    states_of,
    varied_weights,
)
from tests.reference import Game

pytestmark = pytest.mark.usefixtures("either_engine")


def cells(plane):
    return {(x, y) for y, x in np.argwhere(plane).tolist()}


@pytest.mark.parametrize("name", ["v1-both", "custom-both"])
def test_a_player_observes_the_units_in_sight_and_no_others(name):
    rng, hidden = random.Random(21), 0
    both = Lockstep(TABLES[name], scenarios(21, TABLES[name]))
    for cycle in range(12):
        both.play_at_random(rng)
        player = cycle % 2
        views = both.game.observe(both.state, player)
        assert_same(both.game.status(views), both.game.status(both.state))
        assert_same(both.game.observe(views, player), views)
        sights = split(both.game.visible(both.state, player))
        for (state, game), view, sight in zip(both.pairs(), split(views), sights, strict=True):
            assert cells(sight) == game.visible(player)
            units = tuple(unit for unit in game.units() if sight[unit.y, unit.x])
            assert to_map(view) == dataclasses.replace(game.position(), units=units)
            assert list_pending(view) == [j for j in list_pending(state) if sight[j[0].y, j[0].x]]
            assert sorted(view.age[view.age > 0]) == list(range(1, view.last_age + 1))
            hidden += len(game.units()) - len(units)
    assert hidden > 100


def test_what_is_out_of_sight_leaves_no_sign():
    seen = "L0@2 .    . # {} {}\n L0@5 L1@7 . # {} {}\n" + ". . . # . .\n" * 3
    rooms = [("W1", ".", ".", "."), ("W1@1", "9@3", "H1@4", "B1@6")]
    views = []
    for room in rooms:
        position = parse_map("banks 0 0\n" + seen.format(*room))
        units = tuple(u._replace(hp=99) if u.x < 3 else u for u in position.units)
        walls = position.walls | {(2, y) for y in range(5)} | {(x, 2) for x in range(3)}
        state = states_of([dataclasses.replace(position, units=units, walls=walls)] * GAMES)
        views.append(STOCK.observe(STOCK.playout(state, varied_weights(0), KEYS, each(33)), 0))
    assert_same(*views)
    assert np.asarray(views[0].rank).max() == 3


def test_a_view_with_no_enemy_in_it_can_be_played():
    state = states_of([parse_map("L0 . . . . .\n" + ". . . . . .\n" * 3 + ". . . . . W1")] * GAMES)
    view, policy = STOCK.observe(state, 0), varied_weights(0)
    assert (np.asarray(view.owner) < 1).all()
    chosen = policy.act(STOCK, view, each(0), KEYS).order
    assert (chosen[0] >= 0).all()
    np.testing.assert_array_equal(chosen, policy.act(STOCK, state, each(0), KEYS).order)


def test_a_view_of_everything_plays_on_like_the_game():
    both, rng = Lockstep(STOCK.table, scenarios(22)), random.Random(22)
    for _ in range(12):
        both.play_at_random(rng)
    sees_all = np.asarray(STOCK.visible(both.state, 0)).all(axis=(0, 1))
    ends = [
        split(STOCK.playout(state, varied_weights(1), KEYS, each(60)))
        for state in (both.state, STOCK.observe(both.state, 0))
    ]
    pairs = [(a, b) for a, b, whole in zip(*ends, sees_all, strict=True) if whole and a.time == 72]
    assert len(pairs) > 10
    for real, viewed in pairs:
        assert (to_map(real), list_pending(real)) == (to_map(viewed), list_pending(viewed))


@pytest.mark.parametrize("sight", [0, 100, 255])
def test_sight_reaches_across_the_largest_board(sight):
    table = unit_table().replace(Kind.BASE, sight=sight)
    position = Map(128, 128, (Unit(Kind.BASE, 0, 3, 120, 1), Unit(Kind.LIGHT, 0, 127, 0, 1)))
    game = MicroRTS(table)
    assert cells(game.visible(game.start(position), 0)) == Game(position, table).visible(0)
