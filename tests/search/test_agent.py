"""Budgets, batching, plug-ins and errors, on a toy game that compiles quickly."""

import dataclasses
import inspect

import jax
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError, game_keys, take
from jaxrts.games import tron
from jaxrts.games.microrts import MicroRTS, order_features, random_map
from jaxrts.search import Value, budget, clock, driver, flat, mcts
from jaxrts.search.explored import from_nodes
from jaxrts.search.tree import new_trees
from tests.search.market import ITEMS, Market, prior, stalls

GAMES = 128
WORTH, THEIRS = [[0, 0.1, 0.3, -0.2], [0.1, 0, -0.1, 0.2]], [[0, -0.3, 0.1], [-0.1, 0.1]]
STATE, KEYS = stalls(GAMES, WORTH, THEIRS, funds=1), game_keys(3, range(GAMES))
FLAT = prior([1] * ITEMS)
TRON = "6 5\n######\n#1   #\n# #  #\n#   2#\n######\n"


def search(agent, index=slice(None), player=0):
    return agent.search(Market(), take(STATE, index), player, KEYS[np.arange(GAMES)[index]])


def assert_same(a, b):
    jax.tree.map(
        np.testing.assert_array_equal, a._replace(children=None), b._replace(children=None)
    )
    for x, y in zip(a.children, b.children, strict=True):
        shared = min(x.shape[-2], y.shape[-2])
        np.testing.assert_array_equal(x[..., :shared, :], y[..., :shared, :])


def test_the_root_is_the_sum_of_its_children():
    result = search(mcts(90, tree=FLAT))
    _, visits, mean = result.children
    assert (visits.sum(axis=0) == 90).all() and (result.iterations == 90).all()
    np.testing.assert_allclose((visits * mean).sum(axis=0) / 90, result.value, atol=1e-5)
    most = np.take_along_axis(result.children.order, visits.argmax(axis=0)[None, None], 1)
    np.testing.assert_array_equal(result.orders.order, most[:, 0])


@pytest.mark.slow
def test_every_setting_may_differ_in_every_lane():
    rng = np.random.default_rng(0)
    names = "epsilon_0", "epsilon_l", "epsilon_g", "discount"
    rates, weights = {n: rng.random(GAMES) for n in names}, rng.random((ITEMS, GAMES))
    evaluation, player = rng.random((1, GAMES)), np.arange(GAMES) % 2
    together = search(mcts(tree=prior(weights), evaluation=evaluation, **rates), player=player)
    for i in (0, 5, 127):
        own = {name: rate[i] for name, rate in rates.items()}
        agent = mcts(tree=prior(weights[:, [i]]), evaluation=evaluation[:, i], **own)
        assert_same(search(agent, [i], player[i]), take(together, [i]))


def test_a_value_function_is_discounted_and_new_data_compiles_nothing():
    traces = []

    def constant(params, state, player):
        traces.append(None)
        return params

    for level, discount, cycles in ((0.5, 0.99, 100), (-0.25, 0.9, 30), (1.0, 0.5, 0)):
        value = Value(constant, np.float32(level))
        agent = mcts(20, value=value, depth=1, discount=discount, playout_cycles=cycles)
        np.testing.assert_allclose(search(agent).value, level * discount ** (cycles / 10), 1e-5)
    assert len(traces) == 1


def test_a_value_function_keeps_each_games_own_parameters():
    value = Value(lambda params, state, player: params, np.float32([0.1, 0.2, 0.3]), per_game=True)
    assert mcts(value=value).population() == 3
    own = mcts(value=value).take(np.array([2, 0])).value
    np.testing.assert_allclose(own(take(STATE, slice(2)), np.zeros(2, np.int32)), [0.3, 0.1])


def test_the_principal_line_follows_the_most_visited_children():
    parent, visits = np.array([-1, 0, -1, 0, 3, 3, 1]), np.array([9, 3, 0, 6, 1, 4, 2])
    tree = from_nodes(None, parent, visits, np.zeros(7))
    assert tree.parent.tolist() == [-1, 0, 0, 2, 2, 1] and tree.line == [0, 2, 4]


