"""Making a Dask cluster of processes that were all started with the same command."""

import asyncio
import atexit
import contextlib
import sys
from typing import Any, NoReturn

from jaxrts.compute import backend, cluster
from jaxrts.compute.internals import detect_cluster
from jaxrts.errors import InputError
from jaxrts.io.arguments import check_range
from jaxrts.io.programs import host_and_port

_SECONDS_TO_GATHER = 300
_STATUS_PAGES = "127.0.0.1:0"
"""Dask always serves some over HTTP, by default to the whole network."""


def join_cluster(
    coordinator: str | None = None, processes: int | None = None, process: int | None = None
) -> None:
    """Joins this process to others that share the work. Call it first, in every process.

    It returns only in process 0, which runs a Dask scheduler and a worker; the others work and
    exit. The processes run each other's code, so use a network that you trust. Under Slurm or Open
    MPI, or on a TPU pod, give no arguments.

    Args:
        coordinator: A `HOST:PORT` for process 0 to listen on.
        processes: How many processes there are.
        process: The number of this one, from 0.
    """
    listen_on = None
    if coordinator is None or processes is None or process is None:
        if (coordinator, processes, process) != (None, None, None):
            raise InputError(
                "give the coordinator, the number of processes and this one's, or none"
            )
        (coordinator, processes, process), listen_on = detect_cluster(), "0.0.0.0"
    check_range("the process", process, 0, check_range("processes", processes, 1, 65_536) - 1)
    host, port = host_and_port("the coordinator", coordinator)
    backend.share_gpus()
    cluster.silence_dask()
    if process > 0:
        _work(coordinator)
    _coordinate(listen_on or host, port, processes)


def _coordinate(host: str, port: int, processes: int) -> None:
    """Starts the scheduler and this process's worker, and waits for the other workers."""
    import distributed

    place = {"host": host, "port": port, "dashboard_address": _STATUS_PAGES}
    try:
        ours = distributed.SpecCluster(
            {0: {"cls": distributed.Worker, "options": _worker_options()}},
            {"cls": distributed.Scheduler, "options": place},
        )
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot listen on {host}:{port}: {error}") from None
    client = cluster.connect(ours)
    atexit.register(ours.close)
    atexit.register(client.close)
    with contextlib.suppress(TimeoutError):  # One that is late can still join.
        client.wait_for_workers(processes, _SECONDS_TO_GATHER)
    cluster.use_always(client)


def _work(coordinator: str) -> NoReturn:
    """Takes tasks until the scheduler ends."""
    import distributed

    async def serve() -> None:
        options: dict[str, Any] = _worker_options() | {"death_timeout": _SECONDS_TO_GATHER}
        async with distributed.Worker(f"tcp://{coordinator}", **options) as worker:
            await worker.finished()

    try:
        asyncio.run(serve())
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot reach process 0 at {coordinator}: {error}") from None
    sys.exit(0)


def _worker_options() -> dict[str, Any]:
    return {"nthreads": backend.workers(), "memory_limit": 0, "dashboard_address": _STATUS_PAGES}
