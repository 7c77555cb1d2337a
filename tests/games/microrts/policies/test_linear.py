"""Linear policies: how they are built and written, how they draw, and their gradient."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError, game_keys, take
from jaxrts.experiments import describe, load_policy, parse_agent, save_policy
from jaxrts.game import BROKEN, repeated
from jaxrts.games.microrts import (
    Feature,
    Linear,
    MicroRTS,
    biased,
    bot,
    linear,
    order_features,
    parse_map,
    weights,
)
from jaxrts.games.microrts.features import ENTRIES, VERB_FEATURES
from jaxrts.learners import playout_value
from jaxrts.search import mcts, monte_carlo
from tests.games.microrts.kernel.cases import CASES, assert_identical, moments

GAME, P = MicroRTS(engine="kernel"), len(Linear.names)
SMALL = CASES["small"]
DENSE = linear(np.random.default_rng(0).normal(0, 0.4, P))


def of_verbs(six):
    """The linear policy with these weights' logarithms."""
    logs = np.log(np.maximum(six, np.exp(-30)))
    return linear(**{own.name.lower(): log for own, log in zip(VERB_FEATURES, logs, strict=True)})


def design(game, state, player):
    """`order_features` of one game with each unit's features at its type's weights: [U, A, P]."""
    features, kinds = np.transpose(ENTRIES)
    is_own = np.asarray(state.kind).reshape(-1, 1, 1) == kinds
    return np.asarray(order_features(game, state, player))[..., features] * is_own


def chances(values, rows):
    """The softmax over each unit's legal orders, in 64 bits."""
    legal = rows.any(axis=-1)
    shares = np.exp(rows @ np.float64(values)) * legal
    return shares / np.where(legal.any(axis=1), shares.sum(axis=1), 1)[:, None]


def test_a_types_own_keyword_replaces_the_general_one():
    policy = linear(worker_attack=-1, attack=2, fetch=0.5)
    found = {name: v for name, v in zip(Linear.names, policy.values, strict=True) if v}
    others = dict.fromkeys(["light_attack", "heavy_attack", "ranged_attack"], 2)
    assert found == {"worker_fetch": 0.5, "worker_attack": -1, **others}
    assert policy.named() == {"fetch": 0.5, "attack": 2, "worker_attack": -1}


def test_a_policy_is_one_array_however_it_is_built():
    shared = np.zeros(len(Feature))
    shared[Feature.KILLS] = 3
    assert_identical(linear(shared), linear(kills=3))
    assert_identical(linear(shared, kills=0, move=1), linear(move=1))
    assert_identical(linear(**dict(zip(Linear.names, DENSE.values, strict=True))), DENSE)
    assert [leaf.shape for leaf in jax.tree.leaves(DENSE)] == [(P,)]
    each = linear(move=[1, 2, 3], kills=3)
    assert (each.population(), DENSE.population()) == (3, None)
    assert_identical(take(each.take(np.array([2, 0])), 0), linear(move=3, kills=3))
    assert_identical(jax.jit(lambda w: linear(move=w, kills=3))(np.float32([1, 2, 3])), each)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("linear", "linear()"),
        ("Linear(Toward_Enemy=1, attack=2.5, none=0)", "linear(toward_enemy=1, attack=2.5)"),
        ("linear(kills=-1e-7, ranged_kills=0)", "linear(kills=-1e-07, ranged_kills=0)"),
        ("linear(worker_fetch=2, light_move=1)", "linear(light_move=1, fetch=2)"),
        ("mcts(9, tree=linear(kills=1))", "mcts(iterations=9, tree=linear(kills=1))"),
    ],
)
def test_the_text_names_the_features(text, written):
    assert describe(parse_agent(text)) == written


