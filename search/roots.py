"""Reads a search's result from its roots. Axes: `C` children, `T` trees of one position."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float32, Int16, Int32, UInt32

from jaxrts.compute import backend
from jaxrts.game import BROKEN, NO_ORDER, Game, Orders
from jaxrts.search.iteration import choices, to_orders
from jaxrts.search.tree import ROOT, Capacity, Tree, at, write


class Children(NamedTuple):
    """The joint orders tried at the root, in the order of their first trial.

    Entries past a game's last child have no visits.
    """

    order: Int16[Array, "U C *batch"]
    visits: Int32[Array, "C *batch"]
    mean: Float32[Array, "C *batch"]


class Result(NamedTuple):
    """What a search found. Values are discounted, and for the searching player."""

    orders: Orders
    """Those of the most visited child; none if the player has no idle unit."""
    value: Float32[Array, "*batch"]
    """The mean over all iterations."""
    iterations: Int32[Array, "*batch"]
    """How many were run, over all of the position's trees."""
    children: Children | None


class Roots(NamedTuple):
    """Roots and their children. Any entry of `C` may be unused, and then has no visits."""

    name: UInt32[Array, "B C 2"]
    choices: Int32[Array, "B C K"]
    visits: Int32[Array, "B C"]
    mean: Float32[Array, "B C"]
    value: Float32[Array, " B"]
    iterations: Int32[Array, " B"]
    unusable: Bool[Array, " B"]


@jax.jit
def most_children(tree: Tree) -> Int32[Array, ""]:
    return (tree.nodes.parent == ROOT).sum(axis=1).max()


@functools.partial(backend.jit, static_argnames=("capacity", "width"))
def roots_of(capacity: Capacity, tree: Tree, width: int) -> Roots:
    """Extracts each root and up to `width` of its children."""
    nodes, marked = tree.nodes, tree.nodes.parent == ROOT
    # For a GPU, JAX 0.12 lowers `cumsum` to a loop that counts in 64 bits.
    counted = jax.lax.associative_scan(jnp.add, marked.astype(jnp.int32), axis=1)
    place = jnp.where(marked, counted - 1, -1)
    numbers = jax.lax.broadcasted_iota(jnp.int32, place.shape, 1)
    node = write(jnp.full((len(place), width), ROOT, jnp.int32), place, numbers)
    child = node != ROOT
    arms = jnp.where(child[..., None], at(nodes.joint, node).astype(jnp.int32), capacity.width)
    return Roots(
        at(tree.links.name, node),
        choices(capacity, tree, jnp.full(len(child), ROOT), arms),
        jnp.where(child, at(nodes.visits, node), 0),
        jnp.where(child, at(nodes.mean, node), 0),
        nodes.mean[:, ROOT],
        nodes.visits[:, ROOT],
        tree.fault != 0,
    )


@functools.partial(jax.jit, static_argnames="trees")
def pooled(roots: Roots, trees: int) -> Roots:
    """Merges every `trees` consecutive roots into one, with equal joint orders as one child."""

    def pool(r: Roots) -> Roots:
        name, chosen, visits, mean = (
            field.swapaxes(0, 1).reshape(-1, *field.shape[2:]) for field in r[:4]
        )
        by_name = jnp.lexsort((visits == 0, name[:, 0], name[:, 1]))
        name_in_order = name[by_name]
        leads = (name_in_order != jnp.roll(name_in_order, 1, axis=0)).any(axis=1)
        leader = by_name[jax.lax.cummax(jnp.where(leads, jnp.arange(len(leads)), 0))]
        count = jnp.zeros_like(visits).at[leader].add(visits[by_name])
        total = _sums_at(leader, leads, (visits * mean)[by_name])
        iterations = r.iterations.sum(dtype=jnp.int32)
        value = (r.value * r.iterations).sum() / iterations
        mean = total / jnp.maximum(count, 1)
        return Roots(name, chosen, count, mean, value, iterations, r.unusable.any())

    grouped = jax.tree.map(lambda field: field.reshape(-1, trees, *field.shape[1:]), roots)
    return jax.vmap(pool)(grouped)


def _sums_at(
    leader: Int32[Array, " n"], leads: Bool[Array, " n"], values: Float32[Array, " n"]
) -> Float32[Array, " n"]:
    """Each run of values, begun by one that `leads`, summed at its `leader`."""
    if backend.on_cpu():
        return jnp.zeros_like(values).at[leader].add(values)

    def joined(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
        return a[0] | b[0], jnp.where(b[0], b[1], a[1] + b[1])

    # A GPU scatters in no fixed order, so only each run's whole sum is scattered.
    _, running = jax.lax.associative_scan(joined, (leads, values))
    place = jnp.where(jnp.append(leads[1:], True), leader, len(values))
    return jnp.zeros_like(values).at[place].set(running, mode="drop")


@functools.partial(backend.jit, static_argnames="children")
def to_result(
    game: Game, roots: Roots, state: Any, player: Int32[Array, " B"], children: bool
) -> Result:
    """Chooses each root's most visited child. A faulty tree gives `BROKEN` orders and NaN."""
    orders = to_orders(game, state, at(roots.choices, roots.visits.argmax(axis=1)))
    order = jnp.where(game.acting(state, player), orders.order, NO_ORDER)
    return Result(
        orders._replace(order=jnp.where(roots.unusable, BROKEN, order)),
        jnp.where(roots.unusable, jnp.nan, roots.value),
        roots.iterations,
        _children(game, roots, state) if children else None,
    )


def _children(game: Game, roots: Roots, state: Any) -> Children:
    used_first = jnp.argsort(roots.visits == 0, axis=1)
    visits, mean, chosen = (
        at(field, used_first) for field in (roots.visits, roots.mean, roots.choices)
    )
    chosen = jnp.where(visits[..., None] > 0, chosen, -1)
    order = to_orders(game, state, chosen.reshape(-1, chosen.shape[-1])).order.astype(jnp.int16)
    return Children(order.reshape(-1, *visits.shape).swapaxes(1, 2), visits.T, mean.T)
