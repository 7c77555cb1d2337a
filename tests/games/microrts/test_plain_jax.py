"""`init`, `step` and `rewards` work under plain `jit` and `vmap`, on plain arrays."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrts import InputError, Orders, game_keys
from jaxrts.games.microrts import MicroRTS, biased, parse_map

pytestmark = pytest.mark.usefixtures("either_engine")
DUEL, APART = parse_map("L0 W1 ."), parse_map("W0 # W1")
GAME, KEYS = MicroRTS(), game_keys(0, range(16))


def test_a_key_picks_its_map_whatever_the_batch():
    together = GAME.init(KEYS, [DUEL, APART])
    mapped = jax.jit(jax.vmap(lambda key: GAME.init(key, [DUEL, APART]), out_axes=-1))(KEYS)
    jax.tree.map(np.testing.assert_array_equal, together, mapped)
    assert len(np.unique(together.piece[0, 0])) == 2
    jax.tree.map(np.testing.assert_array_equal, GAME.init(KEYS[0]), GAME.start("basesWorkers8x8A"))


@pytest.mark.usefixtures("optimised")
def test_whole_games_with_the_batch_first():
    def play(key):
        def step(state, _):
            orders = jnp.stack([biased().act(GAME, state, own, key).order for own in (0, 1)])
            return GAME.step(state, orders, key), None

        return jax.lax.scan(step, GAME.init(key, [DUEL, APART], 200), length=200)[0]

    ends = jax.jit(jax.vmap(play))(KEYS)
    rewards, status = jax.vmap(GAME.rewards)(ends), jax.vmap(GAME.status)(ends)
    expected = {-1: [0, 0], 0: [1, -1], 1: [-1, 1]}
    assert rewards.tolist() == [expected[winner] for winner in status.winner.tolist()]
    assert {-1, 0} <= set(status.winner.tolist()) and not status.running.any()


def test_rewards_are_zero_until_the_end_and_nan_without_a_result():
    state = GAME.start(DUEL, 2)._replace(fault=np.array([False, True]))
    np.testing.assert_array_equal(GAME.rewards(state), [[0, np.nan], [0, np.nan]])


def test_plain_arrays_are_orders():
    state, key = GAME.start(DUEL), KEYS[0]
    pair = [np.asarray(biased().act(GAME, state, own, key).order) for own in (0, 1)]
    expected = GAME.step(state, tuple(map(Orders, pair)), key)
    for given in (pair, np.stack(pair), [own.tolist() for own in pair]):
        jax.tree.map(np.testing.assert_array_equal, GAME.step(state, given, key), expected)
    assert (GAME.issue(state, 0, pair[0], key).order == GAME.commit(state, 0, pair[0]).order).all()


@pytest.mark.parametrize("orders", [np.zeros(3, int), Orders(np.zeros(3, int)), np.int32(1), 1])
def test_step_needs_both_players_orders(orders):
    with pytest.raises(InputError, match="both players"):
        GAME.step(GAME.start(DUEL), orders, KEYS[0])


@pytest.mark.parametrize("maps", [[], [DUEL, "basesWorkers8x8A"]])
def test_init_needs_maps_of_one_size(maps):
    with pytest.raises(InputError, match="one size"):
        GAME.init(KEYS, maps)
