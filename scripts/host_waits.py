"""Counts how often a GPU's host would wait for the device, by running a GPU's program on the CPU.

    python scripts/host_waits.py playout --games 16384

A wait is a conditional, or a test of a loop whose length is unknown. How many there are depends on
the games, so the program is run, from positions at cycle 500.
"""

import argparse
import functools
from collections.abc import Callable, Sequence
from typing import Any

import compile_for
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

import jaxrts
from jaxrts.experiments import Arena
from jaxrts.experiments.benchmarks.positions import sample_positions
from jaxrts.games import microrts
from jaxrts.io.arguments import check_range

START, MOST_POSITIONS = 500, 512
PASSES = {"playout": 1, "search": 100, "scripted-turn": 1}
"""How many playouts, iterations or turns each program makes, one after another."""


def with_waits(closed: Any, waits: Array, values: Sequence[Any]) -> tuple[Array, list[Any]]:
    """Evaluates a closed jaxpr, and adds its waits to the count."""
    jaxpr = closed.jaxpr
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *values], strict=True))

    def read(variables: Sequence[Any]) -> list[Any]:
        return [own.val if hasattr(own, "val") else known[own] for own in variables]

    for step in jaxpr.eqns:
        if rule := _RULES.get(step.primitive.name):
            waits, results = rule(step, waits, read(step.invars))
        else:
            params = step.primitive.get_bind_params(step.params)
            results = step.primitive.bind(*read(step.invars), **params)
            results = results if step.primitive.multiple_results else [results]
        known.update(zip(step.outvars, results, strict=True))
    return waits, read(jaxpr.outvars)


def _while(step: Any, waits: Array, values: list[Any]) -> Any:
    params = step.params
    first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]

    def going(carry: Any) -> Array:
        return with_waits(params["cond_jaxpr"], waits, values[:first] + carry[1])[1][0]

    def one_pass(carry: Any) -> Any:
        count, after = with_waits(params["body_jaxpr"], carry[0], values[first:second] + carry[1])
        due = going(carry)  # Under `vmap` it has an entry for each lane, on the first axis.
        return count + 1, [jnp.where(due, a.T, b.T).T for a, b in zip(after, carry[1], strict=True)]

    start = waits + 1, list(map(jnp.asarray, values[second:]))
    return lax.while_loop(lambda carry: going(carry).any(), one_pass, start)


def _scan(step: Any, waits: Array, values: list[Any]) -> Any:
    def unstacked(outer: list[Any], inner: list[Any]) -> int:
        return sum(a.aval.ndim == b.aval.ndim for a, b in zip(outer, inner, strict=True))

    params, body = step.params, step.params["jaxpr"].jaxpr
    carried = unstacked(step.outvars, body.outvars)  # JAX's versions record this differently.
    first = unstacked(step.invars, body.invars) - carried

    def one_pass(carry: Any, rows: list[Any]) -> Any:
        count, results = with_waits(params["jaxpr"], carry[0], values[:first] + carry[1] + rows)
        return (count, results[:carried]), results[carried:]

    start, rows = (waits, values[first : first + carried]), values[first + carried :]
    (waits, end), stacked = lax.scan(one_pass, start, rows, params["length"], params["reverse"])
    return waits, end + stacked


def _cond(step: Any, waits: Array, values: list[Any]) -> Any:
    branches = [functools.partial(with_waits, own) for own in step.params["branches"]]
    return lax.switch(values[0], branches, waits + 1, values[1:])


_RULES: dict[str, Callable[..., Any]] = {
    "while": _while,
    "scan": _scan,
    "cond": _cond,
    "jit": lambda step, waits, values: with_waits(step.params["jaxpr"], waits, values),
}


def run(program: str, board: str, games: int, as_on_cpu: bool = False) -> tuple[float, list[Any]]:
    """The waits in one playout, iteration or turn; and the arrays that the program gives."""
    positions = sample_positions(Arena(board), min(games, MOST_POSITIONS), START, seed=0)
    state = jaxrts.take(positions, np.arange(games) % len(positions.time))
    arguments = state, microrts.biased(), jaxrts.game_keys(1, np.arange(games))
    with compile_for.as_on_accelerator(not as_on_cpu):
        closed = jax.make_jaxpr(compile_for.PROGRAMS[program])(*arguments)
    counted = jaxrts.jit(functools.partial(with_waits, closed))
    waits, results = counted(jnp.int32(0), jax.tree.leaves(arguments))
    return int(waits) / PASSES[program], jax.device_get(results)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", choices=compile_for.PROGRAMS)
    parser.add_argument("--map", default="basesWorkers8x8A")
    parser.add_argument("--games", type=int, default=1024, help="in the batch")
    args = parser.parse_args()
    try:
        games = check_range("the number of games", args.games, 1, 65_536)
        print(f"{run(args.program, args.map, games)[0]:g} host waits")
    except jaxrts.InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
