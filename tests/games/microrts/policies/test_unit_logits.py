"""A user's function of one acting unit, and parameters from Flax and Equinox."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxrts
from jaxrts import Ending, InputError, Logits, take
from jaxrts.games.microrts import (
    Feature,
    Kind,
    Map,
    MicroRTS,
    Unit,
    UnitLogits,
    biased,
    order_table,
    parse_map,
    softmax,
)
from jaxrts.games.microrts.gridnet import GridAgent
from jaxrts.games.microrts.unit_views import ROWS
from jaxrts.learners import balancing, playout_value
from jaxrts.search import Value, mcts
from tests.games.microrts.kernel.cases import assert_identical, perceptron

GAME, KEY = MicroRTS(), jax.random.key(0)
SKIRMISH = parse_map("banks 3 0\nR0 W0 . .\nW0 . . L1\nB0 . W1 W1")


def constant(params, unit):
    return params


@pytest.mark.slow
def test_a_unit_sees_its_square_from_its_own_side():
    seen = []

    def keep(params, unit):
        jax.debug.callback(seen.append, unit)
        return jnp.zeros(65)

    state = GAME.start(parse_map("banks 2 7\nW0 L1 .\n# 9 ."))
    jax.block_until_ready(UnitLogits(keep, None, 1, features=True).act(GAME, state, 1, KEY))
    unit = seen[0]
    assert unit.kind.tolist() == [[-1] * 3, [Kind.WORKER, Kind.LIGHT, -1], [-1, Kind.RESOURCE, -1]]
    assert unit.side.tolist() == [[0] * 3, [-1, 1, 0], [0] * 3]
    assert unit.wall.tolist() == [[True] * 3, [False] * 3, [True, False, False]]
    assert (unit.hp[1].tolist(), unit.load[2, 1], unit.bank.tolist()) == ([1, 4, 0], 9, [7, 2])
    assert (unit.order == -1).all() and unit.vector().shape == (5 * 9 + 8 + 300,)
    marked = {name: unit.features[:, name].tolist() for name in Feature}
    assert marked[Feature.MOVE] == [0, 1, 0, 0, 0] and marked[Feature.KILLS] == [0, 0, 0, 1, 0]
    assert marked[Feature.NONE] == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("logits", "chances"),
    [
        ([0, 1, 2], [0.09, 0.245, 0.665]),
        ([-np.inf] * 3, [1 / 3] * 3),
        ([900, -np.inf, 0], [1, 0, 0]),
    ],
)
def test_orders_are_drawn_by_the_softmax_of_the_legal_ones(logits, chances):
    games, legal = 4000, np.array([1, 3, 64])
    policy = UnitLogits(constant, jnp.full(65, jnp.nan).at[legal].set(jnp.float32(logits)), 0)
    state = GAME.start(parse_map(". L0 . . B1"), games)
    drawn = policy.act(GAME, state, 0, jax.random.split(KEY, games)).order[1]
    np.testing.assert_allclose((drawn[:, None] == legal).mean(axis=0), chances, atol=0.025)


def test_a_game_does_not_depend_on_its_batch_even_with_more_units_than_rows():
    cells = [(x, y) for x in range(0, 40, 2) for y in range(0, 40, 2)]
    units = tuple(Unit(Kind.WORKER, n % 2, *cell, 1) for n, cell in enumerate(cells))
    assert len(units) > ROWS
    state, keys = GAME.start(Map(40, 40, units, (0, 0)), 3), jax.random.split(KEY, 3)
    together = GAME.playout(state, policy := perceptron(), keys, 40)
    assert (together.piece != state.piece).sum(axis=(0, 1)).min() > ROWS
    assert_identical(GAME.playout(take(state, 2), policy, keys[2], 40), take(together, 2))


def test_values_and_gradients_are_those_of_six_weights_with_the_same_logits():
    verbs, logs = order_table(GAME).verb, np.float32([0, -1, 1, 1, 0.5, 2])

    def by_verb(params, unit):
        return params[verbs]

    def value(policy):
        return playout_value(GAME, policy, GAME.start(SKIRMISH), 0, KEY, 20_000, cycles=30)

    own, six = map(jax.value_and_grad(value), (UnitLogits(by_verb, logs, 0), softmax(logs)))
    np.testing.assert_allclose(own[0], six[0], atol=0.01)
    assert abs(six[1].values).max() > 0.03
    np.testing.assert_allclose(own[1].params, six[1].values, atol=0.01)


@pytest.mark.slow
def test_it_is_a_player_and_both_policies_of_a_search():
    eager = UnitLogits(constant, jnp.where(order_table(GAME).verb == 5, 9.0, 0), 0)
    state = GAME.start(parse_map("L0 W1 ."))
    assert jaxrts.play(GAME, state, eager, biased(), jax.random.split(KEY, 8)).score.min() == 1
    assert mcts(8, playout=eager, tree=eager).act(GAME, state, 0, KEY).order[0] == 37


def test_bad_functions_are_named():
    state, keys = GAME.start(SKIRMISH), jax.random.split(KEY, 2)
    with pytest.raises(InputError, match=r"constant gave logits of shape \(6,\): expected \(65,\)"):
        GAME.playout(state, UnitLogits(constant, jnp.zeros(6)), KEY)
    broken = UnitLogits(constant, jnp.full(65, jnp.nan))
    assert GAME.status(GAME.playout(state, broken, KEY)).ending == Ending.FAULT
    with pytest.raises(InputError, match=r"constant must give logits of shape \[A\] with no NaN"):
        jaxrts.play(GAME, state, broken, biased(), keys)
    with pytest.raises(InputError, match="radius"):
        UnitLogits(constant, radius=8)


def model_of(library, inputs, outputs):
    """A function of parameters and a vector, and those parameters."""
    if library == "equinox":
        nn = pytest.importorskip("equinox").nn
        layers = [nn.MLP(inputs, outputs, 4, 1, key=KEY), nn.Dropout(inference=True)]
        return lambda module, x: module(x), nn.Sequential(layers)
    flax = pytest.importorskip(f"flax.{library}")
    if library == "linen":
        return flax.Dense(outputs).apply, flax.Dense(outputs).init(KEY, np.zeros(inputs))
    rngs = flax.Rngs(0)
    dropout = flax.Dropout(0.5, deterministic=True, rngs=rngs)
    return lambda module, x: module(x), flax.Sequential(
        flax.Linear(inputs, outputs, rngs=rngs), flax.tanh, dropout
    )


@pytest.mark.parametrize("library", ["linen", "nnx", "equinox"])
@pytest.mark.parametrize("kind", [UnitLogits, pytest.param(Logits, marks=pytest.mark.slow)])
def test_the_parameters_of_other_libraries_train_as_they_are(library, kind):
    apply, params = model_of(library, 13 if kind is UnitLogits else 2, 65)
    if kind is UnitLogits:
        policy = UnitLogits(lambda own, unit: apply(own, unit.vector()), params, 0)
    else:
        policy = Logits(lambda own, state, player: apply(own, state.bank / 5), params)
    state, optimizer = GAME.start(SKIRMISH, 1), optax.adam(0.1)
    examples = balancing.Examples(state, np.zeros(1, np.int32), np.float32([0.9]))
    estimator, training = balancing.Estimator(1, 64, cycles=20), balancing.init(policy, optimizer)
    errors = []
    for _ in range(30):
        training, error = balancing.update(GAME, training, examples, KEY, optimizer, estimator)
        errors.append(error)
    assert type(training.policy.params) is type(params)
    assert np.mean(errors[-5:]) < 0.9 * np.mean(errors[:3])


@pytest.mark.slow
@pytest.mark.parametrize("library", ["nnx", "equinox"])
def test_modules_serve_in_a_value_and_in_a_grid_agent(library):
    state = GAME.start(parse_map("L0 W1 ."))
    apply, params = model_of(library, 2, 1)
    value = Value(lambda own, state, player: jnp.tanh(apply(own, state.bank / 5)), params)
    assert mcts(4, value=value).act(GAME, state, 0, KEY).order[0] >= 0
    brief = state._replace(limit=state.time + 20)
    assert jaxrts.play(GAME, brief, mcts(4, value=value), GAME.default_policy(), KEY[None]).cycles
    apply, params = model_of(library, 1, 78)
    agent = GridAgent(
        lambda own, seen: jnp.tile(apply(own, jnp.ones(1)), (len(seen), 3, 1)), params
    )
    assert agent.act(GAME, state, 0, KEY).order.shape == (3,)


def test_a_policy_keeps_its_structure_whatever_its_leaves_are_mapped_to():
    policy = Logits(constant, {"activation": jnp.tanh, "w": np.zeros(3)})
    labels = jax.tree.map(lambda _: "slow", policy)
    assert jax.tree.structure(labels) == jax.tree.structure(policy)
    assert labels.params == {"activation": jnp.tanh, "w": "slow"}
    assert len(jax.tree.leaves(dataclasses.replace(policy, params=[1.0, 2]))) == 2
