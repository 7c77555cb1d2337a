"""Limits of the state, extreme boards, and input that makes no sense."""

import dataclasses

import numpy as np
import pytest

import jaxrts
from jaxrts import NO_ORDER, Ending, InputError, Orders
from jaxrts.games.microrts import (
    Kind,
    MicroRTS,
    Order,
    Verb,
    biased,
    decode_orders,
    encode_orders,
    list_pending,
    parse_map,
    to_map,
    unit_table,
    weights,
)
from jaxrts.games.microrts.codes import NONE
from jaxrts.games.microrts.state import MAX_AGE, MAX_RANK
from tests.games.microrts.lockstep import (
    GAMES,
    KEYS,
    SEATS,
    STOCK,
    Lockstep,
    assert_same,
    each,
    scenarios,
    split,
    states_of,
    varied_weights,
)
from tests.reference.engine import wait

pytestmark = pytest.mark.usefixtures("either_engine", "optimised")

BASES = parse_map("B0 . . . . B1\n" + ". . . . . .\n" * 4)
BUILDERS = weights(0, 0, 0, 0, 1, 0).take(np.arange(GAMES))


def test_running_out_of_ages_ends_a_game_without_a_result():
    ages = each(MAX_AGE - 2) + SEATS
    state = states_of([BASES] * GAMES)._replace(last_age=ages)
    state = STOCK.playout(state, BUILDERS, KEYS, each(60))
    assert STOCK.status(state).ending.tolist() == [Ending.RUNNING, Ending.OVERFLOW] * (GAMES // 2)
    assert state.time.tolist() == [60, 50] * (GAMES // 2)
    assert np.isnan(STOCK.evaluate(state, 0)).tolist() == SEATS.tolist()
    assert_same(STOCK.status(STOCK.observe(state, 0)), STOCK.status(state))


def test_damage_and_hit_points_past_a_byte():
    table = unit_table().replace(Kind.BASE, hp=1000).replace(Kind.WORKER, hp=300)
    for kind in (Kind.HEAVY, Kind.RANGED):
        table = table.replace(kind, min_damage=200, max_damage=200)
    game, key = MicroRTS(table), KEYS[0]
    state = game.start(parse_map("R0 . B1 H0\nB0 . H0 ."))
    state = state._replace(hp=np.where(state.kind == Kind.BASE, np.int16(1000), state.hp))
    blows = [Order(x, y, Verb.ATTACK, target=(2, 0)) for x, y in [(0, 0), (3, 0), (2, 1)]]
    orders, _ = encode_orders(game, state, [*blows, Order(0, 1, Verb.PRODUCE, 1, Kind.WORKER)])
    state = game.cycle(game.issue(state, 0, orders, key), key, 50)
    assert (state.hp[0, 2], state.hp[1, 1]) == (400, 300)


def test_running_out_of_ranks_ends_a_game_and_is_not_forgotten():
    state = states_of([BASES] * GAMES)._replace(last_rank=each(MAX_RANK - 4) + SEATS)
    for after in (
        STOCK.playout(state, BUILDERS, KEYS, each(60)),
        STOCK.turn(state, BUILDERS, BUILDERS, KEYS, SEATS),
    ):
        assert (STOCK.status(after).ending == Ending.OVERFLOW).tolist() == SEATS.tolist()


def test_the_limit_is_a_draw_unless_a_player_is_out_in_that_cycle():
    duel = parse_map("L0 W1 . . . .\n" + ". . . . . .\n" * 4)
    state = states_of([duel] * GAMES)._replace(limit=each(4) + SEATS)
    state = STOCK.playout(state, weights(0, 0, 0, 0, 0, 1).take(each(0)), KEYS, each(100))
    assert state.time[:2].tolist() == [4, 5]
    status = jaxrts.take(STOCK.status(state), slice(2))
    assert status.ending.tolist() == [Ending.LIMIT, Ending.ELIMINATION]
    assert status.winner.tolist() == [-1, 0]


def test_a_ranked_list_takes_one_rank_for_each_order():
    both = Lockstep(STOCK.table, scenarios(31))
    lists = [[wait(*cell) for cell in game.idle(0)] for game in both.references]
    orders, pause = both.encode(lists)
    tied = orders._replace(rank=np.full_like(orders.rank, 2**31 - 1))
    state = STOCK.issue(both.state, 0, tied, KEYS, pause)
    for one, game in zip(split(state), both.references, strict=True):
        ranks = [one.rank[y, x] for x, y in game.idle(0)]
        assert ranks == list(range(1, one.last_rank + 1))


def test_an_unknown_code_is_a_fault_only_for_a_unit_that_is_asked():
    order = np.full((30, GAMES), NO_ORDER, np.int32)
    order[0, :4], order[5] = (NONE + 1, 256, -7, NONE), 999
    orders = Orders(order, np.zeros_like(order))
    state = STOCK.issue(states_of([BASES] * GAMES), 0, orders, KEYS, np.ones_like(order))
    assert np.flatnonzero(STOCK.status(state).ending == Ending.FAULT).tolist() == [0, 1, 2]


def test_a_game_plays_the_same_in_a_corner_of_the_largest_board():
    maps, policy = scenarios(32), varied_weights(5)
    small = STOCK.playout(states_of(maps), policy, KEYS, each(100))
    outside = {(x, y) for x in range(128) for y in range(128) if x >= 6 or y >= 5}
    maps = [
        dataclasses.replace(m, width=128, height=128, walls=m.walls | outside) for m in maps[:3]
    ]
    large = STOCK.playout(states_of(maps), policy.take(np.arange(3)), KEYS[:3])
    for a, b in zip(split(small)[:3], split(large), strict=True):
        assert (a.time, to_map(a).units, list_pending(a)) == (
            b.time,
            to_map(b).units,
            list_pending(b),
        )


def test_a_single_cell_is_a_finished_game():
    state = STOCK.start(parse_map("W1"))
    assert STOCK.status(state) == (Ending.ELIMINATION, 1)
    assert_same(STOCK.playout(state, biased(), KEYS[0]), state)
    assert (STOCK.evaluate(state, 1), STOCK.visible(state, 1).all()) == (1, True)


def test_the_first_order_for_a_cell_counts_and_the_list_keeps_its_order():
    state = STOCK.start(BASES)
    make = Order(5, 0, Verb.PRODUCE, 2, Kind.WORKER)
    orders, pause = encode_orders(STOCK, state, [make, wait(0, 0, 3), wait(5, 0), wait(1, 1)])
    assert decode_orders(state, orders) == [make, wait(0, 0)]
    assert pause[0] == 3


ONE = jaxrts.take(states_of([BASES]), 0)
MANY = states_of([BASES] * 3)
NOTHING = Orders(np.full(30, NO_ORDER))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: STOCK.legal(ONE, 2), "players are 0 and 1, not 2"),
        (lambda: STOCK.observe(ONE, player=-1), "players are 0 and 1"),
        (lambda: STOCK.turn(ONE, biased(), biased(), KEYS[0], seat=2), "players are 0 and 1"),
        (lambda: biased().act(STOCK, MANY, np.arange(3), KEYS[:3]), "players are 0 and 1"),
        (lambda: STOCK.start(BASES, batch=-1), "batch shape is -1"),
        (lambda: STOCK.start(BASES, max_cycles=0), "cycle limit is 0"),
        (lambda: STOCK.playout(MANY, biased(), KEYS[0]), "one key each"),
        (lambda: STOCK.playout(MANY, varied_weights(0), KEYS[:3]), r"shape \(6, 64\) do not fit"),
        (lambda: STOCK.issue(MANY, 0, NOTHING, KEYS[:3]), r"shape \(30,\) do not fit"),
        (lambda: STOCK.issue(ONE, 0, Orders(np.zeros(30)), KEYS[0]), "orders are integers"),
        (lambda: STOCK.issue(ONE, 0, NOTHING._replace(rank=np.zeros(30)), KEYS[0]), "ranks are"),
        (lambda: STOCK.evaluate(ONE, 0, np.ones(2)), "three weights"),
        (lambda: to_map(MANY), "expected one game"),
        (lambda: encode_orders(STOCK, ONE, [wait(6, 0)]), "off the 6x5 board"),
        (lambda: encode_orders(STOCK, ONE, [wait(0, 0, 40_000)]), "lasts 40000 cycles"),
        (lambda: encode_orders(STOCK, ONE, [Order(0, 0, 6)]), "has verb 6"),
        (lambda: encode_orders(STOCK, ONE, [Order(0, 0, Verb.PRODUCE, 0, 7)]), "has product 7"),
        (lambda: decode_orders(ONE, Orders(np.full(30, 185))), "is 185"),
        (lambda: unit_table().replace(Kind.BASE, move_time=10**6), "Base's move time"),
        (
            lambda: MicroRTS(unit_table().replace(Kind.LIGHT, attack_time=8), "arrays"),
            "attack time",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
