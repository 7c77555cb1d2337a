"""Builds the kernel for an H100 on a machine without one, and says what its threads need.

    pip install ".[cuda]"
    python scripts/compile_ptx.py playouts

It translates one part of the kernel to PTX, assembles that with `ptxas`, and compiles a `jit`
function that launches it. Nothing is run.
"""

import argparse
import importlib.resources
import os
import re
import subprocess

import compile_for
import jax
import numpy as np

import jaxrts
from jaxrts.compute import gpu
from jaxrts.compute.library import Library, gpu_code
from jaxrts.games.microrts.kernel.interface import FOR_SEARCH, MATCHES, METHODS
from jaxrts.search.kernel.interface import ENTRY

PARTS = {"playouts": METHODS, "games": MATCHES, "search": Library("search", (ENTRY, FOR_SEARCH))}
THREADS = 16_384


def assemble(ptx: bytes) -> str:
    """Assembles the PTX for an H100. Returns what `ptxas` says of registers, stack and spills."""
    ptxas = importlib.resources.files("nvidia.cu13") / "bin" / "ptxas"
    command = [str(ptxas), "--verbose", "--gpu-name=sm_90", "--output-file", os.devnull, "-"]
    done = subprocess.run(command, input=ptx, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"ptxas failed:\n{done.stderr.decode()}")
    lines = (line.split(":")[-1].strip() for line in done.stderr.decode().splitlines())
    return next(line for line in lines if "registers" in line)


def compile_launch(library: Library) -> str:
    """The text of the compiled program that launches the kernel on a row of a MiB."""
    launch = gpu.Launch(library, THREADS, -(-gpu_code(library).scratch_bytes // 1024))
    shapes = ((64,), np.int32), ((1, 1 << 20), np.uint8)
    place = compile_for.absent_h100()
    given = [jax.ShapeDtypeStruct(*own, sharding=place) for own in shapes]
    return gpu.launched.trace(launch, *given).lower().compile().as_text() or ""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=PARTS)
    library = PARTS[parser.parse_args().part]
    try:
        compile_for.load_cuda()
        ptx, scratch = gpu_code(library)
    except jaxrts.InputError as error:
        parser.error(str(error))
    fused = len(re.findall(rb"fma\.|(?:add|sub|mul)\.f(?:32|64)", ptx))  # Those without `.rn`.
    print(f"PTX: {ptx.count(b';'):,} statements, {fused} of which may round otherwise than a CPU")
    print(f"Global memory: {scratch:,} bytes for each thread")
    print(f"ptxas: {assemble(ptx)}", flush=True)
    print(f"XLA: {compile_launch(library).count('xla.gpu.ptx')} launch")


if __name__ == "__main__":
    main()
