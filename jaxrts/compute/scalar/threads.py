"""The way into a kernel on a GPU, where each thread takes some of a call's jobs.

`jaxrts.compute.gpu` lays out what a thread is given.
"""

from collections.abc import Callable

import numpy as np

from jaxrts.compute.library import ON_GPU
from jaxrts.compute.scalar.bits import quotient
from jaxrts.compute.scalar.entry import MOST_BUFFERS, Call
from jaxrts.compute.scalar.functions import inline
from jaxrts.compute.scalar.memory import I32, Struct, bytes_at, size_of, view

_ALIGNMENT = 64
_CALL_BYTES = size_of(Call) + -size_of(Call) % _ALIGNMENT


class _Plan(Struct):
    """The offset in a row and the size of each buffer follow it."""

    threads: I32
    rows: I32
    threads_per_row: I32
    row_bytes: I32
    scratch_kib: I32
    buffers: I32
    inputs: I32


_PLAN_BYTES = size_of(_Plan)


@inline
def own_jobs(call: Call, count: int) -> range:
    """The numbers of this thread's jobs, out of `count`. On a CPU they are all its own."""
    return range(call.thread if ON_GPU else 0, count, call.threads if ON_GPU else 1)


def entry_for(
    run: Callable[[Call], None], workspace: int
) -> tuple[Callable[[int, int, int, int], int], int]:
    """A thread's function, of its number and three addresses; and the least scratch it needs."""

    def entry(thread: int, plan_at: int, rows_at: int, scratch_at: int) -> int:
        plan = view(bytes_at(plan_at, _PLAN_BYTES), _Plan)[0]
        if thread >= plan.threads:
            return 0
        places, size = view(bytes_at(plan_at + _PLAN_BYTES, 8 * MOST_BUFFERS), np.int32), 1024
        size *= plan.scratch_kib
        call = view(bytes_at(scratch_at + thread * size, _CALL_BYTES), Call)[0]
        call.workspace = bytes_at(scratch_at + thread * size + _CALL_BYTES, size - _CALL_BYTES)
        call.inputs, call.threads = plan.inputs, plan.threads_per_row
        for share in range(thread, plan.rows * plan.threads_per_row, plan.threads):
            row = quotient(share, plan.threads_per_row)
            call.is_first, call.thread = share == thread, share - row * plan.threads_per_row
            for i in range(plan.buffers):
                call.buffers[i].address = rows_at + row * plan.row_bytes + places[2 * i]
                call.buffers[i].size = places[2 * i + 1]
            call.operation = view(bytes_at(call.buffers[0].address, 4), np.int32)[0]
            run(call)
        return 0

    return entry, _CALL_BYTES + workspace
