"""Everything that depends on the device: compiler options, batch sizes, threads, the cache."""

import concurrent.futures
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar, cast

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata
from jax.sharding import Mesh

from jaxrts import files

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

DEVICES = "devices"
_CPU_PASSES_OFF = (
    "cse_barrier_expander",  # In JAX 0.10 it drops optimisation barriers.
    "small-while-loop-hoisting",  # It fails on a small board's loops once the barriers stay.
    "while-loop-invariant-code-motion",  # It takes work out of loops that seldom run at all.
    "cpu-parallel-task-assigner",  # It gives threads to loops that are too short for them.
)
_CPU_OPTIONS = (
    ("xla_disable_hlo_passes", ",".join(_CPU_PASSES_OFF)),
    ("xla_cpu_prefer_vector_width", 512),
)
_LARGE_GAME_BYTES = 16 * 1024
_ACCELERATOR_BATCH_BYTES = 16 * 1024 * 1024
_WORKING_COPIES = 256
"""Room for a batch's intermediate values, dense tables of orders included."""
_MOST_HOST_BYTES = 4 << 30
_SINGLE_COST = 16
"""A game on its own costs about as much as this many lanes of a batch."""


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def masks_loads() -> bool:
    """Whether a load of some of a vector's bytes is cheap. Of CPUs, that takes AVX-512."""
    features: Any = np.show_config(mode="dicts").get("SIMD Extensions", {})
    present = {*features.get("baseline", ()), *features.get("found", ())}
    return not on_cpu() or bool(present & {"AVX512_SKX", "X86_V4"})


def is_tracing() -> bool:
    """Whether the caller is inside `jit`, `vmap`, `scan` or the like."""
    return type(jax.extend.core.find_top_trace(())).__name__ != "EvalTrace"


def jit(function: Function, **options: Any) -> Function:
    """`jax.jit` with the compiler options that make the engine several times faster on a CPU.

    JAX takes such options only from the outermost `jit`, so use this one for your own loops.
    """
    nested = jax.jit(function, **options)
    tuned = functools.cache(lambda own: jax.jit(function, compiler_options=dict(own), **options))

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (tuned(_CPU_OPTIONS) if on_cpu() and not is_tracing() else nested)(*args, **kwargs)

    return cast(Function, call)


def each_lane(function: Callable[[jax.Array], Result], count: int) -> Result:
    """Stacks `function(0)` to `function(count - 1)`, for scalar code full of short loops.

    A CPU runs the lanes in turn, compiled as one kernel so that a scalar step costs nanoseconds.
    """
    if not on_cpu():
        return jax.vmap(function)(jnp.arange(count, dtype=jnp.int32))
    loop, shapes = jax.make_jaxpr(
        lambda: jax.lax.map(function, jnp.arange(count, dtype=jnp.int32)), return_shape=True
    )()
    plain = functools.partial(jax.core.eval_jaxpr, loop.jaxpr)

    @jax.custom_batching.custom_vmap
    def kernel(operands: list[jax.Array]) -> list[jax.Array]:
        # XLA aborts if it folds away an operand of such a kernel, so none may look constant.
        results = jax.jit(plain)(jax.lax.optimization_barrier(operands))
        return set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")

    @kernel.def_vmap
    def without_kernel(size: int, batched: list[Any], operands: list[jax.Array]) -> Any:
        """`vmap` makes scatters, which a kernel cannot hold."""
        axes = [0 if mapped else None for mapped in batched[0]]
        results = jax.vmap(plain, (axes,), axis_size=size)(operands)
        return results, [True] * len(results)

    return jax.tree.unflatten(jax.tree.structure(shapes), kernel(list(loop.consts)))


def lanes(state: Any, games: int = 1) -> int:
    """How many games to step together, given a state that holds `games` of them.

    A CPU wants a batch that just fills its vector loops, and an accelerator a large one.
    """
    size = sum(field.nbytes for field in jax.tree.leaves(state)) // games
    small = size < _LARGE_GAME_BYTES
    if on_cpu():
        return 128 if small else 64
    budget = min(_ACCELERATOR_BATCH_BYTES, spare_memory() // _WORKING_COPIES)
    fitting = 1 << max(budget // size, 1).bit_length() - 1
    return min(max(fitting, 64 if small else 16), 16_384)


def singly(games: int, lanes: int) -> bool:
    """Whether so few games are quicker one by one. On a CPU, narrow batches save almost nothing."""
    return on_cpu() and games * _SINGLE_COST <= lanes * workers()


def workers() -> int:
    """How many batches to run at once: one for each device or, on a lone CPU, for each core."""
    if not on_cpu() or jax.local_device_count() > 1:
        return jax.local_device_count()
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def mesh(devices: Sequence[Any]) -> Mesh:
    """The devices along one axis, `DEVICES`."""
    return Mesh(np.array(devices), (DEVICES,))


def spare_memory() -> int:
    """The bytes that a job may take: half an accelerator's, or a quarter of the host's."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit // 2
    if not hasattr(os, "sysconf"):
        return _MOST_HOST_BYTES // 2
    return min(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 4, _MOST_HOST_BYTES)


def spread(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    at_once: int | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Result]:
    """`map` over the workers, in order. `function` must wait for the arrays that it computes.

    `stop` is set on the way out, so that long calls can give up after an error or a Ctrl-C.
    """
    devices, own = jax.local_devices(), jax.config.jax_default_device  # type: ignore[attr-defined]
    first = devices.index(own) if own in devices else 0

    def placed(number: int, item: Item) -> Result:
        """With several devices, the items take them in turn, from the caller's."""
        if len(devices) == 1:
            return function(item)
        with jax.default_device(devices[(first + number) % len(devices)]):
            return function(item)

    pool = concurrent.futures.ThreadPoolExecutor(at_once or workers())
    try:
        yield from pool.map(placed, itertools.count(), items)
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)


def use_compile_cache() -> None:
    """Keeps compiled programs on disk, in the user's cache unless JAX already has a folder."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        folder = files.cache_folder() / "compiled"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))


def item(field: jax.Array, *index: Any) -> jax.Array:
    """`field[index]` for scalar indices, which are known to be in range."""
    rest = field.shape[len(index) :]
    start = [jnp.asarray(i, jnp.int32) for i in (*index, *[0] * len(rest))]
    size = (1,) * len(index) + rest
    return jax.lax.dynamic_slice(field, start, size, allow_negative_indices=False).reshape(rest)


def with_item(row: jax.Array, index: jax.Array, value: Any) -> jax.Array:
    """A short row with one entry changed."""
    new = jnp.asarray(value, row.dtype)[None]
    return jax.lax.dynamic_update_slice(row, new, (index,), allow_negative_indices=False)
