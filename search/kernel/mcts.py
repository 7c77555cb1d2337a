"""NaiveMCTS on one tree: select, expand, play out and back up."""

import numpy as np

from jaxrts.compute.noise import Purpose
from jaxrts.compute.scalar import game, noise
from jaxrts.compute.scalar.bits import is_raised
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import F32, copy
from jaxrts.search.kernel.interface import Failure
from jaxrts.search.kernel.model import (
    NOBODY,
    Search,
    bytes_from,
    count_step,
    has_room,
    keep_position,
    new_arms,
    room_to_open,
    simulate,
)
from jaxrts.search.kernel.sampling import sample
from jaxrts.search.kernel.tree import (
    NODE_BYTES,
    ROOT,
    Node,
    arms_of,
    back_up,
    find,
    hang,
    joint_of,
    most_promising,
    new_node,
    node_at,
    nth_child,
)
from jaxrts.search.tree import LEAF, OPPONENT, SEARCHER


@scalar
def grow(search: Search, simulator: object, key: int, number: int) -> None:
    """Searches from the simulator's position, as that position's tree of this number.

    It runs at least one iteration, and stops early if the flag is raised or the search fails.
    """
    search.key = noise.derive(noise.derive(key, search.start), 2 * number + search.player)
    game.drop_limit(simulator)
    game.advance(simulator, search.key)
    root, rates = node_at(search, new_node(search, 0, 0)), search.rates[0]
    root.sign = _whose(search, simulator)
    for rate in (rates.epsilon_0, rates.epsilon_l, rates.epsilon_g, rates.discount):
        if not 0 <= rate <= 1:
            search.failure = Failure.NOT_A_NUMBER.value
    if has_room(search, game.snapshot_size(simulator)):
        root.position = keep_position(search, simulator)
    for iteration in range(search.settings[0].steps):
        if search.failure or (iteration and is_raised(search.flag)):
            return
        _iterate(search, simulator, iteration)
        count_step(search)


@scalar
def go_to(search: Search, simulator: object, place: int) -> None:
    """Puts a node's position in the simulator: from its own copy, or else from its parent's."""
    node = node_at(search, place)
    if node.position != NOBODY:
        game.restore(simulator, bytes_from(search, node.position))
    else:
        game.restore(simulator, bytes_from(search, node_at(search, node.parent).position))
        _follow(search, simulator, place)


@scalar
def _follow(search: Search, simulator: object, place: int) -> None:
    """Goes from a node's parent to the node."""
    node, joint = node_at(search, place), joint_of(search, place)
    arms = arms_of(search, node_at(search, node.parent))
    for i in range(len(joint)):
        game.give(simulator, arms[joint[i]], i, len(joint))
    game.advance(simulator, noise.derive(search.key, node.born - 1))


@scalar
def _iterate(search: Search, simulator: object, iteration: int) -> None:
    key = noise.derive(search.key, iteration)
    seed = noise.seed(key, Purpose.SEARCH.value, search.start)
    place, depth, up, side, units, name = ROOT, 0, NOBODY, 0, 0, 0
    node = node_at(search, place)
    while node.sign != LEAF and node.arms != NOBODY:
        dice = noise.bits(seed, depth)
        if node.child == NOBODY or _chance(dice, 0) < search.rates[0].epsilon_0:
            units, name = sample(search, node, noise.bits(dice, 3))
            child, up, side = find(search, place, name)
            if child == NOBODY:
                break
        else:
            child = _exploit(search, node, dice)
        place, node, depth = child, node_at(search, child), depth + 1
    go_to(search, simulator, place)
    if node.sign != LEAF:
        if node.arms == NOBODY:
            if not _open(search, simulator, node):
                return
            (units, name), up = sample(search, node, noise.bits(seed, -1)), place
        if not has_room(search, NODE_BYTES + 4 * units + 8):
            return
        parent, place = place, new_node(search, units, iteration + 1)
        copy(joint_of(search, place), search.joint, units)
        hang(search, place, parent, up, side)
        _follow(search, simulator, place)
        node = node_at(search, place)
        node.name = name
        node.sign = _whose(search, simulator) if depth + 1 < search.settings[0].depth else LEAF
    back_up(search, place, simulate(search, simulator, key))


@inline
def _exploit(search: Search, node: Node, dice: int) -> int:
    if search.settings[0].ucb:
        return most_promising(search, node)
    top = node_at(search, node.child)
    if _chance(dice, 1) < search.rates[0].epsilon_g:
        n = min(int(_chance(dice, 2) * np.float32(top.size)), top.size - 1)
        return nth_child(search, node.child, n)
    return top.best


@inline
def _open(search: Search, simulator: object, node: Node) -> bool:
    """Keeps the node's position, which the simulator holds, and lists its arms."""
    player = search.player if node.sign == SEARCHER else 1 - search.player
    if has_room(search, room_to_open(simulator, player)):
        if node.position == NOBODY:
            node.position = keep_position(search, simulator)
        node.arms, node.arm_count = new_arms(search, simulator, player)
        node.funds = game.funds(simulator, player)
    return not search.failure


@inline
def _whose(search: Search, simulator: object) -> int:
    if not game.is_running(simulator):
        return LEAF
    return SEARCHER if game.can_act(simulator, search.player) else OPPONENT


@inline
def _chance(dice: int, purpose: int) -> F32:
    return noise.unit_interval(noise.bits(dice, purpose))
