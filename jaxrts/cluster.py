"""Work shared among processes, over `jax.distributed`.

Process 0 runs the experiment, and alone reads and writes files. The others only take its jobs, so
a run can resume with any number of them.
"""

import atexit
import contextlib
import os
import queue
import sys
import threading
import time
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

import cloudpickle
import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxrts.arguments import check_range
from jaxrts.errors import InputError
from jaxrts.programs import host_and_port

Item = TypeVar("Item")

_SECONDS_BETWEEN_REPORTS = 2
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 60
"""A collective operation that waits too long is taken to have failed."""
_PIECE_BYTES = 1 << 14, 1 << 22
_LOST = 3
_talking = threading.Lock()
"""All processes must make their collective calls in one order."""
_own_share = threading.local()


def join_cluster(
    coordinator: str | None = None, processes: int | None = None, process: int | None = None
) -> None:
    """Call it first, in every process. It returns only in process 0; the others work and exit.

    `coordinator` is a `HOST:PORT` for process 0 to listen on. Under Slurm or Open MPI, or on a TPU
    pod, leave all three out. The processes run each other's code, so use a network that you trust.
    """
    given = [value is not None for value in (coordinator, processes, process)]
    if any(given) and not all(given):
        raise InputError("give the coordinator, the number of processes and this one's, or none")
    if processes is not None:
        check_range("the process", process, 0, check_range("processes", processes, 1, 65_536) - 1)
    if coordinator is not None:
        host_and_port("the coordinator", coordinator)
    try:
        jax.distributed.initialize(
            coordinator, processes, process, coordinator_bind_address=coordinator
        )
    except (ValueError, RuntimeError) as error:
        raise InputError(f"cannot join a cluster (is this a Slurm or MPI job?): {error}") from None
    with _stdout_to_stderr():
        _gather(None)
    if jax.process_index() > 0:
        _serve()
    atexit.register(_dismiss)
    threading.Thread(target=_keep_alive, daemon=True).start()


def shares() -> int:
    """How many processes a job can be shared among, by the calling thread."""
    # Work that was itself handed out stays where it is.
    return 1 if getattr(_own_share, "working", False) else jax.process_count()


def share_out(
    work: Callable[..., Iterator[Item]], jobs: Sequence[tuple[Any, ...]]
) -> Generator[Item, None, None]:
    """All that `work(*jobs[p])` yields in each process p, a few seconds after it does."""
    if shares() == 1:
        yield from work(*jobs[0])
        return
    with _talking:
        _tell((work, jobs))
        yield from _reports(work, jobs)


def in_parts(work: Callable[..., Item], count: int, job: Callable[[Any], Any]) -> list[Item]:
    """`work(*job(indices))` for each process's run of `count` indices, in their order."""
    runs = np.array_split(np.arange(count), min(shares(), count))
    found = dict(share_out(_part, [(n, work, job(own)) for n, own in enumerate(runs)]))
    return [found[number] for number in range(len(runs))]


def _part(number: int, work: Callable[..., Item], job: Any) -> Iterator[tuple[int, Item]]:
    yield number, work(*job)


def _reports(
    work: Callable[..., Iterator[Item]], jobs: Sequence[tuple[Any, ...]]
) -> Iterator[Item]:
    """Does this process's job in a thread, and trades results until all are done or one fails."""
    found: queue.SimpleQueue[Any] = queue.SimpleQueue()
    stop = threading.Event()

    def run() -> None:
        _own_share.working = True
        try:
            for job in jobs[jax.process_index() :][:1]:
                for item in work(*job):
                    found.put(item)
                    if stop.is_set():
                        return
        except Exception as error:  # Process 0 raises it.
            found.put(error)

    (worker := threading.Thread(target=run, daemon=True)).start()
    try:
        while not stop.is_set():
            worker.join(_SECONDS_BETWEEN_REPORTS)
            working = worker.is_alive()
            reports = _gather((working, [found.get() for _ in range(found.qsize())]))
            items = [item for _, own in reports for item in own]
            errors = [item for item in items if isinstance(item, Exception)]
            if errors or not any(working for working, _ in reports):
                stop.set()
            yield from (item for item in items if not isinstance(item, Exception))
            if errors and jax.process_index() == 0:
                raise errors[0]
    finally:
        if not stop.is_set():  # The caller has given up, and the others must hear of it.
            stop.set()
            _gather((False, [InterruptedError()]))


def _serve() -> NoReturn:
    while (job := _tell(None)) != "leave":
        if job is not None:
            for _ in _reports(*job):
                pass
    sys.exit(0)


def _keep_alive() -> NoReturn:
    while True:
        time.sleep(_SECONDS_BETWEEN_SIGNS_OF_LIFE)
        with _talking:
            _tell(None)


def _dismiss() -> None:
    if not _talking.acquire(timeout=2 * _SECONDS_BETWEEN_REPORTS):
        os._exit(_LOST)  # A job was broken off, so an orderly end would wait for ever.
    _tell("leave")


def _tell(message: Any) -> Any:
    """Process 0's message. A broadcast here hangs with JAX 0.12 on CPUs."""
    return _gather(message)[0]


def _gather(message: Any) -> list[Any]:
    """Every process's message. It travels in pieces of few sizes, since each size compiles."""
    data = zlib.compress(cloudpickle.dumps(message), level=1)
    with _connected():
        sizes = multihost_utils.process_allgather(np.int32(len(data))).tolist()
        room = int(np.clip(1 << (max(sizes) - 1).bit_length(), *_PIECE_BYTES))
        parts: list[list[bytes]] = [[] for _ in sizes]
        for at in range(0, max(sizes), room):
            piece = np.frombuffer(data[at : at + room].ljust(room, b"\0"), np.uint32)
            rows = multihost_utils.process_allgather(piece)
            for own, row, size in zip(parts, rows, sizes, strict=True):
                own.append(row.tobytes()[: max(size - at, 0)])
    return [cloudpickle.loads(zlib.decompress(b"".join(own))) for own in parts]


@contextlib.contextmanager
def _connected() -> Iterator[None]:
    """Ends this process if another has gone. All that it has stored is whole."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        cause = str(error).splitlines()[0][:200]
        print(f"Error: the cluster broke up; run it again to resume ({cause})", file=sys.stderr)
        sys.stderr.flush()
        os._exit(_LOST)


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Gloo announces its connections on stdout, which is for results."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