def test_a_policy_file_keeps_every_bit(tmp_path):
    tied = linear(np.random.default_rng(1).choice([0, 0.1, -30], P))
    save_policy(tmp_path / "p.json", mcts(playout=DENSE, tree=tied))
    loaded = load_policy(tmp_path / "p.json")
    assert_identical((loaded.playout, loaded.tree), (DENSE, tied))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("linear(towards_enemy=1)", "not a feature: the nearest names are toward_enemy, "),
        ("linear(worker_atack=1)", "the nearest names are worker_attack, "),
        ("linear(returns=1)", "the nearest names are return_load, "),
        ("linear(light_harvest=1)", "no effect: harvest is a feature of Worker"),
        ("linear(attack=nan)", "attack is nan: weights are from -30 to 30"),
        ("linear(move=-inf)", "move is -inf"),
        ("linear(kills=30.5)", "kills is 30.5"),
        (f"linear(kills={10**400})", "kills must be a number"),
        ("linear(kills=none)", "kills must be a number"),
        ("linear(kills=true)", "kills must be a number"),
        ("linear(kills=biased)", "kills must be a number"),
        ("linear(kills=[1, [2]])", "kills must be a number"),
        ("linear(kills=[1, 2], move=[1, 2, 3])", "different numbers of games"),
        ("linear(kills=[1, 2])", "not a population of 2"),
        ("linear([1, 0, 2, 1, 0, 5])", f"has {P} weights, or 60"),
        ("linear(1, 0, 2, 1, 0, 5)", "too many positional"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_weights_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_agent(text)


@pytest.mark.parametrize("bad", [np.nan, -np.inf, 31])
@pytest.mark.parametrize("engine", ["kernel", "arrays"])
@pytest.mark.slow
def test_weights_that_escaped_the_check_are_a_fault(engine, bad):
    m, game = moments(CASES["few"])[0], MicroRTS(CASES["few"].table, engine)
    policy, faults = Linear(np.zeros((P, 12), np.float32)), np.arange(12) == 1
    policy.values[-1, 1] = bad
    assert (game.playout(m.state, policy, m.key, m.cycles + 1).fault == faults).all()
    assert ((policy.act(game, m.state, m.player, m.key).order == BROKEN).all(0) == faults).all()
    if engine == "kernel":
        with pytest.raises(InputError, match="game 1 had a policy that gave no valid order"):
            jaxrts.play(game, m.state, policy, biased(), m.key)
        for agent in (mcts(8, playout=policy), mcts(8, tree=policy)):
            with pytest.raises(InputError, match="not a number"):
                agent.search(game, m.state, 0, m.key)


def test_weights_for_other_games_are_refused():
    with pytest.raises(InputError, match="do not fit games of batch shape"):
        GAME.playout(
            GAME.start("basesWorkers8x8A", 2), linear(move=[1, 2, 3]), game_keys(0, [0, 1])
        )


def test_with_only_the_verbs_it_plays_the_games_of_six_weights():
    game, rng = MicroRTS(SMALL.table, "kernel"), np.random.default_rng(0)
    for m in moments(SMALL)[:6]:
        six = rng.integers(1, 101, (6, *SMALL.batch)) * (rng.random((6, *SMALL.batch)) < 0.8)
        six[0] = np.maximum(six[0], 1)

        def work(policy, m=m):
            return (
                policy.act(game, m.state, m.player, m.key),
                game.turn(m.state, policy, policy, m.key, m.player),
                game.playout(m.state, policy, m.key, 300),
                jaxrts.play(game, m.state, policy, m.script, m.key, seat=m.player),
                monte_carlo(1, width=8, playout=take(policy, 0)).act(
                    game, m.state, m.player, m.key
                ),
            )

        assert_identical(work(of_verbs(six)), work(weights(six)))


def test_orders_are_drawn_by_the_softmax():
    game, count, tested = MicroRTS(SMALL.table, "kernel"), 4000, 0
    keys, policy = game_keys(0, range(count)), linear(DENSE.values, move_clashes=0)
    for lane in range(30):
        state = take(moments(SMALL)[0].state, lane)
        oldest = np.where(
            game.acting(state, 0), state.age.ravel(), 999
        ).argmin()  # None precedes it.
        expected = chances(policy.values, design(game, state, 0))[oldest]
        orders = np.asarray(policy.act(game, repeated(state, count), 0, keys).order)[oldest]
        found = np.bincount(orders, minlength=len(expected)) / count
        assert (abs(found - expected) <= 4.5 * np.sqrt(expected / count) + 1e-3).all()
        tested += (expected > 0.01).sum() > 4
    assert tested > 5


@pytest.mark.slow
def test_each_feature_alone_draws_alike_on_both_engines():
    """The kernel skips the work that no weight needs."""
    kernel, arrays = MicroRTS(SMALL.table, "kernel"), MicroRTS(SMALL.table, "arrays")
    for feature in Feature:
        values, matters = np.zeros((len(Feature), *SMALL.batch)), False
        values[feature] = np.resize([-3, 3], SMALL.batch)
        for number, m in enumerate(moments(SMALL)[1:]):
            if matters and number >= 4:
                break
            found, expected, plain = (
                linear(own).act(game, m.state, m.player, m.key).order
                for own, game in ((values, kernel), (values, arrays), (0 * values, kernel))
            )
            np.testing.assert_array_equal(found, expected, feature.name)
            matters |= (found != plain).any()
        assert matters, feature.name


def test_a_tiny_step_changes_some_draws():
    state, keys = GAME.start("FourBasesWorkers8x8", 4000), game_keys(0, range(4000))
    before, after = (GAME.playout(state, linear(toward_enemy=w), keys) for w in (1, 1.0001))
    assert 0 < (before.piece != after.piece).any(axis=(0, 1)).mean() < 0.02


def test_the_logits_are_the_features_times_the_weights():
    m, game = moments(CASES["few"])[1], MicroRTS(CASES["few"].table)
    found = np.asarray(DENSE.logits(game, m.state, m.player))
    for lane in range(12):
        rows = design(game, take(m.state, lane), m.player[lane])
        np.testing.assert_allclose(found[..., lane] * rows.any(-1), rows @ DENSE.values, atol=1e-5)


@pytest.mark.parametrize("policy", [DENSE, linear()], ids=["dense", "all zero"])
@pytest.mark.slow
def test_the_gradient_of_a_draw_is_that_of_its_log_probability(policy):
    """One cycle has one round of draws. Finite differences need the draws before any is dropped."""
    case, steps = CASES["few"], 1e-5 * np.eye(P)
    game, reached = MicroRTS(case.table, "kernel"), np.zeros(P, bool)
    drawn = jaxrts.jit(lambda *given: policy.scored_draws(game, *given)[1])
    for m in moments(case)[:8]:
        factor, expected = np.linspace(-1, 2, 12, dtype=np.float32), np.zeros(P)
        for player in (0, 1):
            draws = np.asarray(drawn(m.state, player, m.key))
            for lane in range(12):
                acting = draws[:, lane] >= 0
                rows = design(game, take(m.state, lane), player)[acting]
                logits = (rows @ np.float64(policy.values))[..., None] + rows @ np.c_[steps, -steps]
                shares = np.exp(logits) * rows.any(axis=-1, keepdims=True)
                own = logits[np.arange(len(rows)), draws[acting, lane]]
                logs = (own - np.log(shares.sum(axis=1))).sum(axis=0)
                expected += factor[lane] * (logs[:P] - logs[P:]) / 2e-5
        found = game.playout_gradient(m.state, policy, m.key, 1, factor).values
        np.testing.assert_allclose(found, expected, atol=2e-4)
        reached |= abs(expected) > 0.01
    assert reached.mean() > 0.8


def test_the_verbs_gradient_is_that_of_six_weights():
    state, keys = GAME.start("basesWorkers8x8A", 3), game_keys(0, range(3))

    def value(logs, make):
        return playout_value(GAME, make(logs), state, 0, keys, 16, cycles=300).sum()

    def by_verbs(logs):
        return linear(jnp.zeros(len(Feature)).at[np.array(VERB_FEATURES)].set(logs))

    logs = jnp.log(jnp.float32([1, 1, 5, 5, 1, 5]))
    found, expected = (
        jax.grad(value)(logs, make) for make in (by_verbs, lambda own: weights(jnp.exp(own)))
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert abs(expected).max() > 0.01


def test_new_weights_compile_nothing():
    traces, state, keys = [], GAME.start("basesWorkers8x8A", 2), game_keys(0, [0, 1])

    @jax.jit
    def play(policy):
        traces.append(policy)
        return GAME.playout(state, policy, keys).piece

    assert (play(linear(move=3)) != play(linear(none=3, worker_fetch=1))).any()
    assert len(traces) == 1


def test_a_subclass_plays_by_its_own_logits():
    @jax.tree_util.register_dataclass
    @dataclasses.dataclass(frozen=True)
    class Still(Linear):
        def logits(self, game, state, player):
            return jnp.where(jnp.arange(65) == 64, 0, -jnp.inf)[None]

    state, key = GAME.start(parse_map("banks 0 0\nW0 . . . W1")), jax.random.key(0)
    policy = Still(linear(move=30).values)
    assert (GAME.playout(state, policy, key, 15).piece == state.piece).all()


def test_sensible_weights_beat_random_play():
    policy = linear(attack=9, harvest=6, return_load=6, make_worker=6, toward_enemy=4, deliver=8)
    start, keys = GAME.start("basesWorkers8x8A"), game_keys(0, range(50))
    assert (jaxrts.play(GAME, start, policy, biased(), keys).winner == 0).mean() > 0.9
    assert (jaxrts.play(GAME, start, linear(), bot("worker_rush"), keys).winner == 0).mean() < 0.1
