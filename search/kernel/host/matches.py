"""Whole games of searches in the kernel, with no return to Python between decisions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxrts.compute import backend, gpu
from jaxrts.compute.calls import call_on_host, prepare
from jaxrts.compute.direct import Control
from jaxrts.compute.threads import as_they_finish
from jaxrts.game import Game, kernel_of
from jaxrts.runner.matchups import Finished, Matchups, one_by_one
from jaxrts.search.kernel.host.searcher import (
    NOTHING,
    Searcher,
    check_failures,
    heap_for,
    operation,
)
from jaxrts.search.kernel.interface import Method, Task

_STEPS_IN_A_CALL = 256
"""Games share a call only if their searches are tiny, so that a kill loses little."""


def play(game: Game, matchups: Matchups) -> Iterator[Finished] | None:
    """The games' outcomes, some at a time; or None unless the kernel has both sides."""
    sides = matchups.first, matchups.second
    if None in (searchers := [_as_searcher(game, side) for side in sides]):
        return None
    kernel, games, workers = kernel_of(game), len(matchups.seat), backend.workers()
    steps = max(searcher.steps for searcher in searchers)
    memory = min(getattr(side, "memory", None) or backend.spare_memory() for side in sides)
    heap = min(heap_for(steps, *kernel.sizes(matchups.starts)), memory // min(workers, games))
    starts = list(map(np.ascontiguousarray, kernel.encode_games(matchups.starts)))
    call = operation(kernel, Task.MATCHES, heap, searchers, games)
    prepare(call)  # Where Ctrl-C can stop it.

    def run(numbers: Int[np.ndarray, " n"], control: Control) -> Finished:
        own = matchups.subset(numbers)
        inputs = [control.flag, NOTHING, own.start, NOTHING, own.seat, own.key_data]
        for side in (own.first, own.second):
            inputs += _as_searcher(game, side).encoded(game, len(numbers))
        outputs = [((len(numbers), 5), np.int32)]
        (rows,) = call_on_host(call._replace(jobs=len(numbers)), inputs + starts, outputs)
        outcomes = kernel.outcomes_of(rows[:, :4], own)
        check_failures(rows[:, 4], heap)
        return numbers, outcomes

    size = max(min(_STEPS_IN_A_CALL // steps, games // (4 * workers)), 1)
    size = size if backend.on_cpu() else gpu.MOST_THREADS
    parts = np.split(np.arange(games), range(size, games, size))
    return one_by_one(as_they_finish(run, parts, workers))


def _as_searcher(game: Game, policy: Any) -> Any:
    if (kernel := kernel_of(game)) and kernel.can_play(policy):
        return Searcher(Method.POLICY, policy)
    return policy._in_match(game) if hasattr(policy, "_in_match") else None
