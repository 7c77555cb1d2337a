import jax
import numpy as np
import pytest

from jaxrts.errors import InputError
from jaxrts.experiments.policy_search.bandits import Bandits
from jaxrts.learners import Epsilons, repeated_game
from tests.learners.linear_bandit import LinearBandit

KEY = jax.random.key(0)
EPSILONS = Epsilons(0.6, 0.3, 0.2)


@pytest.mark.parametrize(
    ("sizes", "rounds", "parallel"), [([6] * 12, 1230, 50), ([3, 2, 6], 300, 1), ([2], 1, 4)]
)
@pytest.mark.parametrize("levels", [1, 2, 1000])
@pytest.mark.slow
def test_one_side_pulls_as_a_linear_scan_does(sizes, rounds, parallel, levels):
    random = np.random.default_rng(0)
    bandits = Bandits(sizes, rounds, parallel, EPSILONS, KEY, sides=1)
    linear = LinearBandit(sizes, rounds)
    for first in range(0, rounds, parallel):
        vectors = linear.sample(KEY, parallel, EPSILONS)[: rounds - first]
        np.testing.assert_array_equal(bandits.ask(), vectors[:, None])
        scores = random.integers(levels, size=len(vectors)) / levels
        bandits.tell(vectors[:, None], scores)
        linear.update(vectors, scores)
    assert bandits.ask().shape == (0, 1, len(sizes))


@pytest.mark.slow
def test_two_sides_pull_as_the_repeated_game_does():
    sizes, rounds, random = [6] * 12, 2220, np.random.default_rng(0)
    bandits = Bandits(sizes, rounds, 50, EPSILONS, KEY, sides=2)
    state = repeated_game.init(sizes, rounds)
    while not repeated_game.finished(state):
        batch, vectors = repeated_game.ask(state, KEY, 50, EPSILONS), bandits.ask()
        np.testing.assert_array_equal(vectors, np.asarray(batch.vectors)[np.asarray(batch.live)])
        scores = random.binomial(10, 0.5, 50) / 10
        bandits.tell(vectors.astype(np.uint8), scores[: len(vectors)])
        state = repeated_game.tell(state, batch, scores)
    assert state.bandits.distinct.min() > 1024


def test_a_refused_batch_changes_nothing():
    bandits = Bandits([2, 3], 10, 4, EPSILONS, KEY, sides=2)
    vectors, scores = bandits.ask(), np.ones(4)
    for *batch, cause in [
        (vectors[:3], scores[:3], "shape"),
        (vectors, scores[:3], "shape"),
        (vectors + np.array([[0], [3]]), scores, "range"),
        (vectors / 2, scores, "integer"),
        (vectors, 2 * scores, "0 and 1"),
        (vectors, np.nan * scores, "0 and 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            bandits.tell(*batch)
    np.testing.assert_array_equal(bandits.ask(), vectors)


@pytest.mark.parametrize(("name", "value"), [("rounds", 0), ("parallel", 0), ("sides", 3)])
def test_bad_settings(name, value):
    settings = {"rounds": 10, "parallel": 2, "sides": 2, name: value}
    with pytest.raises(InputError, match=name):
        Bandits([2], epsilons=EPSILONS, key=KEY, **settings)
