"""The selection step of MCTS: from the root down to the node to expand or play out."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from jaxrts.compute import loops, noise
from jaxrts.compute.backend import item
from jaxrts.game import Catalogue, select
from jaxrts.search import siblings
from jaxrts.search.sampling import JointOrder, empty_joint_order, sample
from jaxrts.search.settings import SearchParams
from jaxrts.search.siblings import CHILD, Index, Slot
from jaxrts.search.tree import CLOSED, LEAF, NO_NODE, ROOT, Capacity, Nodes, Tree

_UCB_WEIGHT = 0.05


class Selection(NamedTuple):
    """Where a descent ends: at a leaf, at a closed node, or at the parent of a new child."""

    node: Index
    depth: Index
    grows: Bool[Array, ""]
    """Whether `joint` is a new child, to be inserted at `slot`."""
    joint: JointOrder
    slot: Slot


def descend(
    capacity: Capacity,
    ucb: bool,
    catalogue: Catalogue,
    params: SearchParams,
    tree: Tree,
    lane: Index,
    seed: noise.Bits,
) -> Selection:
    """Selects a node in one lane's tree, which it only reads."""
    nodes, links = tree.nodes, tree.links

    def goes_on(selection: Selection) -> Bool[Array, ""]:
        inner = item(nodes.sign, lane, selection.node) != LEAF
        return inner & ~selection.grows & (item(nodes.first_arm, lane, selection.node) != CLOSED)

    def step(selection: Selection) -> Selection:
        node, bits = selection.node, noise.bits(seed, selection.depth)
        top = item(links.down, lane, node, CHILD)

        def chance(purpose: int) -> Array:
            return noise.unit_interval(noise.bits(bits, purpose))

        def exploit() -> Selection:
            if ucb:
                child = _ucb_child(nodes, lane, node)
            else:
                size = item(links.size, lane, top)
                at_random = chance(1) < item(params.epsilon_g, lane)
                n = jnp.minimum((chance(2) * size).astype(jnp.int32), size - 1)
                drawn = siblings.nth(links, lane, top, jnp.where(at_random, n, 0))
                child = jnp.where(at_random, drawn, item(links.best, lane, top))
            return selection._replace(node=child, depth=selection.depth + 1)

        def explore() -> Selection:
            epsilon_l = item(params.epsilon_l, lane)
            joint = sample(
                capacity, catalogue, tree, lane, node, explores, epsilon_l, noise.bits(bits, 3)
            )
            slot = siblings.find(links, lane, node, joint.name)
            new = slot.node == NO_NODE
            return Selection(
                jnp.where(new, node, slot.node), selection.depth + ~new, new, joint, slot
            )

        explores = goes_on(selection) & (
            (top == NO_NODE) | (chance(0) < item(params.epsilon_0, lane))
        )
        return select(explores, explore(), exploit())

    zero = jnp.int32(0)
    root = Selection(
        jnp.int32(ROOT), zero, jnp.bool(False), empty_joint_order(capacity), Slot(zero, zero, zero)
    )
    return loops.while_any(goes_on, step, root, passes=4)


def _ucb_child(nodes: Nodes, lane: Index, node: Index) -> Index:
    """The child with the highest UCB1 bound. Each visit moves all bounds, so all are computed."""
    visits, mean = item(nodes.visits, lane), item(nodes.mean, lane)
    worth = _UCB_WEIGHT * (1 + item(nodes.sign, lane, node) * mean) / 2
    bound = worth + jnp.sqrt(jnp.log(item(visits, node).astype(jnp.float32)) / visits)
    bound = jnp.where(item(nodes.parent, lane) == node, bound, -jnp.inf)
    numbers = np.arange(len(bound), dtype=np.int32)
    return jnp.where(bound == bound.max(), numbers, len(bound) - 1).min()
