"""Cuts a loop into slices, between which the host can report progress and read the clock."""

import time
from collections.abc import Iterator

_SLICE = 256


def slices(steps: int, seconds: float | None) -> Iterator[tuple[int, int]]:
    """The first step and the end of each slice. Finish one before asking for the next.

    With `seconds`, an empty slice comes first, so that compiling is not on the clock.
    """
    done, size = 0, _SLICE
    if seconds is not None:
        yield 0, 0
        size = 1
    started = time.perf_counter()
    while done < steps and size > 0:
        yield done, (done := min(done + size, steps))
        if seconds is not None:
            spent = time.perf_counter() - started
            affordable = int((seconds - spent) / (spent / done))
            size = min(-(-affordable // 3), done, _SLICE)
