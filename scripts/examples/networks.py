"""A small network as a policy of one unit, and two policies of the whole board to compare it with.

jaxrts bench playouts --policy scripts/examples/networks.py:of_one_unit
jaxrts bench playouts --policy scripts/examples/networks.py:of_the_board
jaxrts balance --policy scripts/examples/networks.py:of_one_unit --out runs/network
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxrts import DrawingPolicy, Logits
from jaxrts.games.microrts import UnitLogits, UnitView, new_network

INPUTS, ORDERS = 133, 65


def mlp(params: dict[str, Array], unit: UnitView) -> Array:
    return jnp.tanh(unit.vector() @ params["hidden"]) @ params["output"]


def of_one_unit(size: int = 32) -> UnitLogits:
    hidden = np.random.default_rng(0).normal(0, 0.1, (INPUTS, size)).astype(np.float32)
    return UnitLogits(mlp, {"hidden": hidden, "output": np.zeros((size, ORDERS), np.float32)})


def of_the_board(size: int = 32) -> DrawingPolicy:
    return new_network(jax.random.key(0), size)


def constant() -> Logits:
    """The cheapest `Logits` that there is: all orders alike."""
    return Logits(lambda params, state, player: params, np.zeros(ORDERS, np.float32))
