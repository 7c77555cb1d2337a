"""How often one node takes each joint order, against the probabilities that define NaiveMCTS."""

import collections
import itertools
import math

import numpy as np
import pytest

from jaxrts import game_keys
from jaxrts.search import mcts
from tests.search.market import CELL, COST, ITEMS, Market, prior, stalls

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("optimised")]
GAMES = 2048
UNIFORM = [1] * ITEMS


def visits(iterations, worth, tree=UNIFORM, funds=2, theirs=(), **settings):
    """For each joint order, the visits that it gets in each search."""
    agent = mcts(iterations, tree=tree and prior(tree), playout_cycles=0, **settings)
    state = stalls(GAMES, worth, theirs, funds)
    children = agent.search(Market(), state, 0, game_keys(0, range(GAMES))).children
    found = collections.defaultdict(lambda: np.zeros(GAMES))
    for child, game in zip(*np.nonzero(children.visits), strict=True):
        joint = tuple(children.order[: len(worth), child, game].tolist())
        assert found[joint][game] == 0, "a joint order is two children"
        found[joint][game] = children.visits[child, game]
    return found


def later_visits(first, last, *args, **settings):
    """Totals over iterations `first` to `last`: a longer search begins like a shorter one."""
    before, after = (visits(count, *args, **settings) for count in (first, last))
    return {joint: (after[joint] - before[joint]).sum() for joint in after}


def assert_frequencies(counts, chances):
    total = sum(counts.values())
    assert sum(chances.values()) == pytest.approx(1)
    for joint in {*counts, *chances}:
        chance = chances.get(joint, 0)
        margin = 4 * math.sqrt(total * chance * max(1 - chance, 0)) + 1e-6
        assert abs(counts.get(joint, 0) - total * chance) <= margin, joint


def joint_chances(weights, funds):
    """Units go in random order, and a draw that clashes is struck out and drawn again."""
    chances = collections.Counter()
    turns = list(itertools.permutations(range(len(weights))))
    for turn, joint in itertools.product(turns, np.ndindex(*[ITEMS] * len(weights))):
        chance, left, taken = 1 / len(turns), funds, False
        for unit in turn:
            fits = (left >= COST) & ((CELL < 0) | (not taken)) | (COST == 0) & (CELL < 0)
            own = np.where(fits, weights[unit], 0)
            own = own if own.any() else fits
            chance *= own[joint[unit]] / own.sum()
            left, taken = left - COST[joint[unit]], taken or CELL[joint[unit]] >= 0
        chances[joint] += chance
    return chances


@pytest.mark.parametrize("tree", [None, [1, 6, 2, 1], [0, 1, 0, 0]])
def test_the_first_joint_order_follows_the_prior_and_the_claims(tree):
    found = visits(1, [[0] * ITEMS] * 2, tree, funds=1)
    counts = {joint: each.sum() for joint, each in found.items()}
    assert_frequencies(counts, joint_chances([tree or UNIFORM] * 2, funds=1))


def test_untried_orders_come_first():
    found = visits(ITEMS, [[0.1, 0.9, 0.2, 0.3]], [1, 20, 1, 1], epsilon_0=1)
    assert len(found) == ITEMS and all((each == 1).all() for each in found.values())


def test_untried_orders_that_the_prior_excludes_make_the_draw_uniform_over_all():
    counts = later_visits(1, 2, [[0.1, 0.9, 0.2, 0.3]], [0, 1, 0, 0], epsilon_0=1)
    assert_frequencies(counts, {(item,): 1 / ITEMS for item in range(ITEMS)})


@pytest.mark.parametrize(
    ("epsilon_0", "epsilon_l", "epsilon_g", "tree"),
    [(0.4, 0.3, 0, None), (0.6, 0.8, 0.5, [4, 1, 2, 1]), (1, 0, 0, UNIFORM)],
)
def test_a_settled_unit_is_chosen_by_the_three_epsilons(epsilon_0, epsilon_l, epsilon_g, tree):
    epsilons = {"epsilon_0": epsilon_0, "epsilon_l": epsilon_l, "epsilon_g": epsilon_g}
    counts = later_visits(60, 120, [[0.1, -0.5, 0.7, 0.3]], tree, **epsilons)
    best, weights = np.arange(ITEMS) == 2, np.array(tree or UNIFORM) / sum(tree or UNIFORM)
    exploit = (1 - epsilon_g) * best + epsilon_g / ITEMS
    explore = (1 - epsilon_l) * best + epsilon_l * weights
    chances = (1 - epsilon_0) * exploit + epsilon_0 * explore
    assert_frequencies(counts, {(item,): chance for item, chance in enumerate(chances)})


def test_two_units_that_want_one_cell_take_turns_to_get_it():
    worth = [[0, 0.45, 0.01, 0.02]] * 2
    counts = later_visits(60, 120, worth, epsilon_0=1, epsilon_l=1, funds=1)
    assert_frequencies(counts, joint_chances([UNIFORM] * 2, funds=1))


def test_exploiting_takes_the_best_child_and_the_first_of_equals():
    state, keys = stalls(GAMES, [[0.5, 0.5, 0.5, 0.5]]), game_keys(1, range(GAMES))
    agent = mcts(120, tree=prior(UNIFORM), playout_cycles=0, epsilon_0=0.1, epsilon_l=1)
    result = agent.search(Market(), state, 0, keys)
    assert (result.children.visits[0] > 90).all()
    assert (result.orders.order == result.children.order[:, 0]).all()


def test_the_opponent_minimises():
    """Taking the cell is worth less than item 2, but keeps it from the opponent."""
    found = visits(120, [[0, 0.1, 0.3]], theirs=[[0, -0.6]])
    assert (found[(1,)] > found[(2,)]).mean() > 0.99


def test_ucb1_takes_the_child_with_the_highest_bound():
    """The bounds make up for random exploration, so the visits follow from the formula alone."""
    worth = np.array([-1, 1, 0, 0.5])
    found = visits(127, [worth], ucb=True, epsilon_0=0.2, epsilon_l=1)
    counts = np.ones(ITEMS)
    while counts.sum() < 127:
        counts[np.argmax(0.05 * (1 + worth) / 2 + np.sqrt(np.log(counts.sum()) / counts))] += 1
    means = [found[(item,)].mean() for item in range(ITEMS)]
    assert np.ptp(counts) >= 7
    np.testing.assert_allclose(means, counts, atol=0.7)
