"""Finding a child by its orders, the best child and a random child, in logarithmic time."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int32, UInt32

from jaxrts.backend import item
from jaxrts.search.tree import NOBODY, Links, Nodes, at, put, write

Index = Int32[Array, ""]
CHILD = 2
"""The entry of `Links.down` that leads to a node's children."""


class Slot(NamedTuple):
    """An entry of `Links.down`, and the node that it holds, if any."""

    up: Index
    side: Index
    node: Index


def find(links: Links, lane: Index, parent: Index, name: UInt32[Array, " 2"]) -> Slot:
    """Where the child of this name hangs, or would hang."""

    def is_another(search: tuple[Slot, Array]) -> Bool[Array, ""]:
        node = search[0].node
        other = item(links.name, lane, node)
        return (node != NOBODY) & ((other[0] != name[0]) | (other[1] != name[1]))

    def lower(search: tuple[Slot, Array]) -> tuple[Slot, Array]:
        slot, bits = search
        side = (bits & 1).astype(jnp.int32)
        return Slot(slot.node, side, item(links.down, lane, slot.node, side)), bits >> 1

    top = Slot(parent, jnp.int32(CHILD), item(links.down, lane, parent, CHILD))
    return lax.while_loop(is_another, lower, (top, name[0]))[0]


def nth(links: Links, lane: Index, top: Index, n: Index) -> Index:
    """The n-th of the siblings that hang at `top`."""

    def lower(search: tuple[Index, Index]) -> tuple[Index, Index]:
        node, n = search
        left, right = item(links.down, lane, node, 0), item(links.down, lane, node, 1)
        size = item(links.size, lane, left)
        return jnp.where(n <= size, left, right), jnp.where(n <= size, n - 1, n - 1 - size)

    return lax.while_loop(lambda search: search[1] > 0, lower, (top, n))[0]


def hang(
    links: Links, node: Index, slot: Slot, name: UInt32[Array, "B 2"], where: Bool[Array, " B"]
) -> Links:
    """Hangs the same new node in each lane's slot."""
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
        sizes, rivals = lax.optimization_barrier((at(size, below), at(best, below)))
        scores = sign[:, None] * at(nodes.mean, rivals)
        winner, top = node, sign * at(nodes.mean, node)
        for rival, score in zip(rivals.T, scores.T, strict=True):
            wins = (rival != NOBODY) & ((score > top) | (score == top) & (rival < winner))
            winner, top = jnp.where(wins, rival, winner), jnp.where(wins, score, top)
        live = jnp.where(node != NOBODY, node, -1)
        size = write(size, live, 1 + sizes[:, 0] + sizes[:, 1])
        return size, write(best, live, winner), at(links.up, node)

    start = links.size, links.best, leaf
    size, best, _ = lax.while_loop(lambda carry: (carry[2] != NOBODY).any(), climb, start)
    return links._replace(size=size, best=best)
