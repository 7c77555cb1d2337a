"""Two Tron bots: a contestant's of 2010, and the better one that he suggested. Axis: `B` games."""

import dataclasses
import functools
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float32, Int32

from jaxrts import arguments, backend, noise
from jaxrts.bots.tron_leaves import Flooded, Territorial
from jaxrts.game import NO_ORDER, Game, Orders, Player, flattened, join, take
from jaxrts.games.tron import Map, State, Tron, chambers, territory
from jaxrts.games.tron.policies import approach
from jaxrts.games.tron.state import from_maps, hidden, of, seats
from jaxrts.games.tron_board import MAX_SIDE, Cell, beside, format_map
from jaxrts.policy import DrawingPolicy, Policy
from jaxrts.search import MCTS, mcts

ITERATIONS = 127
_LONG_RANGE = 6
_DEPTH = 200
_STATIC = {"static": True}


class Thought(NamedTuple):
    """One decision."""

    move: int
    searched: frozenset[Cell]
    """Where either head stood at some node."""
    lines: tuple[list[Cell], ...]
    """The cells that each player is expected to pass."""
    iterations: int

    def picture(self, board: Map) -> str:
        marks = dict.fromkeys(self.searched, ".")
        for line, symbol in zip(self.lines[::-1], "o*", strict=True):
            marks |= dict.fromkeys(line, symbol)
        legend = f"{self.iterations:,} iterations; . searched, * our line, o theirs"
        return format_map(board, marks).partition("\n")[2] + legend


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Closing(DrawingPolicy):
    """At long range, a prior towards the opponent."""

    bias: Float32[Array, ""]

    def logits(self, game: Game, state: State, player: Player) -> Float32[Array, "1 4 *batch"]:
        distance = abs(state.x[0] - state.x[1]) + abs(state.y[0] - state.y[1])
        far = (distance > _LONG_RANGE) & ~state.resting.any(axis=0)
        return jnp.where(far, self.bias * approach(state, player), 0)[None]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class TronBot(Policy):
    """Build one with `contestant` or `voronoi`."""

    costly: ClassVar[bool] = True
    plays: ClassVar[str] = "tron"

    iterations: int | None = dataclasses.field(metadata=_STATIC)
    seconds: float | None = dataclasses.field(metadata=_STATIC)
    bias: float | None = dataclasses.field(metadata=_STATIC)
    """None in `voronoi`."""

    def act(self, game: Game, state: State, player: Player, key: noise.Keys) -> Orders:
        batch, arrays = np.shape(state.time), jnp if backend.is_tracing() else np
        root = self._roots(*flattened(state, player, key, batch))
        if arrays is jnp:
            move: Any = jnp.where(root.settled, root.line[0], self._searched(root))
        else:
            move = np.array(root.line[0])
            if (index := np.flatnonzero(~root.settled)).size:
                move[index] = self._searched(take(root, index))
        return Orders(arrays.where(root.acting, move, NO_ORDER).reshape(1, *batch))

    def think(self, board: Map, key: noise.Keys) -> Thought:
        """The first player's move, and why."""
        words = np.asarray(noise.words_of(key, ()))[:, None]
        root = take(self._roots(from_maps([board]), np.zeros(1, np.int32), words), 0)
        if root.settled:
            cells = [board.heads[0]]
            for move in root.line.tolist():
                if not board.is_free(cell := beside(cells[-1], move)) or cell in cells:
                    break
                cells.append(cell)
            return Thought(int(root.line[0]), frozenset(cells[1:]), (cells[1:], []), 0)
        game, search = self._search(root.room)
        tree = search.explore(game, root.state, 0, noise.keys_from(root.words))
        x, y = tree.states.x.tolist(), tree.states.y.tolist()
        heads = [list(zip(x[player], y[player], strict=True)) for player in (0, 1)]
        lines = tuple(
            list(filter(board.is_free, dict.fromkeys(own[node] for node in tree.line)))
            for own in heads
        )
        first = take(tree.states, tree.line[1])
        move = first.heading[0] if first.time else first.pending[0]
        return Thought(int(move), frozenset(heads[0] + heads[1]), lines, int(tree.visits[0]))

    def _roots(self, state: State, player: Any, words: Any) -> "_Roots":
        if backend.is_tracing():
            return _roots(state, player, words, self.bias is None)
        # One size for a single game and one for many, since each compiles anew.
        count = len(player)
        lanes = 1 if count == 1 else 16
        batches = (np.minimum(np.arange(lanes) + at, count - 1) for at in range(0, count, lanes))
        found = (_roots(*take((state, player, words), own), self.bias is None) for own in batches)
        return take(join(map(jax.device_get, found)), slice(count))

    def _search(self, room: Any) -> tuple[Tron, MCTS]:
        options: dict[str, Any] = {"depth": _DEPTH, "discount": 1, "seconds": self.seconds}
        if self.bias is None:
            return Territorial(), mcts(self.iterations, epsilon_l=0.2, **options)
        prior = _Closing(np.float32(self.bias))  # type: ignore[arg-type]
        options |= {"tree": prior, "evaluation": room[None], "playout_cycles": MAX_SIDE**2}
        return Flooded(), mcts(self.iterations, **options)

    def _searched(self, root: "_Roots") -> Int32[Array, " B"]:
        game, search = self._search(root.room)
        return search.act(game, root.state, root.player, noise.keys_from(root.words.T)).order[0]


def contestant(
    iterations: int | None = None, *, seconds: float | None = None, bias: float = 0.5
) -> TronBot:
    """MCTS with random playouts and flood fills, and an endgame mode once the opponent is cut off.

    It has `iterations` (127) or `seconds` for a move. `bias` is the logit of a step towards an
    opponent more than six cells away.
    """
    weight = float(arguments.numbers("bias", bias, 100, axes=0).reshape(-1)[0])
    return TronBot(_budget(iterations, seconds), seconds, weight)


def voronoi(iterations: int | None = None, *, seconds: float | None = None) -> TronBot:
    """MCTS on Voronoi territory, and an endgame that knows chambers and the checkerboard."""
    return TronBot(_budget(iterations, seconds), seconds, None)


def _budget(iterations: int | None, seconds: float | None) -> int | None:
    if iterations is None and seconds is None:
        return ITERATIONS
    return mcts(iterations, seconds=seconds).iterations


class _Roots(NamedTuple):
    state: State
    """At time 0, and without an opponent who is out of reach."""
    player: Int32[Array, " B"]
    words: Any
    acting: Bool[Array, " B"]
    room: Float32[Array, " B"]
    settled: Bool[Array, " B"]
    """Whether `line` is the answer, and no search is needed."""
    line: Int32[Array, "n B"]


@functools.partial(backend.jit, static_argnames="fills")
def _roots(state: State, player: Int32[Array, " B"], words: Array, fills: bool) -> _Roots:
    acting, flood = Tron().acting(state, player)[0], territory.voronoi(state)
    words = jax.random.key_data(noise.derive(noise.keys_from(words.T), state.time)).T
    root, alone = hidden(state)._replace(time=0 * state.time), flood.apart & acting
    if fills:
        settled, line = alone | ~acting, chambers.lookahead(state, player, alone)
    else:
        settled, line = ~acting, 0 * player[None]
        root = root._replace(resting=alone & ~seats(state, player))
    room = of(flood.cells, player).astype(jnp.float32)
    return _Roots(root, player, words, acting, room, settled, line)
