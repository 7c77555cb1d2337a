"""Naive sampling: a joint order from one small bandit for each unit of a node."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32, UInt32

from jaxrts.compute import loops, noise
from jaxrts.compute.backend import item, with_item
from jaxrts.game import Catalogue
from jaxrts.search.siblings import Index
from jaxrts.search.tree import Capacity, Tree, window

Row = Float32[Array, " M"]
"""One number for each order of a unit, padded to `Capacity.orders`."""

NAME_SEEDS = np.array([0x243F6A88, 0x13198A2E], np.uint32)
"""Two arbitrary seeds (digits of pi) for the halves of a joint order's name."""
_USUAL_UNITS = 8
"""Few nodes have more idle units."""


class JointOrder(NamedTuple):
    """One arm for each unit."""

    arms: Int32[Array, " K"]
    """Counted from the node's first arm, in order of issue; then `Capacity.width`."""
    name: UInt32[Array, " 2"]


def empty_joint_order(capacity: Capacity) -> JointOrder:
    return JointOrder(jnp.full(capacity.units, capacity.width, jnp.int32), jnp.zeros(2, jnp.uint32))


def chances(
    legal: Bool[Array, " M"],
    fits: Bool[Array, " M"],
    pulls: Int32[Array, " M"],
    score: Row,
    prior: Row,
    epsilon_l: Float32[Array, ""],
) -> Row:
    """The weights of one unit's draw.

    Striking out a draw that clashes and drawing again is the same as giving it no weight.
    """
    places = np.arange(len(legal), dtype=np.int32)
    untried = legal & (pulls == 0)
    score = jnp.where(legal, score, -jnp.inf)
    best = places == jnp.where(score == score.max(), places, len(legal)).min()
    greedy = epsilon_l * prior + jnp.where(best, 1 - epsilon_l, 0)
    weights = jnp.where(fits, jnp.where(untried.any(), jnp.where(untried, prior, 0), greedy), 0)
    return jnp.where((weights > 0).any(), weights, fits.astype(jnp.float32))


def sample(
    capacity: Capacity,
    catalogue: Catalogue,
    tree: Tree,
    lane: Index,
    node: Index,
    wanted: Bool[Array, ""],
    epsilon_l: Float32[Array, ""],
    seed: noise.Bits,
) -> JointOrder:
    """Draws a joint order at an open node. Unless `wanted`, it is empty and costs nothing."""
    nodes, arms = tree.nodes, tree.arms
    first = item(nodes.first_arm, lane, node)
    count = jnp.where(wanted, item(nodes.arm_count, lane, node), 0)
    sign = item(nodes.sign, lane, node)
    places, orders = np.arange(capacity.orders, dtype=np.int32), len(catalogue.cost)

    def row(field: Array, start: Index) -> Array:
        return window(field, lane, first + start, capacity.orders)

    def unit_at(start: Index) -> tuple[Array, Array, Array]:
        """The unit's choices, which of them are blocked, and which entries are this unit's."""
        marked = row(arms.choice, start)
        choice = jnp.where(marked < 0, ~marked, marked)
        end = (lax.div(choice[0], np.int32(orders)) + 1) * orders
        return choice, marked < 0, (choice < end) & (start + places < count)

    def shuffle_in(carry: tuple[Array, Index, Index]) -> tuple[Array, Index, Index]:
        starts, units, start = carry
        other = noise.below(noise.bits(seed, units), units + 1)
        starts = with_item(with_item(starts, units, item(starts, other)), other, start)
        return starts, units + 1, start + unit_at(start)[2].sum(dtype=jnp.int32)

    def draw(
        turn: Index, carry: tuple[JointOrder, Array, Index]
    ) -> tuple[JointOrder, Array, Index]:
        joint, taken, funds = carry
        start = item(starts, turn)
        choice, blocked, legal = unit_at(start)
        cell = _gather(catalogue.cell.ravel() + 1, choice)
        cost = _gather(catalogue.cost, lax.rem(choice, np.int32(orders)))
        fits = legal & ~blocked & ~_gather(taken, cell) & ((cost == 0) | (cost <= funds))
        prior = _prior(legal, None if arms.logit is None else row(arms.logit, start))
        score = sign * row(arms.mean, start)
        weights = chances(legal, fits, row(arms.pulls, start), score, prior, epsilon_l)
        place = _pick(weights, noise.bits(~seed, turn))
        name = joint.name + noise.bits(jnp.asarray(NAME_SEEDS), start + place)
        claimed = item(cell, place)
        return (
            JointOrder(with_item(joint.arms, turn, start + place), name),
            with_item(taken, claimed, claimed > 0),
            funds - item(cost, place),
        )

    zero = jnp.int32(0)
    unshuffled = jnp.zeros(capacity.units, jnp.int32), zero, zero
    starts, units, _ = loops.while_any(lambda c: c[2] < count, shuffle_in, unshuffled, _USUAL_UNITS)
    nothing = (
        empty_joint_order(capacity),
        jnp.zeros(catalogue.cell.max() + 2, bool),
        item(nodes.funds, lane, node),
    )
    _, (joint, _, _) = loops.while_any(
        lambda c: c[0] < units, lambda c: (c[0] + 1, draw(*c)), (zero, nothing), _USUAL_UNITS
    )
    return joint


def _gather(table: Array | np.ndarray, index: Array) -> Array:
    return jnp.asarray(table).at[index].get(mode="clip", wrap_negative_indices=False)


def _prior(legal: Bool[Array, " M"], logits: Row | None) -> Row:
    """The softmax over the unit's legal orders; uniform with no logits, or all of them -inf."""
    weights = legal.astype(jnp.float32)
    if logits is not None:
        logits = jnp.where(legal, logits, -jnp.inf)
        weights = jnp.where(logits.max() > -jnp.inf, jnp.exp(logits - logits.max()), weights)
    return weights / _running_sum(weights)[-1]


def _running_sum(row: Row) -> Row:
    """A cumulative sum that adds in one order whatever the compiler's batching."""
    step = 1
    while step < len(row):
        row = row + lax.pad(row, np.float32(0), [(step, -step, 0)])
        step *= 2
    return row


def _pick(weights: Row, bits: noise.Bits) -> Index:
    """Draws an index in proportion to the weights."""
    places = np.arange(len(weights), dtype=np.int32)
    sums = _running_sum(weights)
    past = (weights > 0) & (sums > noise.unit_interval(bits) * sums[-1])
    last = jnp.where(weights > 0, places, 0).max()
    return jnp.where(past, places, last).min()
