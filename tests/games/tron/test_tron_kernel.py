"""Tron's scalar rules in the search's kernel, against the array rules and the batched search."""

from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError, Logits, Orders, take
from jaxrts.compute import engines, library
from jaxrts.game import kernel_of
from jaxrts.games import directions, tron
from jaxrts.games.tron.kernel.interface import FOR_SEARCH
from jaxrts.games.tron.state import from_maps
from jaxrts.search import guided_search, mcts, monte_carlo

pytestmark = pytest.mark.slow
AUTO, ARRAYS, KEY = tron.Tron(), tron.Tron("arrays"), jaxrts.game_keys(0, 0)
STEERING = tron.steering(0.3, 1, -9, 0.5)
ACROSS_WORDS = tron.parse_map("34 2\n" + "#" * 29 + "1   2\n" + "#" * 30 + "    ")
"""It has no outer wall, and its free cells lie in both words of a row."""


def test_every_step_of_a_tree_follows_the_array_rules():
    tree = mcts(400, depth=30).explore(tron.Tron("kernel"), AUTO.start(ACROSS_WORDS), 0, KEY)
    before, after = take(tree.states, tree.parent[1:]), take(tree.states, slice(1, None))
    player = (before.pending[0] >= 0).astype(np.int32)
    order = np.where(player, after.heading[1], after.pending[0])
    given = ARRAYS.commit(before, player, Orders(order[None]))
    expected = ARRAYS.advance(given, jaxrts.game_keys(0, range(len(order))))
    jax.tree.map(np.testing.assert_array_equal, after, expected)
    assert np.asarray(ARRAYS.legal(before, player))[0, order, range(len(order))].all()
    head_on = (after.x[0] == after.x[1]) & (after.y[0] == after.y[1])
    assert head_on.any() and {0, 1, 2} == set(after.crashed.sum(axis=0).tolist())


@pytest.mark.parametrize(
    "agent",
    [
        monte_carlo(2, width=8),
        mcts(30),
        mcts(30, playout=STEERING, tree=STEERING),
    ],
)
def test_a_search_plays_the_same_games_on_both_engines(agent):
    starts = from_maps([tron.load_map("open9"), tron.random_map(7, 6)], max_cycles=16)
    keys, seats = jaxrts.game_keys(0, range(16)), np.arange(16) // 2 % 2
    ours, theirs = (
        jaxrts.play(game, starts, agent, STEERING, keys, seat=seats) for game in (AUTO, ARRAYS)
    )
    jax.tree.map(np.testing.assert_array_equal, ours, theirs)
    assert {jaxrts.Ending.LIMIT, jaxrts.Ending.ELIMINATION} == set(ours.ending.tolist())


def test_under_jit_the_kernel_makes_the_same_moves():
    state, keys = AUTO.start("open9", 8), jaxrts.game_keys(0, range(8))
    agent = mcts(20, playout=tron.steering(hug=np.arange(8)))
    traced = jaxrts.jit(lambda state: agent.search(AUTO, state, 1, keys).value)(state)
    np.testing.assert_array_equal(traced, agent.search(AUTO, state, 1, keys).value)


def test_a_guided_search_keeps_its_script_out_of_a_dead_end():
    state = AUTO.start(tron.parse_map("9 3\n 1       \n##       \n##      2"))
    fleeing = tron.steering(chase=-50)
    assert fleeing.act(AUTO, state, 0, KEY).order.tolist() == [3]
    assert guided_search(fleeing, samples=32).act(AUTO, state, 0, KEY).order.tolist() == [1]


def test_what_the_kernel_cannot_search_is_refused():
    state, own = AUTO.start("open9"), Logits(lambda *_: np.zeros(4))
    with pytest.raises(InputError, match="cannot search with this playout policy"):
        mcts(playout=own).act(tron.Tron("kernel"), state, 0, KEY)
    with pytest.raises(InputError, match="no weights"):
        mcts(evaluation=[1]).act(AUTO, state, 0, KEY)
    with pytest.raises(InputError, match="up to 64 rows"):
        mcts().act(AUTO, state._replace(free=np.zeros((80, 1), np.uint32)), 0, KEY)
    with pytest.raises(InputError, match="state's x has shape"):
        mcts().act(AUTO, state._replace(x=np.zeros(1, np.int32)), 0, KEY)


def test_without_numba_searches_run_on_arrays(monkeypatch):
    assert kernel_of(AUTO) and not kernel_of(ARRAYS)
    monkeypatch.setattr(engines, "missing_compiler", lambda: "numba is not installed")
    assert AUTO.engine_in_use == "arrays" and not kernel_of(AUTO)
    with pytest.raises(InputError, match="numba is not installed"):
        tron.Tron("kernel")
    with pytest.raises(InputError, match="alpha_beta needs the kernel"):
        tron.alpha_beta().act(AUTO, AUTO.start("open9"), 0, KEY)


def test_a_kernel_is_compiled_again_only_for_edits_to_its_own_game():
    sources = set(library._sources(FOR_SEARCH))
    assert {Path(module.__file__) for module in (tron, directions, jaxrts.game)} <= sources
    assert not any("microrts" in path.parent.parts[-3:] for path in sources)
