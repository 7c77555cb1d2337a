"""Timing work by the wall clock."""

import time
from collections.abc import Callable
from typing import Any

import jax

from jaxrts.errors import InputError

MAX_SECONDS = 3600


def check_time(seconds: float) -> None:
    """Refuses a benchmark's duration if it is out of range."""
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"the time is {seconds} seconds: it must be above 0, up to {MAX_SECONDS}")


def time_call(call: Callable[[], Any], tries: int = 1) -> float:
    """The seconds until a call's arrays are ready; the least, if there are several tries."""
    timings = []
    for _ in range(tries):
        began = time.perf_counter()
        jax.block_until_ready(call())
        timings.append(time.perf_counter() - began)
    return min(timings)


def repeat_for(seconds: float, work: Callable[[float], int]) -> tuple[int, float]:
    """Calls `work` until `seconds` have passed. Returns its total count and the time taken.

    `work` is given the seconds that are left, and returns how much it finished.
    """
    count, elapsed, began = 0, 0.0, time.perf_counter()
    while elapsed < seconds:
        count += work(seconds - elapsed)
        elapsed = time.perf_counter() - began
    return count, elapsed
