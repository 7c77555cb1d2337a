import numpy as np
import pytest

from jaxrts.arena.starts import map_starts
from jaxrts.games import tron

KEY_DATA = np.random.default_rng(0).integers(2**32, size=(200, 2), dtype=np.uint32)


def boards(starts, testing):
    """The different boards that many games begin on."""
    state, seat = starts.pick(KEY_DATA, testing)
    assert set(seat) == {0, 1}
    return {state.free[..., game].tobytes() for game in range(len(KEY_DATA))}


def test_no_generated_map_is_both_trained_and_tested_on():
    starts = map_starts("tron")
    training, testing = boards(starts, False), boards(starts, True)
    assert min(len(training), len(testing)) > 50 and not training & testing


@pytest.mark.parametrize("testing", [False, True])
def test_every_given_map_is_trained_and_tested_on(testing):
    assert len(boards(map_starts("tron", tron.BUILTIN_MAPS[:2]), testing)) == 2
