"""The operations of the search's kernel. `host` shows their inputs and outputs.

The first two inputs are the flag that stops a call and its count of steps. The last are the game's.
"""

from collections.abc import Callable
from types import ModuleType

import numpy as np

from jaxrts.compute.scalar import game
from jaxrts.compute.scalar.bits import is_raised, quotient
from jaxrts.compute.scalar.entry import Call, argument, result
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.game import TAKEN, Arm
from jaxrts.compute.scalar.memory import I32, Span, fill, part, size_of, view
from jaxrts.compute.scalar.threads import own_jobs
from jaxrts.search.kernel import flat
from jaxrts.search.kernel.interface import SEARCHER_INPUTS, Failure, Method, Task
from jaxrts.search.kernel.mcts import go_to, grow
from jaxrts.search.kernel.model import (
    NOBODY,
    Search,
    Settings,
    arms_at,
    bytes_from,
    has_room,
    new_arms,
    prepare,
    room_to_open,
)
from jaxrts.search.kernel.tree import ROOT, arms_of, joint_of, most_visited, node_at

_LANES, _NUMBERS, _PLAYERS, _KEYS, _SEARCHER = range(2, 7)
_SEARCH_BYTES = size_of(Search)
_LEAST_HEAP = 1024


def kernel(rules: ModuleType) -> tuple[Callable[[Call], None], int]:
    """The search's kernel for the game whose scalar functions are in `rules`."""
    game.bind(rules)
    simulator_type, fixed = rules.Simulator, _SEARCH_BYTES + size_of(rules.Simulator)

    @scalar
    def run(call: Call) -> None:
        space = call.workspace
        search = view(space, Search)[0]
        simulator = view(part(space, _SEARCH_BYTES, fixed - _SEARCH_BYTES), simulator_type)[0]
        search.heap = view(part(space, fixed, len(space) - fixed), np.int64)
        search.flag, search.done = argument(call, 0), view(argument(call, 1), np.int64)
        if call.is_first:
            fill(search.taken, 0)
            search.taken[TAKEN] = 1
        game.attach(simulator, call)
        if call.operation == Task.MATCHES.value:
            _matches(search, simulator, call)
        else:
            _searches(search, simulator, call)

    return run, fixed + _LEAST_HEAP


@scalar
def _searches(search: Search, simulator: object, call: Call) -> None:
    """The first output has a row for each search: its problem, failure, steps and children."""
    lanes, numbers = (
        view(argument(call, _LANES), np.int32),
        view(argument(call, _NUMBERS), np.int32),
    )
    reports, lists = view(result(call, 0), np.int32), view(result(call, 1), np.int32)
    places = quotient(len(lists), 2 * len(lanes))
    for job in own_jobs(call, len(lanes)):
        lane, report = lanes[job], part(reports, 4 * job, 4)
        order, rank = (
            part(lists, 2 * job * places, places),
            part(lists, (2 * job + 1) * places, places),
        )
        fill(report, 0)
        fill(order, 255)
        fill(rank, 0)
        report[0], key = game.load(simulator, lane), view(argument(call, _KEYS), np.int64)[lane]
        search.player = view(argument(call, _PLAYERS), np.int32)[lane] != 0
        prepare(search, simulator, call, _SEARCHER, lane)
        if call.operation == Task.FLAT.value:
            _flat(search, simulator, call, key, numbers[job], report, order)
        else:
            can_act = game.can_act(simulator, search.player)
            grow(search, simulator, key, numbers[job])
            root, best = node_at(search, ROOT), most_visited(search)
            report[2], view(result(call, 2), np.float32)[job] = root.visits, root.mean
            if can_act and best != NOBODY:
                _write_list(arms_of(search, root), joint_of(search, best), order, rank)
            if call.operation == Task.EXPLORE.value:
                _write_tree(search, simulator, call)
            else:
                report[3] = _write_children(search, call, job, len(lanes))
        report[1] = search.failure
        if is_raised(search.flag):
            return


@scalar
def _write_list(arms: Span[Arm], joint: Span[I32], order: Span[I32], rank: Span[I32]) -> None:
    for i in range(len(joint)):
        order[arms[joint[i]].unit] = arms[joint[i]].order
        if len(rank):
            rank[arms[joint[i]].unit] = i + 1


@scalar
def _write_children(search: Search, call: Call, job: int, jobs: int) -> int:
    """The names, choices, visits and means of the root's children, if there is room for them."""
    names, choices = view(result(call, 3), np.int64), view(result(call, 4), np.int32)
    visits, means = view(result(call, 5), np.int32), view(result(call, 6), np.float32)
    room, root, count = quotient(len(names), jobs), node_at(search, ROOT), 0
    place, arms = root.child, arms_of(search, root)
    while place != NOBODY and room:
        at, longest = job * room + count, len(choices) // max(len(names), 1)
        node, joint = node_at(search, place), joint_of(search, place)
        names[at], visits[at], means[at] = node.name, node.visits, node.mean
        for i in range(longest):
            choices[at * longest + i] = (
                arms[joint[i]].unit << 8 | arms[joint[i]].order if i < len(joint) else -1
            )
        if len(joint) > longest:
            search.failure = Failure.UNITS.value
        place, count = node.sibling, count + 1
    return count


