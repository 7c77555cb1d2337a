"""Numba stays out of the user's process, and all still works where it is not installed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
PROGRAM = """
import json, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))

import jaxrts
from jaxrts.games.microrts import MicroRTS, biased, parse_map
from jaxrts.search import mcts

game, keys = MicroRTS(), jaxrts.game_keys(0, range(2))
board = parse_map("banks 0 0\\nW0 . W1")
outcomes = jaxrts.play(game, game.start(board), biased(), biased(), keys)
orders = mcts(8).act(game, game.start(board), 0, keys[0])
game.cycle(game.start(board), keys[0])
found = game.engine_in_use, bool(sys.modules.get("numba")), outcomes.cycles.tolist()
print(json.dumps([*found, orders.order.tolist()]))
"""


def run(*hidden):
    command = [sys.executable, "-c", PROGRAM, *hidden]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_match_and_a_search_import_no_numba_and_need_none():
    engine, imported, *results = run()
    assert (engine, imported) == ("kernel", False)
    assert run("numba", "llvmlite") == ["arrays", False, *results]
