"""Running a kernel on an NVIDIA GPU, with one game for each thread. It has never run on a card.

All the buffers of a call lie in one row of bytes, which the threads change in place. Under `vmap`
there is a row for each entry. `scalar/threads.py` is the other side.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int32, UInt8

from jaxrts.compute import backend, internals
from jaxrts.compute.library import GPU_BLOCK, GPU_ENTRY, Library, gpu_code
from jaxrts.errors import InputError

MOST_THREADS = 1 << 15
"""About as many as an H100 holds at once, at this kernel's 255 registers."""
_ALIGNMENT = 64
_MOST_ROW_BYTES = 1 << 30


class Launch(NamedTuple):
    """What a launch is compiled for."""

    library: Library
    threads: int
    scratch_kib: int
    """For each thread."""


def is_default() -> bool:
    """Whether work goes to an NVIDIA GPU."""
    device = backend.devices()[0]
    return device.platform == "gpu" and "cuda" in device.client.platform_version.lower()


def call(
    library: Library,
    jobs: int,
    extra_bytes: int,
    inputs: Sequence[Any],
    outputs: Sequence[tuple[tuple[int, ...], Any]],
    updated: Sequence[int] = (),
) -> list[Any]:
    """Runs a kernel's `jobs` side by side. Gives the outputs, and then the `updated` inputs.

    Outside `jit` the row is packed in NumPy and padded, so that few sizes are compiled.
    """
    arrays: Any = jnp if backend.is_tracing() else np
    buffers = [*map(arrays.asarray, inputs), *(arrays.zeros(*shape) for shape in outputs)]
    sizes = [buffer.size * buffer.dtype.itemsize for buffer in buffers]
    *starts, length = itertools.accumulate((n + -n % _ALIGNMENT for n in sizes), initial=0)
    if length > _MOST_ROW_BYTES:
        raise InputError("on a GPU, the kernel takes at most 1 GiB in a call: use smaller batches")
    ends = [*starts[1:], length if arrays is jnp else 1 << (length - 1).bit_length()]
    row = arrays.concatenate(
        [
            arrays.pad(buffer.ravel().view(np.uint8), (0, end - start - size))
            for buffer, start, end, size in zip(buffers, starts, ends, sizes, strict=True)
        ]
    )
    places = [len(buffers), len(inputs), *itertools.chain(*zip(starts, sizes, strict=True))]
    scratch_kib = -(-(gpu_code(library).scratch_bytes + extra_bytes) // 1024)

    @jax.custom_batching.custom_vmap
    def run(rows: UInt8[Array, "n bytes"]) -> UInt8[Array, "n bytes"]:
        launch = Launch(library, _threads(len(rows) * jobs, scratch_kib), scratch_kib)
        each = min(max(launch.threads // max(len(rows), 1), 1), jobs)
        plan = [launch.threads, len(rows), each, len(row), scratch_kib, *places]
        return launched(launch, np.array(plan, np.int32), rows)

    @run.def_vmap
    def run_together(size: int, batched: Any, rows: Array) -> tuple[Array, bool]:
        return run(rows.reshape(-1, len(row))).reshape(rows.shape), True

    (after,) = run(row[None]) if arrays is jnp else np.array(run.fun(row[None]))
    return [
        after[starts[at] : starts[at] + sizes[at]]
        .view(buffers[at].dtype)
        .reshape(buffers[at].shape)
        for at in (*range(len(inputs), len(buffers)), *updated)
    ]


def calls_for(jobs: int, on_cpu: int) -> int:
    """Into how many calls to split some jobs: few on a GPU, which does all of a call's at once."""
    return on_cpu if backend.on_cpu() else math.ceil(jobs / MOST_THREADS)


def _threads(jobs: int, scratch_kib: int) -> int:
    """A power of 4 that covers the jobs, or as many as there is scratch memory for."""
    fitting = backend.spare_memory() // backend.workers() // (1024 * scratch_kib)
    return max(min(4 ** math.ceil(math.log2(max(jobs, 1)) / 2), MOST_THREADS, fitting), 1)


@functools.partial(jax.jit, static_argnames="launch")
def launched(
    launch: Launch, plan: Int32[Array, " words"], rows: UInt8[Array, "n bytes"]
) -> UInt8[Array, "n bytes"]:
    """The rows after the threads have worked on them."""
    scratch = jax.ShapeDtypeStruct((launch.threads, 1024 * launch.scratch_kib), np.uint8)
    call = internals.ptx_call(
        gpu_code(launch.library).code.decode(),
        GPU_ENTRY,
        (-(-launch.threads // GPU_BLOCK), GPU_BLOCK),
        [jax.ShapeDtypeStruct(rows.shape, rows.dtype), scratch],
        {1: 0},
    )
    return call(plan, rows)[0]
