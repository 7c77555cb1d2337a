"""NaiveMCTS (Ontañón, 2013): select, expand, play out and back up, in every lane at once."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float32, Int8, Int32

from jaxrts import backend, noise
from jaxrts.backend import item
from jaxrts.game import NO_ORDER, Game, Orders, discounted
from jaxrts.search import siblings
from jaxrts.search.arms import open_nodes
from jaxrts.search.descent import Stop, descend
from jaxrts.search.sampling import sample
from jaxrts.search.settings import Lanes
from jaxrts.search.siblings import CHILD, Index, Slot
from jaxrts.search.tree import (
    CLOSED,
    LEAF,
    OPPONENT,
    SEARCHER,
    Room,
    Tree,
    Trouble,
    at,
    fetch,
    plant,
    put,
    store,
    write,
)

fence = lax.optimization_barrier


@functools.partial(backend.jit, static_argnames="room")
def begin(
    game: Game, room: Room, data: Lanes, state: Any, number: Int32[Any, " B"]
) -> tuple[Lanes, Tree]:
    """Trees of just a root, which like every node first waits until somebody can act.

    Each gets a key of its own, from its game's key, the time, the player and its `number`.
    """
    key = noise.derive(noise.derive(data.key, data.start), 2 * number + data.player)
    state = game.advance(game.without_limit(state), key)
    tree = plant(room, state, _whose(game, state, data.player), data.tree is not None)
    rates = jnp.stack([data.epsilon_0, data.epsilon_l, data.epsilon_g, data.discount])
    trouble = jnp.where(((rates >= 0) & (rates <= 1)).all(axis=0), tree.trouble, int(Trouble.NAN))
    return data._replace(key=key), tree._replace(trouble=trouble)


@functools.partial(backend.jit, static_argnames=("room", "ucb"), donate_argnames="tree")
def grow(game: Game, room: Room, ucb: bool, data: Lanes, tree: Tree, done: int, until: int) -> Tree:
    """Runs iterations `done` to `until`, in place."""
    return lax.fori_loop(
        done, until, lambda i, tree: _iterate(game, room, ucb, data, tree, i), tree
    )


def _iterate(game: Game, room: Room, ucb: bool, data: Lanes, tree: Tree, number: Index) -> Tree:
    key = noise.derive(data.key, number)
    tree, stop, state = _select(game, room, ucb, data, tree, key)
    tree, leaf, state = _expand(game, room, data, tree, stop, state, number + 1, key)
    return _back_up(room, tree, leaf, _simulate(game, data, state, key))


def _select(
    game: Game, room: Room, ucb: bool, data: Lanes, tree: Tree, key: noise.Keys
) -> tuple[Tree, Stop, Any]:
    """Descends, and where that ends at a closed node, opens it and samples its first child."""
    lanes = len(data.player)
    seed = noise.seed(key, noise.Purpose.SEARCH, data.start)
    catalogue = game.catalogue(jax.eval_shape(fetch, tree.states, data.player))

    def descent(lane: Index) -> Stop:
        return descend(room, ucb, catalogue, data, tree, lane, item(seed, lane))

    stop = backend.each_lane(descent, lanes)
    sign, first_arm = at(tree.nodes.sign, stop.node), at(tree.nodes.first_arm, stop.node)
    closed, player = fence(((sign != LEAF) & (first_arm == CLOSED), _player(data, sign)))
    state = fetch(tree.states, stop.node)
    tree = open_nodes(game, room, tree, stop.node, closed, state, player, data.tree)

    def first_child(lane: Index) -> Any:
        node, wanted, epsilon_l, dice = (
            item(field, lane) for field in (stop.node, closed, data.epsilon_l, seed)
        )
        return sample(room, catalogue, tree, lane, node, wanted, epsilon_l, noise.bits(dice, -1))

    slot = Slot(stop.node, jnp.full(lanes, CHILD, jnp.int32), stop.slot.node)
    joint, slot = _where(closed, (backend.each_lane(first_child, lanes), slot), stop[3:])
    return tree, Stop(stop.node, stop.depth, stop.grows | closed, joint, slot), state


def _expand(
    game: Game,
    room: Room,
    data: Lanes,
    tree: Tree,
    stop: Stop,
    state: Any,
    new: Index,
    key: noise.Keys,
) -> tuple[Tree, Int32[Array, " B"], Any]:
    """Makes node `new` in the lanes that grow. Gives each lane's leaf and its game."""
    nodes = tree.nodes
    arms = jnp.where(stop.grows[:, None], stop.joint.arms, room.width)
    player = _player(data, at(nodes.sign, stop.node))
    orders = to_orders(game, state, choices(room, tree, stop.node, arms))
    state = game.advance(game.commit(state, player, orders), key)
    sign = jnp.where(stop.depth + 1 < data.depth, _whose(game, state, data.player), LEAF)
    tree = tree._replace(
        nodes=nodes._replace(
            sign=put(nodes.sign, new, fence(sign)),
            parent=put(nodes.parent, new, jnp.where(stop.grows, stop.node, -1)),
            joint=put(nodes.joint, new, arms),
        ),
        links=siblings.hang(tree.links, new, stop.slot, stop.joint.name, stop.grows),
        states=store(tree.states, new, state),
    )
    return tree, jnp.where(stop.grows, new, stop.node), state


