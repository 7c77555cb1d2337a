"""Several devices and several processes give what one does."""

import json
import os
import socket
import subprocess
import sys
import time

import distributed
import numpy as np
import pytest

import jaxrts
from jaxrts.compute import cluster
from jaxrts.experiments import Arena, match, training_set
from jaxrts.games.microrts import parse_map
from tests.compute import devices_job

pytestmark = pytest.mark.slow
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
    assert found["slots"] == 4
    assert_same(found, alone)


def test_two_processes(started, alone):
    address = loopback()
    first, second = (started(devices_job.__file__, address, process) for process in (0, 1))
    found = json.loads(finished(first))
    assert found["slots"] == 2 * alone["slots"] and finished(second) == ""
    assert_same(found, alone)


def first_chunk(process, folder):
    while not list(folder.glob("chunks/results/*.npz")):
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.005)


@pytest.fixture
def table(command, tmp_path):
    """The results of the sweep in one process."""
    (tmp_path / "tiny.txt").write_text("jaxrts-map 1\nW0 . .\n. . W1\n")
    assert command(*SWEEP, "--out", "alone")[0] == 0
    return (tmp_path / "alone/results.csv").read_bytes()


def test_after_sigterm_a_cluster_s_sweep_resumes_on_other_devices(started, table, tmp_path):
    joined = "-m", "jaxrts", "--coordinator", loopback(), "--processes", 2, "--process"
    first, second = (started(*joined, n, *SWEEP, "--out", "a") for n in (0, 1))
    first_chunk(first, tmp_path / "a")
    first.terminate()
    assert first.wait(timeout=60) == 143 and not (tmp_path / "a/results.csv").exists()
    second.wait(timeout=120)
    finished(started("-m", "jaxrts", *SWEEP, "--out", "a", devices=3))
    assert (tmp_path / "a/results.csv").read_bytes() == table


@pytest.fixture
def dask(started):
    """A scheduler's process and address, and a function that starts a worker for it."""
    address, quiet = loopback(), ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    host, port = address.split(":")
    scheduler = started("-m", "dask", "scheduler", "--host", host, "--port", port, *quiet)
    worker = "-m", "dask", "worker", address, "--host", host, "--nthreads", 1, "--no-nanny", *quiet
    return scheduler, address, lambda: started(*worker)


def test_a_worker_dies_and_another_joins(started, dask, table, tmp_path):
    _, address, new_worker = dask
    sweep = started("-m", "jaxrts", "--scheduler", address, *SWEEP, "--out", "a")
    while "Waiting for a Dask worker" not in sweep.stderr.readline():
        assert sweep.poll() is None
    worker = new_worker()
    first_chunk(sweep, tmp_path / "a")
    worker.kill()
    assert not (tmp_path / "a/results.csv").exists()
    new_worker()
    finished(sweep)
    assert (tmp_path / "a/results.csv").read_bytes() == table


def test_a_lost_scheduler_ends_the_command(started, dask, table, tmp_path):
    scheduler, address, new_worker = dask
    new_worker()
    sweep = started("-m", "jaxrts", "--scheduler", address, *SWEEP, "--out", "a")
    first_chunk(sweep, tmp_path / "a")
    scheduler.kill()
    _, err = sweep.communicate(timeout=120)
    assert sweep.returncode == 3 and "scheduler is gone" in err and "Traceback" not in err


def test_a_client_plays_searches_and_agents_of_ones_own(dask):
    _, address, new_worker = dask
    new_worker()
    arena = Arena(parse_map("banks 2 2\nB0 W0 . .\n. . W1 B1"), max_cycles=120)
    own = jaxrts.Logits(lambda params, state, player: params, np.linspace(0, 3, 65, dtype="f4"))

    def work():
        values = training_set(arena, states=40, iterations=8).training.value.tolist()
        return values, [match(agent, "biased", arena, 9).to_json() for agent in (own, "mcts(4)")]

    with distributed.Client(address, set_as_default=False) as client:
        with jaxrts.use_cluster(client):
            found = work()
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] >= 8
    assert found == work()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--processes", 2], "or none"),
        (["--distributed"], "is this a Slurm or MPI job?"),
        (["--scheduler", "127.0.0.1:1", "--distributed"], "not both"),
        (["--scheduler", "127.0.0.1:1"], "no Dask scheduler answers"),
        (["--scheduler", "127.0.0.1:port"], "no Dask scheduler answers"),
        (["--coordinator", "nowhere", "--processes", 2, "--process", 0], "is not HOST:PORT"),
        (["--coordinator", "127.0.0.1:1", "--processes", 2, "--process", 2], "from 0 to 1"),
    ],
)
def test_a_bad_cluster_is_refused(command, options, error, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 1)
    status, _, err = command(*options, "doctor")
    assert status == 2 and error in err
