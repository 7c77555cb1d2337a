"""Running a search: inside traced code as one batch, and otherwise in batches on all cores."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int, Int32, UInt32

from jaxrts import backend
from jaxrts.errors import InputError
from jaxrts.game import NO_ORDER, Game, join, take
from jaxrts.search import budget, clock
from jaxrts.search.iteration import begin, grow
from jaxrts.search.roots import Children, Result, Roots, conclude, most_children, pooled, roots_of
from jaxrts.search.settings import Lanes
from jaxrts.search.tree import Room, Tree, Trouble

if TYPE_CHECKING:
    from jaxrts.search.agent import MCTS


class Request(NamedTuple):
    """`n` positions to search. Tree t of position i has the number `i * agent.trees + t`."""

    game: Game
    agent: "MCTS"
    state: Any
    player: Int32[Array, " n"]
    words: UInt32[Array, "n 2"]
    children: bool
    progress: Callable[[int], object]

    @property
    def memory(self) -> int:
        return self.agent.memory or backend.spare_memory()

    def tree_bytes(self, room: Room) -> int:
        return budget.tree_bytes(room, self.state, self.agent.tree is not None)

    def first_room(self) -> Room:
        agent = self.agent
        return budget.first_room(self.game, self.state, agent.most_iterations, agent.max_units)

    def begin(self, room: Room, trees: Int[np.ndarray, " B"]) -> tuple[Lanes, Tree]:
        position, number = np.divmod(trees.astype(np.int32), self.agent.trees)
        agent, state = self.agent.take(position), take(self.state, position)
        data = Lanes(
            self.player[position],
            self.words[position],
            self.game.clock(state),
            agent.playout or self.game.default_policy().take(position),
            agent.tree,
            agent.value,
            agent.evaluation,
            agent.epsilon_0,
            agent.epsilon_l,
            agent.epsilon_g,
            agent.discount,
            np.int32(agent.playout_cycles),
            np.int32(agent.depth),
        )
        return begin(self.game, room, data, state, number)

    def conclude(self, roots: Roots, position: Int[np.ndarray, " B"]) -> Result:
        state, player = take(self.state, position), self.player[position]
        return conclude(self.game, roots, state, player, self.children)


def traced(request: Request) -> Result:
    """Traced code cannot retry, so a tree that runs out of room gives `BROKEN` orders."""
    agent, positions = request.agent, len(request.player)
    if agent.seconds is not None:
        raise InputError("a search under jit or vmap cannot read the clock: give it iterations")
    room, trees = request.first_room(), positions * agent.trees
    budget.check_fits(f"{trees} trees under jit", trees * request.tree_bytes(room), request.memory)
    data, tree = request.begin(room, np.arange(trees))
    tree = grow(request.game, room, agent.ucb, data, tree, 0, agent.most_iterations)
    roots = roots_of(room, tree, room.nodes)
    roots = roots if agent.trees == 1 else pooled(roots, agent.trees)
    return request.conclude(roots, np.arange(positions))


def on_host(request: Request) -> Result:
    agent, positions = request.agent, len(request.player)
    room = request.first_room()
    budget.check_fits("one tree", request.tree_bytes(room), request.memory)
    if request.children:
        places = len(request.game.catalogue(request.state).cell)
        size = positions * agent.trees * room.nodes * (2 * places + 8)
        budget.check_fits("the roots' children (children=False omits them)", size, request.memory)
    if agent.trees == 1 and agent.seconds is None:
        return _joined(_search(request, room, np.arange(positions), request.conclude))
    size = agent.trees * room.nodes * (room.units + 4) * 4
    budget.check_fits(f"pooling {agent.trees} trees", 4 * size, request.memory)
    group = 1 if agent.seconds is not None else max(1, min(1024 // agent.trees, (64 << 20) // size))
    results = []
    for first in range(0, positions, group):
        trees = np.arange(first * agent.trees, min(first + group, positions) * agent.trees)
        roots = _joined_roots(_search(request, room, trees, lambda roots, _: roots))
        for offset in range(0, len(trees), agent.trees):
            own = jax.tree.map(lambda field: field[offset : offset + agent.trees], roots)  # noqa: B023
            position = trees[offset : offset + 1] // agent.trees
            result = jax.device_get(request.conclude(pooled(own, agent.trees), position))
            results.append((position, result))
    return _joined(results)


def one_tree(request: Request) -> Tree:
    """The first position's, with all the room that it needs."""
    room = request.first_room()
    while True:
        budget.check_fits("one tree", request.tree_bytes(room), request.memory)
        tree = _grow(request, room, np.arange(1), 1, 1)
        if not (trouble := _lacking(tree.trouble)):
            return tree
        room = room.relieved(trouble)


