"""Everything that depends on the device: compiler options, batch sizes, threads, the cache."""

import concurrent.futures
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

import jax
import jax.extend.core
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Without the first option JAX 0.10 drops optimisation barriers and gives small loops threads.
_CPU_OPTIONS = {
    "xla_disable_hlo_passes": "cse_barrier_expander,cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}
_CPU_BATCH_BYTES = 256 * 1024
_ACCELERATOR_BATCH_BYTES = 16 * 1024 * 1024


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def is_tracing() -> bool:
    """Whether the caller is inside `jit`, `vmap`, `scan` or the like."""
    return type(jax.extend.core.find_top_trace(())).__name__ != "EvalTrace"


def jit(function: Function, **options: Any) -> Function:
    """`jax.jit` with the compiler options that make the engine several times faster on a CPU.

    JAX takes such options only from the outermost `jit`, so use this one for your own loops.
    """
    nested = jax.jit(function, **options)
    tuned = jax.jit(function, compiler_options=_CPU_OPTIONS, **options)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (tuned if on_cpu() and not is_tracing() else nested)(*args, **kwargs)

    return cast(Function, call)


def lanes(state: Any, games: int = 1) -> int:
    """How many games to step together, given a state that holds `games` of them.

    A CPU wants a batch that stays in its cache, and an accelerator a large one.
    """
    size = sum(field.nbytes for field in jax.tree.leaves(state)) // games
    budget, most = (_CPU_BATCH_BYTES, 256) if on_cpu() else (_ACCELERATOR_BATCH_BYTES, 16_384)
    fitting = 1 << max(budget // size, 1).bit_length() - 1
    return min(max(fitting, 64 if size < 16_384 else 16), most)


def workers() -> int:
    """How many batches to run at once: on a CPU, one for each core that this process may use."""
    if not on_cpu():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` over the workers, in order. `function` must wait for the arrays that it computes."""
    pool = concurrent.futures.ThreadPoolExecutor(workers())
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


def use_compile_cache() -> None:
    """Keeps compiled programs on disk, in the user's cache unless JAX already has a folder."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        folder = platformdirs.user_cache_path("jaxrts") / "compiled"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))
