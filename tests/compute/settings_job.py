"""Some work of each kind that draws random numbers, for test_settings.py. It prints the results."""

import json
import sys

import jax
import numpy as np

import jaxrts
from jaxrts import experiments
from jaxrts.experiments import Arena, GameArena, match
from jaxrts.games import microrts
from jaxrts.games.microrts import MicroRTS, biased, bot, linear
from jaxrts.games.microrts.gridnet import sample_actions
from jaxrts.interop import gridnet
from jaxrts.learners import halving, playout_value
from jaxrts.search import mcts, monte_carlo

BOARD = microrts.parse_map("banks 5 5\n9 W0 . . .\n. B0 . B1 .\n. . . W1 9")
GRID = experiments.Grid([0, 1])


def plain(value):
    """Arrays as lists with their dtype, and other pytrees as their leaves."""
    return [str(value.dtype), value.tolist()] if hasattr(value, "dtype") else jax.tree.leaves(value)


def engine_work(engine):
    game, keys = MicroRTS(engine=engine), jaxrts.game_keys(0, range(3))
    state = game.playout(game.start(BOARD, 3, 400), biased(), keys, 60)
    policy = linear(attack=3, toward_enemy=1)
    found = mcts(12, playout_cycles=20, trees=2).search(game, state, 0, keys)

    def value(policy):
        return playout_value(game, policy, state, 0, keys, 4, cycles=20).sum()

    return {
        "playout": state,
        "features": game.playout(state, policy, keys, 20),
        "turn": game.turn(state, bot("light_rush"), biased(), keys),
        "search": found,
        "flat": monte_carlo(2, width=8, playout_cycles=20).act(game, state, 0, keys),
        "gradient": jax.value_and_grad(value)(microrts.softmax()),
        "match": match(
            "biased", "random", Arena(BOARD, max_cycles=200, engine=engine), 6
        ).to_json(),
    }


def results(engine):
    if engine == "arrays":
        return engine_work(engine)
    arena, key = Arena(BOARD, max_cycles=200), jax.random.key(5)
    sizes = {"playouts": 4096, "test_playouts": 64, "states": 40, "iterations": 8}
    balanced = experiments.balance(None, arena, **sizes)
    sizes = {"population": 4, "candidates": 12, "games": 2, "fresh_games": 2, "goal": 1}
    evolved = experiments.evolve(["light_rush"], experiments.varied_starts(arena), **sizes)
    env, keys = gridnet([BOARD], opponent="biased"), jaxrts.game_keys(0, range(2))
    state, step = env.reset(keys)
    _, step = env.step(state, sample_actions(np.zeros(step.mask.shape), step.mask, keys))
    traced = jax.jit(lambda start: mcts(4, playout_cycles=5).act(arena.game, start, 0, keys))
    return engine_work(engine) | {
        "traced search": traced(arena.game.start(BOARD, 2)),
        "halving": halving.init(9, key).arms,
        "network": microrts.new_network(key),
        "tron": match(
            "mcts(iterations=4, playout_cycles=3)",
            "random",
            GameArena("tron", "open9", engine="arrays"),
            2,
        ).to_json(),
        "optimize": experiments.optimize("gameplay", arena, rounds=64, parallel=16).to_json(),
        "exploit": experiments.exploit("biased", arena, budget=64, games=4, grid=GRID).to_json(),
        "balance": balanced.policy.values,
        "evolve": evolved.to_json(),
        "gridnet": step,
    }


if __name__ == "__main__":
    for named in results(sys.argv[1]).items():
        print(json.dumps(named, default=plain))
