"""NaiveMCTS in the kernel. Axes: `n` trees, `C` children of a root, `K` units that act there."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float32, Int, Int32, UInt32

from jaxrts.compute import backend, gpu
from jaxrts.compute.calls import Operation, Shape, call_in_xla, call_on_host, prepare
from jaxrts.compute.direct import Control
from jaxrts.compute.threads import in_threads
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, NO_ORDER, Orders, take
from jaxrts.search import budget
from jaxrts.search.driver import Request
from jaxrts.search.explored import Explored, from_nodes
from jaxrts.search.kernel.host.searcher import (
    NO_CONTROL,
    Searcher,
    check_failures,
    heap_for,
    operation,
)
from jaxrts.search.kernel.interface import Failure, Task
from jaxrts.search.roots import Children, Result, Roots, pooled

_LEAST_NODE_BYTES = 96
_CALLS_PER_WORKER = 4
_MOST_CHILDREN_IN_A_CALL = 1 << 20
_BRIEF = 20_000
"""So few iterations end too soon to need a thread that can be stopped."""
_SHARE_BEFORE_POOLING = 0.95


class _Found(NamedTuple):
    """The kernel's outputs. Entries past a root's last child mean nothing."""

    reports: Int32[Any, "n 4"]
    """The state's problem, the search's failure, its iterations and the root's children."""
    lists: Int32[Any, "n 2 U"]
    """The orders and ranks of the most visited child."""
    value: Float32[Any, " n"]
    name: UInt32[Any, "n C 2"]
    choices: Int32[Any, "n C K"]
    """`unit << 8 | order`, or -1."""
    visits: Int32[Any, "n C"]
    mean: Float32[Any, "n C"]


def traced(kernel: Any, searcher: Searcher, request: Request) -> Result:
    """Traced code cannot raise, so a search that fails gives `BROKEN` orders."""
    agent, positions = request.agent, len(request.player)
    if agent.seconds is not None:
        raise InputError("a search under jit or vmap cannot read the clock: give it iterations")
    (places, orders), room = kernel.sizes(request.state), request.initial_capacity()
    children = room.nodes if request.children or agent.trees > 1 else 0
    heap = min(heap_for(searcher.steps, places, orders), request.memory)
    trees = np.arange(positions * agent.trees, dtype=np.int32)
    inputs = [*NO_CONTROL, *np.divmod(trees, agent.trees), *_shared(kernel, searcher, request)]
    outputs = _outputs(len(trees), places, children, room.units)
    found = _Found(
        *call_in_xla(operation(kernel, Task.TREES, heap, [searcher], len(trees)), inputs, outputs)
    )
    unusable, iterations = found.reports[:, :2].any(axis=1), found.reports[:, 2]
    if not children:
        order = jnp.where(unusable, BROKEN, found.lists[:, 0].T)
        value = jnp.where(unusable, jnp.nan, found.value)
        return Result(Orders(order, found.lists[:, 1].T), value, iterations, None)
    used = np.arange(children) < found.reports[:, 3:]
    choices = (found.choices >> 8) * orders + (found.choices & 255)
    roots = Roots(
        jnp.where(used[..., None], found.name, 0),
        jnp.where(used[..., None] & (found.choices >= 0), choices, -1),
        jnp.where(used, found.visits, 0),
        jnp.where(used, found.mean, 0),
        found.value,
        iterations,
        unusable,
    )
    roots = roots if agent.trees == 1 else pooled(roots, agent.trees)
    return request.result(roots, np.arange(positions))