def test_a_player_without_idle_units_gets_no_orders():
    state = stalls(GAMES, WORTH)
    assert (mcts(tree=FLAT).act(Market(), state, 1, KEYS).order == jaxrts.NO_ORDER).all()


@pytest.mark.parametrize("transform", [jax.jit, jaxrts.jit])
@pytest.mark.slow
def test_a_search_inside_jit_is_the_same(transform):
    agent = mcts(30, tree=FLAT)
    inside = transform(lambda agent, state, keys: agent.search(Market(), state, 0, keys))
    assert_same(jax.device_get(inside(agent, STATE, KEYS)), search(agent))


@pytest.mark.slow
def test_a_search_inside_vmap_is_the_same():
    agent = mcts(30, tree=FLAT)
    one = jax.vmap(lambda state, key: agent.search(Market(), state, 0, key), (-1, 0), -1)
    assert_same(
        jax.device_get(jax.jit(one)(take(STATE, slice(3)), KEYS[:3])), search(agent, slice(3))
    )


@pytest.mark.slow
def test_trees_that_run_out_of_room_are_grown_again_unchanged():
    agent = mcts(30, tree=FLAT)
    assert_same(search(dataclasses.replace(agent, max_units=1)), search(agent))


def test_little_memory_means_smaller_batches_and_the_same_result(monkeypatch):
    agent, sizes, grow = mcts(30, tree=FLAT), set(), driver.grow
    whole = search(agent, slice(40))
    each = budget.tree_bytes(budget.initial_capacity(Market(), STATE, 30, None), STATE, True)

    def watched(game, capacity, ucb, data, *rest):
        sizes.add(len(data.player))
        return grow(game, capacity, ucb, data, *rest)

    monkeypatch.setattr(driver, "grow", watched)
    tight = dataclasses.replace(agent, memory=2 * each - 1)
    orders = tight.act(Market(), take(STATE, slice(40)), 0, KEYS[:40])
    assert sizes == {1}
    np.testing.assert_array_equal(orders.order, whole.orders.order)


def test_a_tree_too_large_is_refused_before_it_is_made(monkeypatch):
    monkeypatch.setattr(driver, "init_trees", None)
    with pytest.raises(InputError, match=r"one tree would take .* raise `memory`"):
        search(mcts(4_000_000, memory=2**20))


def test_a_microrts_node_takes_about_a_kilobyte():
    game = MicroRTS()
    state = game.start("basesWorkers8x8A", 1)
    capacity = budget.initial_capacity(game, state, 100_000, None)
    tree = jax.eval_shape(
        lambda: new_trees(capacity, state, np.ones(1, np.int8), with_logits=False)
    )
    assert capacity.nodes > 100_000
    assert sum(a.size * a.dtype.itemsize for a in jax.tree.leaves(tree)) / capacity.nodes < 1110


def test_parallel_trees_pool_their_roots():
    result = search(mcts(50, tree=FLAT, trees=GAMES), [0])
    order, visits, mean = take(result.children, 0)
    assert result.iterations == visits.sum() == 50 * GAMES
    assert np.unique(order, axis=1).shape == order.shape == (2, 11)
    np.testing.assert_allclose((visits * mean).sum() / visits.sum(), result.value[0], atol=1e-5)
    np.testing.assert_array_equal(result.orders.order[:, 0], order[:, visits.argmax()])


def test_a_wall_clock_budget_stops_the_search(monkeypatch):
    """Each iteration takes a millisecond of a made-up clock."""
    now, grow = [0.0], driver.grow

    def timed(*args):
        now[0] += (args[-1] - args[-2]) / 1000
        return grow(*args)

    monkeypatch.setattr(driver, "grow", timed)
    monkeypatch.setattr(clock.time, "perf_counter", lambda: now[0])
    assert 45 <= search(mcts(127, tree=FLAT, seconds=0.05), [0]).iterations[0] <= 50
    assert search(mcts(127, tree=FLAT, seconds=60), [0]).iterations[0] == 127


