"""Tron's cheap policies: uniform, and a softmax over a few features of each move."""

import dataclasses
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float32, Int

from jaxrts.compute import noise
from jaxrts.errors import InputError
from jaxrts.game import NO_ORDER, Game, Orders, Player
from jaxrts.games.directions import STEPS
from jaxrts.games.grid import bit_mask, count, nth_bit
from jaxrts.games.tron.state import State, free_around, of
from jaxrts.io import arguments
from jaxrts.policy import DrawingPolicy, Policy

_NEXT_BUT_ONE = [(dx + ex, dy + ey) for dx, dy in STEPS for ex, ey in STEPS]
_LARGEST = 1e6


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Random(Policy):
    """The policy that `random` makes."""

    plays: ClassVar[str] = "tron"

    def act(self, game: Game, state: State, player: Player, key: noise.Keys) -> Orders:
        legal = bit_mask(game.legal(state, player)[0], np.int32)
        dice = noise.bits(noise.seed(key, noise.Purpose.DRAW, state.time), player)
        move = nth_bit(legal, noise.below(dice, count(legal)), len(STEPS))
        return Orders(jnp.where(legal == 0, NO_ORDER, move)[None])


def random() -> Random:
    """Returns the Tron policy that moves to any free neighbour with equal chance."""
    return Random()


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Steering(DrawingPolicy):
    """The policy that `steering` makes, with the four weights that it describes."""

    plays: ClassVar[str] = "tron"

    weights: Float32[Array, "4 *#batch"]

    def logits(self, game: Game, state: State, player: Player) -> Float32[Array, "1 4 *batch"]:
        batch = state.time.shape
        if self.weights.ndim > 1:
            arguments.check_shape("steering weights for each game", self.weights, (4, *batch))
        exits = free_around(state, player, _NEXT_BUT_ONE).reshape(4, 4, *batch).sum(axis=1)
        direction = np.arange(len(STEPS)).reshape(-1, *[1] * len(batch))
        features = direction == of(state.heading, player), 3 - exits, exits == 0
        terms = zip(self.weights, (*features, approach(state, player)), strict=True)
        return jnp.asarray(sum(weight * feature for weight, feature in terms))[None]

    def population(self) -> int | None:
        return self.weights.shape[-1] if self.weights.ndim > 1 else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        return type(self)(self.weights.reshape(4, -1)[:, index if self.population() else 0 * index])


def steering(
    straight: Float[ArrayLike, "*#batch"] = 0,
    hug: Float[ArrayLike, "*#batch"] = 0,
    dead_end: Float[ArrayLike, "*#batch"] = 0,
    chase: Float[ArrayLike, "*#batch"] = 0,
) -> Steering:
    """Makes a small Tron policy that draws its moves from a softmax over four features.

    A move's logit is the sum of the weights, each times its feature. A weight is a number, or an
    array with one for each game.

    Args:
        straight: Its feature is 1 for going on in the same direction.
        hug: Its feature is the walls beside the new cell, from 0 to 3.
        dead_end: Its feature is 1 if the new cell has no exit.
        chase: Its feature is 1 for a step towards the opponent, and -1 for one away.

    Returns:
        A policy that is differentiable in its `weights`, of shape `[4, *batch]`.
    """
    given = straight, hug, dead_end, chase
    if arguments.is_traced(given):
        return Steering(jnp.stack(jnp.broadcast_arrays(*given)).astype(jnp.float32))
    try:
        weights: Any = np.stack(np.broadcast_arrays(*(np.asarray(own, float) for own in given)))
    except (TypeError, ValueError, OverflowError):
        raise InputError("steering weights are numbers, or arrays of one shape") from None
    if not (abs(weights) <= _LARGEST).all():
        raise InputError(f"steering weights are from {-_LARGEST:g} to {_LARGEST:g}")
    return Steering(weights.astype(np.float32))


def approach(state: State, player: Player) -> Int[Array, "4 *batch"]:
    """How much each move shortens the Manhattan distance to the opponent."""
    dx, dy = (of(own[::-1] - own, player) for own in (state.x, state.y))
    return jnp.stack([abs(dx) + abs(dy) - abs(dx - x) - abs(dy - y) for x, y in STEPS])
