"""Each private part of JAX and XLA that we use does what we assume, and can be done without."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.compute import backend, draws, internals
from jaxrts.games.microrts import MicroRTS


@pytest.fixture
def without(monkeypatch):
    """Makes JAX seem to lack every optional part."""
    monkeypatch.setattr(internals, "_optional", lambda module, name: None)


def seen_under(transform, look):
    seen = []
    transform(lambda x: seen.append(look()) or x)(jnp.zeros(2))
    return seen[0]


def test_tracing_is_seen():
    assert not internals.is_tracing()
    assert all(seen_under(own, internals.is_tracing) for own in (jax.jit, jax.vmap, jax.jacfwd))


def test_jit_is_still_seen_without_the_trace(without):
    assert not internals.is_tracing() and seen_under(jax.jit, internals.is_tracing)


def test_a_trace_equals_only_itself():
    def compare():
        own = internals.current_trace()
        return own == internals.current_trace(), own == seen_under(jax.jit, internals.current_trace)

    assert seen_under(jax.jit, compare) == (True, False)


def test_without_it_no_trace_is_equal(without):
    assert internals.current_trace() != internals.current_trace()


@pytest.mark.usefixtures("optimised")
def test_xla_takes_the_cpu_options():
    assert internals.cpu_options()


@pytest.mark.usefixtures("optimised")
def test_options_that_xla_lacks_are_dropped(monkeypatch):
    monkeypatch.setattr(internals, "_CPU_OPTIONS", {"xla_cpu_no_such_option": 1})
    assert internals.cpu_options.__wrapped__() == {}


def squares():
    compiled = jax.jit(lambda row: backend.each_lane(lambda i: backend.item(row, i) ** 2, 3))
    assert compiled(jnp.arange(3)).tolist() == [0, 1, 4]
    return compiled.lower(jnp.arange(3)).as_text()


@pytest.mark.usefixtures("optimised")
def test_lanes_are_one_kernel():
    assert "xla_cpu_small_call" in squares()


def test_lanes_are_a_loop_without_the_attribute(without):
    assert "xla_cpu_small_call" not in squares()


def test_all_settings_are_found_and_can_be_entered():
    settings = internals.thread_settings()
    assert {"default_device", "disable_jit", "numpy_dtype_promotion", "debug_infs"} <= set(settings)
    with jax.default_matmul_precision("highest"):
        assert internals.thread_settings() == settings | {"default_matmul_precision": "highest"}


def test_the_main_settings_are_found_without_their_class(monkeypatch):
    monkeypatch.setattr(jax, "default_device", np.ones(1))
    assert set(internals._setting_options.__wrapped__()) == {
        *internals._MAIN_SETTINGS,
        "disable_jit",
    }


def test_draws_need_no_setting(without):
    assert draws.uniform(draws.key(1), ()) == jax.random.uniform(jax.random.key(1))


def test_a_slurm_job_is_detected(monkeypatch):
    job = {"JOB_ID": 5, "STEP_NODELIST": "node[3-4]", "NTASKS": 2, "PROCID": 1, "LOCALID": 0}
    for name, value in (job | {"STEP_NUM_NODES": 2}).items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    coordinator, *numbers = internals.detect_cluster()
    assert coordinator.startswith("node3:") and numbers == [2, 1]


def test_without_detection_the_coordinator_is_asked_for(without):
    with pytest.raises(InputError, match="give the coordinator"):
        internals.detect_cluster()


def test_another_ffi_leaves_the_array_engine(monkeypatch):
    assert internals.ffi_obstacle() is None
    monkeypatch.setattr(internals, "FFI_MAJOR_VERSION", -1)
    monkeypatch.setattr(internals, "ffi_obstacle", internals.ffi_obstacle.__wrapped__)
    assert MicroRTS().engine_in_use == "arrays"


def test_a_launch_of_ptx_lowers_with_its_code_and_its_alias():
    shape = jax.ShapeDtypeStruct((4,), np.uint8)
    call = internals.ptx_call('a "b"\n', "play", (3, 32), [shape], {0: 0})
    text = jax.jit(call).trace(shape).lower(lowering_platforms=("cuda",)).as_text()
    assert "xla.gpu.ptx" in text and "grid_x = 3" in text and "output_operand_alias" in text


@pytest.mark.slow
def test_a_damaged_entry_of_the_compile_cache_is_written_anew(tmp_path):
    program = (
        "import jax, jaxrts; jaxrts.use_compile_cache()\n"
        "jax.config.update('jax_persistent_cache_min_compile_time_secs', 0)\n"
        "jax.monitoring.register_event_listener(lambda event: print(event))\n"
        "print(jax.jit(lambda x: x + 41)(1))"
    )

    def run():
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-W", "error::UserWarning", "-c", program]
        return subprocess.check_output(command, env=environment, text=True)

    assert run().endswith("cache_misses\n42\n")
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:50])
    assert run().endswith("cache_misses\n42\n")
    assert run().endswith("cache_hits\n42\n")