def test_nan_is_an_error_and_never_a_move():
    with pytest.raises(InputError, match="not a number"):
        search(mcts(tree=prior([1, np.nan, 1, 1])))
    broken = STATE._replace(worth=STATE.worth * np.nan)
    with pytest.raises(InputError, match="not a number"):
        mcts(tree=FLAT).search(Market(), broken, 0, KEYS)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: mcts(0), "iterations must be .* not 0"),
        (lambda: mcts(10**7), "iterations must be .* to 4,000,000"),
        (lambda: mcts(2.5), "whole number"),
        (lambda: mcts(epsilon_0=1.5), "epsilon_0 is 1.5"),
        (lambda: mcts(discount=np.nan), "discount is nan"),
        (lambda: mcts(evaluation=[1, -1, 1]), "evaluation is -1"),
        (lambda: mcts(seconds=0), "seconds is 0"),
        (lambda: mcts(tree=mcts()), "tree must be a DrawingPolicy"),
        (lambda: mcts(value=Value(max, np.float32(1), per_game=True)), "per_game parameters"),
        (lambda: mcts(playout=mcts()), "cannot play playouts"),
        (lambda: mcts(4_000_000, trees=1000), "trees times iterations"),
        (lambda: mcts(epsilon_0=[0, 1], epsilon_l=[0, 1, 1]), "different numbers of games"),
        (lambda: search(mcts(epsilon_0=[0, 1])), "parameters for 2 games"),
        (lambda: search(mcts(), player=2), "players are 0 and 1"),
        (lambda: mcts().search(Market(), STATE, 0, KEYS[0]), "one key each"),
        (lambda: jax.jit(lambda: search(mcts(seconds=1)))(), "cannot read the clock"),
    ],
)
def test_bad_requests_are_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_what_ones_own_policy_works_out_on_a_large_board_counts_against_memory(monkeypatch):
    game = MicroRTS(engine="arrays")
    state = game.start(random_map(128, 128))
    wide = jaxrts.Logits(
        lambda w, s, _: (s.hp.reshape(-1, 1, 1) * w).sum(axis=-1), np.ones((65, 256), np.float32)
    )
    monkeypatch.setattr(driver, "init_trees", None)
    with pytest.raises(InputError, match=r"one tree would take 2\.0\d GiB"):
        mcts(10, playout=wide, memory=2**30).act(game, state, 0, KEYS[0])


def test_features_in_bytes_count_as_the_floats_that_a_product_makes_of_them():
    game = MicroRTS(engine="arrays")
    state = jax.tree.map(lambda field: field[..., None], game.start(random_map(16, 16)))
    dense = jaxrts.Logits(
        lambda w, s, player: order_features(game, s, player) @ w, np.zeros(60, np.float32)
    )
    assert budget.step_bytes(game, state, dense) >= 2 * (16 * 16 * 65 * 60) * 4


def test_a_flat_round_too_large_for_memory_is_played_in_parts_to_the_same_result(monkeypatch):
    game, parts = tron.Tron(), []
    state = game.start(tron.parse_map(TRON))
    at_once = flat._playouts_at_once
    monkeypatch.setattr(
        flat, "_playouts_at_once", lambda *a: parts.append(at_once(*a)) or parts[-1]
    )

    def bandits(memory):
        monkeypatch.setattr(flat.backend, "spare_memory", lambda: memory * flat.backend.workers())
        blank = np.zeros(game.catalogue(state).cell.shape, np.float32)
        data = game.default_policy(), 30, None, state, np.int32(0), np.ones(2, np.uint32)
        data += flat._Bandits(blank, blank, np.float32(0)), 0, 2
        return jax.jit(lambda *data: inspect.unwrap(flat._play_rounds)(game, 64, *data))(*data)

    whole = bandits(2**30)
    jax.tree.map(np.testing.assert_array_equal, bandits(20_000), whole)
    assert parts[0] == 64 and 1 < parts[1] < 64 and whole.gain.any()
    with pytest.raises(InputError, match="lower its width"):
        bandits(1000)
