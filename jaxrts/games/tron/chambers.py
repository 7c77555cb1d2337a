"""Filling a room alone: a bound from its articulation points and its checkerboard, and a lookahead.

This is scalar code for one game at a time. Axes: `C` cells, row by row; `B` games.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts.compute import backend
from jaxrts.compute.backend import item, with_item
from jaxrts.game import Player, select
from jaxrts.games.bitrows import WORD
from jaxrts.games.directions import DIRECTIONS, STEPS
from jaxrts.games.grid import barrier
from jaxrts.games.tron.state import State, of

Number = Int32[Array, ""]
Marks = Int32[Array, " C"]
"""0 for a free cell and `_WALL` for any other. A search writes each cell's order of discovery."""

DEPTH = 5
_WALL = 1 << 20
_NONE = -(1 << 20)


class _Frame(NamedTuple):
    """A cell on the depth-first path, with the part of its chamber that lies below it."""

    cell: Number
    tried: Number
    low: Number
    even: Number
    odd: Number
    """The cells of each colour."""
    even_exit: Number
    odd_exit: Number
    """The most moves that follow on leaving the chamber from a cell of that colour."""


_Search = tuple[Marks, Int32[Array, "C 7"], Number, Number, _Frame]
"""The marks, the path's frames, its depth, the cells found so far, and the frame in hand."""


def bound(state: State, player: Player, wanted: Bool[Array, " B"]) -> Int32[Array, " B"]:
    """An upper bound on the moves that the player has left, or 0 in games that are not `wanted`."""
    marks, head, width = _unpacked(state, player)

    def of_one(lane: Number) -> Number:
        return _bound(item(marks, lane), item(head, lane), width, item(wanted, lane))

    return backend.each_lane(of_one, len(head))


def lookahead(state: State, player: Player, wanted: Bool[Array, " B"]) -> Int32[Array, "DEPTH B"]:
    """The line of `DEPTH` moves with the greatest bound; of those, the one that keeps to the walls.

    Moves past a line's end crash.
    """
    marks, head, width = _unpacked(state, player)
    steps = jnp.asarray([dy * width + dx for dx, dy in STEPS], jnp.int32)
    turns = np.indices((len(DIRECTIONS), *[3] * (DEPTH - 1))).reshape(DEPTH, -1)
    lines = jnp.asarray((turns.cumsum(axis=0) - np.arange(DEPTH)[:, None]) % 4, jnp.int32)

    def of_one(lane: Number) -> Number:
        def consider(line: Number, best: tuple[Number, Number]) -> tuple[Number, Number]:
            def target(cell: Number, made: Number) -> Number:
                return cell + item(steps, item(lines, jnp.minimum(made, DEPTH - 1), line))

            def can_move(walk: tuple[Marks, Number, Number, Number]) -> Array:
                own, cell, made, _ = walk
                return (made < DEPTH) & (item(own, target(cell, made)) == 0)

            def move(walk: tuple[Marks, Number, Number, Number]) -> tuple[Array, ...]:
                own, cell, made, walls = walk
                cell = target(cell, made)
                own = with_item(own, cell, _WALL)
                walls += sum(item(own, cell + steps[d]) // _WALL for d in DIRECTIONS) * (
                    DEPTH - made
                )
                return own, cell, made + 1, walls

            start = item(marks, lane), item(head, lane), jnp.int32(0), jnp.int32(0)
            own, cell, made, walls = lax.while_loop(can_move, move, start)  # type: ignore[arg-type]
            worth = (made + _bound(own, cell, width, made == DEPTH)) * 4 * DEPTH**2 + walls
            return jnp.maximum(worth, best[0]), jnp.where(worth > best[0], line, best[1])

        count = jnp.where(item(wanted, lane), lines.shape[1], 0).astype(jnp.int32)
        return lax.fori_loop(jnp.int32(0), count, consider, (jnp.int32(-1), jnp.int32(0)))[1]

    return lines[:, backend.each_lane(of_one, len(head))]


