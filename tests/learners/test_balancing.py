"""Training recovers the values that a known policy made."""

import inspect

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
MINIBATCH = Estimator(8, 32, cycles=CYCLES)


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
        (softmax(), optax.adam(0.05), MINIBATCH),
        (softmax(), optax.lbfgs(), MINIBATCH),
        (softmax(), optax.polyak_sgd(100), MINIBATCH),
        (softmax(), optax.sgd(10), Estimator(1, 256, False, False, CYCLES)),
        (new_network(KEY), optax.adam(0.03), Estimator(8, 16, cycles=CYCLES)),
    ],
    ids=["minibatch", "lbfgs", "polyak", "paper", "network"],
)
@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_training_recovers_known_values(examples, policy, optimizer, estimator):
    state = balancing.init(policy, optimizer)
    for _ in range(300):
        state, _ = balancing.update(GAME, state, examples, KEY, optimizer, estimator)
    before = error(softmax(), examples)
    assert before > 0.005
    assert error(state.policy, examples) < before / 20


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.slow
def test_a_step_of_sgd_is_on_average_half_the_gradient_of_the_error(examples, symmetric):
    def loss(policy):
        many = Estimator(playouts=4096, cycles=CYCLES)
        return balancing.squared_errors(GAME, policy, examples, KEY, many).mean()

    expected, gradient = jax.value_and_grad(loss)(softmax())
    optimizer, estimator = optax.sgd(1), Estimator(8, 32, symmetric=symmetric, cycles=CYCLES)
    start, errors, moves = balancing.init(softmax(), optimizer), [], []
    for step in np.arange(200, dtype=np.int32):
        state = start._replace(steps=step)
        state, found = balancing.update(GAME, state, examples, KEY, optimizer, estimator)
        errors.append(found)
        moves.append(state.policy.values)
    assert len(np.unique(errors)) > 150
    assert np.mean(errors) == pytest.approx(float(expected), rel=0.2)
    half = gradient.values / 2
    np.testing.assert_allclose(np.mean(moves, axis=0), -half, atol=0.2 * abs(half).max())


ALIASES = [
    name
    for name, alias in inspect.getmembers(optax, inspect.isfunction)
    if alias.__module__ == optax.sgd.__module__
]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ALIASES)
def test_every_optimizer_of_optax_takes_steps(examples, name):
    alias, takes = getattr(optax, name), inspect.signature(getattr(optax, name)).parameters
    options = {"learning_rate": 0.1, "key": KEY} if name != "lbfgs" else {}
    optimizer = alias(**{key: value for key, value in options.items() if key in takes})
    state = start = balancing.init(softmax(np.full(6, 0.5)), optimizer)
    for _ in range(2):
        state, _ = balancing.update(GAME, state, examples, KEY, optimizer, MINIBATCH)
    assert 0 < abs(state.policy.values - start.policy.values).max() < np.inf


def test_polyaks_step_does_not_climb_where_the_estimated_error_is_negative(examples):
    optimizer = optax.polyak_sgd()
    start = balancing.init(KNOWN, optimizer)
    steps = [
        balancing.update(GAME, start._replace(steps=step), examples, KEY, optimizer, MINIBATCH)
        for step in np.arange(20, dtype=np.int32)
    ]
    moved = [bool((state.policy.values != KNOWN.values).any()) for state, _ in steps]
    assert moved == [error > 0 for _, error in steps] and len(set(moved)) == 2


def test_examples_without_a_value_for_each_position_are_refused(examples):
    short = examples._replace(value=examples.value[:-1])
    with pytest.raises(InputError, match="a value for each example"):
        balancing.update(GAME, balancing.init(KNOWN, optax.sgd(1)), short, KEY, optax.sgd(1))


def test_the_error_is_not_inflated_by_the_variance_of_few_playouts(examples):
    many = jax.tree.map(lambda field: np.tile(field, 400), examples)
    errors = balancing.squared_errors(GAME, KNOWN, many, KEY, Estimator(1, 2, cycles=CYCLES))
    assert abs(errors.mean()) < 4 * errors.std() / len(errors) ** 0.5 < abs(errors).mean() / 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Estimator(states=0), "states must be a whole number"),
        (lambda: Estimator(discount=2), "discount is 2"),
        (lambda: balancing.init(Logits(max), optax.sgd(1)), "has parameters"),
        (lambda: balancing.init(Logits(max, np.arange(3)), optax.sgd(1)), "floating-point"),
    ],
)
def test_bad_requests_are_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
