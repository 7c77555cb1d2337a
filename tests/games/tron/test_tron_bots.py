import io
import subprocess
import sys

import numpy as np
import pytest

import jaxrts
from jaxrts import bots
from jaxrts.experiments import describe, parse_agent
from jaxrts.games import tron
from jaxrts.games.tron import chambers
from jaxrts.games.tron.contest import answer_in_time
from jaxrts.games.tron.referee import referee_tron
from jaxrts.games.tron.state import from_maps
from scripts import tron_bots

KEY = jaxrts.game_keys(0, 0)
TRAP = tron.parse_map("9 5\n#########\n#  1    #\n####    #\n####   2#\n#########")
"""West is a dead end of two cells."""


def program(*replies):
    """A bot that gives these replies, to boards on which it is at the left or the right edge."""
    code = (
        "import sys\n"
        f"for reply in {replies}:\n"
        "    height = int(input().split()[1]); rows = [input() for _ in range(height)]\n"
        "    forward = 2 if rows[0].index('1') < rows[0].index('2') else 4\n"
        "    print(reply or forward, flush=True)\n"
    )
    return [sys.executable, "-c", code]


@pytest.mark.slow
def test_the_bound_is_never_below_the_optimum_and_the_endgame_comes_near_it():
    rooms = list(tron_bots.rooms(32, most=32))
    best = np.array([tron_bots.optimum(room) for room in rooms])
    bound = np.asarray(jaxrts.jit(chambers.bound)(from_maps(rooms), 0, np.ones(len(rooms), bool)))
    assert (bound >= best).all() and bound.sum() < 1.1 * best.sum()
    assert tron_bots.filled(bots.voronoi(), rooms).sum() >= 0.97 * best.sum()


@pytest.mark.slow
def test_the_contestant_alone_takes_the_larger_side():
    alone = tron.parse_map("12 1\n  1      # 2")
    thought = bots.contestant().think(alone, KEY)
    assert thought.move == 1 and thought.lines == ([(x, 0) for x in range(3, 9)], [])


def test_texts_read_back():
    for text in (
        "voronoi(iterations=127)",
        "contestant(seconds=0.5, bias=2.0)",
        "steering(0,1,-9,0.5)",
        "alpha_beta(nodes=500, seconds=0.5)",
    ):
        assert describe(parse_agent(text, "tron")) == text


@pytest.mark.parametrize(
    ("first", "second", "winner", "reason"),
    [
        (program(0, 0), program(0, 0), None, "same cell"),
        (program(0, 0), program(0, 2), 1, "hit a wall"),
        (program(0, "north"), program(0, 0), 2, "answered 'north'"),
        (program(0, 0), program(0), 1, "ended without an answer"),
        (
            program(0, 0),
            [sys.executable, "-c", "print(4, flush=True); input(); exec('while 1: 0')"],
            1,
            "no answer within",
        ),
    ],
)
def test_the_referee(first, second, winner, reason):
    verdict = referee_tron(tron.parse_map("5 1\n1   2"), first, second, seconds=2, first_seconds=60)
    assert (verdict.winner, len(verdict.replay.moves)) == (winner, 2)
    assert reason in str(verdict.reasons)


def test_the_bot_plays_under_the_referee(command):
    ours = f"{sys.executable} -m jaxrts tron bot --seconds 0.05"
    straight = (
        f"{sys.executable} -c \"print('1\\n' * 9, flush=True); import sys; sys.stdin.read()\""
    )
    limits = "--seconds", 30, "--first-seconds", 60
    status, out, _ = command("tron", "referee", "open9", ours, straight, *limits)
    assert status == 0 and "Player 1 wins" in out and "Player 2: it hit a wall" in out


@pytest.mark.parametrize("make", [bots.contestant, bots.voronoi])
@pytest.mark.slow
def test_a_bot_avoids_the_trap_and_shows_its_line(make):
    thought = make().think(TRAP, KEY)
    assert thought.move == 1 and "#..1*" in thought.picture(TRAP) and thought.iterations == 127
    assert make().act(tron.Tron(), tron.Tron().start(TRAP), 0, KEY).order.tolist() == [1]


@pytest.mark.parametrize(
    ("searcher", "seconds", "answers"),
    [
        (program(2, 3), 60, "2\n3\n"),
        ([sys.executable, "-c", "while input() or 1: 0"], 0.01, "4\n4\n"),
    ],
)
def test_only_a_search_that_is_late_gives_way_to_the_rule_of_thumb(searcher, seconds, answers):
    boards, moves = io.BytesIO(b"4 1\r\n 1 2\r\n" * 2), io.StringIO()
    answer_in_time(searcher, boards, moves, seconds)
    assert moves.getvalue() == answers


def test_the_bot_can_wait_for_its_search():
    ours = [sys.executable, "-m", "jaxrts", "tron", "bot", "voronoi", "--warm", "--show"]
    done = subprocess.run(ours, input="9 1\n 1   #  2\n", text=True, capture_output=True)
    assert done.stdout == "2\n" and done.stderr.startswith(" 1***#  2")


@pytest.mark.parametrize("agent", ["voronoi(iterations=9)", "monte_carlo(rounds=2, width=8)"])
@pytest.mark.slow
def test_under_jit_a_search_makes_the_same_moves(agent):
    game, policy, keys = tron.Tron(), parse_agent(agent, "tron"), jaxrts.game_keys(0, np.arange(2))
    state = from_maps([TRAP, tron.parse_map("9 1\n 1   #  2")])
    traced = jaxrts.jit(lambda state: policy.act(game, state, 0, keys).order)(state)
    np.testing.assert_array_equal(traced, policy.act(game, state, 0, keys).order)
