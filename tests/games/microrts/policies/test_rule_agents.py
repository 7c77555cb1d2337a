"""Scripted agents written as rules."""

from pathlib import Path

import jax
import numpy as np
import pytest

from jaxrts import InputError, stack, take
from jaxrts.experiments import Arena, match
from jaxrts.games.microrts import Kind, MicroRTS, RuleAgent, Verb, decode_orders, parse_map

GAME, KEY = MicroRTS(), jax.random.key(0)
EXAMPLE = Path(__file__).parents[4] / "scripts" / "examples" / "agents.py"
UP, RIGHT, DOWN, LEFT = range(4)


def orders(board, rules, player=0):
    state = GAME.start(parse_map(board))
    given = RuleAgent(lambda _, view: rules(view)).act(GAME, state, player, KEY)
    return {(order.x, order.y): order for order in decode_orders(state, given)}


def charge(view):
    return [view.attack(view.own()), view.walk_toward(view.own(), view.enemy())]


@pytest.mark.parametrize(
    ("board", "verb", "direction"),
    [
        ("L0 . . W1", Verb.MOVE, RIGHT),
        ("L0 . # W1\n. # # .\n. . . .", Verb.MOVE, DOWN),
        ("L0 B0 . W1\n. . . .", Verb.MOVE, DOWN),
        ("L0 . # W1", Verb.NONE, None),
    ],
)
def test_a_unit_walks_around_obstacles_or_waits_with_no_way(board, verb, direction):
    order = orders(board, charge)[0, 0]
    assert order.verb == verb and (verb == Verb.NONE or order.direction == direction)


def test_walking_away():
    order = orders(". L0 . W1", lambda view: [view.walk_away(view.own(), view.enemy())])[1, 0]
    assert (order.verb, order.direction) == (Verb.MOVE, LEFT)


def test_the_weakest_of_the_targets_is_attacked():
    board = "B1 R0 . W1"
    assert orders(board, charge)[1, 0].target == (3, 0)
    only_bases = orders(board, lambda view: [view.attack(view.own(), view.enemy(Kind.BASE))])
    assert only_bases[1, 0].target == (0, 0)


def test_the_first_rule_with_a_legal_order_wins():
    def rules(view):
        hand_made = np.full((1, 5), 4 * Kind.HEAVY + RIGHT)
        return [hand_made, view.wait(view.oldest(view.own(), 1)), *charge(view)]

    found = orders("W0 . W0 . W1", rules)
    assert (found[0, 0].verb, found[2, 0].verb) == (Verb.NONE, Verb.MOVE)


def test_the_younger_of_two_that_clash_waits():
    found = orders("W1 . W1\n# . #\n# W0 #", charge, player=1)
    assert (found[0, 0].verb, found[2, 0].verb) == (Verb.MOVE, Verb.NONE)


def test_a_batch_plays_as_its_games_do_alone():
    agent = RuleAgent(lambda _, view: charge(view))
    starts = stack([GAME.start(parse_map(text)) for text in ("L0 . . W1", "W1 . H0 .")])
    keys = jax.random.split(KEY, 2)
    ends = GAME.playout(starts, agent, keys, 60)
    assert GAME.status(ends).winner.tolist() == [0, 0]
    for n in range(2):
        alone = GAME.playout(take(starts, n), agent, keys[n], 60)
        jax.tree.map(np.testing.assert_array_equal, alone, take(ends, n))


@pytest.mark.slow
def test_the_example_beats_random_play():
    result = match(f"{EXAMPLE}:rush(miners=2)", "biased", Arena("basesWorkers8x8A"), 20)
    assert result.score > 0.85


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (lambda view: view.attack(view.own()), "<lambda> must return a list of rules"),
        (lambda view: [view.own()], r"integers of shape \(1, 3\)"),
        (lambda view: [view.harvest(Kind.WORKER)], "boolean mask of shape"),
        (lambda view: [view.produce(view.own(), Kind.RESOURCE)], "not a Kind that can be"),
    ],
)
def test_mistakes_are_named(rules, cause):
    with pytest.raises(InputError, match=cause):
        orders("W0 . W1", rules)