def _lacking(trouble: Any) -> int:
    """What ran out in some trees, if they are otherwise sound."""
    if (lacking := int(np.bitwise_or.reduce(np.asarray(trouble)))) & Trouble.NAN:
        raise InputError(
            "a search met a value or a logit that is not a number: "
            "check its policies, evaluation weights and value function"
        )
    return lacking


def _search(
    request: Request,
    room: Room,
    trees: Int[np.ndarray, " n"],
    read: Callable[[Roots, Int[np.ndarray, " B"]], Any],
) -> list[tuple[Int[np.ndarray, " m"], Any]]:
    """Some of the trees' numbers with what `read` makes of their roots, until all are given.

    Trees that run out of room are grown again with more, which changes nothing else about them.
    """
    widest = backend.lanes(request.state, len(request.player))
    sizes, workers = budget.batch_sizes(
        len(trees), widest, request.tree_bytes(room), request.memory
    )
    ends = np.cumsum(sizes)
    rounds = -(-len(sizes) // workers)

    def run(batch: int) -> tuple[Any, Any, Any]:
        numbers = trees[ends[batch] - sizes[batch] : ends[batch]]
        padded = np.resize(numbers, sizes[batch])
        tree = _grow(request, room, padded, len(numbers), rounds)
        trouble = np.asarray(tree.trouble)[: len(numbers)]
        sound = np.flatnonzero(trouble == 0)
        # Under a clock, a new size must not compile in the middle of a game.
        children = room.nodes if request.agent.seconds else int(most_children(tree))
        roots = roots_of(room, tree, budget.children_room(room, children))
        del tree
        found = jax.device_get(read(roots, padded // request.agent.trees))
        if isinstance(found, Roots):
            return numbers, trouble, jax.tree.map(lambda field: field[sound], found)
        return numbers, trouble, _trimmed(take(found, sound))

    parts, again, lacking = [], [], 0
    for numbers, trouble, found in backend.spread(run, range(len(sizes)), workers):
        parts.append((numbers[trouble == 0], found))
        again.extend(numbers[trouble != 0])
        lacking |= _lacking(trouble)
    if again:
        quiet = request._replace(progress=lambda iterations: None)
        parts += _search(quiet, room.relieved(lacking), np.array(again), read)
    return parts


def _grow(
    request: Request, room: Room, trees: Int[np.ndarray, " B"], real: int, rounds: int
) -> Tree:
    """`rounds` batches share a wall-clock budget, which starts once the search is compiled."""
    agent = request.agent
    data, tree = request.begin(room, trees)
    seconds = None if agent.seconds is None else agent.seconds / rounds
    for done, until in clock.slices(agent.most_iterations, seconds):
        tree = jax.block_until_ready(grow(request.game, room, agent.ucb, data, tree, done, until))
        request.progress((until - done) * real)
    return tree


def _trimmed(result: Result) -> Result:
    if result.children is None:
        return result
    used = int((result.children.visits > 0).sum(axis=0).max(initial=0))
    return result._replace(children=Children(*(f[..., :used, :].copy() for f in result.children)))


def _joined(parts: list[tuple[Any, Result]]) -> Result:
    """Results in the order of their positions, with as many children as the root with most."""
    results = [_trimmed(result) for _, result in parts]
    most = max(len(r.children.visits) if r.children else 0 for r in results)

    def widened(result: Result) -> Result:
        if result.children is None:
            return result
        fills = zip(result.children, (NO_ORDER, 0, 0), strict=True)
        return result._replace(children=Children(*(_padded(f, -2, most, x) for f, x in fills)))

    whole = join(map(widened, results))
    return take(whole, np.argsort(np.concatenate([numbers for numbers, _ in parts])))


def _joined_roots(parts: list[tuple[Any, Roots]]) -> Roots:
    units = max(roots.choices.shape[-1] for _, roots in parts)
    width = max(roots.visits.shape[-1] for _, roots in parts)

    def widened(roots: Roots) -> Roots:
        roots = roots._replace(choices=_padded(roots.choices, -1, units, -1))
        return Roots._make([*(_padded(field, 1, width, 0) for field in roots[:4]), *roots[4:]])

    alike = [widened(roots) for _, roots in parts]
    order = np.argsort(np.concatenate([numbers for numbers, _ in parts]))
    return jax.tree.map(lambda *fields: np.concatenate(fields)[order], *alike)


def _padded(array: Any, axis: int, size: int, fill: int) -> Any:
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, size - array.shape[axis])
    return np.pad(array, widths, constant_values=fill)
