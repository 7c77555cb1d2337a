import collections
import itertools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxrts.errors import InputError
from jaxrts.learners import Epsilons, naive_sampling
from tests.learners.linear_bandit import LinearBandit

KEY = jax.random.key(0)
TRIED = [[0, 0], [1, 1], [0, 2], [1, 0], [1, 1]]
REWARDS = [0.9, 0.6, 0.1, 0.2, 0.7]


def bandit(vectors=TRIED, rewards=REWARDS, capacity=6):
    return naive_sampling.update(naive_sampling.init([2, 3], capacity), vectors, rewards)


@jax.jit
def first_draws(state, epsilons):
    keys = jax.random.split(KEY, 20_000)
    return jax.vmap(lambda key: naive_sampling.sample(state, key, 1, epsilons)[0])(keys)


def assert_frequencies(draws, expected):
    counts = np.bincount(np.asarray(draws) @ [3, 1], minlength=6)
    expected = np.ravel(expected) * len(draws)
    assert not counts[expected == 0].any()
    assert stats.chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-3


@pytest.mark.parametrize("epsilons", [Epsilons(), Epsilons(0.7, 0.1, 0.5), Epsilons(1, 1, 0)])
def test_selection_frequencies(epsilons):
    explore, local, anywhere = epsilons
    # Value 1 has the best mean for both variables, but (0, 0) is the best vector.
    first, second = (local / n + (1 - local) * np.eye(n)[1] for n in (2, 3))
    pulled, greedy = np.array([[1, 0, 1], [1, 1, 0]]) / 4, np.array([[1, 0, 0], [0, 0, 0]])
    state = bandit(rewards=[0.9, 0.6, 0.0, 0.2, 0.7])
    exploit = anywhere * pulled + (1 - anywhere) * greedy
    expected = explore * np.outer(first, second) + (1 - explore) * exploit
    assert_frequencies(first_draws(state, epsilons), expected)


def test_the_first_pull_is_uniform():
    state = naive_sampling.init([2, 3], 6)
    assert_frequencies(first_draws(state, Epsilons()), np.full(6, 1 / 6))


def test_untried_values_come_first():
    draws = first_draws(bandit([[0, 1]], [1.0]), Epsilons())
    assert_frequencies(draws, [[0, 0.6, 0], [0.2, 0, 0.2]])


def test_a_first_batch_tries_every_value_and_then_favours_none():
    vectors = np.asarray(naive_sampling.sample(naive_sampling.init([6, 2], 1), KEY, 600))
    assert sorted(vectors[:6, 0]) == list(range(6))
    assert set(vectors[:, 1]) == {0, 1}
    assert stats.chisquare(np.bincount(vectors[:, 0])).pvalue > 1e-3


def test_one_lucky_reward_does_not_take_the_batch():
    state = bandit([[0, 0]] * 200 + [[1, 1], [1, 2]], [0.7] * 200 + [1.0, 0.0])
    vectors = naive_sampling.sample(state, KEY, 50, Epsilons(epsilon_0=0))
    assert vectors.tolist() == [[1, 1]] + [[0, 0]] * 49


def test_update_matches_a_dictionary_on_twenty_variables():
    random = np.random.default_rng(0)
    sizes = [2, 6, 1, 9] * 5
    vectors = random.integers(sizes, size=(30, 20))[random.integers(30, size=200)]
    rewards, live = random.normal(size=200), random.random(200) < 0.8
    state = naive_sampling.update(naive_sampling.init(sizes, 30), vectors, rewards, live)

    seen = collections.defaultdict(list)
    for vector, reward in zip(vectors[live], rewards[live], strict=True):
        seen[tuple(vector)].append(reward)
    rows = slice(int(state.distinct))
    np.testing.assert_array_equal(state.vectors.T[rows], list(seen))
    np.testing.assert_array_equal(state.table.pulls[rows], [len(r) for r in seen.values()])
    means = [np.mean(r) for r in seen.values()]
    np.testing.assert_allclose(state.table.means[rows], means, atol=1e-5)
    pulls, means = jax.device_get(state.local)
    for variable, value in itertools.product(range(20), range(9)):
        own = rewards[live & (vectors[:, variable] == value)]
        assert pulls[variable, value] == len(own)
        assert means[variable, value] == pytest.approx(own.sum() / max(len(own), 1), abs=1e-5)
    assert tuple(naive_sampling.best(state).tolist()) == max(seen, key=lambda v: len(seen[v]))


