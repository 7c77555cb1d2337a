"""The inputs and outputs of the combat models, and the array operations that they share.

Axes: 2 is the armies, `K` the unit types, and the batch comes last.
"""

import functools
import operator
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int32

from jaxrts.compute.loops import barrier as barrier
from jaxrts.io import arguments

Groups = Float32[Array, "2 K *batch"]
AIR, GROUND, MIXED = range(3)
"""The rows of `Parameters.priority`, by what the attacking army is made of."""
SLACK = 1e-4
"""The share of a unit that rounding may leave alive."""
_UNROLLED = 8


class Parameters(NamedTuple):
    """The statistics of `K` unit types. A batch shares them, and changing them never recompiles."""

    hp: Float32[Array, " K"]
    """Full hit points, with shields."""
    flying: Bool[Array, " K"]
    dpf: Float32[Array, "K K"]
    """The damage a frame that one unit of the row's type does to the column's."""
    priority: Float32[Array, "3 K"]
    """For air, ground and mixed attackers: the highest is targeted first, and on ties the first."""


class Armies(NamedTuple):
    """Two armies, as the number of `units` of each type."""

    units: Float[ArrayLike, "2 K *batch"]
    hp: Float[ArrayLike, "2 K *batch"] | None = None
    """The mean hit points of each group. By default, full."""


class Prediction(NamedTuple):
    """How a model expects a fight to end."""

    survivors: Int32[Array, "2 K *batch"]
    frames: Float32[Array, "*batch"]
    """How long it lasts: until an army is gone, nobody can be hurt any more, or the horizon."""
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
    """Scores predicted survivors against the true ones, from 0 to 1.

    Args:
        count: The units of each type at the start, `[2, K, *batch]`.
        predicted: The predicted survivors, `[2, K, *batch]`.
        actual: The true survivors, `[2, K, *batch]`.

    Returns:
        1 less the sum of the groups' absolute errors as a share of all units, `[*batch]`.
    """
    count, predicted, actual = map(jnp.asarray, (count, predicted, actual))
    with arguments.shapes("count, predicted and actual must be [2, K, *batch]") as chex:
        chex.assert_shape(count, (2, None, ...))
        chex.assert_equal_shape_prefix([count, predicted, actual], 2)
        chex.assert_equal_rank([predicted, actual])
    errors = jnp.abs(predicted - actual).astype(jnp.float32)
    return 1 - over_types(errors).sum(axis=0) / over_types(count).sum(axis=0)


def counts_and_hp(p: Parameters, armies: Armies, horizon: ArrayLike) -> tuple[Groups, Groups]:
    """Checks the shapes of a model's arguments, and returns each group's size and mean health."""
    count, kinds = jnp.asarray(armies.units, jnp.float32), np.size(p.hp)
    with arguments.shapes("the parameters must be [K], [K], [K, K] and [3, K]") as chex:
        chex.assert_shape(list(p), [(kinds,), (kinds,), (kinds, kinds), (3, kinds)])
    with arguments.shapes(f"the armies must be [2, {kinds}, *batch]") as chex:
        chex.assert_shape(count, (2, kinds, ...))
        if armies.hp is not None:
            chex.assert_is_broadcastable(np.shape(armies.hp), count.shape)
    check_horizon(horizon, count.shape[2:])
    full = jnp.broadcast_to(per_type(p.hp, count), count.shape)
    return count, full if armies.hp is None else jnp.where(count > 0, armies.hp, full)


def check_horizon(horizon: ArrayLike, batch: tuple[int, ...]) -> None:
    with arguments.shapes("the horizon must be a number, or one for each fight") as chex:
        chex.assert_is_broadcastable(np.shape(horizon), batch)


def per_type(values: Array, like: Groups) -> Array:
    """Reshapes `[K]` values to broadcast against `like`."""
    return values.reshape(1, -1, *[1] * (like.ndim - 2))


def over_types(groups: Array, op: Callable[..., Array] = operator.add) -> Array:
    """Reduces axis 1 by combining slices, which vectorises where XLA's reductions do not."""
    return functools.reduce(op, (groups[:, kind] for kind in range(groups.shape[1])))


def type_product(groups: Groups, matrix: Float32[Array, "K K"]) -> Groups:
    """For each type j, the sum over i of `groups[:, i] * matrix[i, j]`."""
    if len(matrix) > _UNROLLED:
        return jnp.einsum("pi...,ij->pj...", groups, matrix, precision="highest")
    terms = (groups[:, kind, None] * per_type(row, groups) for kind, row in enumerate(matrix))
    return barrier(functools.reduce(operator.add, terms))


def incoming_dpf(p: Parameters, count: Groups) -> Groups:
    """The damage a frame that the whole other army could do to each type."""
    return type_product(count[::-1], p.dpf)


def can_be_hurt(p: Parameters, count: Groups) -> Bool[Array, "2 *batch"]:
    """Whether each army has a unit that the other can damage."""
    return over_types(jnp.where(count > 0, incoming_dpf(p, count), 0)) > 0


def by_attackers(p: Parameters, count: Groups, choices: list[Array]) -> Array:
    """For each army, `choices[AIR]`, `[GROUND]` or `[MIXED]`, by what its enemy is made of."""
    flying = per_type(p.flying, count)
    air, ground = (
        over_types(jnp.where(own, count[::-1], 0))[:, None] > 0 for own in (flying, ~flying)
    )
    return jnp.where(air & ground, choices[MIXED], jnp.where(air, choices[AIR], choices[GROUND]))


def target_ranks(p: Parameters) -> Float32[Array, "3 K"]:
    """Each type's place in the target orders, from 0."""
    return jnp.argsort(jnp.argsort(-p.priority, stable=True)).astype(jnp.float32)


def spend_in_order(p: Parameters, count: Groups, needs: Groups, budget: Array) -> Groups:
    """How much of each group's `needs` a budget covers, when it is spent in target order."""
    before = [
        type_product(needs, (row[:, None] < row).astype(jnp.float32)) for row in target_ranks(p)
    ]
    return jnp.clip(budget[:, None] - by_attackers(p, count, before), 0, needs)


def ratio(amount: Array, rate: Array) -> Array:
    """`amount / rate`, which is 0 if there is no amount, even at no rate."""
    return jnp.where(amount > 0, amount / rate, 0)


def prediction(p: Parameters, left: Groups, frames: Array) -> Prediction:
    """Rounds the survivors up, since only whole kills count, and detects stalemates."""
    left = barrier(jnp.ceil(jnp.maximum(left - SLACK, 0)))
    alive = over_types(left) > 0
    exposed = can_be_hurt(p, left)
    stalemate = alive[0] & alive[1] & ~exposed[0] & ~exposed[1]
    return Prediction(left.astype(np.int32), frames, stalemate)
