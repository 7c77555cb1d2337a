"""The hot loops lower for GPUs and TPUs, without 64-bit types or calls to the host."""

import re

import jax
import numpy as np
import optax
import pytest

import jaxrts
from jaxrts import backend
from jaxrts.games import microrts
from jaxrts.learners import balancing
from jaxrts.search import mcts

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
