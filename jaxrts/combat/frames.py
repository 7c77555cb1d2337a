"""Turning microRTS games, as traces or as states, into the frames in which combats are detected."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxrts.combat.combats import Board, Fighter, Pending, fighters_on
from jaxrts.combat.detection import Frame
from jaxrts.game import NO_ORDER, take
from jaxrts.games.directions import STEPS
from jaxrts.games.microrts import Kind, Map, UnitTable, Verb, codes, to_map
from jaxrts.games.microrts.formats import Trace
from jaxrts.games.microrts.units import MOBILE
from jaxrts.runner.loop import Step

_Issued = dict[int, tuple[bool, int, int]]
"""For each unit that is given a step or a blow: whether it is a blow, and the cell."""


def of_trace(trace: Trace) -> Iterator[Frame]:
    """A frame for each entry of the trace."""
    frame = None
    for entry in trace.entries:
        ids, position = entry.ids_by_cell(), entry.position
        units = {ids[u.x, u.y]: u for u in fighters_on(position)}
        issued: _Issued = {}
        for order in entry.orders:
            x, y = order.target
            if order.verb == Verb.MOVE and order.direction in range(len(STEPS)):
                x, y = order.x + STEPS[order.direction][0], order.y + STEPS[order.direction][1]
            elif order.verb != Verb.ATTACK:
                continue
            inside = 0 <= x < position.width and 0 <= y < position.height
            if inside and ids[order.x, order.y] in units:
                issued[ids[order.x, order.y]] = order.verb == Verb.ATTACK, x, y
        board = functools.partial(_board, position)
        yield (frame := _frame(trace.table, frame, entry.time, units, issued, board))


def of_steps(table: UnitTable, steps: Sequence[Step], games: int) -> list[list[Frame]]:
    """The frames of the first `games` games of a batch, from the steps that were recorded."""
    frames: list[list[Frame]] = [[] for _ in range(games)]
    for state, orders in steps:
        lane, y, x = np.nonzero(codes.is_mobile(state.piece).transpose(2, 0, 1)[:games])
        at = y, x, lane
        nothing = np.full(state.piece.shape, NO_ORDER)
        given = np.maximum(orders[0].order, orders[1].order) if orders else nothing
        order, piece = given.reshape(state.piece.shape)[at], state.piece[at].astype(int)
        columns = state.age[at], order, (piece >> 4) - 1, (piece & 0xF) - Kind.WORKER, x, y
        rows = np.stack([*columns, state.hp[at]], axis=1).tolist()
        ends = np.searchsorted(lane, np.arange(games + 1)).tolist()
        for game, (own, time) in enumerate(zip(frames, state.time.tolist(), strict=False)):
            if own and own[-1].time == time:
                continue
            units, issued = {}, {}
            for age, code, army, kind, u, v, hp in rows[ends[game] : ends[game + 1]]:
                units[age] = Fighter(army, kind, u, v, hp, None)
                if (blow := codes.ATTACK <= code < codes.NONE) or 0 <= code < codes.PRODUCE:
                    dx, dy = codes.TARGETS[code - blow * codes.ATTACK]
                    issued[age] = blow, u + dx, v + dy
            board = functools.partial(lambda *one: _board(to_map(take(*one))), state, game)
            own.append(_frame(table, own[-1] if own else None, time, units, issued, board))
    return frames


def _frame(
    table: UnitTable,
    before: Frame | None,
    time: int,
    units: dict[int, Fighter],
    issued: _Issued,
    board: Callable[[], Board],
) -> Frame:
    """Gives the units their pending orders, old and new, and finds whom the new blows aim at."""
    attacks: dict[int, int | None] = {}
    for number, unit in sorted(units.items()):
        earlier = before.units.get(number) if before else None
        pending = earlier.pending if earlier else None
        if number in issued:
            (blow, x, y), own = issued[number], table[MOBILE[unit.kind]]
            pending = Pending(blow, x, y, time + (own.attack_time if blow else own.move_time))
            if blow:
                hit = (n for n, u in units.items() if (u.x, u.y) == (x, y) and u.army != unit.army)
                attacks[number] = next(hit, None)
        if pending and pending.due > time:
            units[number] = unit._replace(pending=pending)
    return Frame(time, units, attacks, board)


def _board(position: Map) -> Board:
    standing = {(unit.x, unit.y) for unit in position.units if unit.kind not in MOBILE}
    return Board(position.width, position.height, position.walls | standing)
