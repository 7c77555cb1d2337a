import jax
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError
from jaxrts.experiments import describe, parse_agent
from jaxrts.games.microrts import MicroRTS, Verb, decode_orders, parse_map
from jaxrts.search import clock, monte_carlo

pytestmark = pytest.mark.usefixtures("either_engine")
GAME = MicroRTS()
DUEL = parse_map("banks 0 0\n. . . .\n. W0 W1 .\n. . . .")


def test_each_player_strikes_first_whatever_the_batch():
    agent, keys = monte_carlo(6, width=16), jaxrts.game_keys(0, range(4))
    state, players = GAME.start(DUEL, 4), np.array([0, 1, 0, 1])
    orders = agent.act(GAME, state, players, keys)
    for index, player in enumerate(players):
        one = jaxrts.take(state, index)
        verbs = {o.verb for o in decode_orders(one, jaxrts.take(orders, index))}
        assert verbs == {Verb.ATTACK}
        alone = agent.act(GAME, one, player, keys[index])
        np.testing.assert_array_equal(alone.order, orders.order[:, index])


def test_its_text_reads_back():
    text = "monte_carlo(playout=weights(1,2,20,20,0.5,100), playout_cycles=200, seconds=0.09)"
    assert describe(parse_agent(text)) == text


@pytest.mark.parametrize("options", [{"rounds": 0}, {"width": 12}, {"seconds": -1}, {"playout": 3}])
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        monte_carlo(**options)


def test_a_clock_is_refused_under_jit():
    with pytest.raises(InputError, match="clock"):
        jax.jit(lambda s: monte_carlo(seconds=1).act(GAME, s, 0, jax.random.key(0)))(
            GAME.start(DUEL)
        )


def test_slices_stop_before_the_budget_is_passed(monkeypatch):
    done = 0
    monkeypatch.setattr(clock.time, "perf_counter", lambda: done * 0.03)
    for begin, end in clock.slices(1000, seconds=1):
        assert begin == done
        done = end
    assert done == 33
