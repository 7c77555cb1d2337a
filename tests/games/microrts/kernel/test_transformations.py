"""The kernel as a part of JAX computations, and what it compiles."""

import functools
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrts
from jaxrts import game_keys, take
from jaxrts.compute import library
from jaxrts.games.microrts import MicroRTS, biased, weights
from jaxrts.search import mcts
from tests.games.microrts.kernel.cases import CASES, WORK, assert_identical, moments, results
from tests.reference.scenarios import random_table

CASE = CASES["row"]
GAME = MicroRTS(CASE.table, "kernel")
METHODS = "legal", "issue", "step", "evaluate", "act by plan", "turn", "playout by script"


@pytest.mark.parametrize("name", METHODS)
def test_vmap_over_one_axis_or_both_is_the_batch(name):
    moment, work = moments(CASE)[1], functools.partial(WORK[name], GAME)
    expected, mapped = work(moment), functools.partial(jax.vmap, in_axes=-1, out_axes=-1)
    assert_identical(mapped(work)(moment), expected)
    assert_identical(mapped(mapped(work))(moment), expected)


def test_vmap_shares_what_it_does_not_map():
    state, keys = take(moments(CASE)[0].state, 0), jax.random.split(jax.random.key(0), (2, 3))
    mapped = jax.vmap(lambda key: GAME.playout(state, biased(), key), out_axes=-1)
    assert_identical(take(mapped(keys), 1), GAME.playout(state, biased(), keys[1]))
    assert mapped(keys[:0]).time.shape == (3, 0)


def test_scan_is_the_loop_and_keeps_every_state():
    moment = moments(CASE)[0]

    def turn(state, _):
        return GAME.turn(state, moment.plan, moment.weights, moment.key), state

    state, (end, history) = moment.state, jax.lax.scan(turn, moment.state, length=20)
    for number in range(20):
        assert_identical(jax.tree.map(lambda field, n=number: field[n], history), state)
        state = turn(state, None)[0]
    assert_identical(end, state)


@pytest.mark.parametrize("name", WORK)
@pytest.mark.parametrize("arrays", [np, jnp])
def test_inputs_are_never_changed(name, arrays):
    case = CASES["column"]
    moment = moments(case)[1]
    kept = jax.tree.map(np.array, moment._replace(key=None))
    given = jax.tree.map(arrays.array, kept)
    WORK[name](MicroRTS(case.table, "kernel"), given._replace(key=moment.key))
    assert_identical(given, kept)


def test_a_state_that_is_used_twice_under_jit_is_not_changed():
    m = moments(CASE)[0]

    @jax.jit
    def twice(state):
        middle = GAME.turn(state, biased(), biased(), m.key)
        return GAME.playout(middle, biased(), m.key), GAME.cycle(middle, m.key, 30), middle

    middle = GAME.turn(m.state, biased(), biased(), m.key)
    expected = GAME.playout(middle, biased(), m.key), GAME.cycle(middle, m.key, 30), middle
    assert_identical(twice(m.state), expected)


@pytest.mark.parametrize("name", [*METHODS, "cycle", "play", "staged games", "playout value"])
def test_64_bit_mode_changes_nothing(name):
    expected = results("kernel", CASES["column"], name)
    with jax.enable_x64():
        assert_identical(results("kernel", CASES["column"], name), expected)


def use(game, board, policy):
    state, keys = game.start(board, 2, 60), game_keys(0, range(2))
    jaxrts.play(game, state, policy, policy, keys)
    mcts(4, playout=policy).act(game, state, 0, keys)
    game.evaluate(game.playout(state, policy, keys), 0)
    orders = policy.act(game, state, 0, keys), policy.act(game, state, 1, keys)
    game.legal(game.turn(game.step(state, orders, keys), policy, policy, keys), 0)


def test_a_new_table_board_or_policy_compiles_no_kernel():
    board = CASE.board(random.Random(0), CASE.table)
    use(GAME, board, biased())
    loaded = library._load.cache_info().misses
    other = MicroRTS(random_table(random.Random(8)), "kernel")
    use(other, CASES["wide"].board(random.Random(0), other.table), weights(1, 2, 3, 4, 5, 6))
    assert library._load.cache_info().misses == loaded


def test_a_new_table_or_policy_compiles_nothing_in_xla(caplog):
    board = CASES["small"].board(random.Random(0), CASE.table)
    with jax.log_compiles():
        use(GAME, board, biased())
        assert "Compiling" in caplog.text
        caplog.clear()
        use(MicroRTS(random_table(random.Random(9), 2), "kernel"), board, weights(1, 2, 3, 4, 5, 6))
    assert "Compiling" not in caplog.text
