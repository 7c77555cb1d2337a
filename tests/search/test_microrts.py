"""Positions of microRTS with one right answer. All have one size, so the search compiles once."""

import copy
import dataclasses
import itertools

import numpy as np
import pytest

import jaxrts
from jaxrts import game_keys, take
from jaxrts.games.microrts import MicroRTS, Order, Verb, decode_orders, parse_map
from jaxrts.search import mcts
from tests.reference import Game

pytestmark = pytest.mark.usefixtures("either_engine", "optimised")

GAME, GAMES = MicroRTS(), 64
KEYS = game_keys(0, range(GAMES))


def position(board, player=0, banks="0 0"):
    """The board, with the sides exchanged if `player` is 1."""
    found = parse_map(f"banks {banks}\n" + board.replace("/", "\n"))
    units = [u._replace(owner=u.owner ^ player) if u.owner >= 0 else u for u in found.units]
    return dataclasses.replace(found, units=tuple(units), banks=found.banks[:: 1 - 2 * player])


def searched(agent, board, player):
    result = agent.search(GAME, GAME.start(board, GAMES), player, KEYS)
    start = GAME.start(board)
    return result, [decode_orders(start, take(result.orders, i)) for i in range(GAMES)]


TACTICS = {
    "finish off the last unit": (
        ". . . . / . W0 B1:1 . / . . . . / . . . .",
        Order(1, 1, Verb.ATTACK, target=(2, 1)),
    ),
    "kill the attacker, not the building": (
        ". K1 . . / . L0:2 W1 . / . . . . / . . . .",
        Order(1, 1, Verb.ATTACK, target=(2, 1)),
    ),
    "shoot over the wall": (
        "R0 # . W1 / . # # # / . . . . / . . . .",
        Order(0, 0, Verb.ATTACK, target=(3, 0)),
    ),
    "shoot the one that shoots back": (
        "R0 # W1 # / # # # # / R1 # . . / # # . B0",
        Order(0, 0, Verb.ATTACK, target=(0, 2)),
    ),
    "stay out of range": (
        "# # # # / W0 . # # / # # # # / # # # R1",
        Order(0, 1, Verb.NONE, duration=10),
    ),
}


@pytest.mark.parametrize("player", [0, 1])
@pytest.mark.parametrize("name", TACTICS)
def test_tactics(name, player):
    board, answer = TACTICS[name]
    _, chosen = searched(mcts(500), position(board, player), player)
    assert sum(answer in orders for orders in chosen) >= 0.9 * GAMES


def joint_orders(game, player):
    for joint in itertools.product(*(game.legal(*cell) for cell in game.idle(player))):
        if all(game.fits(player, joint[:i], order) for i, order in enumerate(joint)):
            yield joint


def after(game, player, joint):
    game = copy.deepcopy(game, {id(game.table): game.table, id(game.map): game.map})
    game.issue(player, joint)
    while not (game.over or game.idle(0) or game.idle(1)):
        game.cycle()
    return game


def minimax(game, player, depth):
    if game.over or not depth:
        return game.evaluate(player) * 0.99 ** (game.time / 10)
    mover = player if game.idle(player) else 1 - player
    values = [minimax(after(game, mover, j), player, depth - 1) for j in joint_orders(game, mover)]
    return max(values) if mover == player else min(values)


@pytest.mark.parametrize("player", [0, 1])
def test_four_units_solved_by_enumeration(player):
    board = position(". W1 # # / W0 L0 # # / W1 . # # / # # # #", player)
    game = Game(board, GAME.table)
    values = {j: minimax(after(game, player, j), player, 1) for j in joint_orders(game, player)}
    best, second = sorted(values.values())[:-3:-1]
    assert len(values) > 8 and best > second + 0.1
    _, chosen = searched(mcts(500, depth=2, playout_cycles=0), board, player)
    assert sum(set(orders) == set(max(values, key=values.get)) for orders in chosen) >= 0.95 * GAMES


@pytest.mark.parametrize("player", [0, 1])
def test_the_children_are_exactly_the_joint_orders_that_do_not_clash(player):
    board = position("B0 . B0 # / . W0 # # / # 5 # # / # # # W1", player, banks="1 0")
    game, start = Game(board, GAME.table), GAME.start(board)
    agent = mcts(500, depth=1, playout_cycles=0, epsilon_0=1, epsilon_l=1)
    children = take(searched(agent, board, player)[0].children, 0)
    found = [
        frozenset(decode_orders(start, jaxrts.Orders(order)))
        for order in children.order.T[children.visits > 0]
    ]
    assert len(found) == len(set(found))
    assert set(found) == set(map(frozenset, joint_orders(game, player)))
    np.testing.assert_allclose(children.mean[children.visits > 0], game.evaluate(player), 1e-6)


def test_a_search_alone_equals_the_same_in_a_batch():
    board = position("5 W0 . . / B0 . . . / . . . B1 / . . W1 5", banks="5 5")
    batch, _ = searched(mcts(500), board, 0)
    for i in (0, 33):
        alone = mcts(500).search(GAME, GAME.start(board), 0, KEYS[i])
        used = len(alone.children.visits)
        assert alone.value == batch.value[i]
        np.testing.assert_array_equal(alone.orders.rank, batch.orders.rank[:, i])
        np.testing.assert_array_equal(alone.children.mean, batch.children.mean[:used, i])
