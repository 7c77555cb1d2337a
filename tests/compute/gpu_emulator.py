"""Runs the code of a GPU's threads on the host, in place of `jaxrts.compute.gpu.launched`."""

import concurrent.futures
import contextlib
import ctypes
import functools

import jax
import llvmlite.binding as llvm
import numpy as np
import pytest

from jaxrts.compute import backend, calls, gpu, library

MEMORY = 64 << 20
"""So little that threads must take several jobs each."""


def code_of(kernel):
    return library.gpu_code(kernel, library.GPU_CODE_ON_CPU)


@functools.cache
def thread_function(code):
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), library.target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(library.GPU_ENTRY)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)(address), engine


def aligned(array):
    room = np.empty(array.nbytes + 256, np.uint8)
    copy = room[-room.ctypes.data % 256 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def launched(launch, plan, rows):
    """Whole blocks of threads, last first and several at once, on memory full of garbage."""
    function, _ = thread_function(code_of(launch.library).code)

    def run(plan, rows):
        scratch = np.broadcast_to(np.uint8(0xA5), launch.threads * launch.scratch_kib * 1024)
        buffers = [aligned(np.asarray(own)) for own in (plan, rows, scratch)]
        threads = reversed(range(launch.threads + -launch.threads % library.GPU_BLOCK))
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda n: function(n, *(own.ctypes.data for own in buffers)), threads))
        return buffers[1]

    if not backend.is_tracing():
        return run(plan, rows)
    return jax.pure_callback(run, jax.ShapeDtypeStruct(rows.shape, rows.dtype), plan, rows)


@contextlib.contextmanager
def on_a_gpu():
    """Within it, jaxrts takes the host for a GPU. Every index and alignment is checked."""
    jax.clear_caches()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(library.BOUNDS_CHECKS, "1")
        patch.setattr(backend, "on_cpu", lambda: False)
        patch.setattr(backend, "spare_memory", lambda: MEMORY)
        patch.setattr(gpu, "is_default", lambda: True)
        patch.setattr(gpu, "launched", launched)
        for module in (gpu, calls):
            patch.setattr(module, "gpu_code", code_of)
        yield
    jax.clear_caches()
