import jax
import numpy as np
import pytest

import jaxrts
from jaxrts.compute import backend
from jaxrts.games import microrts, waves
from jaxrts.games.microrts.array_engine import playouts

CROWD = microrts.parse_map("banks 5 5\n9 W0 B0 . L1\nR0 . . . W1\nH0 . W1 B1 9")


@pytest.mark.slow
def test_a_wide_batch_ends_as_it_would_in_one_piece(monkeypatch):
    game, dice, games = microrts.MicroRTS(engine="arrays"), np.random.default_rng(0), 45
    start, keys = game.start(CROWD, games), jaxrts.game_keys(0, range(games))
    policy = microrts.weights(dice.integers(1, 6, (6, games)))
    cycles = dice.integers(0, 200, games).astype(np.int32)

    def played():
        until = start.time + cycles
        run = jaxrts.jit(lambda *given: playouts.playout(game, *given))
        return jax.device_get(run(start, policy, keys, until))

    whole = played()
    monkeypatch.setattr(backend, "lanes", lambda *_: 8)
    assert waves.pays(start, (games,)) and len(set(whole.time)) > 20
    jax.tree.map(np.testing.assert_array_equal, played(), whole)
