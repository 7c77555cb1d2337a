"""The events of microRTS games as `detection` wants them: from a trace, or straight from states."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jaxrts.combat.detection import Frame
from jaxrts.combat.records import Board, Fighter
from jaxrts.game import take
from jaxrts.games.microrts import Kind, Map, Verb, codes, to_map
from jaxrts.games.microrts.formats import Trace
from jaxrts.games.microrts.units import MOBILE


def of_trace(trace: Trace) -> Iterator[Frame]:
    for entry in trace.entries:
        ids = entry.ids_by_cell()
        units = {
            ids[u.x, u.y]: Fighter(u.owner, MOBILE.index(u.kind), u.x, u.y, u.hp, None)
            for u in entry.position.units
            if u.kind in MOBILE
        }
        aims = {
            ids[order.x, order.y]: order.target
            for order in entry.orders
            if order.verb == Verb.ATTACK and ids[order.x, order.y] in units
        }
        yield Frame(
            entry.time, units, _attacks(units, aims), functools.partial(_board, entry.position)
        )


def of_moments(moments: Sequence[Any], games: int) -> list[list[Frame]]:
    """The frames of a batch's first games, from its `recording.Moment`s."""
    frames: list[list[Frame]] = [[] for _ in range(games)]
    for state, orders in moments:
        lane, y, x = np.nonzero(codes.is_mobile(state.piece).transpose(2, 0, 1)[:games])
        at = y, x, lane
        order = np.maximum(*(own.order for own in orders)) if orders else np.zeros_like(state.piece)
        order, piece = order.reshape(state.piece.shape)[at], state.piece[at].astype(int)
        columns = state.age[at], order, (piece >> 4) - 1, (piece & 0xF) - Kind.WORKER, x, y
        rows = np.stack([*columns, state.hp[at]], axis=1).tolist()
        ends = np.searchsorted(lane, np.arange(games + 1)).tolist()
        for game, (own, time) in enumerate(zip(frames, state.time.tolist(), strict=False)):
            if own and own[-1].time == time:
                continue
            units, aims = {}, {}
            for age, code, army, kind, u, v, hp in rows[ends[game] : ends[game + 1]]:
                units[age] = Fighter(army, kind, u, v, hp, None)
                if codes.ATTACK <= code < codes.NONE:
                    dx, dy = codes.TARGETS[code - codes.ATTACK]
                    aims[age] = u + dx, v + dy
            board = functools.partial(lambda *one: _board(to_map(take(*one))), state, game)
            own.append(Frame(time, units, _attacks(units, aims), board))
    return frames


def _attacks(units: dict[int, Fighter], aims: dict[int, tuple[int, int]]) -> dict[int, int | None]:
    def enemy(striker: Fighter, cell: tuple[int, int]) -> int | None:
        hit = (n for n, u in units.items() if (u.x, u.y) == cell and u.army != striker.army)
        return next(hit, None)

    return {number: enemy(units[number], cell) for number, cell in sorted(aims.items())}


def _board(position: Map) -> Board:
    standing = {(unit.x, unit.y) for unit in position.units if unit.kind not in MOBILE}
    return Board(position.width, position.height, position.walls | standing)