def on_host(kernel: Any, searcher: Searcher, request: Request) -> Result:
    """Searches on all cores. By the clock, they all work on one position's trees at a time."""
    agent, positions = request.agent, len(request.player)
    if agent.seconds is None:
        budget.check_fits("one tree", _LEAST_NODE_BYTES * searcher.steps, request.memory)
    (places, orders), units = kernel.sizes(request.state), kernel.most_units(request.state)
    children = searcher.steps if request.children or agent.trees > 1 else 0
    trees, shared = positions * agent.trees, _shared(kernel, searcher, request)
    shared = list(map(np.ascontiguousarray, shared))
    workers = min(backend.workers(), trees if agent.seconds is None else agent.trees)
    usual = heap_for(searcher.steps, units, orders)

    def call_for(count: int, heap: int) -> Operation:
        jobs = count if agent.seconds is None else None  # A clock cannot stop a GPU.
        return operation(kernel, Task.TREES, heap, [searcher], jobs)

    prepare(call_for(trees, 0))  # Before any clock starts.

    def grow(numbers: Int[np.ndarray, " n"], control: Control, heap: int, retry: bool) -> _Found:
        inputs = [control.flag, control.done, *np.divmod(numbers, agent.trees), *shared]
        outputs = _outputs(len(numbers), places, children, units)
        found = _Found(*call_on_host(call_for(len(numbers), heap), inputs, outputs))
        control.done[0] = control.done[0] or found.reports[:, 2].sum()  # A GPU does not count.
        problems, failures, iterations, _ = found.reports.T
        kernel.check_problems(problems, numbers // agent.trees)
        if agent.seconds is not None:  # A tree that fills its memory has just stopped early.
            failures[(failures == Failure.MEMORY) & (iterations > 0)] = Failure.NONE
        if retry and heap < request.memory and (failures == Failure.MEMORY).any():
            return grow(numbers, control, request.memory, False)
        check_failures(failures, request.memory)
        return _trimmed(found, int(found.reports[:, 3].max()))

    def run(numbers: Int[np.ndarray, " n"], control: Control) -> _Found:
        heap = min(usual, request.memory // workers)
        if agent.seconds is None:
            return grow(numbers, control, heap, True)
        share = (1 if agent.trees == 1 else _SHARE_BEFORE_POOLING) / -(-agent.trees // workers)
        with control.stopping_after(agent.seconds * share):
            return grow(numbers, control, heap, False)

    calls = max(
        gpu.calls_for(trees, workers * _CALLS_PER_WORKER),
        trees * children // _MOST_CHILDREN_IN_A_CALL,
    )
    calls = trees if agent.seconds is not None else min(calls, trees)
    parts = np.array_split(np.arange(trees, dtype=np.int32), calls)
    if trees == 1 and searcher.steps <= _BRIEF:
        found = [run(parts[0], control := Control())]
        request.progress(int(control.done[0]))
    else:
        found = in_threads(run, parts, workers, request.progress)
    return _concluded(request, found, places)


def explore(kernel: Any, searcher: Searcher, request: Request) -> Explored:
    """The first position's whole tree. A search by the clock runs first to count iterations."""
    if request.agent.seconds is not None:
        searcher = searcher._replace(steps=int(on_host(kernel, searcher, request).iterations[0]))
    (places, orders), nodes = kernel.sizes(request.state), searcher.steps + 1
    each = sum(field.nbytes for field in request.state)
    budget.check_fits("one tree", nodes * (each + _LEAST_NODE_BYTES), request.memory)
    copies = kernel.encode_games(take(request.state, np.zeros(nodes, int)))
    copies = list(map(np.ascontiguousarray, copies))
    first = np.zeros(1, np.int32)
    own = [first, first, request.player, request.key_data, *searcher.encoded(request.game, 1)]
    outputs = [*_outputs(1, places, 0, 0)[:3], *(((nodes,), kind) for kind in ("i4", "i4", "f4"))]
    call = operation(
        kernel, Task.EXPLORE, min(heap_for(nodes, places, orders), request.memory), [searcher]
    )
    reports, _, _, parent, visits, mean = call_on_host(call, [*NO_CONTROL, *own, *copies], outputs)
    kernel.check_problems(reports[:, 0])
    check_failures(reports[:, 1], request.memory)
    states = type(request.state)(*copies[-len(request.state) :])
    return from_nodes(take(states, visits > 0), parent, visits, mean)


def _shared(kernel: Any, searcher: Searcher, request: Request) -> list[Any]:
    """The inputs after those that say which trees to grow."""
    own = searcher.encoded(request.game, len(request.player))
    return [request.player, request.key_data, *own, *kernel.encode_games(request.state)]


def _outputs(trees: int, places: int, children: int, units: int) -> list[Shape]:
    shapes = [(4,), (2, places), (), (children, 2), (children, units), (children,), (children,)]
    kinds = "i4", "i4", "f4", "u4", "i4", "i4", "f4"
    return [((trees, *shape), kind) for shape, kind in zip(shapes, kinds, strict=True)]


def _trimmed(found: _Found, children: int) -> _Found:
    return _Found._make([*found[:3], *(field[:, :children].copy() for field in found[3:])])


def _concluded(request: Request, parts: list[_Found], places: int) -> Result:
    """Pools each position's trees, and lays the results out as the protocol has them."""
    trees = request.agent.trees
    joined: list[Any] = [np.concatenate([part[i] for part in parts]) for i in range(3)]
    reports, lists, value = joined
    order, rank, iterations = lists[::trees, 0], lists[::trees, 1], reports[:, 2].reshape(-1, trees)
    if trees == 1 and not request.children:
        return Result(Orders(order.T, rank.T), value, iterations[:, 0], None)
    each = [
        [field[i, : part.reports[i, 3]] for field in part[3:]]
        for part in parts
        for i in range(len(part.value))
    ]
    roots = [_pooled(each[first : first + trees]) for first in range(0, len(each), trees)]
    if trees > 1:
        weighted = (value.reshape(-1, trees) * iterations).sum(axis=1) / iterations.sum(axis=1)
        value = weighted.astype(np.float32)
        for position in np.flatnonzero((order != NO_ORDER).any(axis=1)):
            choices, visits, _ = roots[position]
            best = choices[visits.argmax()]
            best = best[best >= 0]
            order[position, best >> 8], rank[position, best >> 8] = (
                best & 255,
                np.arange(len(best)) + 1,
            )
    children = _children(request, roots, places) if request.children else None
    return Result(Orders(order.T, rank.T), value, iterations.sum(axis=1, dtype=np.int32), children)


def _pooled(trees: list[list[np.ndarray]]) -> tuple[np.ndarray, ...]:
    """The choices, visits and means of several roots' children, equal joint orders being one."""
    if len(trees) == 1:
        return tuple(trees[0][1:])
    turn = np.argsort(np.concatenate([np.arange(len(own[0])) for own in trees]), kind="stable")
    name, choices, visits, mean = (
        np.concatenate(field)[turn] for field in zip(*trees, strict=True)
    )
    _, first, child = np.unique(name.view(np.int64)[:, 0], return_index=True, return_inverse=True)
    counts, totals = np.bincount(child, visits), np.bincount(child, visits * mean)
    by_trial = np.argsort(first)
    return choices[first[by_trial]], counts[by_trial].astype(np.int32), (totals / counts)[by_trial]


def _children(request: Request, roots: list[tuple[np.ndarray, ...]], places: int) -> Children:
    shape = max(len(visits) for _, visits, _ in roots), len(roots)
    size = shape[0] * shape[1] * (2 * places + 8)
    budget.check_fits("the roots' children (children=False omits them)", size, request.memory)
    order = np.full((places, *shape), NO_ORDER, np.int16)
    all_visits, all_means = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    for position, (choices, visits, mean) in enumerate(roots):
        child, _ = given = np.nonzero(choices >= 0)
        order[choices[given] >> 8, child, position] = choices[given] & 255
        all_visits[: len(visits), position], all_means[: len(visits), position] = visits, mean
    return Children(order, all_visits, all_means)  # type: ignore[arg-type]
