"""Times plain `jax.jit`, and `jit(vmap(...))` with the batch first, against `jaxrts.jit`.

    python scripts/compare_jit.py --engine kernel

A ratio is the time of that form over the time of `jaxrts.jit` with the batch last.
"""

import argparse
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxrts
from jaxrts.experiments import Arena
from jaxrts.experiments.benchmarks.positions import sample_positions
from jaxrts.experiments.benchmarks.timing import time_call
from jaxrts.games import microrts
from jaxrts.games.microrts.gridnet import sample_actions
from jaxrts.interop import gridnet

GAMES, START, STEPS, TRIES = 512, 500, 20, 20


def batch_first(tree: Any) -> Any:
    return jax.tree.map(lambda field: jnp.moveaxis(field, -1, 0), tree)


def seconds(compiled: Callable[..., Any], *arguments: Any) -> float:
    arguments = jax.device_put(arguments)
    jax.block_until_ready(compiled(*arguments))
    return min(time_call(lambda: compiled(*arguments)) for _ in range(TRIES))


def compare(arena: Arena) -> None:
    game, keys = arena.game, jaxrts.game_keys(0, range(GAMES))
    positions = sample_positions(arena, GAMES, START, seed=0)
    state = jaxrts.take(positions, np.arange(GAMES) % len(positions.time))
    orders = jnp.stack([microrts.biased().act(game, state, own, keys).order for own in (0, 1)])
    env = gridnet(arena, opponent="biased")

    def playout(state: microrts.State, key: jax.Array) -> microrts.State:
        return game.playout(state, microrts.biased(), key)

    def rollout(key: jax.Array) -> jax.Array:
        def act(carry: Any, _: None) -> Any:
            games, step = carry
            after = env.step(games, sample_actions(jnp.zeros(step.mask.shape), step.mask, key))
            return after, after[1].reward

        return jax.lax.scan(act, env.reset(key), length=STEPS)[1].sum(axis=0)

    work: dict[str, Any] = {
        "playout": (playout, (state,)),
        "step": (game.step, (state, orders)),
        "GridNet rollout": (rollout, ()),
    }
    print(f"{'':16}{'jaxrts.jit':>12}{'jax.jit':>9}{'jit(vmap)':>11}")
    for name, (function, given) in work.items():
        best = seconds(jaxrts.jit(function), *given, keys)
        plain = seconds(jax.jit(function), *given, keys)
        mapped = seconds(jax.jit(jax.vmap(function)), *batch_first(given), keys)
        print(f"{name:16}{best * 1000:9.2f} ms{plain / best:9.2f}{mapped / best:11.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--map", default="basesWorkers8x8A")
    parser.add_argument("--engine", default="auto")
    args = parser.parse_args()
    try:
        compare(Arena(args.map, engine=args.engine))
    except jaxrts.InputError as error:
        parser.error(str(error))
