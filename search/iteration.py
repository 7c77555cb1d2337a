"""NaiveMCTS (Ontañón, 2013): select, expand, play out and back up, in every lane at once."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float32, Int8, Int32

from jaxrts.compute import backend, noise
from jaxrts.compute.backend import item
from jaxrts.compute.loops import barrier, while_any
from jaxrts.game import NO_ORDER, Game, Orders, discounted
from jaxrts.search import siblings
from jaxrts.search.arms import open_nodes
from jaxrts.search.sampling import sample
from jaxrts.search.selection import Selection, descend
from jaxrts.search.settings import SearchParams
from jaxrts.search.siblings import CHILD, Index, Slot
from jaxrts.search.tree import (
    CLOSED,
    LEAF,
    OPPONENT,
    SEARCHER,
    Capacity,
    Fault,
    Tree,
    at,
    fetch,
    new_trees,
    put,
    store,
    write,
)


@functools.partial(backend.jit, static_argnames="capacity")
def init_trees(
    game: Game, capacity: Capacity, params: SearchParams, state: Any, number: Int32[Any, " B"]
) -> tuple[SearchParams, Tree]:
    """Makes trees of only a root, whose game is advanced until somebody can act.

    Each gets a key of its own, from its game's key, the time, the player and its `number`.
    """
    key = noise.derive(noise.derive(params.key, params.start), 2 * number + params.player)
    state = game.advance(game.without_limit(state), key)
    tree = new_trees(
        capacity, state, _sign_to_move(game, state, params.player), params.tree is not None
    )
    rates = jnp.stack([params.epsilon_0, params.epsilon_l, params.epsilon_g, params.discount])
    fault = jnp.where(((rates >= 0) & (rates <= 1)).all(axis=0), tree.fault, int(Fault.NAN))
    return params._replace(key=key), tree._replace(fault=fault)


@functools.partial(backend.jit, static_argnames=("capacity", "ucb"), donate_argnames="tree")
def grow(
    game: Game,
    capacity: Capacity,
    ucb: bool,
    params: SearchParams,
    tree: Tree,
    done: int,
    until: int,
) -> Tree:
    """Runs iterations `done` to `until`, in place."""
    return lax.fori_loop(
        done, until, lambda i, tree: _iterate(game, capacity, ucb, params, tree, i), tree
    )


def _iterate(
    game: Game, capacity: Capacity, ucb: bool, params: SearchParams, tree: Tree, number: Index
) -> Tree:
    key = noise.derive(params.key, number)
    tree, selection, state = _select(game, capacity, ucb, params, tree, key)
    tree, leaf, state = _expand(game, capacity, params, tree, selection, state, number + 1, key)
    return _back_up(capacity, tree, leaf, _simulate(game, params, state, key))


def _select(
    game: Game, capacity: Capacity, ucb: bool, params: SearchParams, tree: Tree, key: noise.Keys
) -> tuple[Tree, Selection, Any]:
    """Descends, and where that ends at a closed node, opens it and samples its first child."""
    lanes = len(params.player)
    seed = noise.seed(key, noise.Purpose.SEARCH, params.start)
    catalogue = game.catalogue(jax.eval_shape(fetch, tree.states, params.player))

    def descent(lane: Index) -> Selection:
        return descend(capacity, ucb, catalogue, params, tree, lane, item(seed, lane))

    selection = backend.each_lane(descent, lanes)
    sign, first_arm = at(tree.nodes.sign, selection.node), at(tree.nodes.first_arm, selection.node)
    closed, player = barrier(((sign != LEAF) & (first_arm == CLOSED), _player(params, sign)))
    state = fetch(tree.states, selection.node)
    tree = open_nodes(game, capacity, tree, selection.node, closed, state, player, params.tree)

    def first_child(lane: Index) -> Any:
        node, wanted, epsilon_l, bits = (
            item(field, lane) for field in (selection.node, closed, params.epsilon_l, seed)
        )
        return sample(
            capacity, catalogue, tree, lane, node, wanted, epsilon_l, noise.bits(bits, -1)
        )

    slot = Slot(selection.node, jnp.full(lanes, CHILD, jnp.int32), selection.slot.node)
    joint, slot = _where(closed, (backend.each_lane(first_child, lanes), slot), selection[3:])
    return (
        tree,
        Selection(selection.node, selection.depth, selection.grows | closed, joint, slot),
        state,
    )


def _expand(
    game: Game,
    capacity: Capacity,
    params: SearchParams,
    tree: Tree,
    selection: Selection,
    state: Any,
    new: Index,
    key: noise.Keys,
) -> tuple[Tree, Int32[Array, " B"], Any]:
    """Makes node `new` in the lanes that grow. Gives each lane's leaf and its game."""
    nodes = tree.nodes
    arms = jnp.where(selection.grows[:, None], selection.joint.arms, capacity.width)
    player = _player(params, at(nodes.sign, selection.node))
    orders = to_orders(game, state, choices(capacity, tree, selection.node, arms))
    state = game.advance(game.commit(state, player, orders), key)
    sign = jnp.where(
        selection.depth + 1 < params.depth, _sign_to_move(game, state, params.player), LEAF
    )
    tree = tree._replace(
        nodes=nodes._replace(
            sign=put(nodes.sign, new, barrier(sign)),
            parent=put(nodes.parent, new, jnp.where(selection.grows, selection.node, -1)),
            joint=put(nodes.joint, new, arms),
        ),
        links=siblings.insert(
            tree.links, new, selection.slot, selection.joint.name, selection.grows
        ),
        states=store(tree.states, new, state),
    )
    return tree, jnp.where(selection.grows, new, selection.node), state


