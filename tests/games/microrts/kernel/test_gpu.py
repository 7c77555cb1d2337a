"""The kernel's code for a GPU, run on the host, gives what the CPU's kernel does."""

import jax
import numpy as np
import pytest

import jaxrts
from jaxrts import Ending, InputError
from jaxrts.games.microrts import MicroRTS, biased, parse_map, random_map, self_test, weights
from jaxrts.search import mcts, monte_carlo
from tests.compute.gpu_emulator import on_a_gpu
from tests.games.microrts.kernel.cases import CASES, WORK, assert_identical, moments

pytestmark = pytest.mark.slow
CASE = CASES["small"]
GAME = MicroRTS(CASE.table, "kernel")


def is_float(array):
    """Floats agree only up to rounding."""
    return np.asarray(array).dtype.kind == "f"


def matches_of_searches(game, m):
    start, keys = jaxrts.take(m.state, slice(6)), m.key[:6]
    start = start._replace(limit=start.time + 60)
    return jaxrts.play(game, start, mcts(6), monte_carlo(1, width=8), keys)


def mapped(game, m):
    playout = jax.vmap(lambda state, key: game.playout(state, biased(), key), (-1, 0), -1)
    return jax.jit(playout)(m.state, m.key)


def traced_search(game, m):
    return jax.jit(lambda state: mcts(9).search(game, state, m.player, m.key))(m.state)


JOBS = {name: work for name, work in WORK.items() if "units" not in name} | {
    "tree": lambda game, m: mcts(30, tree=m.linear, trees=2).search(game, m.state, m.player, m.key),
    "ucb": lambda game, m: mcts(30, ucb=True).search(game, m.state, m.player, m.key),
    "traced search": traced_search,
    "flat": lambda game, m: monte_carlo(3, width=8).act(game, m.state, m.player, m.key),
    "matches of searches": matches_of_searches,
    "vmap": mapped,
}


@pytest.fixture(scope="module")
def expected():
    """The CPU's results. From then on, this file runs as on a GPU."""
    moment = moments(CASE)[4]
    found = {name: jax.device_get(work(GAME, moment)) for name, work in JOBS.items()}
    with on_a_gpu():
        yield moment, found


@pytest.mark.parametrize("name", JOBS)
def test_the_results_are_the_cpu_s(expected, name):
    moment, results = expected
    pair = jax.device_get(JOBS[name](GAME, moment)), results[name]
    assert_identical(*(jax.tree.map(lambda x: 0 if is_float(x) else x, own) for own in pair))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-6), *pair)


def test_it_is_used_only_when_named(expected):
    assert (MicroRTS().engine_in_use, GAME.engine_in_use) == ("arrays", "kernel")


def test_a_difference_from_the_array_engine_refuses_it(expected, monkeypatch):
    def results(game):
        return {"playouts": game.engine == "kernel", "games": 0, "searches": np.zeros(3)}

    monkeypatch.setattr(self_test, "results", results)
    monkeypatch.setattr(self_test, "_wrong", self_test._wrong.__wrapped__)
    game = MicroRTS(engine="kernel")
    with pytest.raises(InputError, match="playouts differ from the array engine's"):
        game.cycle(game.start("basesWorkers8x8A"), jax.random.key(0))


def test_what_it_lacks_is_refused(expected):
    with pytest.raises(InputError, match="up to 1,024 cells"):
        GAME.cycle(GAME.start(random_map(33, 32)), jax.random.key(0))
    with pytest.raises(InputError, match="a GPU has no kernel for policies of one unit"):
        WORK["playout by units"](GAME, expected[0])


def test_more_births_than_it_has_room_for_are_an_overflow(expected):
    game, policy = MicroRTS(engine="kernel"), weights(1, 1, 0, 0, 1e6, 1e3)
    board = parse_map("banks 99999 99999\nB0:30000 . B1:30000\n. . .")
    end = game.playout(game.start(board, max_cycles=10**6), policy, jax.random.key(0), 10**6)
    assert game.status(end).ending == Ending.OVERFLOW and end.time < 10**6
