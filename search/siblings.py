"""Keeps a node's children in a binary tree, to find, draw or rank them in logarithmic time."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int32, UInt32

from jaxrts.compute import loops
from jaxrts.compute.backend import item
from jaxrts.search.tree import NO_NODE, Links, Nodes, at, put, write

Index = Int32[Array, ""]
CHILD = 2
"""The entry of `Links.down` that leads to a node's children."""
_DEPTH = 8
"""That of the binary tree of about a hundred siblings."""


class Slot(NamedTuple):
    """An entry of `Links.down`, and the node that it holds, if any."""

    up: Index
    side: Index
    node: Index


def find(links: Links, lane: Index, parent: Index, name: UInt32[Array, " 2"]) -> Slot:
    """The slot that holds the parent's child with this hash, or would hold it."""

    def is_another(search: tuple[Slot, Array]) -> Bool[Array, ""]:
        node = search[0].node
        other = item(links.name, lane, node)
        return (node != NO_NODE) & ((other[0] != name[0]) | (other[1] != name[1]))

    def lower(search: tuple[Slot, Array]) -> tuple[Slot, Array]:
        slot, bits = search
        side = (bits & 1).astype(jnp.int32)
        return Slot(slot.node, side, item(links.down, lane, slot.node, side)), bits >> 1

    top = Slot(parent, jnp.int32(CHILD), item(links.down, lane, parent, CHILD))
    return loops.while_any(is_another, lower, (top, name[0]), _DEPTH)[0]


def nth(links: Links, lane: Index, top: Index, n: Index) -> Index:
    """The n-th sibling in the binary tree under `top`, in preorder."""

    def lower(search: tuple[Index, Index]) -> tuple[Index, Index]:
        node, n = search
        left, right = item(links.down, lane, node, 0), item(links.down, lane, node, 1)
        size = item(links.size, lane, left)
        return jnp.where(n <= size, left, right), jnp.where(n <= size, n - 1, n - 1 - size)

    return loops.while_any(lambda search: search[1] > 0, lower, (top, n), _DEPTH)[0]


def insert(
    links: Links, node: Index, slot: Slot, name: UInt32[Array, "B 2"], where: Bool[Array, " B"]
) -> Links:
    """Inserts the new `node` at each lane's slot, in the lanes marked `where`."""
    lanes = jnp.arange(len(where))
    up = jnp.where(where, slot.up, links.up.shape[1])
    return links._replace(
        name=put(links.name, node, name),
        down=links.down.at[lanes, up, slot.side].set(node, mode="drop"),
        up=put(links.up, node, slot.up),
    )


def refresh(links: Links, nodes: Nodes, leaf: Int32[Array, " B"]) -> Links:
    """Brings `size` and `best` up to date between each leaf and its root."""

    def climb(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        size, best, node = carry
        below = at(links.down, node)[:, :CHILD]
        sign = at(nodes.sign, at(nodes.parent, node))
        sizes, rivals = loops.barrier((at(size, below), at(best, below)))
        scores = sign[:, None] * at(nodes.mean, rivals)
        winner, top = node, sign * at(nodes.mean, node)
        for rival, score in zip(rivals.T, scores.T, strict=True):
            wins = (rival != NO_NODE) & ((score > top) | (score == top) & (rival < winner))
            winner, top = jnp.where(wins, rival, winner), jnp.where(wins, score, top)
        live = jnp.where(node != NO_NODE, node, -1)
        size = write(size, live, 1 + sizes[:, 0] + sizes[:, 1])
        return size, write(best, live, winner), at(links.up, node)

    start = links.size, links.best, leaf
    size, best, _ = loops.while_any(lambda carry: carry[2] != NO_NODE, climb, start, 2 * _DEPTH)
    return links._replace(size=size, best=best)
