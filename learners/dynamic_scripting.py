"""Dynamic scripting (Spronck and others): the weights of one state's tactics. Axis: `A` tactics."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32

__all__ = ["Constants", "choose", "init", "update"]

Weights = Float32[Array, " A"]
"""0 for a tactic that is not allowed."""
_HALVINGS = 32


class Constants(NamedTuple):
    """The defaults are unverified: they were not checked against the papers."""

    start: float = 100
    lowest: float = 25
    highest: float = 1250
    reward: float = 200
    penalty: float = 175
    global_share: float = 0.3
    """How much the whole game counts, beside the tactic's own state."""
    break_even: float = 0.5


def init(allowed: Bool[ArrayLike, " A"], constants: Constants = Constants()) -> Weights:
    return jnp.where(allowed, jnp.float32(constants.start), 0)


def choose(weights: Weights, dice: Float[ArrayLike, ""]) -> Int32[Array, ""]:
    """A tactic, in proportion to its weight. `dice` is uniform on [0, 1)."""
    ends = jnp.cumsum(weights)
    begun = (weights > 0) & (ends - weights <= dice * ends[-1])
    return jnp.where(begun, jnp.arange(len(weights)), (weights > 0).argmax()).max()


def update(
    weights: Weights,
    tactic: Int[ArrayLike, ""],
    won: Bool[ArrayLike, ""],
    score: Float[ArrayLike, ""],
    local: Float[ArrayLike, ""],
    constants: Constants = Constants(),
) -> Weights:
    """Moves the tactic's weight. The others make up for it, so that the sum stays.

    `score` is the player's share of the game's score, and `local` of the score in this state.
    """
    c, even = constants, constants.break_even
    fitness = jnp.where(won, jnp.maximum(even, score), jnp.minimum(even, score))
    margin = c.global_share * (fitness - even) + (1 - c.global_share) * (local - even)
    change = margin * jnp.where(fitness < even, c.penalty / even, c.reward / (1 - even))
    others, total = (weights > 0).at[tactic].set(False), weights.sum()
    own = jnp.clip(weights[tactic] + change, c.lowest, c.highest)
    own = jnp.clip(own, total - c.highest * others.sum(), total - c.lowest * others.sum())

    def moved(step: Array) -> Weights:
        rest = jnp.where(others, jnp.clip(weights + step, c.lowest, c.highest), 0)
        return rest.at[tactic].set(own)

    def halve(_: int, ends: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = (ends[0] + ends[1]) / 2
        over = moved(middle).sum() > total
        return jnp.where(over, ends[0], middle), jnp.where(over, middle, ends[1])

    widest = jnp.float32(c.highest)
    return moved(lax.fori_loop(0, _HALVINGS, halve, (-widest, widest))[0])
