"""Search in the kernel, which follows the array engine's search draw for draw.

A last bit of a value can turn a search another way, so a few positions may differ between engines.
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError, Logits, take
from jaxrts.compute import backend
from jaxrts.game import BROKEN
from jaxrts.games.microrts import (
    Linear,
    MicroRTS,
    biased,
    bot,
    codes,
    linear,
    parse_map,
    random,
    weights,
)
from jaxrts.runner import loop
from jaxrts.runner.matchups import Matchups, Outcomes
from jaxrts.search import Value, mcts, monte_carlo
from jaxrts.search.kernel.host import matches
from tests.games.microrts.kernel.cases import assert_identical, random_linear, random_scripts
from tests.games.microrts.lockstep import (
    GAMES,
    KEYS,
    SEATS,
    scenarios,
    states_of,
    varied_weights,
)

KERNEL, ARRAYS = MicroRTS(engine="kernel"), MicroRTS(engine="arrays")
STATE = states_of(scenarios(0), 150)
DUEL = parse_map("banks 0 0\n. . . .\n. W0 B1:1 .\n. . . .")
WINNING = 5, codes.ATTACK + 1
"""The cell and the order that end the duel."""


def per_game(seed, *choices):
    return np.random.default_rng(seed).choice(choices, GAMES)


# Agents of one group differ only in their data, so the array engine compiles once for a group.
PLAIN = {
    "usual": mcts(24, playout_cycles=30),
    "shallow": mcts(24, depth=2, playout_cycles=0),
    "random children": mcts(24, playout_cycles=30, epsilon_g=0.5, epsilon_0=0.2),
    "per game": mcts(
        24,
        playout_cycles=30,
        playout=varied_weights(1),
        epsilon_0=per_game(2, 0, 0.4, 1),
        epsilon_l=per_game(3, 0, 0.3, 1),
        epsilon_g=per_game(4, 0, 0.3, 1),
        discount=per_game(5, 0.5, 0.99, 1),
    ),
    "three trees": mcts(10, playout_cycles=20, trees=3),
}
AGENTS = PLAIN | {
    "informed ucb": mcts(
        24,
        tree=varied_weights(6),
        ucb=True,
        evaluation=np.stack([per_game(seed, 1, 10, 40) for seed in (7, 8, 9)]),
        playout=random_scripts(np.random.default_rng(10), GAMES),
        playout_cycles=30,
    ),
    "features": mcts(
        24,
        tree=linear(np.random.default_rng(11).normal(0, 0.5, len(Linear.names))),
        playout=random_linear(np.random.default_rng(12), (GAMES,)),
        playout_cycles=20,
    ),
}


def agreeing(actual, expected):
    """The games in which two results are the same, their values up to rounding."""
    same = np.ones(GAMES, bool)
    for own, other in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert (own.shape, own.dtype) == (other.shape, other.dtype)
        same &= np.isclose(own, other, 0, 1e-5).reshape(-1, GAMES).all(axis=0)
    return same


def with_children(result, room=64):
    """The result, with room for exactly so many children."""
    order, visits, mean = map(np.asarray, result.children)
    assert not visits[room:].any()
    more = (0, max(room - len(visits), 0)), (0, 0)
    order = np.pad(order, ((0, 0), *more), constant_values=jaxrts.NO_ORDER)[:, :room]
    children = order, np.pad(visits, more)[:room], np.pad(mean, more)[:room]
    return result._replace(children=type(result.children)(*children))


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.slow
def test_both_engines_grow_the_same_trees(name):
    found = [with_children(AGENTS[name].search(g, STATE, SEATS, KEYS)) for g in (KERNEL, ARRAYS)]
    assert agreeing(*found).mean() > 0.9
    assert (found[0].children.visits > 0).sum(axis=0).mean() > 3


@pytest.mark.slow
def test_both_engines_explore_the_same_tree():
    same = 0
    for i in range(8):
        own, other = (
            PLAIN["usual"].explore(game, take(STATE, i), i % 2, KEYS[i])
            for game in (KERNEL, ARRAYS)
        )
        if own.visits.tolist() == other.visits.tolist():
            assert_identical(own._replace(mean=None), other._replace(mean=None))
            np.testing.assert_allclose(own.mean, other.mean, atol=1e-5)
            same += 1
    assert same >= 7


@pytest.mark.slow
def test_both_engines_search_flat_alike():
    agent = monte_carlo(3, width=16, playout_cycles=40, evaluation=[5, 10, 30])
    found = [agent.act(game, STATE, SEATS, KEYS) for game in (KERNEL, ARRAYS)]
    assert agreeing(*found).mean() > 0.9


@pytest.mark.parametrize("name", ["usual", "three trees", "informed ucb"])
def test_a_search_under_jit_is_the_hosts(name):
    def search(agent, state, children):
        return agent.search(KERNEL, state, SEATS, KEYS, children=children)

    traced = jax.jit(search, static_argnums=2)
    agent = AGENTS[name]
    assert agreeing(traced(agent, STATE, False), search(agent, STATE, False)).all()
    found = (with_children(run(agent, STATE, True)) for run in (traced, search))
    assert agreeing(*found).all()


@pytest.mark.parametrize("agent", [PLAIN["usual"], monte_carlo(2, width=8)], ids=["tree", "flat"])
def test_a_search_under_vmap_or_in_64_bit_mode_is_the_hosts(agent):
    def act(state, player, key):
        return agent.act(KERNEL, state, player, key)

    expected = act(STATE, SEATS, KEYS)
    assert_identical(jax.vmap(act, -1, -1)(STATE, SEATS, KEYS), expected)
    with jax.enable_x64():
        assert_identical(jax.jit(act)(STATE, SEATS, KEYS), expected)
        assert_identical(act(STATE, SEATS, KEYS), expected)


@pytest.mark.parametrize(
    "sides",
    [
        (AGENTS["per game"], bot("worker_rush")),
        (varied_weights(0), AGENTS["informed ucb"]),
        (mcts(10, playout=random()), monte_carlo(2, width=8)),
        (AGENTS["features"], linear(attack=2, toward_enemy=1)),
    ],
    ids=["tree against script", "weights against tree", "tree against flat", "features"],
)
@pytest.mark.slow
def test_whole_games_in_the_kernel_are_those_played_decision_by_decision(sides):
    matchups = Matchups.checked(KERNEL, STATE, *sides, KEYS, None, SEATS)
    found = Outcomes.blank(GAMES), Outcomes.blank(GAMES)
    for outcomes, play in zip(found, (matches.play, loop.outcomes_of), strict=True):
        for index, part in play(KERNEL, matchups):
            outcomes.put(index, part)
    assert_identical(*found)
    assert set(found[0].winner) == {-1, 0, 1}


@pytest.mark.parametrize("trees", [1, 3])
def test_a_search_by_the_clock_counts_its_iterations(trees):
    state = KERNEL.start(DUEL, 2)
    result = mcts(seconds=0.2, trees=trees).search(KERNEL, state, 0, KEYS[:2])
    assert (result.iterations >= trees).all()
    np.testing.assert_array_equal(result.children.visits.sum(axis=0), result.iterations)
    assert (result.orders.order[WINNING[0]] == WINNING[1]).all()


def test_a_search_by_the_clock_is_the_search_of_as_many_iterations():
    arguments = KERNEL, take(STATE, 0), 0, KEYS[0]
    timed = mcts(seconds=0.02).search(*arguments)
    assert_identical(timed, mcts(int(timed.iterations)).search(*arguments))


@pytest.mark.parametrize("workers", [1, 3])
def test_a_flat_search_by_the_clock_pools_all_cores(workers, monkeypatch):
    monkeypatch.setattr(backend, "workers", lambda: workers)
    order = monte_carlo(seconds=0.1).act(KERNEL, KERNEL.start(DUEL, 2), 0, KEYS[:2]).order
    assert (order[WINNING[0]] == WINNING[1]).all()


@pytest.mark.parametrize("agent", [mcts(seconds=1), monte_carlo(seconds=1)], ids=["tree", "flat"])
def test_a_traced_search_cannot_read_the_clock(agent):
    with pytest.raises(InputError, match="cannot read the clock"):
        jax.jit(lambda state: agent.act(KERNEL, state, 0, KEYS))(STATE)


def test_a_tree_that_outgrows_its_memory():
    agent, state = mcts(1000, memory=200_000), take(STATE, 0)
    with pytest.raises(InputError, match="raise `memory`"):
        agent.search(KERNEL, state, 0, KEYS[0])
    with pytest.raises(InputError, match="raise `memory`"):
        jaxrts.play(KERNEL, state, agent, biased(), KEYS[:1])
    assert (jax.jit(lambda s: agent.act(KERNEL, s, 0, KEYS[0]))(state).order == BROKEN).all()
    by_clock = dataclasses.replace(agent, iterations=None, seconds=60.0)
    assert 0 < by_clock.search(KERNEL, state, 0, KEYS[0]).iterations < 1000


@pytest.mark.parametrize("memory", [1, 100, 1000, 5000, 20_000])
def test_hardly_any_memory_is_an_error(memory):
    agent, state = mcts(100, memory=memory), take(STATE, 0)
    with pytest.raises(InputError, match="raise `memory`"):
        agent.search(KERNEL, state, 0, KEYS[0])
    with pytest.raises(InputError, match="raise `memory`"):
        jaxrts.play(KERNEL, state, agent, biased(), KEYS[:1])


UNIFORM = Logits(lambda params, state, player: jnp.zeros(codes.NUM_ORDERS))
OWN_VALUE = Value(lambda params, state, player: 0.25)


@pytest.mark.parametrize(
    ("part", "agent"),
    [
        ("value function", mcts(4, value=OWN_VALUE)),
        ("tree policy", mcts(4, tree=UNIFORM)),
        ("playout policy", mcts(4, playout=UNIFORM)),
        ("playout policy", monte_carlo(1, playout=UNIFORM)),
    ],
)
def test_the_kernel_by_name_refuses_a_jax_function(part, agent):
    with pytest.raises(InputError, match=f"cannot search with this {part}"):
        agent.act(KERNEL, STATE, 0, KEYS)
    with pytest.raises(InputError, match=f"cannot search with this {part}"):
        jaxrts.play(KERNEL, STATE, agent, weights(1, 1, 1, 1, 1, 1), KEYS)


def test_auto_searches_with_a_jax_function():
    game, agent = MicroRTS(), mcts(8, value=OWN_VALUE, playout_cycles=0, discount=1)
    assert game.engine_in_use == "kernel"
    result = agent.search(game, game.start(parse_map("banks 0 0\nW0 . # . W1")), 0, KEYS[0])
    assert (result.value, result.iterations) == (0.25, 8)