@pytest.mark.parametrize(
    ("sizes", "capacity", "count"), [([6] * 18, 1500, 50), ([40, 3, 20], 1500, 1), ([2, 3], 6, 50)]
)
@pytest.mark.parametrize("levels", [1, 2, 1000])
@pytest.mark.slow
def test_pulls_equal_those_of_a_linear_scan(sizes, capacity, count, levels):
    random = np.random.default_rng(levels)
    state, linear = naive_sampling.init(sizes, capacity), LinearBandit(sizes, capacity)

    def record(state, vectors):
        rewards = random.integers(levels, size=len(vectors)) / 3 - 1
        live = random.random(len(vectors)) < 0.9
        linear.update(vectors[live], rewards[live])
        return naive_sampling.update(state, np.where(live[:, None], vectors, -7), rewards, live)

    for step in range(20):
        epsilons = Epsilons(0.4, 0.3, step % 2 * 0.4)
        vectors = linear.sample(KEY, count, epsilons)
        np.testing.assert_array_equal(naive_sampling.sample(state, KEY, count, epsilons), vectors)
        state = record(state, vectors)
        if step == 4:  # On the widest vectors, this reaches the table's last, partial block.
            state = record(state, random.integers(sizes, size=(900, len(sizes))))
    linear.assert_equals(state)


def test_a_table_overflows_at_its_capacity_within_a_batch():
    state = bandit([[0, 0], [0, 1], [0, 2]], [0.0] * 3, capacity=4)
    full = naive_sampling.update(state, [[1, 0], [1, 0], [0, 1]], [1.0] * 3)
    assert full.table.pulls.tolist() == [1, 2, 1, 2]
    with pytest.raises(InputError, match="capacity"):
        naive_sampling.update(state, [[1, 0], [0, 1], [1, 1]], [1.0] * 3)


def test_no_pulls_change_nothing():
    chex.assert_trees_all_equal(
        naive_sampling.update(bandit(), np.zeros((0, 2), int), []), bandit()
    )


@pytest.mark.parametrize(
    ("vector", "reward", "pulls", "cause"),
    [
        ([1, 2], 0.5, 5, "capacity"),
        ([2, 0], 0.5, 5, "range"),
        ([0, -1], 0.5, 5, "range"),
        ([0, 0], np.nan, 5, "NaN"),
        ([0, 0], 0.5, naive_sampling.MAX_PULLS, "more than"),
    ],
)
def test_faults_are_never_silent(vector, reward, pulls, cause):
    full = bandit(capacity=4)._replace(pulls=jnp.int32(pulls))
    pull = np.array([vector]), np.array([reward])
    with pytest.raises(InputError, match=cause):
        naive_sampling.update(full, *pull)

    broken = jax.jit(naive_sampling.update)(full, *pull)
    assert (jax.jit(naive_sampling.best)(broken) == -1).all()
    assert (jax.jit(naive_sampling.sample)(broken, KEY) == -1).all()
    with pytest.raises(InputError, match=cause):
        naive_sampling.best(broken)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: naive_sampling.init([], 1), "at least one"),
        (lambda: naive_sampling.init([2, 0], 1), "number of values"),
        (lambda: naive_sampling.init([2], 0), "capacity"),
        (lambda: naive_sampling.sample(bandit(), KEY, 0), "count"),
        (lambda: naive_sampling.sample(bandit(), KEY, 1, Epsilons(1.5)), "epsilon_0"),
        (lambda: naive_sampling.sample(bandit(), KEY, 1, Epsilons(0, np.nan)), "epsilon_l"),
        (lambda: bandit([[0, 0, 0]], [1.0]), "shape"),
        (lambda: bandit([[0.5, 0]], [1.0]), "integers"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
