"""Compiles one kernel, and writes its machine code to standard output.

    python -m jaxrts.compute.scalar.build KERNEL [MODULE...]

`KERNEL` is a module whose `kernel(*modules)` gives a function of a `Call`, and the bytes of
workspace that it needs. Numba only translates it; LLVM then optimises the whole, once. For a GPU
the output is a line with the bytes that a thread needs, and then PTX.
"""

import gc
import importlib
import os
import sys
from collections.abc import Callable, Set
from typing import Any

import llvmlite.binding as llvm
import numba

from jaxrts.compute.library import (
    CPU,
    FOR_HOST,
    FOR_XLA,
    GPU,
    GPU_BLOCK,
    GPU_ENTRY,
    TARGET,
    target_machine,
)
from jaxrts.compute.scalar import threads
from jaxrts.compute.scalar.entry import entry_for
from jaxrts.compute.scalar.functions import translations

_C_LIBRARY = {"malloc", "free", "expf", "logf", "powf", "sqrtf"}
# Numba reports an exception through Python, starting with `numba_gil_ensure`. No kernel raises one.
_COMMON = """
declare i64 @"{entry}"(i64, i64, i64, i64)
declare void @llvm.trap()
define void @numba_gil_ensure(ptr %state) {{
  call void @llvm.trap()
  unreachable
}}
"""
_WRAPPERS = """
define i64 @{host}(i64 %buffers, i64 %count, i64 %inputs) {{
  %result = call i64 @"{entry}"(i64 0, i64 %buffers, i64 %count, i64 %inputs) noinline
  ret i64 %result
}}
define i64 @{xla}(i64 %frame) {{
  %result = call i64 @"{entry}"(i64 %frame, i64 0, i64 0, i64 0) noinline
  ret i64 %result
}}
"""
_GPU_TRIPLE = "nvptx64-nvidia-cuda"
# XLA passes the operands and then the results. The rows are both, at one address.
_GPU_WRAPPER = """
declare float @llvm.sqrt.f32(float)
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
define float @sqrtf(float %x) {{
  %root = call float @llvm.sqrt.f32(float %x)
  ret float %root
}}
define ptx_kernel void @{gpu}(ptr %plan, ptr %given, ptr %rows, ptr %scratch) {{
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %within = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %block, {block}
  %short = add i32 %first, %within
  %thread = zext i32 %short to i64
  %plan_at = ptrtoint ptr %plan to i64
  %rows_at = ptrtoint ptr %rows to i64
  %scratch_at = ptrtoint ptr %scratch to i64
  call i64 @"{entry}"(i64 %thread, i64 %plan_at, i64 %rows_at, i64 %scratch_at)
  ret void
}}
"""
_THREAD_WRAPPER = """
define void @{gpu}(i64 %thread, i64 %plan, i64 %rows, i64 %scratch) {{
  call i64 @"{entry}"(i64 %thread, i64 %plan, i64 %rows, i64 %scratch)
  ret void
}}
"""


def compiled(names: list[str], target: str) -> bytes:
    """An object file that needs only the C library, or PTX that needs nothing."""
    first, *others = map(importlib.import_module, names)
    run, workspace = first.kernel(*others)
    if target == CPU:
        machine = target_machine()
        return machine.emit_object(_linked(entry_for(run, workspace), _WRAPPERS, machine))
    function, scratch = threads.entry_for(run, workspace)
    if target == GPU:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = llvm.Target.from_triple(_GPU_TRIPLE).create_target_machine("sm_75", opt=3)
        code = machine.emit_assembly(_linked(function, _GPU_WRAPPER, machine, set())).encode()
    else:
        machine = target_machine()
        code = machine.emit_object(_linked(function, _THREAD_WRAPPER, machine))
    return b"%d\n" % scratch + code


def _linked(
    function: Callable[..., int], wrappers: str, machine: Any, available: Set[str] = _C_LIBRARY
) -> Any:
    """The optimised LLVM module of the function and of all that it calls."""
    entry = numba.cfunc("int64(int64, int64, int64, int64)", _nrt=False)(function)
    exported = {"host": FOR_HOST, "xla": FOR_XLA, "gpu": GPU_ENTRY}
    own = (_COMMON + wrappers).format(entry=entry.native_name, block=GPU_BLOCK, **exported)
    module = llvm.parse_assembly(entry.inspect_llvm())
    for text in (*translations(), own):
        module.link_in(llvm.parse_assembly(text))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in exported.values():
            value.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    # A kernel's loops are too short to gain from these, which treble the time to compile.
    tuning.loop_unrolling = tuning.loop_interleaving = tuning.loop_vectorization = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    outside = {own.name for own in module.functions if own.is_declaration} - available
    if needed := sorted(name for name in outside if not name.startswith("llvm.")):
        raise RuntimeError(f"a kernel has only {sorted(available)}, but this one uses {needed}")
    return module


if __name__ == "__main__":
    gc.disable()  # Collecting would take a third of the time.
    sys.stdout.buffer.write(compiled(sys.argv[1:], os.environ.get(TARGET, CPU)))
