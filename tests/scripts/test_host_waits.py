"""A GPU's program makes the host wait seldom, and gives the results that a CPU's does."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxrts.games.microrts import MicroRTS

GAMES = 128


@pytest.fixture
def script(import_script):
    return import_script("host_waits")


def test_each_test_of_a_loop_and_each_branch_is_a_wait(script):
    def program(x):
        def step(x, _):
            x = lax.while_loop(lambda x: x % 4 != 0, lambda x: x + 1, x)
            return lax.cond(x > 6, lambda: x + 3, jax.jit(lambda: x + 1)), x

        return lax.scan(step, x, length=3)

    waits, (end, seen) = script.with_waits(jax.make_jaxpr(program)(2), jnp.int32(0), [2])
    assert (end, seen.tolist()) == (15, [4, 8, 12])
    assert waits == (3 + 4 + 2) + 3


@pytest.mark.slow
@pytest.mark.parametrize(("name", "most"), [("playout", 25), ("search", 40), ("scripted-turn", 10)])
def test_the_waits_are_few_and_the_results_the_same(script, name, most, request, monkeypatch):
    if name == "search":
        request.getfixturevalue("optimised")
    waits, found = script.run(name, "basesWorkers8x8A", GAMES)
    monkeypatch.setattr(script.compile_for, "GAME", MicroRTS(engine="kernel"))
    _, expected = script.run(name, "basesWorkers8x8A", GAMES, as_on_cpu=True)
    assert 0 < waits <= most
    for own, other in zip(found, expected, strict=True):
        # A search's value may round otherwise, and then its tree can grow otherwise.
        same = np.isclose(own, other, atol=1e-5).reshape(-1, GAMES).all(axis=0)
        assert same.mean() >= (0.9 if name == "search" else 1)
