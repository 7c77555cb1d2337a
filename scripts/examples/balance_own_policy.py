"""Simulation balancing of a policy of your own: a row of logits for each kind of unit.

python scripts/examples/balance_own_policy.py runs/example-balance
"""

import sys

import jax
import jax.numpy as jnp
import optax

from jaxrts import Logits
from jaxrts.experiments import Arena, Method, balance
from jaxrts.games.microrts import State, parse_map
from jaxrts.learners.balancing import Estimator


def by_kind(params: jax.Array, state: State, player: jax.Array) -> jax.Array:
    return params[state.kind]


skirmish = parse_map("banks 0 0\nR0 W0 . .\nW0 . . L1\n. . W1 W1")
result = balance(
    Logits(by_kind, jnp.zeros((7, 65))),
    Arena(skirmish, max_cycles=200),
    train={"rmsprop": Method(optax.rmsprop(0.05), Estimator(16, 4, cycles=50), "rmsprop(0.05)")},
    playouts=25_000,
    test_playouts=128,
    states=200,
    iterations=100,
    out=sys.argv[1],
    progress=True,
)
print(f"held-out error {result.error_before:.4f} before, {result.error_after:.4f} after")
