import numpy as np
import pytest

from jaxrts.compute import backend
from jaxrts.games.grid import around, shifted


@pytest.mark.parametrize("masks_loads", [False, True])
def test_shifting_is_the_same_on_every_processor(monkeypatch, masks_loads):
    monkeypatch.setattr(backend, "masks_loads", lambda: masks_loads)
    plane = np.arange(24, dtype=np.uint8).reshape(3, 4, 2)
    padded = np.pad(plane, [(3, 3), (3, 3), (0, 0)], constant_values=99)
    for dx, dy in [(0, -1), (1, 0), (-2, 1), (3, 0), (0, 3)]:
        expected = padded[3 + dy : 6 + dy, 3 + dx : 7 + dx]
        assert np.array_equal(shifted(plane, (dx, dy), 99), expected)
        assert np.array_equal(around(plane, [(0, 1), (dx, dy)], 99)[1], expected)
