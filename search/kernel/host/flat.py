"""Flat search in the kernel. Axes: `U` places, `n` positions."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Int, Int32, UInt32

from jaxrts.compute import backend, gpu
from jaxrts.compute.calls import Operation, Shape, call_in_xla, call_on_host, prepare
from jaxrts.compute.direct import Control
from jaxrts.compute.threads import in_threads
from jaxrts.game import BROKEN, Game, kernel_of
from jaxrts.search.kernel.host.searcher import NO_CONTROL, NOTHING, Searcher, heap_for, operation
from jaxrts.search.kernel.interface import Task

_CALLS_PER_WORKER = 4


def decide(
    game: Game,
    searcher: Searcher,
    seconds: float | None,
    state: Any,
    player: Int32[Any, " n"],
    key_data: UInt32[Any, "n 2"],
) -> Int32[Any, "U n"]:
    """Each position's orders. By the clock, all cores work on one position at a time."""
    kernel, positions = kernel_of(game), np.arange(len(player), dtype=np.int32)
    places, orders = kernel.sizes(state)
    call = operation(kernel, Task.FLAT, heap_for(0, places, orders), [searcher])
    own = [player, key_data, *searcher.encoded(game, len(player))]
    games = kernel.encode_games(state)

    def arguments(lanes: Any, first: int = 0, step: int = 1, given: Any = NOTHING) -> list[Any]:
        return [lanes, np.full_like(lanes, first), *own, np.array([step], np.int32), given, *games]

    def outputs(count: int, sums: int = 0) -> list[Shape]:
        return [((count, 4), np.int32), ((count, 2, places), np.int32), ((sums,), np.float32)]

    if backend.is_tracing():
        inputs = [*NO_CONTROL, *arguments(positions)]
        reports, lists, _ = call_in_xla(
            call._replace(jobs=len(positions)), inputs, outputs(len(positions))
        )
        return jnp.where(reports[:, :2].any(axis=1), BROKEN, lists[:, 0].T)
    games, workers = list(map(np.ascontiguousarray, games)), backend.workers()

    def call_for(count: int) -> Operation:
        return call._replace(jobs=count if seconds is None else None)  # A clock cannot stop a GPU.

    prepare(call_for(len(positions)))  # Before any clock starts.

    def run(lanes: Int[np.ndarray, " m"], control: Control, given: Any = NOTHING) -> Any:
        inputs = [control.flag, control.done, *arguments(lanes, given=given)]
        reports, lists, _ = call_on_host(call_for(len(lanes)), inputs, outputs(len(lanes)))
        kernel.check_problems(reports[:, 0], lanes)
        return np.where(reports[:, 1], BROKEN, lists[:, 0].T)

    def on_all_cores(lane: Int[np.ndarray, " 1"]) -> Any:
        def share(first: int, control: Control) -> tuple[int, np.ndarray]:
            inputs = [control.flag, control.done, *arguments(lane, first, workers)]
            with control.stopping_after(seconds or 0):
                reports, _, sums = call_on_host(call, inputs, outputs(1, room))
            return reports[0, 2], sums

        rounds, sums = zip(*in_threads(share, range(workers), workers), strict=True)
        total = np.sum(sums, axis=0)
        total[0] = np.average([own[0] for own in sums], weights=rounds)
        found = run(lane, Control(), total)
        return found if np.isfinite(total[0]) else np.full_like(found, BROKEN)

    if seconds is not None:
        room = 1 + 2 * kernel.most_units(state) * orders
        return np.concatenate(list(map(on_all_cores, positions[:, None])), axis=1)
    calls = gpu.calls_for(len(positions), min(workers * _CALLS_PER_WORKER, len(positions)))
    parts = np.array_split(positions, calls)
    return np.concatenate(in_threads(run, parts, workers), axis=1)
