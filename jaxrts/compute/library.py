"""A kernel's machine code: compiling it once, keeping it in the user's cache, and loading it."""

import contextlib
import ctypes
import functools
import hashlib
import importlib.util
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from jaxrts.errors import InputError
from jaxrts.io import files

BOUNDS_CHECKS = "JAXRTS_BOUNDS_CHECKS"
"""The environment variable that, if set, has every index of a kernel checked."""
FOR_HOST, FOR_XLA = "jaxrts_for_host", "jaxrts_for_xla"
TARGET = "JAXRTS_KERNEL_TARGET"
"""The environment variable that tells the compiling process what to compile for."""
CPU, GPU, GPU_CODE_ON_CPU = "cpu", "gpu", "gpu code on cpu"
"""The last has a GPU thread's code run on the host, for tests."""
ON_GPU = os.environ.get(TARGET, CPU) != CPU
"""A constant for kernels. It is true only in a process that compiles a GPU's code."""
_OPTIONS = "JAXRTS_KERNEL_OPTIONS"
OPTIONS = os.environ.get(_OPTIONS, "").split()
"""In a process that compiles a kernel, its `Library.options`."""
GPU_ENTRY, GPU_BLOCK = "play", 32

_BUILD = "jaxrts.compute.scalar.build"
_SHARED_PACKAGES = "jaxrts", "jaxrts.games"
"""A kernel imports from the subpackages of these only if its `Library` names a module in them."""
_DIGEST_BYTES = hashlib.sha256().digest_size
_loading = threading.Lock()


class Library(NamedTuple):
    """Names a kernel. `jaxrts.compute.scalar.build` says what the modules must hold."""

    purpose: str
    """What it is for, in words for the user."""
    modules: tuple[str, ...]
    options: tuple[str, ...] = ()
    """Parts that take long to compile, and are left out unless they are named here."""


class Loaded(NamedTuple):
    """A kernel in this process's memory."""

    name: str
    """Different for different machine code."""
    for_host: Any
    for_xla: Any
    owner: Any
    """The code stays in memory as long as this does."""


class GpuCode(NamedTuple):
    """A kernel for a GPU's threads."""

    code: bytes
    scratch_bytes: int
    """The least memory that a thread needs for itself."""


def missing_compiler() -> str | None:
    """Says which package that kernels need is not installed, if any. It imports neither."""
    missing = (name for name in ("numba", "llvmlite") if importlib.util.find_spec(name) is None)
    return next((f"{name} is not installed" for name in missing), None)


def load(library: Library) -> Loaded:
    """The kernel, from the cache if a sound copy is there, and otherwise compiled now."""
    with _loading:
        return _load(library, bool(os.environ.get(BOUNDS_CHECKS)))


def gpu_code(library: Library, target: str = GPU) -> GpuCode:
    """The kernel as PTX, from the cache or compiled now."""
    with _loading:
        return _gpu_code(library, bool(os.environ.get(BOUNDS_CHECKS)), target)


@functools.cache
def _gpu_code(library: Library, checked: bool, target: str) -> GpuCode:
    name = f"jaxrts_{_fingerprint(library, checked, target)}"
    size, code = _machine_code(library, name, target).split(b"\n", 1)
    return GpuCode(code, int(size))


def target_machine() -> Any:
    """LLVM's description of this processor."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(*_processor(), opt=3, reloc=relocation, jit=True)


@functools.cache
def _load(library: Library, checked: bool) -> Loaded:
    import llvmlite.binding as llvm

    name = f"jaxrts_{_fingerprint(library, checked)}"
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(_machine_code(library, name)))
    engine.finalize_object()
    word = ctypes.c_int64
    for_host = ctypes.CFUNCTYPE(word, word, word, word)(engine.get_function_address(FOR_HOST))
    for_xla = ctypes.CFUNCTYPE(word, word)(engine.get_function_address(FOR_XLA))
    return Loaded(name, for_host, for_xla, engine)


def _processor() -> tuple[str, str]:
    import llvmlite.binding as llvm

    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _fingerprint(library: Library, checked: bool, target: str = CPU) -> str:
    """A digest of the compiler, the processor, and all the source that a kernel could import."""
    facts = library.modules, checked, target, sys.platform, _processor(), metadata.version("numba")
    digest = hashlib.sha256(repr((*facts, library.options)).encode())
    for file in sorted({file for name in (*library.modules, _BUILD) for file in _sources(name)}):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:24]


def _sources(module: str) -> Iterator[Path]:
    """The files of the module's game or package, and those above it. None of them is imported."""
    path = module.split(".")
    for package in (".".join(path[:end]) for end in range(1, len(path))):
        spec: Any = importlib.util.find_spec(package)
        folder = Path(next(iter(spec.submodule_search_locations)))
        if package not in _SHARED_PACKAGES:
            yield from folder.glob("**/*.py")
            return
        yield from folder.glob("*.py")


def _machine_code(library: Library, name: str, target: str = CPU) -> bytes:
    """Of several processes that lack a kernel, one compiles it, and the others wait for that."""
    file = files.cache_folder() / "kernels" / name
    if code := _kept(file):
        return code
    import filelock  # It is slow to import, and a bot's first move may be waiting.

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):  # Without locks, each compiles.
            stack.enter_context(filelock.FileLock(files.cache_folder() / "kernel-locks" / name))
        if not (code := _kept(file)):
            _keep(file, code := _compiled(library, target))
        return code


def _signed(file: Path, code: bytes) -> bytes:
    """A cached file starts with a digest of its name and its code, so damage never runs."""
    return hashlib.sha256(file.name.encode() + code).digest() + code


def _kept(file: Path) -> bytes | None:
    """The code in a cached file, unless that is missing or damaged."""
    with contextlib.suppress(OSError):
        if (kept := file.read_bytes()) == _signed(file, kept[_DIGEST_BYTES:]):
            return kept[_DIGEST_BYTES:]
    return None


def _keep(file: Path, code: bytes) -> None:
    try:
        with files.explained(f"cannot write {file.parent}"):
            file.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(file.parent, file) as partial:
            partial.write_bytes(_signed(file, code))
    except InputError as error:
        print(f"The kernel will be compiled again next time: {error}", file=sys.stderr)


def _compiled(library: Library, target: str) -> bytes:
    """Compiles in another process, which keeps Numba's memory and settings out of this one."""
    purpose = " with ".join([library.purpose, *library.options])
    print(f"Compiling the kernel for {purpose}, once...", file=sys.stderr, flush=True)
    environment = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"NUMBA_OPT": "0", TARGET: target, "PYTHONPATH": os.pathsep.join(sys.path)}
    environment[_OPTIONS] = " ".join(library.options)
    command = [sys.executable, "-P", "-m", _BUILD, *library.modules]
    done = subprocess.run(command, env=environment, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()[-2000:]
        raise InputError(
            f"the kernel did not compile, but the engine `arrays` needs none:\n{cause}"
        )
    return done.stdout
