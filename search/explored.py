"""A whole search tree as NumPy arrays, for inspection. Axis: `N` nodes."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float32, Int

from jaxrts.search.tree import ROOT, Tree


class Explored(NamedTuple):
    """The nodes of a search tree. The root is node 0, and has parent -1."""

    states: Any
    """The games at the nodes, as one batch."""
    parent: Int[np.ndarray, " N"]
    visits: Int[np.ndarray, " N"]
    mean: Float32[np.ndarray, " N"]
    line: list[int]
    """The principal line: the root, its most visited child, and so on."""


def explored(tree: Tree) -> Explored:
    """The first tree of a batch, without its unused nodes."""
    nodes = jax.tree.map(lambda field: np.asarray(field)[0], tree.nodes)
    used = np.flatnonzero(nodes.visits)
    states = jax.tree.map(lambda field: np.moveaxis(np.asarray(field)[0, used], 0, -1), tree.states)
    return from_nodes(states, nodes.parent, nodes.visits, nodes.mean)


def from_nodes(states: Any, parent: np.ndarray, visits: np.ndarray, mean: np.ndarray) -> Explored:
    """Builds an `Explored` from the fields of all nodes, and the games at the visited ones."""
    used = np.flatnonzero(visits)
    parent = np.where(used == ROOT, -1, np.searchsorted(used, parent[used]))
    visits, line = visits[used], [ROOT]
    while (children := np.flatnonzero(parent == line[-1])).size:
        line.append(int(children[visits[children].argmax()]))
    return Explored(states, parent, visits, mean[used], line)
