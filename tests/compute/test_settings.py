"""JAX's settings change no result, and a caller's settings reach our threads."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrts.compute import backend, draws, threads
from tests.compute import settings_job

OTHER_SETTINGS = {
    "JAX_ENABLE_X64": "1",
    "JAX_THREEFRY_PARTITIONABLE": "0",
    "JAX_DEFAULT_PRNG_IMPL": "rbg",
}
DRAWS = {
    "split": (lambda key: draws.split(key, 3), lambda key: jax.random.split(key, 3)),
    "uniform": (lambda key: draws.uniform(key, (5,)), lambda key: jax.random.uniform(key, (5,))),
    "normal": (lambda key: draws.normal(key, (5,)), lambda key: jax.random.normal(key, (5,))),
    "integers": (
        lambda key: draws.integers(key, (5,), -3, 99),
        lambda key: jax.random.randint(key, (5,), -3, 99),
    ),
    "categorical": (
        lambda key: draws.categorical(key, np.zeros((9, 7))),
        lambda key: jax.random.categorical(key, jnp.zeros((9, 7))),
    ),
    "permutation": (lambda key: draws.permutation(key, 9), lambda k: jax.random.permutation(k, 9)),
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws_are_jax_s_default_ones_under_any_settings(name):
    ours, theirs = DRAWS[name]
    expected = theirs(jax.random.key(7))
    with jax.enable_x64(True), jax.threefry_partitionable(False), jax.default_prng_impl("rbg"):
        for key in (draws.key(7), jax.random.key(7)):
            assert (ours(key) == expected).all() and (jax.jit(ours)(key) == expected).all()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["kernel", "arrays"])
def test_results_do_not_depend_on_the_settings(engine):
    def printed(settings):
        command = [sys.executable, "-W", "error::FutureWarning", settings_job.__file__, engine]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    assert printed(OTHER_SETTINGS) == printed({})


def settings_here(*_):
    config = jax.config
    return config.jax_default_device, config.jax_disable_jit, config.jax_numpy_rank_promotion


@pytest.mark.parametrize(
    "in_threads",
    [
        lambda: list(backend.spread(settings_here, range(2))),
        lambda: threads.in_threads(settings_here, range(2), 2),
    ],
    ids=["spread", "kernel"],
)
def test_context_managers_reach_the_threads(in_threads):
    device = jax.devices()[-1]
    with jax.default_device(device), jax.disable_jit(), jax.numpy_rank_promotion("warn"):
        assert in_threads() == [(device, True, "warn")] * 2
    assert in_threads() == [(None, False, "allow")] * 2
