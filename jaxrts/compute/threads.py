"""Running a kernel's calls on all cores, so that they report progress and can be stopped."""

import concurrent.futures
import contextlib
import itertools
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from jaxrts.compute.context import in_this_context
from jaxrts.compute.direct import Control

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_BETWEEN_REPORTS = 0.2
_CALLS_QUEUED_PER_THREAD = 4


def as_they_finish(
    work: Callable[[Item, Control], Result],
    items: Iterable[Item],
    threads: int,
    progress: Callable[[int], object] = lambda done: None,
) -> Generator[dict[int, Result], None, None]:
    """Runs `work` on each item, and yields the new results by index several times a second.

    `progress` is told how much more the calls have counted. After an error or a Ctrl-C, every call
    is told to stop.
    """
    waiting, pool = enumerate(items), concurrent.futures.ThreadPoolExecutor(threads)
    work = in_this_context(work)
    running: dict[concurrent.futures.Future[Result], tuple[int, Control]] = {}
    reported = 0  # Of what the running calls have counted.
    try:
        while True:
            room = threads * _CALLS_QUEUED_PER_THREAD - len(running)
            for index, item in itertools.islice(waiting, room):
                control = Control()
                running[pool.submit(work, item, control)] = index, control
            if not running:
                return
            ended, _ = concurrent.futures.wait(running, _SECONDS_BETWEEN_REPORTS, "FIRST_COMPLETED")
            counted = {future: int(control.done[0]) for future, (_, control) in running.items()}
            progress(sum(counted.values()) - reported)
            reported = sum(count for future, count in counted.items() if future not in ended)
            yield {running.pop(future)[0]: future.result() for future in ended}
    finally:
        for _, control in running.values():
            control.stop()
        pool.shutdown(cancel_futures=True)


def in_threads(
    work: Callable[[Item, Control], Result],
    items: Iterable[Item],
    threads: int,
    progress: Callable[[int], object] = lambda done: None,
) -> list[Result]:
    """All the results of `as_they_finish`, in the order of the items."""
    results: dict[int, Result] = {}
    with contextlib.closing(as_they_finish(work, items, threads, progress)) as finishing:
        for found in finishing:
            results |= found
    return [results[index] for index in range(len(results))]
