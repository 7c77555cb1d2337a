"""What the models take and give, and the sums that they share.

Axes: 2 is the armies, `K` the unit types, and the batch comes last.
"""

import functools
import operator
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int32

from jaxrts.errors import InputError

Groups = Float32[Array, "2 K *batch"]
AIR, GROUND, MIXED = range(3)
"""What an attacking army is made of."""
SLACK = 1e-4
"""The share of a unit that rounding may leave alive."""
_UNROLLED = 8

fence = lax.optimization_barrier


class Parameters(NamedTuple):
    """All of it is data, shared by the batch."""

    hp: Float32[Array, " K"]
    """With shields."""
    flying: Bool[Array, " K"]
    dpf: Float32[Array, "K K"]
    """The damage a frame that one unit of the row's type does to the column's."""
    priority: Float32[Array, "3 K"]
    """For air, ground and mixed attackers: the highest is targeted first, and on ties the first."""


class Armies(NamedTuple):
    units: Float[ArrayLike, "2 K *batch"]
    hp: Float[ArrayLike, "2 K *batch"] | None = None
    """The mean of each group. By default, full."""


class Prediction(NamedTuple):
    survivors: Int32[Array, "2 K *batch"]
    frames: Float32[Array, "*batch"]
    """Until an army is gone, nobody can be hurt any more, or the horizon."""
    stalemate: Bool[Array, "*batch"]
    """Whether both armies have survivors, who cannot hurt each other."""

    @property
    def winner(self) -> Int32[Array, "*batch"]:
        """0 or 1 if only that army has survivors, and otherwise -1."""
        return winner(self.survivors)


Model = Callable[[Parameters, Armies, ArrayLike], Prediction]


def winner(survivors: Int32[ArrayLike, "2 K *batch"]) -> Int32[Array, "*batch"]:
    alive = jnp.asarray(survivors).any(axis=1)
    return jnp.where(alive[0] == alive[1], -1, alive[1].astype(jnp.int32))


def similarity(
    count: Float[ArrayLike, "2 K *batch"],
    predicted: Float[ArrayLike, "2 K *batch"],
    actual: Float[ArrayLike, "2 K *batch"],
) -> Float32[Array, "*batch"]:
    """1 less the errors in each group's survivors, as a share of all the units."""
    errors = jnp.abs(jnp.subtract(predicted, actual)).astype(jnp.float32)
    return 1 - over_types(errors).sum(axis=0) / over_types(jnp.asarray(count)).sum(axis=0)


def unpacked(p: Parameters, armies: Armies) -> tuple[Groups, Groups]:
    """The counts and the mean hit points."""
    count = jnp.asarray(armies.units, jnp.float32)
    if count.shape[:2] != (2, len(p.hp)):
        raise InputError(f"the counts have shape {count.shape}, not (2, {len(p.hp)}, *batch)")
    full = jnp.broadcast_to(per_type(p.hp, count), count.shape)
    return count, full if armies.hp is None else jnp.where(count > 0, armies.hp, full)


def per_type(values: Array, like: Groups) -> Array:
    return values.reshape(1, -1, *[1] * (like.ndim - 2))


def over_types(groups: Array, op: Callable[..., Array] = operator.add) -> Array:
    """Reduces by combining slices, which vectorises where XLA's reductions do not."""
    return functools.reduce(op, (groups[:, kind] for kind in range(groups.shape[1])))


def spread(groups: Groups, matrix: Float32[Array, "K K"]) -> Groups:
    """For each type j, the sum over i of `groups[:, i] * matrix[i, j]`."""
    if len(matrix) > _UNROLLED:
        return jnp.einsum("pi...,ij->pj...", groups, matrix, precision="highest")
    terms = (groups[:, kind, None] * per_type(row, groups) for kind, row in enumerate(matrix))
    return fence(functools.reduce(operator.add, terms))


def incoming(p: Parameters, count: Groups) -> Groups:
    """The damage a frame that the whole other army could do to each type."""
    return spread(count[::-1], p.dpf)


def by_attackers(p: Parameters, count: Groups, choices: list[Array]) -> Array:
    """For each army, the choice that fits the other's make-up."""
    flying = per_type(p.flying, count)
    air, ground = (
        over_types(jnp.where(own, count[::-1], 0))[:, None] > 0 for own in (flying, ~flying)
    )
    return jnp.where(air & ground, choices[MIXED], jnp.where(air, choices[AIR], choices[GROUND]))


def places(p: Parameters) -> Float32[Array, "3 K"]:
    """Each type's place in the target orders, from 0."""
    return jnp.argsort(jnp.argsort(-p.priority, stable=True)).astype(jnp.float32)


def spent(p: Parameters, count: Groups, needs: Groups, budget: Array) -> Groups:
    """How much of each group's `needs` a budget covers, when it is spent in target order."""
    before = [spread(needs, (row[:, None] < row).astype(jnp.float32)) for row in places(p)]
    return jnp.clip(budget[:, None] - by_attackers(p, count, before), 0, needs)


def ratio(amount: Array, rate: Array) -> Array:
    """0 if there is no amount, and otherwise infinite if there is no rate."""
    return jnp.where(amount > 0, amount / rate, 0)


def concluded(p: Parameters, left: Groups, frames: Array) -> Prediction:
    """Only whole kills count."""
    left = fence(jnp.ceil(jnp.maximum(left - SLACK, 0)))
    alive = over_types(left) > 0
    exposed = over_types(jnp.where(left > 0, incoming(p, left), 0)) > 0
    stalemate = alive[0] & alive[1] & ~exposed[0] & ~exposed[1]
    return Prediction(left.astype(np.int32), frames, stalemate)
