import jax
import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.learners import halving


def winner(means, seed, pulls):
    rng, state, sizes = (
        np.random.default_rng(seed),
        halving.init(len(means), jax.random.key(seed)),
        [],
    )
    while len(arms := halving.survivors(state)) > 1:
        sizes.append(len(arms))
        state = halving.tell(state, rng.binomial(pulls // len(arms), means[arms]))
    return arms[0], sizes


def test_it_halves_down_to_the_best_arm():
    means = np.r_[np.linspace(0.1, 0.6, 99), 0.7]
    results = [winner(means, seed, 4000) for seed in range(50)]
    assert results[0][1] == [100, 50, 25, 13, 7, 4, 2]
    assert sum(arm == 99 for arm, _ in results) >= 48


def test_earlier_rounds_count():
    state = halving.init(4, jax.random.key(0))
    for rewards in ([9, 5, 1, 0], [0, 3, 8, 8]):
        state = halving.tell(state, np.take(rewards, halving.survivors(state)))
    assert halving.survivors(state).tolist() == [0] and state.totals.tolist() == [9, 8, 1, 0]


def test_ties_favour_no_arm():
    assert {winner(np.zeros(4), seed, 4)[0] for seed in range(40)} == {0, 1, 2, 3}


@pytest.mark.parametrize("rewards", [[1, 2], [1, 2, np.nan]])
def test_bad_rewards_are_refused(rewards):
    with pytest.raises(InputError, match="3 finite rewards"):
        halving.tell(halving.init(3, jax.random.key(0)), rewards)