def _unpacked(state: State, player: Player) -> tuple[Int32[Array, "B C"], Int32[Array, " B"], int]:
    """The marks, inside a wall; the head; and the width, which is odd so that parity is colour."""
    height, words, games = state.free.shape
    rows = barrier(jnp.moveaxis(state.free, -1, 0))
    bits = (rows[..., None] >> np.arange(WORD, dtype=np.uint32) & 1).reshape(games, height, -1)
    marks = jnp.pad(
        barrier(jnp.where(bits == 0, _WALL, 0)), [(0, 0), (1, 1), (1, 0)], constant_values=_WALL
    )
    width = words * WORD + 1
    head = (of(state.y, player) + 1) * width + of(state.x, player) + 1
    marks = jnp.pad(marks.reshape(games, -1), [(0, 0), (0, 1)], constant_values=_WALL)
    return barrier(marks.astype(jnp.int32)), barrier(head), width


def _bound(marks: Marks, head: Number, width: int, wanted: Bool[Array, ""]) -> Number:
    """Tarjan's low links split the room into a tree of chambers, and a path takes one branch."""
    steps = jnp.asarray([dy * width + dx for dx, dy in STEPS], jnp.int32)
    zero, none = jnp.int32(0), jnp.int32(_NONE)

    def visit(carry: _Search) -> _Search:
        marks, stack, depth, found, f = carry
        leaves = f.tried == len(DIRECTIONS)
        there = f.cell + item(steps, f.tried & 3)
        mark = item(marks, there)
        enters = ~leaves & (mark == 0)
        looked = f._replace(
            tried=f.tried + 1, low=jnp.minimum(f.low, jnp.where(enters, _WALL, mark))
        )
        fresh = _Frame(there, zero, found, 1 - (there & 1), there & 1, none, none)
        parent = _Frame(*item(stack, jnp.maximum(depth - 1, 0)))
        after = select(leaves, _joined(parent, f, item(marks, parent.cell)), looked)
        marks = with_item(marks, there, jnp.where(enters, found, mark))
        stack = lax.dynamic_update_slice(stack, jnp.stack(looked)[None], (depth, zero))
        return marks, stack, depth + enters - leaves, found + enters, select(enters, fresh, after)

    def goes_on(carry: _Search) -> Array:
        return wanted & ((carry[2] > 0) | (carry[4].tried < len(DIRECTIONS)))

    root = _Frame(head, zero, jnp.int32(1), zero, zero, none, none)
    stack = jnp.zeros((len(marks), len(root)), jnp.int32)
    start = with_item(marks, head, 1), stack, zero, jnp.int32(2), root
    root = lax.while_loop(goes_on, visit, start)[4]
    return jnp.maximum(jnp.maximum(root.even_exit, root.odd_exit), 0)


def _joined(parent: _Frame, child: _Frame, discovered: Number) -> _Frame:
    """The parent, once the search has come back from its child."""
    odd = parent.cell & 1 == 1
    same, other = jnp.where(odd, child.odd, child.even), jnp.where(odd, child.even, child.odd)
    same_exit = jnp.where(odd, child.odd_exit, child.even_exit)
    other_exit = jnp.where(odd, child.even_exit, child.odd_exit)
    # Moves alternate colours, so the colour of the exit limits how much of a chamber is filled.
    filled = jnp.maximum(
        2 * jnp.minimum(same, other) + jnp.maximum(same_exit, 0),
        2 * jnp.minimum(same, other - 1) + 1 + jnp.maximum(other_exit, 0),
    )
    articulated = parent._replace(
        even_exit=jnp.maximum(parent.even_exit, jnp.where(odd, _NONE, filled)),
        odd_exit=jnp.maximum(parent.odd_exit, jnp.where(odd, filled, _NONE)),
    )
    merged = parent._replace(
        low=jnp.minimum(parent.low, child.low),
        even=parent.even + child.even,
        odd=parent.odd + child.odd,
        even_exit=jnp.maximum(parent.even_exit, child.even_exit),
        odd_exit=jnp.maximum(parent.odd_exit, child.odd_exit),
    )
    return select(child.low >= discovered, articulated, merged)
