"""Plays a search with a combat model at its leaves against one with playouts, at equal time."""

import argparse

import numpy as np

import jaxrts
from jaxrts import combat, experiments
from jaxrts.experiments.benchmarks.positions import sample_positions
from jaxrts.experiments.benchmarks.timing import time_call
from jaxrts.search import MCTS, mcts


def seconds(agent: MCTS, arena: experiments.Arena) -> float:
    """The least of a few timings of one decision in each of 256 positions from cycle 300."""
    state, keys = sample_positions(arena, 256, 300, 0), jaxrts.game_keys(0, np.arange(256))
    return time_call(lambda: agent.act(arena.game, state, 0, keys), tries=6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", default="basesWorkers8x8A")
    parser.add_argument("--model", help="from `jaxrts combat fit`; by default hardcoded")
    parser.add_argument("--games", type=int, default=128)
    parser.add_argument("--iterations", type=int, default=32, help="of the search with playouts")
    args = parser.parse_args()
    jaxrts.use_compile_cache()
    arena, plain = experiments.Arena(args.map), mcts(args.iterations)
    fitted = combat.load_fitted(args.model).parameters["decreased_tuned"] if args.model else None
    value, budget, iterations = combat.leaf_value(parameters=fitted), seconds(plain, arena), 64
    for _ in range(2):
        taken = seconds(mcts(iterations, value=value, playout_cycles=0), arena)
        iterations = round(iterations * budget / taken)
    modelled = mcts(iterations, value=value, playout_cycles=0)
    print(f"{iterations} iterations take {seconds(modelled, arena) / budget:.2f} of the time")
    result = experiments.match(modelled, plain, arena, args.games, progress=True)
    print(result.wins, result.draws, result.losses, result.score, result.interval)
