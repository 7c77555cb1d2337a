"""Dynamic scripting (Spronck and others): a weight for each tactic of one game state.

Axis: `A` tactics.

Examples:
    >>> weights = init(jnp.array([True, True, False]))
    >>> tactic = choose(weights, dice=0.2)
    >>> update(weights, tactic, won=True, score=0.8, local=0.6).round().tolist()
    [164.0, 36.0, 0.0]
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32

__all__ = ["Constants", "choose", "init", "update"]

Weights = Float32[Array, " A"]
"""0 for a tactic that is not allowed."""
_HALVINGS = 32


class Constants(NamedTuple):
    """The settings of dynamic scripting. The defaults were not checked against the papers.

    Attributes:
        start: each allowed tactic's first weight, which stays from `lowest` to `highest`.
        reward: the most that a weight gains in one game.
        penalty: the most that it loses.
        global_share: how much the whole game counts, beside the tactic's own state.
        break_even: the score at which a weight does not move.
    """

    start: float = 100
    lowest: float = 25
    highest: float = 1250
    reward: float = 200
    penalty: float = 175
    global_share: float = 0.3
    break_even: float = 0.5


def init(allowed: Bool[ArrayLike, " A"], constants: Constants = Constants()) -> Weights:
    """Gives every allowed tactic the same weight.

    Args:
        allowed: `[A]`, the tactics that may be chosen.
        constants: the settings.

    Returns:
        `[A]`, with 0 for the others.
    """
    return jnp.where(allowed, jnp.float32(constants.start), 0)


def choose(weights: Weights, dice: Float[ArrayLike, ""]) -> Int32[Array, ""]:
    """Draws a tactic in proportion to its weight.

    Args:
        weights: `[A]`.
        dice: a uniform number in [0, 1).

    Returns:
        The tactic's index.
    """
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
    """Rewards or penalises the tactic that was played, and moves the others to keep the sum.

    Args:
        weights: `[A]`.
        tactic: its index.
        won: whether the player won the game.
        score: the player's share of the whole game's score, from 0 to 1.
        local: its share of the score made in this state.
        constants: the settings.

    Returns:
        The new weights, `[A]`.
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
