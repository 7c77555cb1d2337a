import jax
import numpy as np
import pytest
from scipy import stats

import jaxrts
from jaxrts.compute import noise
from jaxrts.compute.noise import Purpose

N = 1 << 16
COUNT = np.arange(N, dtype=np.int32)
ZERO = np.zeros(N, np.int32)


def draws(key=ZERO, time=ZERO, cell=ZERO, purpose=Purpose.DRAW, word=1):
    """Numbers as the engine makes them, from the worst keys: small and consecutive."""
    words = np.zeros((N, 2), np.uint32)
    words[:, word] = key
    return noise.bits(noise.seed(noise.keys_from(words), purpose, time), cell)


def assert_jointly_uniform(*samples, bins=16):
    cells = np.ravel_multi_index([noise.below(x, bins) for x in samples], [bins] * len(samples))
    counts = np.bincount(cells, minlength=bins ** len(samples))
    assert 1e-4 < stats.chisquare(counts).pvalue < 1 - 1e-4


@pytest.mark.parametrize(
    "varied", [{"key": COUNT}, {"key": COUNT, "word": 0}, {"time": COUNT}, {"cell": COUNT}]
)
def test_consecutive_counters_give_independent_uniform_numbers(varied):
    x = draws(**varied)
    assert_jointly_uniform(x, bins=1024)
    assert_jointly_uniform(x[0::4], x[1::4], x[2::4], bins=8)
    ones = (np.asarray(x)[:, None] >> np.arange(32) & 1).mean(axis=0)
    assert abs(ones - 0.5).max() < 4.5 * 0.5 / N**0.5


@pytest.mark.parametrize(
    "other",
    [{"time": ZERO + 1}, {"cell": ZERO + 1}, {"cell": ZERO + 128}, {"purpose": Purpose.DAMAGE}],
)
def test_neighbouring_streams_of_a_game_are_independent(other):
    assert_jointly_uniform(draws(COUNT), draws(COUNT, **other))


def test_scrambling_gives_a_second_independent_number():
    x = draws(COUNT)
    assert_jointly_uniform(x, noise.scramble(x), bins=28)


def test_derived_keys_are_distinct_and_independent():
    keys = jaxrts.game_keys(0, COUNT)
    family = [keys, noise.derive(keys, 0), noise.derive(keys, 1)]
    words = np.concatenate([jax.random.key_data(member) for member in family])
    assert len(np.unique(words, axis=0)) == 3 * N
    assert_jointly_uniform(*(noise.seed(member, Purpose.DRAW, ZERO) for member in family), bins=8)


def test_the_ranges_are_half_open():
    ends = jax.numpy.array([0, 2**32 - 1], np.uint32)
    assert noise.unit_interval(ends).tolist() == [0, 1 - 2**-24]
    assert [noise.below(ends, n).tolist() for n in (1, 7, 1024)] == [[0, 0], [0, 6], [0, 1023]]


def test_each_game_needs_a_key():
    with pytest.raises(jaxrts.InputError, match="one key each"):
        noise.seed(jax.random.key(0), Purpose.DRAW, ZERO)


def test_keys_derived_from_small_seeds_give_different_noise_at_time_0():
    counters = np.arange(4096, dtype=np.int32)
    for number in (0, 1):
        keys = noise.keys_from(np.tile(np.uint32([0, number]), (len(counters), 1)))
        for parent in (keys, noise.derive(keys, 0)):
            seeds = noise.seed(noise.derive(parent, counters), noise.Purpose.SEARCH, 0 * counters)
            assert len(np.unique(seeds)) >= len(counters) - 1
