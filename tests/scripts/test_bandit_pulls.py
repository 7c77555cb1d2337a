import jax
import numpy as np

from jaxrts.learners import repeated_game


def test_the_class_and_the_functions_are_timed_from_the_same_late_state(import_script):
    script = import_script("bandit_pulls")
    state = script.game_after(900, 1000, 3)
    bandits = script.class_batch(script.bandits_at(state))
    batch = repeated_game.ask(script.public_batch(state), jax.random.key(0), script.PARALLEL)
    assert 100 < state.bandits.distinct[0] <= 6**3
    np.testing.assert_array_equal(bandits.ask(), batch.vectors)
