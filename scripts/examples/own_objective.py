"""The repeated game of bandits on an objective of your own: two of the six weights.

python scripts/examples/own_objective.py runs/example-objective
"""

import sys

import numpy as np

from jaxrts.experiments import Arena, Objective, optimize
from jaxrts.games.microrts import Weights, weights


def raider(values: np.ndarray) -> Weights:
    """`values` has shape `[2]` for one policy, or `[2, N]` for one in each of N games."""
    move, attack = values
    one = np.ones_like(move)
    return weights([0 * one, move, one, one, one, attack])


objective = Objective("raider", {"move": 4, "attack": [0, 0.5, 20]}, raider)
result = optimize(objective, Arena("basesWorkers8x8A"), rounds=200, out=sys.argv[1], progress=True)
print(result.agent)