def _simulate(game: Game, data: Lanes, state: Any, key: noise.Keys) -> Float32[Array, " B"]:
    state = game.playout(state, data.playout, key, data.playout_cycles)
    value = game.evaluate(state, data.player, data.evaluation)
    if data.value is not None:
        value = jnp.where(game.status(state).running, data.value(state, data.player), value)
    return fence(discounted(value, data.discount, game.clock(state) - data.start))


def _back_up(room: Room, tree: Tree, leaf: Int32[Array, " B"], value: Float32[Array, " B"]) -> Tree:
    """Adds the value to every node from the leaf to the root, and to the arms between them."""
    nodes, arms = tree.nodes, tree.arms
    trouble = tree.trouble | jnp.where(jnp.isfinite(value), 0, int(Trouble.NAN))

    def add(counts: Array, means: Array, index: Array, value: Array) -> tuple[Array, Array]:
        count, mean = at(counts, index) + 1, at(means, index)
        count, mean = fence((count, mean + (value - mean) / count))
        return write(counts, index, count), write(means, index, mean)

    def climb(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        node, visits, mean, pulls, arm_mean = carry
        parent = jnp.where(node >= 0, at(nodes.parent, node), -1)
        joint = at(nodes.joint, node).astype(jnp.int32)
        used = (parent >= 0)[:, None] & (joint < room.width)
        arm = fence(jnp.where(used, at(nodes.first_arm, parent)[:, None] + joint, -1))
        return parent, *add(visits, mean, node, value), *add(pulls, arm_mean, arm, value[:, None])

    start: tuple[Array, ...] = leaf, nodes.visits, nodes.mean, arms.pulls, arms.mean
    _, visits, mean, pulls, arm_mean = lax.while_loop(lambda c: (c[0] >= 0).any(), climb, start)
    nodes = nodes._replace(visits=visits, mean=mean)
    return tree._replace(
        nodes=nodes,
        links=siblings.refresh(tree.links, nodes, leaf),
        arms=arms._replace(pulls=pulls, mean=arm_mean),
        trouble=trouble,
    )


def choices(
    room: Room, tree: Tree, node: Int32[Array, " B"], arms: Int32[Array, "B ..."]
) -> Int32[Array, "B ..."]:
    """`unit * A + order` of arms of a node, and -1 for the padding."""
    first = at(tree.nodes.first_arm, node).reshape(-1, *[1] * (arms.ndim - 1))
    return jnp.where(arms < room.width, at(tree.arms.choice, first + arms), -1)


def to_orders(game: Game, state: Any, chosen: Int32[Array, "B K"]) -> Orders:
    """Lists of choices, in order of issue, as the game's orders."""
    units, orders = game.catalogue(state).cell.shape
    unit = jnp.where(chosen >= 0, chosen // orders, -1)
    entry = chosen % orders + orders * lax.broadcasted_iota(jnp.int32, chosen.shape, 1)
    entry = fence(fence(write(jnp.full((len(chosen), units), -1, jnp.int32), unit, entry)).T)
    return Orders(jnp.where(entry >= 0, entry % orders, NO_ORDER), entry // orders + 1)


def _whose(game: Game, state: Any, player: Int32[Array, " B"]) -> Int8[Array, " B"]:
    mover = jnp.where(game.acting(state, player).any(axis=0), SEARCHER, OPPONENT)
    return jnp.where(game.status(state).running, mover, LEAF).astype(jnp.int8)


def _player(data: Lanes, sign: Int8[Array, " B"]) -> Int32[Array, " B"]:
    return jnp.where(sign == OPPONENT, 1 - data.player, data.player)


def _where(lanes: Bool[Array, " B"], yes: Any, no: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(lanes, a.T, b.T).T, yes, no)