def _simulate(
    game: Game, params: SearchParams, state: Any, key: noise.Keys
) -> Float32[Array, " B"]:
    """Plays out each leaf, and gives its discounted value for the searching player."""
    state = game.playout(state, params.playout, key, params.playout_cycles)
    value = game.evaluate(state, params.player, params.evaluation)
    if params.value is not None:
        value = jnp.where(game.status(state).running, params.value(state, params.player), value)
    return barrier(discounted(value, params.discount, game.clock(state) - params.start))


def _back_up(
    capacity: Capacity, tree: Tree, leaf: Int32[Array, " B"], value: Float32[Array, " B"]
) -> Tree:
    """Adds the value to every node from the leaf to the root, and to the arms between them."""
    nodes, arms = tree.nodes, tree.arms
    fault = tree.fault | jnp.where(jnp.isfinite(value), 0, int(Fault.NAN))

    def add(counts: Array, means: Array, index: Array, value: Array) -> tuple[Array, Array]:
        count, mean = at(counts, index) + 1, at(means, index)
        count, mean = barrier((count, mean + (value - mean) / count))
        return write(counts, index, count), write(means, index, mean)

    def climb(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        node, visits, mean, pulls, arm_mean = carry
        parent = jnp.where(node >= 0, at(nodes.parent, node), -1)
        joint = at(nodes.joint, node).astype(jnp.int32)
        used = (parent >= 0)[:, None] & (joint < capacity.width)
        arm = barrier(jnp.where(used, at(nodes.first_arm, parent)[:, None] + joint, -1))
        return parent, *add(visits, mean, node, value), *add(pulls, arm_mean, arm, value[:, None])

    start: tuple[Array, ...] = leaf, nodes.visits, nodes.mean, arms.pulls, arms.mean
    _, visits, mean, pulls, arm_mean = while_any(lambda c: c[0] >= 0, climb, start, passes=8)
    nodes = nodes._replace(visits=visits, mean=mean)
    return tree._replace(
        nodes=nodes,
        links=siblings.refresh(tree.links, nodes, leaf),
        arms=arms._replace(pulls=pulls, mean=arm_mean),
        fault=fault,
    )


def choices(
    capacity: Capacity, tree: Tree, node: Int32[Array, " B"], arms: Int32[Array, "B ..."]
) -> Int32[Array, "B ..."]:
    """Looks up `unit * A + order` for some arms of a node. Padding gives -1."""
    first = at(tree.nodes.first_arm, node).reshape(-1, *[1] * (arms.ndim - 1))
    return jnp.where(arms < capacity.width, at(tree.arms.choice, first + arms), -1)


def to_orders(game: Game, state: Any, chosen: Int32[Array, "B K"]) -> Orders:
    """Turns lists of `choices`, in order of issue, into the game's orders."""
    units, orders = game.catalogue(state).cell.shape
    unit = jnp.where(chosen >= 0, chosen // orders, -1)
    entry = chosen % orders + orders * lax.broadcasted_iota(jnp.int32, chosen.shape, 1)
    entry = barrier(barrier(write(jnp.full((len(chosen), units), -1, jnp.int32), unit, entry)).T)
    return Orders(jnp.where(entry >= 0, entry % orders, NO_ORDER), entry // orders + 1)


def _sign_to_move(game: Game, state: Any, player: Int32[Array, " B"]) -> Int8[Array, " B"]:
    """Who moves at a node: the searcher if it can, else the opponent, or `LEAF` at the end."""
    mover = jnp.where(game.acting(state, player).any(axis=0), SEARCHER, OPPONENT)
    return jnp.where(game.status(state).running, mover, LEAF).astype(jnp.int8)


def _player(params: SearchParams, sign: Int8[Array, " B"]) -> Int32[Array, " B"]:
    return jnp.where(sign == OPPONENT, 1 - params.player, params.player)


def _where(lanes: Bool[Array, " B"], yes: Any, no: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(lanes, a.T, b.T).T, yes, no)
