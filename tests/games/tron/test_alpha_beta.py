"""The `alpha_beta` bot, against exhaustive search and the array code's territories."""

import dataclasses
import functools
import io
import subprocess
import sys

import numpy as np
import pytest

import jaxrts
from jaxrts import InputError
from jaxrts.cli import tron_bot
from jaxrts.compute.library import BOUNDS_CHECKS
from jaxrts.games import tron
from jaxrts.games.tron import alpha_beta_call, territory
from jaxrts.games.tron.board import beside
from jaxrts.games.tron.kernel.interface import LOGIT, Feature, Report
from jaxrts.games.tron.state import from_maps
from scripts import tron_bots

pytestmark = pytest.mark.slow
GAME = tron.Tron()
TRAP = "9 5\n#########\n#  1    #\n####    #\n####   2#\n#########\n"


def think(board, nodes=50_000):
    return alpha_beta_call.think(board, 0, 600, nodes)


def scattered(width, height, walls, seed):
    """A board with no outer wall and no symmetry."""
    cells = np.random.default_rng(seed).permutation(list(np.ndindex(width, height))).tolist()
    first, second, *rest = map(tuple, cells)
    return tron.Map(width, height, frozenset(rest[: int(walls * len(rest))]), (first, second))


@functools.cache
def results_of_moves(board):
    """For each free move, 1, 0 or -1: the result with best play, if the opponent sees the move."""

    def after(own, other):
        if own == other:
            return 0
        later = tron.Map(board.width, board.height, board.walls | set(board.heads), (own, other))
        can_reply = any(later.is_free(beside(other, move)) for move in range(4))
        return max(results_of_moves(later).values(), default=-can_reply)

    own, other = ({d: beside(head, d) for d in range(4)} for head in board.heads)
    replies = list(filter(board.is_free, other.values()))
    return {
        move: min((after(cell, reply) for reply in replies), default=1)
        for move, cell in own.items()
        if board.is_free(cell)
    }


def test_it_plays_small_boards_perfectly():
    seen = []
    for board in (scattered(5, 4, 0.15, seed) for seed in range(60)):
        report, results = think(board).report, results_of_moves(board)
        if report[Report.DEPTH]:
            seen.append(best := max(results.values()))
            assert results[report[Report.MOVE]] == best
            assert np.sign(int(report[Report.VALUE] / (8 * LOGIT))) == best
    assert len(seen) > 40 and set(seen) == {-1, 0, 1}


def test_the_least_budget_still_looks_one_move_ahead():
    board = tron.parse_map("9 3\n 1       \n#        \n#       2")
    reports = [alpha_beta_call.think(board, seed, 600, 1).report for seed in range(6)]
    assert all(own[Report.MOVE] in (1, 2) and own[Report.DEPTH] == 2 for own in reports)


def test_territories_are_those_of_the_array_code_on_each_size_of_bitboard():
    sides = (15, 15), (16, 15), (15, 16), (31, 31), (32, 9), (50, 50)
    boards = [scattered(*own, walls, 1) for own in sides for walls in (0, 0.2, 0.45)]
    expected = jaxrts.jit(territory.voronoi)(from_maps(boards))
    found = [think(board, 1) for board in boards]
    cells = [own.features[:, Feature.CELLS] for own in found]
    np.testing.assert_array_equal(np.transpose(cells), expected.cells)
    apart = [own.report[Report.FILLS] >= 0 for own in found]
    assert apart == expected.apart.tolist() and any(apart) and not all(apart)


def test_alone_it_finds_the_longest_path_and_its_bound_is_never_below_that():
    rooms = list(tron_bots.rooms(40, most=32))
    best, found = [tron_bots.optimum(room) for room in rooms], list(map(think, rooms))
    bounds = np.array([own.features[0, Feature.FILLABLE] for own in found])
    assert [own.report[Report.FILLS] for own in found] == best
    assert (bounds >= best).all() and bounds.sum() < 1.1 * sum(best)
    assert tron_bots.filled(tron.alpha_beta(), rooms).tolist() == best


@pytest.mark.parametrize("side", [15, 31, 50])
@pytest.mark.parametrize("checked", ["", "1"])
def test_it_fills_an_open_room_and_searches_up_to_the_edges(monkeypatch, side, checked):
    monkeypatch.setenv(BOUNDS_CHECKS, checked)
    last = side - 1
    walls = frozenset((x, 1) for x in range(side))
    board = tron.Map(side, side, walls, ((0, last), (0, 0)))
    assert think(board).report[Report.FILLS] == side * (side - 2) - 1
    board = dataclasses.replace(board, heads=((last, last), (last - 3, last)))
    report = think(board, 5000).report
    assert report[Report.MOVE] in (0, 3) and report[Report.DEPTH] >= 8
    assert 5000 <= report[Report.NODES] < 6000


def test_with_nodes_it_is_repeatable_in_either_seat_and_under_jit():
    bot, keys = tron.alpha_beta(300), jaxrts.game_keys(0, range(12))
    state, players = from_maps([scattered(9, 9, 0.2, n) for n in range(12)]), np.arange(12) % 2
    moves = bot.act(GAME, state, players, keys).order
    traced = jaxrts.jit(lambda state: bot.act(GAME, state, players, keys).order)(state)
    swapped = state._replace(x=state.x[::-1], y=state.y[::-1])
    assert (
        moves.tolist()
        == traced.tolist()
        == bot.act(GAME, swapped, 1 - players, keys).order.tolist()
    )
    assert np.asarray(GAME.legal(state, players))[0, moves[0], range(12)].all()


def test_bad_budgets_and_boards_are_refused():
    state, key = GAME.start("open9"), jaxrts.game_keys(0, 0)
    with pytest.raises(InputError, match="nodes must be"):
        tron.alpha_beta(0)
    with pytest.raises(InputError, match="cannot read the clock"):
        jaxrts.jit(lambda state: tron.alpha_beta(seconds=1).act(GAME, state, 0, key))(state)
    with pytest.raises(InputError, match="outside 50x50"):
        tron.alpha_beta().act(GAME, state._replace(x=state.x + 50), 0, key)


def test_the_command_searches_its_first_move_without_jax_or_numba():
    code = "import sys, jaxrts.cli; jaxrts.cli.main(); print({'jax', 'numba'} & set(sys.modules))"
    bot = [sys.executable, "-c", code, "tron", "bot", "--warm", "--show"]
    done = subprocess.run(bot, input=TRAP, text=True, capture_output=True)
    assert done.stdout == "2\nset()\n" and "#  1*" in done.stderr and "moves ahead" in done.stderr


def test_without_numba_the_command_plays_voronoi(command, monkeypatch):
    monkeypatch.setattr(tron_bot, "missing_compiler", lambda: "numba is not installed")
    monkeypatch.setattr(tron_bot.contest, "answer_in_time", lambda asked, *_: print(asked[5]))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    status, out, err = command("tron", "bot")
    assert (status, out) == (0, "voronoi\n") and "numba is not installed" in err
