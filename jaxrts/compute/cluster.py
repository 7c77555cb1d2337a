"""Sharing work among the workers of a Dask cluster.

The process that runs the experiment alone reads and writes files. Workers only take its tasks, each
on one core or one device, so they may come and go, and a run can resume with any number of them.
"""

import concurrent.futures
import contextlib
import contextvars
import functools
import itertools
import logging
import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from importlib import metadata
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import jax

from jaxrts.compute import backend, context
from jaxrts.compute.internals import thread_settings
from jaxrts.errors import ClusterLost, InputError
from jaxrts.io import files

Result = TypeVar("Result")

TASKS_PER_SLOT = 4
"""With several tasks for each, workers finish together, and one that joins finds some left."""
_SECONDS_TO_CONNECT = 15
_SECONDS_BETWEEN_REPORTS = 0.5
_client: contextvars.ContextVar[Any] = contextvars.ContextVar("client")
"""The Dask client in use. It is None within a task, whose work stays where it is."""
_joined: list[Any] = []
"""The client of `join_cluster`, which serves every thread for the rest of the process."""


@contextlib.contextmanager
def use_cluster(scheduler: Any) -> Iterator[None]:
    """Plays the games and searches of a `with` block on a Dask cluster, with the same results.

    Workers may die or join at any time. They run the code that they are sent, so use a network that
    you trust.

    Args:
        scheduler: A `dask.distributed.Client`, which is left open; a cluster object, such as
            dask-jobqueue's `SLURMCluster`; or a scheduler's address, such as `tcp://host:8786`.

    Yields:
        Nothing. A client that was made here is closed afterwards.
    """
    import distributed

    with contextlib.ExitStack() as stack:
        if not isinstance(scheduler, distributed.Client):
            scheduler = stack.enter_context(connect(scheduler))
        with context.holding(_client, scheduler):
            yield


def use_always(client: Any) -> None:
    """Uses the client wherever no `use_cluster` names another."""
    _joined[:] = [client]


def silence_dask() -> None:
    """Drops Dask's log, whose tracebacks would bury our own message about a lost connection."""
    import distributed  # It sets up its logging when imported.

    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] == distributed.__name__:
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)


def connect(scheduler: Any) -> Any:
    """A Dask client of a cluster object, or of the scheduler at an address."""
    import distributed

    if not scheduler or not (isinstance(scheduler, str) or hasattr(scheduler, "scheduler_address")):
        raise InputError(f"the scheduler is a Dask client, cluster or address, not {scheduler!r}")
    try:
        return distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {files.quoted(scheduler)}: {error}"
        ) from None


def in_use() -> bool:
    """Whether the calling thread's work goes to a cluster."""
    return _current() is not None


def slots() -> int:
    """How many batches can run at once: the cluster's threads, or else `backend.workers`."""
    if not in_use():
        return backend.workers()
    with _connected():
        return max(sum(_current().nthreads().values()), 1)


def as_they_finish(
    work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]
) -> Generator[dict[int, Result], None, None]:
    """Runs `work(*job)` on the cluster for each job, and yields the new results by index.

    A job is a pytree. A game in it plays everywhere on the engine that it has in use here.
    """
    client, waiting, news = _current(), enumerate(jobs), threading.Event()
    running: dict[Any, int] = {}
    settings, had_workers = thread_settings() | {"default_device": None}, True
    try:
        while True:
            with _connected():
                threads = sum(client.nthreads().values())
                if had_workers and not threads:
                    print("Waiting for a Dask worker...", file=sys.stderr, flush=True)
                had_workers, room = threads > 0, TASKS_PER_SLOT * (threads + 1) - len(running)
                for index, job in itertools.islice(waiting, max(room, 0)):
                    task = cloudpickle.dumps(_Task.of(work, job, settings))
                    running[future := client.submit(_run, task, pure=False)] = index
                    future.add_done_callback(lambda _: news.set())
                if not running:
                    return
                news.wait(_SECONDS_BETWEEN_REPORTS)
                news.clear()
                ended = [future for future in running if future.done()]
                # A result lies on its worker, and is computed again if that one has just died.
                results = dict(zip(map(running.pop, ended), client.gather(ended), strict=True))
            yield results
    finally:
        for future in running:
            future.release()


def _current() -> Any:
    return _client.get(next(iter(_joined), None))


@contextlib.contextmanager
def _connected() -> Iterator[None]:
    """Explains the loss of the cluster. All that has been stored is whole."""
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        if _current().status != "running":
            raise CommClosedError
        yield
    except KilledWorker:
        raise ClusterLost("several Dask workers died on one task: do they lack memory?") from None
    except (CommClosedError, ClosedClientError, concurrent.futures.CancelledError):
        raise ClusterLost("the Dask scheduler is gone; run this again to resume") from None
    except ModuleNotFoundError as error:
        raise InputError(f"a Dask worker cannot import {error.name}: install it there") from None


class _Task(NamedTuple):
    """A job on its way to a worker."""

    structure: bytes
    """The function and the job's pytree structure, which holds any function of the user's."""
    leaves: list[Any]
    engines: list[str | None]
    settings: dict[str, Any]
    version: str

    @staticmethod
    def of(work: Callable[..., Any], job: tuple[Any, ...], settings: dict[str, Any]) -> "_Task":
        leaves, structure = jax.tree.flatten(job)
        engines = [getattr(own, "engine_in_use", None) for own in job]
        return _Task(cloudpickle.dumps((work, structure)), leaves, engines, settings, _version())


def _run(pickled: bytes) -> Any:
    """Does a task in a worker."""
    task = cloudpickle.loads(pickled)
    if task.version != _version():
        raise InputError(f"a Dask worker has jaxrts {_version()}, and this is {task.version}")
    backend.use_compile_cache()
    backend.share_gpus()
    work, structure = _unpickled(task.structure)
    with context.jax_settings(task.settings), context.holding(_client, None), _one_device():
        try:
            job = list(map(backend.on_engine, structure.unflatten(task.leaves), task.engines))
        except InputError as error:
            raise InputError(f"a Dask worker cannot use this process's engine: {error}") from None
        return jax.device_get(work(*job))


@functools.lru_cache(maxsize=256)
def _unpickled(structure: bytes) -> Any:
    """Equal bytes give the same functions, so that a worker compiles each only once."""
    return cloudpickle.loads(structure)


@contextlib.contextmanager
def _one_device() -> Iterator[None]:
    """Confines a task to one core, or to an accelerator, for which it waits its turn."""
    if backend.on_cpu():
        with backend.confined(backend.devices()[0]):
            yield
        return
    device = _free_devices().get()
    try:
        with backend.confined(device):
            yield
    finally:
        _free_devices().put(device)


@functools.cache
def _free_devices() -> queue.SimpleQueue[Any]:
    free: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for device in jax.local_devices():
        free.put(device)
    return free


@functools.cache
def _version() -> str:
    return metadata.version("microrts-jax")
