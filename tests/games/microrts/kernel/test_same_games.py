"""The kernel gives the array engine's results, bit for bit."""

import numpy as np
import pytest

from jaxrts.games.microrts import codes
from tests.games.microrts.kernel.cases import CASES, PAIRS, assert_identical, moments, results

QUICK = "legal", "issue", "step", "cycle", "evaluate", "observe", "act by weights", "playout"


@pytest.mark.parametrize(
    ("name", "work"),
    [
        pytest.param(
            name, work, marks=() if name == "small" and work in QUICK else pytest.mark.slow
        )
        for name, work in PAIRS
        if "value" not in work
    ],
)
def test_both_engines_give_the_same(name, work):
    assert_identical(*(results(engine, CASES[name], work) for engine in ("kernel", "arrays")))


@pytest.mark.parametrize("work", [work for _, work in PAIRS if "value" in work])
@pytest.mark.slow
def test_playout_values_are_the_same_and_their_gradients_nearly(work):
    found = (results(engine, CASES["few"], work) for engine in ("kernel", "arrays"))
    for (values, gradient), (expected, expected_gradient) in zip(*found, strict=True):
        np.testing.assert_allclose(values, expected, atol=1e-6)
        np.testing.assert_allclose(gradient, expected_gradient, rtol=1e-3, atol=1e-4)
        assert np.abs(gradient).max() > 0.01


def test_the_cases_hold_what_is_rare():
    crowded = CASES["crowded"]
    state = moments(crowded)[0].state
    full = np.array([unit.hp for unit in crowded.table.types])[np.asarray(state.kind)]
    assert codes.is_owned(state.piece).sum() > 64
    assert ((state.hp >= 2 * full) & codes.is_owned(state.piece)).sum() > 4
    states = [moment.state for moment in moments(CASES["small"])]
    assert any(state.unseen.any() for state in states)
    assert any(state.cancel_old.any() for state in states)
    assert (states[0].wall[..., 0] != states[0].wall[..., -1]).any()
    assert (states[-1].last_age > states[0].last_age).any()
