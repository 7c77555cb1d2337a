"""The code for GPUs and TPUs: it lowers without 64-bit types or host calls, and fits the job."""

import re

import jax
import numpy as np
import optax
import pytest

import jaxrts
from jaxrts.compute import backend
from jaxrts.games import microrts
from jaxrts.learners import balancing
from jaxrts.runner import loop
from jaxrts.search import budget, mcts, monte_carlo
from tests.search.market import Market, stalls

pytestmark = pytest.mark.slow
GAME, GAMES = microrts.MicroRTS(), 24
OPTIMIZER, ESTIMATOR = optax.adam(0.1), balancing.Estimator(states=4, playouts=4)


def playouts(state, keys):
    return GAME.playout(state, microrts.biased(), keys)


def search(state, keys):
    return mcts(20).search(GAME, state, 0, keys)


def balancing_step(state, keys):
    examples = balancing.Examples(state, np.zeros(GAMES, np.int32), np.zeros(GAMES, np.float32))
    begun = balancing.init(microrts.softmax(), OPTIMIZER)
    return balancing.update(GAME, begun, examples, keys[0], OPTIMIZER, ESTIMATOR)


@pytest.mark.parametrize("work", [playouts, search, balancing_step])
def test_lowering(monkeypatch, work):
    monkeypatch.setattr(backend, "on_cpu", lambda: False)
    # No other test has this size, so none shares a trace with the accelerators' code paths.
    state = GAME.start(microrts.random_map(7, 11), GAMES)
    flat = jax.jit(lambda leaves, keys: jax.tree.leaves(work(microrts.State(*leaves), keys)))
    lower = jax.export.export(flat, platforms=["cuda", "tpu"])
    text = lower(list(state), jaxrts.game_keys(0, range(GAMES))).mlir_module()
    assert "stablehlo.while" in text and "xla_cpu" not in text
    assert not re.findall(r"callback|infeed|outfeed|stablehlo\.(?:send|recv)", text)
    operations = re.sub(r"<\{.*?\}>", "", text)  # Attributes, such as paddings, are not data.
    assert not re.findall(r"tensor<[\dx]*u?[if]64>", operations)


@pytest.fixture
def accelerators(monkeypatch):
    """Has the code for eight accelerators run on the CPU."""
    jax.clear_caches()
    monkeypatch.setattr(backend, "on_cpu", lambda: False)
    monkeypatch.setattr(backend, "workers", lambda: 8)
    monkeypatch.setattr(backend, "spare_memory", lambda: 40 << 30)
    yield
    jax.clear_caches()


@pytest.mark.parametrize(
    ("games", "lanes", "batches"),
    [(10, 64, 1), (500, 64, 8), (16_384, 4096, 8), (10**5, 16_384, 8)],
)
def test_games_fill_batches_of_their_own_size_on_every_device(
    accelerators, monkeypatch, games, lanes, batches
):
    asked = []
    monkeypatch.setattr(loop, "_rounds", lambda *own: asked.append((own[3], len(own[2]))) or ())
    start, keys = GAME.start("basesWorkers8x8A"), jaxrts.game_keys(0, range(games))
    jaxrts.play(microrts.MicroRTS(), start, microrts.biased(), microrts.biased(), keys)
    assert asked == [(lanes, batches)]


@pytest.mark.parametrize(("trees", "sizes"), [(1, [1]), (5, [16]), (2000, [256] * 8)])
def test_searches_fill_batches_of_their_own_size(accelerators, trees, sizes):
    assert budget.batch_sizes(trees, 16_384, 1 << 20, 40 << 30)[0] == sizes


@jax.tree_util.register_static
class WithoutClashes(Market):
    def resolve(self, state, player, draws):
        return jaxrts.Orders(draws)


def test_flat_search_takes_positions_together_and_pooling_sums_in_order(request):
    keys, worth = jaxrts.game_keys(0, range(11)), [[0, 0.3, 0.1, 0.2], [0.05, None, 0.15, 0.12]]
    agent, trees = monte_carlo(3, width=16, playout_cycles=20), mcts(9, trees=3, playout_cycles=9)

    def work(game, state):
        found = trees.search(game, state, 0, keys)
        return agent.act(game, state, 0, keys).order, found.children.visits, found.children.mean

    market = WithoutClashes(), stalls(11, worth, theirs=[[0, None, -0.1], [0, None, -0.2, -0.05]])
    expected = work(*market)
    request.getfixturevalue("accelerators")
    for own, other in zip(work(*market), expected, strict=True):
        np.testing.assert_allclose(own, other, atol=1e-5)
    state = GAME.start(microrts.parse_map("W0 . W1\nL0 . ."), 11)
    traced = str(jax.make_jaxpr(work)(microrts.MicroRTS(engine="arrays"), state))
    assert "_decide_together" in traced and not re.findall(r":f32\[[\d,]*\] = scatter-add", traced)
