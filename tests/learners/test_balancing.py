"""Training recovers the values that a known policy made."""

import jax
import numpy as np
import optax
import pytest

from jaxrts import InputError, Logits, game_keys, stack
from jaxrts.games.microrts import MicroRTS, new_network, parse_map, softmax
from jaxrts.learners import balancing, playout_value
from jaxrts.learners.balancing import Estimator, Examples

GAME, KEY, CYCLES = MicroRTS(), jax.random.key(0), 30
BOARDS = [
    "L0 W1 .\n. . B1",
    "W0 . R1\nB0 . .",
    "B0 W0+1 .\n# # B1",
    "5 W0 .\n# # B1",
    "H0 . W1\n. W1 .",
    "R0 . .\n. K1 W1",
]
KNOWN = softmax(np.log([1, 0.2, 4, 4, 1, 8]))


@pytest.fixture(scope="module")
def examples():
    state = stack([GAME.start(parse_map(f"banks 0 0\n{board}")) for board in BOARDS * 2])
    player = np.repeat(np.int32([0, 1]), len(BOARDS))
    keys = game_keys(0, range(len(player)))
    return Examples(state, player, playout_value(GAME, KNOWN, state, player, keys, 8192, cycles=30))


def error(policy, examples):
    test = Estimator(playouts=4096, cycles=CYCLES)
    return float(balancing.squared_errors(GAME, policy, examples, KEY, test).mean())


@pytest.mark.parametrize(
    ("policy", "optimizer", "estimator"),
    [
        (softmax(), optax.adam(0.05), Estimator(8, 32, cycles=CYCLES)),
        (softmax(), optax.sgd(10), Estimator(1, 256, False, False, CYCLES)),
        (new_network(KEY), optax.adam(0.03), Estimator(8, 16, cycles=CYCLES)),
    ],
    ids=["minibatch", "paper", "network"],
)
def test_training_recovers_known_values(examples, policy, optimizer, estimator):
    state = balancing.init(policy, optimizer)
    for _ in range(300):
        state, _ = balancing.update(GAME, state, examples, KEY, optimizer, estimator)
    before = error(softmax(), examples)
    assert before > 0.005
    assert error(state.policy, examples) < before / 20


def test_the_error_is_not_inflated_by_the_variance_of_few_playouts(examples):
    many = jax.tree.map(lambda field: np.tile(field, 400), examples)
    errors = balancing.squared_errors(GAME, KNOWN, many, KEY, Estimator(1, 2, cycles=CYCLES))
    assert abs(errors.mean()) < 4 * errors.std() / len(errors) ** 0.5 < abs(errors).mean() / 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Estimator(states=0), "states is 0"),
        (lambda: Estimator(discount=2), "discount is 2"),
        (lambda: balancing.init(Logits(max), optax.sgd(1)), "has parameters"),
        (lambda: balancing.init(Logits(max, np.arange(3)), optax.sgd(1)), "floating-point"),
    ],
)
def test_bad_requests_are_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
