"""Compiles the array engine for an H100 on a machine without one, and counts the program's parts.

    pip install ".[cuda]"
    python scripts/compile_for.py playout --games 16384

The first line of the output is the whole program. Below it, each loop's body and each branch of a
conditional has a line, indented under the code that holds it. A line counts one pass:

    kernels      launches on the GPU
    bytes        the sizes of their operands and results, even where only a part is touched
    host waits   points where the host must read a value from the GPU to know what to launch next:
                 a conditional, or the test of a loop whose length is unknown

Nothing is run, so these are counts and not speeds. CUDA graphs, in which XLA may launch several
kernels or take a branch without the host, are not considered.
"""

import argparse
import contextlib
import dataclasses
import importlib.util
import math
import os
import re
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import jax
import numpy as np
from jax.experimental import topologies

import jaxrts
from jaxrts.compute import backend
from jaxrts.games import microrts
from jaxrts.io.arguments import check_range
from jaxrts.search import mcts

H100 = """platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3" gpu_device_info {
  cuda_compute_capability { major: 9 } core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472 l2_cache_size: 52428800
  device_memory_size: 84978434048 memory_bandwidth: 3352320000000 }"""
"""What XLA would otherwise ask the card."""
GAME = microrts.MicroRTS(engine="arrays")

_COMPUTATION = re.compile(r"^(ENTRY )?%([\w.\-]+) \(.*?\{\n(.*?)^\}", re.DOTALL | re.MULTILINE)
_INSTRUCTION = re.compile(r"%([\w.\-]+) = (\(.*?\)|\S+) ([\w\-]+)\((.*?)\)(.*)")
_BRANCHES = re.compile(r"(?:true_computation|false_computation|branch_computations)=(\{.*?\}|\S+)")
_NAME = re.compile(r"%([\w.\-]+)")


def playout(state: microrts.State, policy: jaxrts.Policy, keys: jax.Array) -> microrts.State:
    """A playout of 100 cycles. Its outermost loop is a step."""
    return GAME.playout(state, policy, keys, 100)


def search(state: microrts.State, policy: jaxrts.Policy, keys: jax.Array) -> Any:
    """A NaiveMCTS search of 100 iterations. Its largest loop is an iteration."""
    agent = mcts(100, playout=policy, memory=64 << 30)
    return agent.search(GAME, state, 0, keys, children=False)


def scripted_turn(state: microrts.State, policy: jaxrts.Policy, keys: jax.Array) -> microrts.State:
    """One turn of `light_rush` against the policy."""
    return GAME.turn(state, microrts.bot("light_rush"), policy, keys)


PROGRAMS = {"playout": playout, "search": search, "scripted-turn": scripted_turn}


@dataclasses.dataclass
class Counts:
    """One pass through a program, a loop's body or a branch, without the code nested in it."""

    label: str
    kernels: int = 0
    bytes: int = 0
    host_waits: int = 0
    nested: list["Counts"] = dataclasses.field(default_factory=list)

    def lines(self, indent: str = "") -> Iterator[str]:
        """A line of text for this code, and indented ones for what is nested in it."""
        yield (
            f"{indent}{self.label}: {self.kernels:,} kernels, {self.bytes:,} bytes, "
            f"{self.host_waits} host waits"
        )
        for part in self.nested:
            yield from part.lines(indent + "  ")


def load_cuda() -> None:
    """Lets JAX load its CUDA compiler even without a card. Call it before JAX does any work."""
    if not importlib.util.find_spec("jax_cuda13_plugin"):
        raise jaxrts.InputError('the CUDA packages are missing: run `pip install ".[cuda]"`')
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    jax.config.update("jax_enable_compilation_cache", False)  # Reading it back takes a card.


def absent_h100() -> jax.sharding.Sharding:
    """A place on an H100 that can be compiled for, but not run on."""
    topology = topologies.get_topology_desc("h100", "cuda", target_config=H100, topology="1x1x1")
    return jax.NamedSharding(backend.mesh(topology.devices[:1]), jax.P())


@contextlib.contextmanager
def as_on_accelerator(wanted: bool = True) -> Iterator[None]:
    """Has the array engine trace the code that it has for accelerators."""
    jax.clear_caches()  # To `jit`, both versions are the same function.
    try:
        with mock.patch.object(backend, "on_cpu", lambda: not wanted):
            yield
    finally:
        jax.clear_caches()


def trace(
    program: Callable[..., Any], board: microrts.Map | str, games: int, place: Any = None
) -> jax.stages.Traced:
    """Traces one of `PROGRAMS` as an accelerator would run it, with its arguments at `place`."""
    arguments = GAME.start(board, games), microrts.biased(), jaxrts.game_keys(0, np.arange(games))
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=place), arguments
    )
    with as_on_accelerator():
        return jax.jit(program).trace(*shapes)


def count_parts(hlo: str) -> Counts:
    """Counts the kernels, bytes and host waits in the text of a compiled XLA program."""
    bodies = {"ENTRY" if entry else name: body for entry, name, body in _COMPUTATION.findall(hlo)}

    def count(name: str, label: str, host_waits: int = 0) -> Counts:
        counts, sizes = Counts(label, host_waits=host_waits), {}
        for result, shape, opcode, operands, attributes in _INSTRUCTION.findall(bodies[name]):
            sizes[result] = _bytes_of(shape)
            if opcode in ("fusion", "copy", "custom-call", "sort"):
                counts.kernels += 1
                counts.bytes += sum(sizes[array] for array in (result, *_NAME.findall(operands)))
            elif opcode == "while":
                # A loop of unknown length is tested once on entry, and again after each pass.
                waits = int("known_trip_count" not in attributes)
                counts.host_waits += waits
                (body,) = re.findall(r"body=%([\w.\-]+)", attributes)
                counts.nested.append(count(body, "loop", waits))
            elif opcode == "conditional":
                counts.host_waits += 1
                branches = _NAME.findall(" ".join(_BRANCHES.findall(attributes)))
                counts.nested += [count(branch, "branch") for branch in branches]
        return counts

    return count("ENTRY", "program")


def _bytes_of(shape: str) -> int:
    """The size of an XLA shape, such as `(s32[8,128]{1,0}, pred[])`."""
    return sum(
        int(bits or 8) // 8 * math.prod(map(int, re.findall(r"\d+", sides)))
        for bits, sides in re.findall(r"(?:pred|[a-z]+(\d+))\[([\d,]*)\]", shape)
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("--map", default="basesWorkers8x8A")
    parser.add_argument("--games", type=int, default=16_384, help="in the batch")
    args = parser.parse_args()
    try:
        games = check_range("the number of games", args.games, 1, 65_536)
        load_cuda()
        traced = trace(PROGRAMS[args.program], args.map, games, absent_h100())
    except jaxrts.InputError as error:
        parser.error(str(error))
    print(*count_parts(traced.lower().compile().as_text()).lines(), sep="\n")


if __name__ == "__main__":
    main()
