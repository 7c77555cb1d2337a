"""A tree's nodes, and how a node finds, draws and ranks its children in logarithmic time."""

import math

import numpy as np

from jaxrts.compute.scalar import floats
from jaxrts.compute.scalar.bits import where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.game import Arm
from jaxrts.compute.scalar.memory import F32, I32, I64, Span, Struct, fill, part, size_of, view
from jaxrts.search.kernel.model import NOBODY, Search, allocate, arms_at, bytes_from

ROOT = 1
_UCB_WEIGHT = np.float32(0.05)


class Node(Struct):
    """Links are places in the heap. A node's joint order follows it there."""

    name: I64
    """A hash of the set of orders that lead here."""
    visits: I32
    mean: F32
    sign: I32
    """`SEARCHER`, `OPPONENT` or `LEAF`."""
    parent: I32
    units: I32
    """The length of the joint order."""
    born: I32
    """The iteration that made it, from 1. Its key decides what follows the joint order."""
    newer: I32
    """The next node to be made."""
    position: I32
    arms: I32
    """Both are kept only once the node is opened. Most nodes never are."""
    arm_count: I32
    funds: I32
    child: I32
    """The first. The children hang below it in a binary tree on the bits of their names."""
    left: I32
    right: I32
    up: I32
    """The sibling that it hangs from, or else its parent."""
    size: I32
    best: I32
    """How many siblings hang here, and which of them the parent's player likes most."""
    sibling: I32
    """The next child of its parent, in order of their first trial."""
    last_child: I32


NODE_BYTES = size_of(Node)


@inline
def node_at(search: Search, place: int) -> Node:
    return view(part(search.heap, place, NODE_BYTES >> 3), Node)[0]


@inline
def joint_of(search: Search, place: int) -> Span[I32]:
    """The parent's arms that lead to a node, in order of issue."""
    words = view(bytes_from(search, place + (NODE_BYTES >> 3)), np.int32)
    return part(words, 0, node_at(search, place).units)


@inline
def arms_of(search: Search, node: Node) -> Span[Arm]:
    return arms_at(search, node.arms, node.arm_count)


@inline
def new_node(search: Search, units: int, born: int) -> int:
    """The place of a node without visits or links, for which there is room."""
    place = allocate(search, NODE_BYTES + 4 * units)
    node = node_at(search, place)
    fill(view(node, np.uint8), 0)
    node.units, node.born = units, born
    if place != ROOT:
        node_at(search, search.newest).newer = place
    search.newest = place
    return place


@scalar
def find(search: Search, parent: int, name: int) -> tuple[int, int, int]:
    """The child of this name, or `NOBODY`; the node that it hangs from; and on which side."""
    place, up, side, bits = node_at(search, parent).child, parent, 0, name & 0xFFFFFFFF
    while place != NOBODY and node_at(search, place).name != name:
        up, side, bits = place, bits & 1, bits >> 1
        place = where(side != 0, node_at(search, up).right, node_at(search, up).left)
    return place, up, side


@inline
def hang(search: Search, place: int, parent: int, up: int, side: int) -> None:
    node, above, family = node_at(search, place), node_at(search, up), node_at(search, parent)
    node.parent, node.up = parent, up
    if up == parent:
        family.child = place
    else:
        node_at(search, family.last_child).sibling = place
        above.left, above.right = (
            where(side == 0, place, above.left),
            where(side != 0, place, above.right),
        )
    family.last_child = place


@scalar
def nth_child(search: Search, top: int, n: int) -> int:
    while n > 0:
        node = node_at(search, top)
        size = node_at(search, node.left).size if node.left != NOBODY else 0
        top, n = (node.left, n - 1) if n <= size else (node.right, n - 1 - size)
    return top


@scalar
def most_promising(search: Search, parent: Node) -> int:
    """UCB1's child."""
    place, best, top = parent.child, parent.child, np.float32(-np.inf)
    log = floats.log(np.float32(parent.visits))
    while place != NOBODY:
        node = node_at(search, place)
        worth = _UCB_WEIGHT * (np.float32(1) + np.float32(parent.sign) * node.mean) / np.float32(2)
        bound = worth + math.sqrt(log / np.float32(node.visits))
        if bound > top:
            best, top = place, bound
        place = node.sibling
    return best


@scalar
def most_visited(search: Search) -> int:
    """The root's child with the most visits, the first on ties, or `NOBODY`."""
    place = best = node_at(search, ROOT).child
    while place != NOBODY:
        if node_at(search, place).visits > node_at(search, best).visits:
            best = place
        place = node_at(search, place).sibling
    return best


@scalar
def back_up(search: Search, leaf: int, value: F32) -> None:
    """Adds the value to every node from the leaf to the root, and to the arms between them."""
    place = leaf
    while True:
        node = node_at(search, place)
        node.visits += 1
        node.mean += (value - node.mean) / np.float32(node.visits)
        if place == ROOT:
            return
        parent = node_at(search, node.parent)
        arms, joint = arms_of(search, parent), joint_of(search, place)
        for i in range(len(joint)):
            arm = arms[joint[i]]
            arm.pulls += 1
            arm.mean += (value - arm.mean) / np.float32(arm.pulls)
        while place != node.parent:
            _rank(search, place, np.float32(parent.sign))
            place = node_at(search, place).up


@inline
def _rank(search: Search, place: int, sign: F32) -> None:
    """Brings one node's `size` and `best` up to date."""
    node = node_at(search, place)
    size, best, top = 1, place, sign * node.mean
    for side in range(2):
        below = node.right if side else node.left
        # A missing side is read as the node itself, which saves a branch and changes nothing.
        other = node_at(search, where(below != NOBODY, below, place))
        rival = where(below != NOBODY, other.best, place)
        score = sign * node_at(search, rival).mean
        wins = (score > top) | (score == top) & (rival < best)
        best, top = where(wins, rival, best), where(wins, score, top)
        size += where(below != NOBODY, other.size, 0)
    node.size, node.best = size, best
