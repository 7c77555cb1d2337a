"""The playout value and its gradient, against exact enumeration with the reference engine."""

import copy
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError, Logits, game_keys
from jaxrts.games.microrts import MicroRTS, codes, parse_map, random, softmax, weights
from jaxrts.learners import playout_value
from tests.reference import Game

pytestmark = pytest.mark.usefixtures("either_engine")
GAME, CYCLES, COPIES = MicroRTS(), 25, 32
# Every verb matters here, and both workers want the middle cell.
BOARD = parse_map("banks 1 0\nB0 W0+1 . W1\n. # # 3")
THETA = np.array([0.2, 0.5, -0.3, 0.1, -0.6, 0.4])


def exact(game, thetas):
    """The expected discounted evaluation for player 0, under each row of `thetas`."""
    while not (game.over or game.time == CYCLES or game.idle(0) or game.idle(1)):
        game.cycle()
    if game.over or game.time == CYCLES:
        return game.evaluate(0) * 0.99 ** (game.time / 10)
    options = [game.legal(*cell) for player in (0, 1) for cell in game.idle(player)]
    totals = np.prod([np.exp(thetas[:, [o.verb for o in own]]).sum(1) for own in options], axis=0)
    value, first = 0, len(game.idle(0))
    for draws in itertools.product(*options):
        after = copy.deepcopy(game, {id(game.table): game.table, id(game.map): game.map})
        for player, own in enumerate((draws[:first], draws[first:])):
            after.issue(player, after.resolve(player, own))
        chance = np.exp(thetas[:, [order.verb for order in draws]].sum(1)) / totals
        value += chance * exact(after, thetas)
    return value


@pytest.fixture(scope="module")
def truth():
    step = 1e-5 * np.eye(6)
    values = exact(Game(BOARD, GAME.table), np.vstack([THETA, THETA + step, THETA - step]))
    return values[0], (values[1:7] - values[7:]) / 2e-5


def by_verb(theta, state, player):
    return theta[codes.VERBS]


@pytest.mark.parametrize(
    ("either_engine", "policy_of", "baseline", "playouts"),
    [
        ("kernel", softmax, False, 16384),
        ("kernel", lambda theta: weights(jnp.exp(theta)), True, 4),
        ("kernel", lambda theta: Logits(by_verb, theta), True, 500),
        ("arrays", lambda theta: Logits(by_verb, theta), True, 500),
    ],
    ids=["softmax", "few playouts", "own function", "own function on arrays"],
    indirect=["either_engine"],
)
@pytest.mark.usefixtures("optimised")
@pytest.mark.slow
def test_the_value_and_its_gradient_are_unbiased(truth, policy_of, baseline, playouts):
    games = 4096 if playouts == 4 else 3
    state = GAME.start(BOARD, games)

    def value(theta, keys):
        options = {"cycles": CYCLES, "baseline": baseline}
        return playout_value(GAME, policy_of(theta), state, 0, keys, playouts, **options).mean()

    both = jaxrts.jit(jax.value_and_grad(value))
    samples = [both(jnp.float32(THETA), game_keys(seed, range(games))) for seed in range(COPIES)]
    for found, expected in zip(map(np.array, zip(*samples, strict=True)), truth, strict=True):
        error = found.std(axis=0, ddof=1) / COPIES**0.5
        assert (abs(found.mean(axis=0) - expected) < 4 * error).all()
        assert error.max() < 0.05 * abs(truth[1]).max()


@pytest.mark.parametrize(
    ("policy", "playouts", "cause"),
    [
        (softmax(), 1, "playouts must be a whole number from 2 to"),
        (softmax(), 2**24, "to 8,388,608"),
        (weights(np.ones((6, 2))), 4, "one policy for all games"),
    ],
)
def test_bad_requests_are_refused(policy, playouts, cause):
    with pytest.raises(InputError, match=cause):
        playout_value(GAME, policy, GAME.start(BOARD, 2), 0, game_keys(0, [0, 1]), playouts)


def test_a_policy_that_draws_again_has_no_gradient():
    with pytest.raises(InputError, match="draw once"):
        GAME.playout_gradient(GAME.start(BOARD), random(), jax.random.key(0), 10, 1.0)
