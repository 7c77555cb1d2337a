"""Compiling, keeping, loading and calling a kernel, on a tiny one that compiles quickly."""

import concurrent.futures
import itertools
import os
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.compute import library
from jaxrts.compute.calls import Operation, call_in_xla, call_on_host
from jaxrts.io import files

pytestmark = pytest.mark.slow
KERNEL = """
import numpy as np

from jaxrts.compute.scalar.entry import argument, result
from jaxrts.compute.scalar.functions import scalar
from jaxrts.compute.scalar.memory import view

from .callee import scaled


def kernel():
    return run, 64


@scalar
def run(call):
    index, values = view(argument(call, 0), np.int32), view(argument(call, 1), np.int32)
    view(result(call, 0), np.int32)[0] = scaled(values[index[0]])
"""
CALLEE = """
from jaxrts.compute.scalar.functions import scalar


@scalar
def scaled(value):
    return 2 * value
"""
VALUES = np.array([10, 20, 30], np.int32)
COMPILING = "Compiling the kernel for tests, once...\n"
LOADED = []
_numbers = itertools.count()


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A new kernel that doubles one entry of an array, and an empty cache."""
    (package := tmp_path / f"tiny{next(_numbers)}").mkdir()
    for name, text in {"__init__": "", "kernel": KERNEL, "callee": CALLEE}.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv(library.BOUNDS_CHECKS, raising=False)
    monkeypatch.setattr(library, "_load", forgetful(library._load.__wrapped__))
    return library.Library("tests", (f"{package.name}.kernel",))


def forgetful(load):
    """Loads anew each time, as a new process would, but keeps the code that XLA may know."""

    def anew(*arguments):
        LOADED.append(load(*arguments))
        return LOADED[-1]

    return anew


def run(tiny):
    return call_on_host(Operation(tiny, 0), [np.int32(1), VALUES], [((), np.int32)])[0]


def callee_of(tiny, tmp_path):
    return tmp_path / tiny.modules[0].split(".")[0] / "callee.py"


def test_a_kernel_compiles_once_and_again_after_an_edit_to_a_callee(tiny, tmp_path, capsys):
    assert (run(tiny), capsys.readouterr().err) == (40, COMPILING)
    assert (run(tiny), capsys.readouterr().err) == (40, "")
    callee_of(tiny, tmp_path).write_text(CALLEE.replace("2 * value", "value * 100"))
    assert (run(tiny), capsys.readouterr().err) == (2000, COMPILING)


def test_a_damaged_cache_is_mended(tiny, tmp_path, capsys):
    run(tiny)
    (file,) = (tmp_path / "cache" / "kernels").iterdir()
    sound = file.read_bytes()
    middle = len(sound) // 2
    flipped = sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :]
    for damaged in (b"", sound[:middle], flipped):
        file.write_bytes(damaged)
        capsys.readouterr()
        assert (run(tiny), capsys.readouterr().err) == (40, COMPILING)
        assert (run(tiny), capsys.readouterr().err) == (40, "")


@pytest.mark.parametrize("obstacle", ["a file for the folder", "a folder for the file"])
def test_a_cache_that_cannot_be_written_costs_only_time(obstacle, tiny, tmp_path, capsys):
    if obstacle == "a file for the folder":
        (tmp_path / "cache").write_text("")
    else:
        name = f"jaxrts_{library._fingerprint(tiny, False)}"
        (tmp_path / "cache" / "kernels" / name).mkdir(parents=True)
    assert run(tiny) == 40
    assert "will be compiled again next time: cannot write" in capsys.readouterr().err


def test_a_kernel_that_does_not_compile_is_an_error(tiny, tmp_path):
    callee_of(tiny, tmp_path).write_text(CALLEE.replace("2 * value", "undefined * value"))
    with pytest.raises(InputError, match=r"(?s)did not compile.*undefined"):
        run(tiny)


def test_xla_calls_a_kernel_once_for_each_mapped_entry(tiny):
    def pick(index):
        return call_in_xla(Operation(tiny, 0), [index, VALUES], [((), np.int32)])[0]

    index = np.array([[0, 2, 1], [1, 1, 0]], np.int32)
    np.testing.assert_array_equal(jax.vmap(jax.vmap(pick))(index), 2 * VALUES[index])


OUT_OF_MEMORY = """
import resource, jax, numpy as np, pytest
from jaxrts import InputError
from jaxrts.compute.calls import Operation, call_in_xla, call_on_host
from jaxrts.compute.library import Library

resource.setrlimit(resource.RLIMIT_AS, (2**39, 2**39))
greedy = Operation({tiny}, 0, 2**40)
arguments = [np.int32(0), np.zeros(1, np.int32)], [((), np.int32)]
with pytest.raises(InputError, match="out of memory"):
    call_on_host(greedy, *arguments)
with pytest.raises(Exception, match="RESOURCE_EXHAUSTED: the kernel is out of memory"):
    jax.block_until_ready(call_in_xla(greedy, *arguments))
"""
PAST_THE_END = """
import resource, numpy as np
from jaxrts.compute.calls import Operation, call_on_host
from jaxrts.compute.library import Library

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for index in (2, {index}):
    inputs = [np.int32(index), np.arange(9, dtype=np.int32)[3:6]]
    print(call_on_host(Operation({tiny}, 0), inputs, [((), np.int32)])[0], flush=True)
"""


def in_new_process(program, tmp_path, **environment):
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path), "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")
def test_a_workspace_that_does_not_fit_is_an_error(tiny, tmp_path):
    done = in_new_process(OUT_OF_MEMORY.format(tiny=tiny), tmp_path)
    assert done.returncode == 0, done.stderr


def test_processes_that_start_together_compile_a_kernel_once(tiny, tmp_path):
    program = PAST_THE_END.format(tiny=tiny, index=0)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        done = list(pool.map(in_new_process, [program] * 2, [tmp_path] * 2))
    assert [own.stdout for own in done] == ["10\n6\n"] * 2
    assert sum(own.stderr.count(COMPILING) for own in done) == 1


def test_bounds_checks_trap(tiny, tmp_path):
    """Both wrong indices stay within the test's own array, so without checks they are read."""
    assert in_new_process(PAST_THE_END.format(tiny=tiny, index=3), tmp_path).stdout == "10\n12\n"
    for index in (3, -1):
        program = PAST_THE_END.format(tiny=tiny, index=index)
        done = in_new_process(program, tmp_path, **{library.BOUNDS_CHECKS: "1"})
        assert done.stdout == "10\n"
        assert -done.returncode in (signal.SIGILL, signal.SIGTRAP)
