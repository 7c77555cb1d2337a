"""Selection: from the root down to the node that an iteration expands or plays out."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool

from jaxrts import noise
from jaxrts.backend import item
from jaxrts.game import Catalogue, select
from jaxrts.search import siblings
from jaxrts.search.sampling import Joint, no_joint, sample
from jaxrts.search.settings import Lanes
from jaxrts.search.siblings import CHILD, Index, Slot
from jaxrts.search.tree import CLOSED, LEAF, NOBODY, ROOT, Nodes, Room, Tree

_UCB_WEIGHT = 0.05


class Stop(NamedTuple):
    """Where a descent ends: at a leaf, at a closed node, or at the parent of a new child."""

    node: Index
    depth: Index
    grows: Bool[Array, ""]
    """Whether `joint` is a new child, to hang in `slot`."""
    joint: Joint
    slot: Slot


def descend(
    room: Room,
    ucb: bool,
    catalogue: Catalogue,
    data: Lanes,
    tree: Tree,
    lane: Index,
    seed: noise.Bits,
) -> Stop:
    """One lane's descent. It only reads the tree."""
    nodes, links = tree.nodes, tree.links

    def goes_on(stop: Stop) -> Bool[Array, ""]:
        inner = item(nodes.sign, lane, stop.node) != LEAF
        return inner & ~stop.grows & (item(nodes.first_arm, lane, stop.node) != CLOSED)

    def step(stop: Stop) -> Stop:
        node, dice = stop.node, noise.bits(seed, stop.depth)
        top = item(links.down, lane, node, CHILD)

        def chance(purpose: int) -> Array:
            return noise.unit_interval(noise.bits(dice, purpose))

        def exploit() -> Stop:
            if ucb:
                child = _most_promising(nodes, lane, node)
            else:
                size = item(links.size, lane, top)
                at_random = chance(1) < item(data.epsilon_g, lane)
                n = jnp.minimum((chance(2) * size).astype(jnp.int32), size - 1)
                drawn = siblings.nth(links, lane, top, jnp.where(at_random, n, 0))
                child = jnp.where(at_random, drawn, item(links.best, lane, top))
            return stop._replace(node=child, depth=stop.depth + 1)

        def explore() -> Stop:
            epsilon_l = item(data.epsilon_l, lane)
            joint = sample(
                room, catalogue, tree, lane, node, explores, epsilon_l, noise.bits(dice, 3)
            )
            slot = siblings.find(links, lane, node, joint.name)
            new = slot.node == NOBODY
            return Stop(jnp.where(new, node, slot.node), stop.depth + ~new, new, joint, slot)

        explores = goes_on(stop) & ((top == NOBODY) | (chance(0) < item(data.epsilon_0, lane)))
        return select(explores, explore(), exploit())

    zero = jnp.int32(0)
    root = Stop(jnp.int32(ROOT), zero, jnp.bool(False), no_joint(room), Slot(zero, zero, zero))
    return lax.while_loop(goes_on, step, root)


def _most_promising(nodes: Nodes, lane: Index, node: Index) -> Index:
    """UCB1's child. Every child's bound moves with each visit, so this reads the whole tree."""
    visits, mean = item(nodes.visits, lane), item(nodes.mean, lane)
    worth = _UCB_WEIGHT * (1 + item(nodes.sign, lane, node) * mean) / 2
    bound = worth + jnp.sqrt(jnp.log(item(visits, node).astype(jnp.float32)) / visits)
    bound = jnp.where(item(nodes.parent, lane) == node, bound, -jnp.inf)
    numbers = np.arange(len(bound), dtype=np.int32)
    return jnp.where(bound == bound.max(), numbers, len(bound) - 1).min()
