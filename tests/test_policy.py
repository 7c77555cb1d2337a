"""Policies given as logits."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxrts
from jaxrts import NO_ORDER, Ending, InputError, Logits
from jaxrts.compute import noise
from jaxrts.game import BROKEN
from jaxrts.games.microrts import codes, parse_map
from jaxrts.policy import draw, probabilities
from tests.games.microrts.lockstep import (
    GAMES,
    KEYS,
    STOCK,
    assert_same,
    each,
    scenarios,
    states_of,
    varied_weights,
)

STATE = states_of(scenarios(41))
RANDOM = np.random.default_rng(0)
TRACES = []


def given(params, state, player):
    TRACES.append(None)
    return params


def own_logits(seed):
    return np.random.default_rng(seed).normal(size=(65, GAMES)).astype(np.float32)


def test_logits_can_be_shared_per_cell_or_per_game():
    def of(params, **options):
        logits = Logits(given, params, **options).logits(STOCK, STATE, 0)
        return np.broadcast_to(logits, (30, 65, GAMES))

    table = RANDOM.normal(size=(30, 65, GAMES)).astype(np.float32)
    assert (of(table[0, :, 0]) == table[:1, :, :1]).all()
    assert (of(table[..., 0]) == table[..., :1]).all()
    assert (of(table[..., 0].reshape(5, 6, 65)) == table[..., :1]).all()
    assert (of(table, per_game=True) == table).all()


def test_the_function_sees_one_game_and_its_player():
    players = np.arange(GAMES) % 2
    policy = Logits(lambda _, state, player: jnp.full(65, state.bank[player] + state.hp[1, 2]))
    expected = STATE.bank[players, np.arange(GAMES)] + STATE.hp[1, 2]
    assert (policy.logits(STOCK, STATE, players)[0, 0] == expected).all()


def test_a_population_can_be_indexed():
    policy = Logits(given, own_logits(0), per_game=True)
    assert (policy.population(), policy.take(np.array([3, 1])).population()) == (GAMES, 2)
    assert (policy.take(np.array([3, 1])).params == policy.params[:, [3, 1]]).all()
    assert Logits(given, own_logits(0)).population() is None


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (Logits(given, np.zeros(6)), r"logits of shape \(6,\)"),
        (Logits(given, np.zeros((29, 65))), r"logits of shape \(29, 65\)"),
        (Logits(given, np.zeros((65, 3)), per_game=True), "batch shape"),
    ],
)
def test_logits_of_the_wrong_shape_are_refused(policy, cause):
    with pytest.raises(InputError, match=cause):
        policy.logits(STOCK, STATE, 0)


def test_a_population_needs_parameters():
    with pytest.raises(InputError, match="per_game"):
        Logits(given, per_game=True).population()


def test_probabilities_are_a_softmax_over_the_legal_orders():
    legal = np.array([[1, 1, 0], [1, 1, 0], [1, 1, 0], [0, 0, 0]], bool)
    logits = np.array([[1e3, 1e3 + 1, np.nan], [-np.inf, -np.inf, 0], [0, -np.inf, 9], [0, 0, 0]])
    expected = [[1 / (1 + np.e), np.e / (1 + np.e), 0], [0.5, 0.5, 0], [1, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(probabilities(logits, legal), expected, atol=1e-6)


def test_draws_follow_the_chances():
    chances = np.array([[0.5, 0, 0.3, 0.19, 0.01], [0] * 5, [np.nan] * 5], np.float32)
    seeds = noise.bits(np.uint32(0), np.arange(50_000))
    drawn = np.asarray(draw(jnp.broadcast_to(chances[..., None], (3, 5, len(seeds))), seeds))
    counts = np.bincount(drawn[0])
    assert counts[1] == 0 and (drawn[1] == NO_ORDER).all() and (drawn[2] == BROKEN).all()
    expected = len(seeds) * np.array([0.5, 0.3, 0.19, 0.01])
    assert stats.chisquare(counts[[0, 2, 3, 4]], expected).pvalue > 1e-3


def test_the_logits_of_six_weights_give_each_order_its_verbs_weight():
    policy, legal = varied_weights(0), np.asarray(STOCK.legal(STATE, 0))
    mass = legal * policy.values[codes.VERBS]
    mass = np.where(mass.any(axis=1, keepdims=True), mass, legal)
    expected = mass / np.maximum(mass.sum(axis=1, keepdims=True), 1)
    actual = probabilities(policy.logits(STOCK, STATE, 0), legal)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_a_playout_is_each_player_acting_and_issuing_and_new_parameters_compile_nothing():
    act = jaxrts.jit(lambda policy, state, player: policy.act(STOCK, state, player, KEYS))
    pause = np.full((30, GAMES), 10, np.int32)
    for seed in (0, 1):
        TRACES.clear()
        policy, state = Logits(given, own_logits(seed), per_game=True), STATE
        for _ in range(40):
            for player in (0, 1):
                order = act(policy, state, player).order
                legal = np.take_along_axis(STOCK.legal(state, player), order[:, None], 1)[:, 0]
                assert (legal == (order != NO_ORDER)).all()
                state = STOCK.issue(state, player, jaxrts.Orders(order, 0 * pause), KEYS, pause)
            state = STOCK.cycle(state, KEYS, each(1))
        played = STOCK.playout(STATE, policy, KEYS, each(40))
        assert_same(played._replace(rank=state.rank), state)
    assert TRACES == []


def test_nan_logits_end_the_game_where_it_stands():
    state = states_of([parse_map("W0 . . . . W1\n" + ". . . . . .\n" * 4)] * GAMES)
    logits = own_logits(2)
    logits[codes.NONE, :2], logits[codes.HARVEST, 2] = (np.nan, np.inf), np.nan
    state = STOCK.playout(state, Logits(given, logits, per_game=True), KEYS, each(8))
    assert np.flatnonzero(STOCK.status(state).ending == Ending.FAULT).tolist() == [0, 1]
    assert jax.device_get(state.time[:3]).tolist() == [0, 0, 8]
