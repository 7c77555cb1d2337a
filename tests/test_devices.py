"""Several devices and several processes give what one does."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from tests import devices_job

SWEEP = (
    "sweep",
    "--sample",
    20_000,
    "--games",
    8,
    "--max-cycles",
    300,
    "--map",
    "tiny.txt",
    "--json",
)


def start(*args, devices=1, **options):
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *map(str, args)], env=environment, **pipes, **options)


def finished(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    return out


def loopback():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def started():
    """`start`, for processes that do not outlive the test."""
    processes = []
    yield lambda *args, **options: processes.append(start(*args, **options)) or processes[-1]
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def alone():
    return devices_job.results()


def assert_same(found, alone):
    for name in ("games", "searches", "bandits"):
        assert found[name] == alone[name]
    np.testing.assert_allclose(found["gradient"], alone["gradient"], rtol=1e-4, atol=1e-7)
    assert np.abs(alone["gradient"]).max() > 1e-4


def test_four_devices(started, alone):
    found = json.loads(finished(started(devices_job.__file__, devices=4)))
    assert found["devices"] == 4
    assert_same(found, alone)


def test_two_processes(started, alone):
    address = loopback()
    first, second = (started(devices_job.__file__, address, process) for process in (0, 1))
    found = json.loads(finished(first))
    assert found["devices"] == 2 and finished(second) == ""
    assert_same(found, alone)


def test_after_a_process_is_killed_a_sweep_resumes_on_other_devices(started, command, tmp_path):
    (tmp_path / "tiny.txt").write_text("jaxrts-map 1\nW0 . .\n. . W1\n")
    cluster = "-m", "jaxrts", "--coordinator", loopback(), "--processes", 2, "--process"
    first, second = (started(*cluster, n, *SWEEP, "--out", "a") for n in (0, 1))
    while not list(tmp_path.glob("a/chunks/results/*.npz")):
        assert first.poll() is None, first.communicate()[1]
        time.sleep(0.005)
    second.kill()
    assert first.wait(timeout=300) != 0 and not (tmp_path / "a/results.csv").exists()
    resumed = finished(started("-m", "jaxrts", *SWEEP, "--out", "a", devices=3))
    assert json.loads(resumed)["top"] == json.loads(command(*SWEEP, "--out", "b")[1])["top"]
    assert (tmp_path / "a/results.csv").read_bytes() == (tmp_path / "b/results.csv").read_bytes()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--processes", 2], "or none"),
        (["--coordinator", "nowhere", "--processes", 2, "--process", 0], "is not HOST:PORT"),
        (["--coordinator", "127.0.0.1:1", "--processes", 2, "--process", 2], "from 0 to 1"),
    ],
)
def test_a_bad_cluster_is_refused(command, options, error):
    status, _, err = command(*options, "doctor")
    assert status == 2 and error in err