@scalar
def _write_tree(search: Search, simulator: object, call: Call) -> None:
    """Writes each node's parent, visits, mean and position at the index of its birth."""
    place = ROOT if not search.failure else NOBODY
    while place != NOBODY:
        node = node_at(search, place)
        parent = node_at(search, node.parent).born if place != ROOT else -1
        view(result(call, 3), np.int32)[node.born] = parent
        view(result(call, 4), np.int32)[node.born] = node.visits
        view(result(call, 5), np.float32)[node.born] = node.mean
        go_to(search, simulator, place)
        game.store_as(simulator, node.born)
        place = node.newer


@scalar
def _flat(
    search: Search,
    simulator: object,
    call: Call,
    key: int,
    first: int,
    report: Span[I32],
    order: Span[I32],
) -> None:
    """Threads can share a position: each plays every n-th round, and a last call takes their sums.

    The sums are the mean square of the advantages, and then each arm's pulls and gain.
    """
    found = flat.new_bandits(search, simulator)
    if len(found) == 0:
        return
    bandits, after = found[0], _SEARCHER + SEARCHER_INPUTS
    given, sums = view(argument(call, after + 1), np.float32), view(result(call, 2), np.float32)
    if len(given):
        bandits.square = given[0]
        for i in range(len(bandits.arms)):
            bandits.arms[i].pulls, bandits.arms[i].mean = int(given[2 * i + 1]), given[2 * i + 2]
    else:
        flat.pull(search, simulator, bandits, key, first, view(argument(call, after), np.int32)[0])
    if len(sums):
        sums[0] = bandits.square
        for i in range(len(bandits.arms)):
            sums[2 * i + 1], sums[2 * i + 2] = bandits.arms[i].pulls, bandits.arms[i].mean
    report[2], joint = bandits.rounds, part(search.joint, 0, flat.best(search, simulator, bandits))
    _write_list(bandits.arms, joint, order, part(order, 0, 0))


@scalar
def _matches(search: Search, simulator: object, call: Call) -> None:
    """Whole games. The output has each one's ending, winner, time, problem and `Failure`."""
    starts, seats = view(argument(call, _LANES), np.int32), view(argument(call, _PLAYERS), np.int32)
    outcomes, heap = view(result(call, 0), np.int32), search.heap
    for number in own_jobs(call, len(starts)):
        key, row = view(argument(call, _KEYS), np.int64)[number], part(outcomes, 5 * number, 5)
        row[3] = game.load(simulator, starts[number])
        for player in range(2):
            first = _SEARCHER + SEARCHER_INPUTS * (player ^ seats[number])
            policy = argument(call, first + 3)
            searches = view(argument(call, first), Settings)[0].method != Method.POLICY.value
            game.take_agent(simulator, player, part(policy, 0, 0) if searches else policy, number)
        while game.is_running(simulator):
            if is_raised(search.flag):
                return
            is_tidy = False
            for player in range(2):
                first = _SEARCHER + SEARCHER_INPUTS * (player ^ seats[number])
                method = view(argument(call, first), Settings)[0].method
                if method != Method.POLICY.value and game.can_act(simulator, player):
                    if not is_tidy:
                        game.tidy(simulator)
                    search.heap, search.player, is_tidy = heap, player, True
                    prepare(search, simulator, call, first, number)
                    _decide(search, simulator, key)
                    row[4] = max(row[4], search.failure)
            game.turn(simulator, key, row[4] == 0)
        row[0], row[1] = game.status(simulator)
        row[2] = game.clock(simulator)


@inline
def _decide(search: Search, simulator: object, key: int) -> None:
    """Proposes the player's orders, by a search unless no unit has a choice."""
    if not has_room(search, room_to_open(simulator, search.player) + _LEAST_HEAP):
        return
    place, count = new_arms(search, simulator, search.player)
    arms, is_forced = arms_at(search, place, count), True
    for i in range(count):
        is_forced &= arms[i].orders == 1
    search.used, search.failure = 1, Failure.NONE.value
    if is_forced:
        for i in range(count):
            game.propose(simulator, search.player, arms[i])
        return
    # The match's own position is kept past the end of the search's heap.
    end = len(search.heap) - (game.snapshot_size(simulator) >> 3)
    kept, search.heap = bytes_from(search, end), part(search.heap, 0, end)
    game.save(simulator, kept)
    joint = part(search.joint, 0, 0)
    if search.settings[0].method == Method.TREE.value:
        grow(search, simulator, key, 0)
        if most_visited(search) != NOBODY:
            arms = arms_of(search, node_at(search, ROOT))
            joint = joint_of(search, most_visited(search))
    else:
        found = flat.new_bandits(search, simulator)
        if len(found):
            flat.pull(search, simulator, found[0], key, 0, 1)
            arms, joint = (
                found[0].arms,
                part(search.joint, 0, flat.best(search, simulator, found[0])),
            )
    game.restore(simulator, kept)
    for i in range(len(joint)):
        game.propose(simulator, search.player, arms[joint[i]])
