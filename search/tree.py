"""A batch of search trees as flat arrays.

Axes: `B` lanes (one tree each), `N` nodes, `P` arms, `K` units that act at one node. An **arm** is
one legal order of one unit at one node. Unlike a game's state, a tree has its lane first, so that
one lane's data lies together.
"""

import dataclasses
import enum
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32, Int8, Int32, UInt, UInt32

from jaxrts.compute import loops

ROOT = 0
NO_NODE = 0
"""An empty link. It can share the root's number, because nothing links to the root."""
SEARCHER, OPPONENT, LEAF = 1, -1, 0
"""Whose node it is, as the sign that the player puts on values."""
CLOSED = -1
"""The first arm of a node whose arms are not listed yet."""


class Fault(enum.IntFlag):
    """Why a tree is unusable: which capacity it exceeded, or that it met a NaN."""

    UNITS = 1
    ORDERS = 2
    ARMS = 4
    NAN = 8


@dataclasses.dataclass(frozen=True)
class Capacity:
    """The sizes of a tree's arrays. They change no result, unless one proves too small."""

    nodes: int
    units: int
    """The most units that act at one node."""
    orders: int = 16
    """The most legal orders of one unit."""
    arms_per_node: int = 16

    @property
    def width(self) -> int:
        """The most arms of one node."""
        return self.units * self.orders // 2 - 1

    @property
    def arms(self) -> int:
        return self.nodes * self.arms_per_node + 16 * self.width

    def enlarged(self, fault: int) -> "Capacity":
        """This capacity, with each size that `fault` names doubled."""
        return Capacity(
            self.nodes,
            self.units << bool(fault & Fault.UNITS),
            self.orders << bool(fault & Fault.ORDERS),
            self.arms_per_node << bool(fault & Fault.ARMS),
        )


class Nodes(NamedTuple):
    """The nodes' statistics. Iteration i makes node i + 1, or leaves it unused."""

    visits: Int32[Array, "B N"]
    mean: Float32[Array, "B N"]
    """For the searching player."""
    sign: Int8[Array, "B N"]
    parent: Int32[Array, "B N"]
    joint: UInt[Array, "B N K"]
    """The parent's arms that lead here, from its first arm, in order of issue; then `width`."""
    first_arm: Int32[Array, "B N"]
    arm_count: Int32[Array, "B N"]
    funds: Int32[Array, "B N"]


class Links(NamedTuple):
    """A node's children form a binary tree, which branches on the bits of their names."""

    name: UInt32[Array, "B N 2"]
    """A 64-bit hash of the set of orders that lead here."""
    down: Int32[Array, "B N 3"]
    """The two siblings below this one, then this node's own first child."""
    up: Int32[Array, "B N"]
    """The node whose `down` holds this one."""
    size: Int32[Array, "B N"]
    """How many siblings the binary tree under this one has, this one included."""
    best: Int32[Array, "B N"]
    """The one of them with the best mean for the parent's player."""


class Arms(NamedTuple):
    """A node's arms lie together, unit by unit. They are listed when it is first searched."""

    choice: Int32[Array, "B P"]
    """`unit * A + order`, or its complement if an order in progress has claimed the cell."""
    logit: Float32[Array, "B P"] | None
    """The tree policy's, if there is one."""
    pulls: Int32[Array, "B P"]
    mean: Float32[Array, "B P"]
    used: Int32[Array, " B"]


class Tree(NamedTuple):
    """A batch of search trees."""

    nodes: Nodes
    links: Links
    arms: Arms
    states: Any
    """Each field of the game's state, as `[B, N, ...]`."""
    fault: Int32[Array, " B"]


def new_trees(capacity: Capacity, state: Any, sign: Int8[Array, " B"], with_logits: bool) -> Tree:
    """Makes trees of one node. `with_logits` allocates an array for a tree policy's logits."""
    lanes = len(sign)

    def per_node(dtype: Any, *more: int, fill: int = 0) -> Array:
        return jnp.full((lanes, capacity.nodes, *more), fill, dtype)

    def per_arm(dtype: Any) -> Array:
        return jnp.zeros((lanes, capacity.arms), dtype)

    nodes = Nodes(
        visits=per_node(jnp.int32),
        mean=per_node(jnp.float32),
        sign=per_node(jnp.int8).at[:, ROOT].set(sign),
        parent=per_node(jnp.int32, fill=-1),
        joint=per_node(np.min_scalar_type(capacity.width), capacity.units, fill=capacity.width),
        first_arm=per_node(jnp.int32, fill=CLOSED),
        arm_count=per_node(jnp.int32),
        funds=per_node(jnp.int32),
    )
    links = Links(
        name=per_node(jnp.uint32, 2),
        down=per_node(jnp.int32, 3),
        up=per_node(jnp.int32),
        size=per_node(jnp.int32),
        best=per_node(jnp.int32),
    )
    arms = Arms(
        choice=per_arm(jnp.int32),
        logit=per_arm(jnp.float32) if with_logits else None,
        pulls=per_arm(jnp.int32),
        mean=per_arm(jnp.float32),
        used=jnp.zeros(lanes, jnp.int32),
    )
    states = jax.tree.map(lambda field: per_node(field.dtype, *field.shape[:-1]), state)
    return Tree(nodes, links, arms, store(states, ROOT, state), jnp.zeros(lanes, jnp.int32))


def store(states: Any, node: Int32[Array, ""] | int, state: Any) -> Any:
    """Puts a batch of games at the same node of every tree."""
    return jax.tree.map(lambda kept, new: put(kept, node, jnp.moveaxis(new, -1, 0)), states, state)


def fetch(states: Any, node: Int32[Array, " B"]) -> Any:
    """The batch of games at one node of each tree."""
    rows = loops.barrier(jax.tree.map(lambda kept: at(kept, node), states))
    return loops.barrier(jax.tree.map(lambda row: jnp.moveaxis(row, 0, -1), rows))


def put(field: Array, node: Int32[Array, ""] | int, values: Array) -> Array:
    """Writes at the same node of every tree."""
    return jax.lax.dynamic_update_index_in_dim(field, values.astype(field.dtype), node, axis=1)


def at(field: Array, index: Int32[Array, "B ..."]) -> Array:
    """`field[lane, index[lane]]` for every lane."""
    return field.at[_lanes(index), index].get(mode="clip", wrap_negative_indices=False)


def write(field: Array, index: Int32[Array, "B ..."], values: Array) -> Array:
    """Sets `field[lane, index[lane]]`, except where the index is negative."""
    return field.at[_lanes(index), index].set(values, mode="drop", wrap_negative_indices=False)


def _lanes(index: Int32[Array, "B ..."]) -> Int32[Array, "B ..."]:
    return jax.lax.broadcasted_iota(jnp.int32, index.shape, 0)


def window(field: Array, lane: Array, start: Array, size: int) -> Array:
    """`field[lane, start : start + size]`."""
    return jax.lax.dynamic_slice(field, (lane, start), (1, size), allow_negative_indices=False)[0]
