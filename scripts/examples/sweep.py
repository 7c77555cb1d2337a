"""A sweep: how much should a player that never waits like to attack, and to move?

python scripts/examples/sweep.py runs/example-sweep
"""

import sys

from jaxrts.experiments import Arena, Grid, sweep

grid = Grid([1], {"none": [0], "move": [0, 1, 5], "attack": [0.1, 1, 10]})
result = sweep(grid, "biased", Arena("basesWorkers8x8A"), games=100, out=sys.argv[1], progress=True)
for vector in result.top:
    print(vector.weights, f"{vector.record.score:.2f}")
