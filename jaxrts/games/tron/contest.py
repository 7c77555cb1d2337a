"""A bot's side of the 2010 Tron contest's protocol. It needs no JAX, and so starts at once."""

import collections
import concurrent.futures
import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import IO

from jaxrts.errors import InputError
from jaxrts.games.directions import DIRECTIONS
from jaxrts.games.tron.board import Cell, Map, beside, format_map, parse_map, parse_size
from jaxrts.io import programs

SECONDS = 0.9
_FIRST_MOVE = 2
"""The first move may take this many times as long as the others."""
_WAITING_SHARE = 0.92
_MAX_LINE = 1024
_FOR_EVER = 86_400


def answer_in_time(
    searcher: Sequence[str], boards: IO[bytes], moves: IO[str], seconds: float = SECONDS
) -> None:
    """Answers each board within `seconds`, until the input ends.

    The program `searcher` is asked. While it is late, as when it compiles, a rule of thumb moves.
    """
    pool, asked = concurrent.futures.ThreadPoolExecutor(1), None
    with contextlib.ExitStack() as stack:
        stack.callback(pool.shutdown)
        channel = stack.enter_context(programs.started(searcher))
        for turn, board in enumerate(read_boards(boards)):
            deadline = time.monotonic() + seconds * _WAITING_SHARE * (1 if turn else _FIRST_MOVE)
            if fresh := asked is None or asked.done():
                asked = pool.submit(channel.ask, format_map(board), _FOR_EVER, _MAX_LINE)
            assert asked
            move = str(rule_of_thumb(board) + 1)
            with contextlib.suppress(TimeoutError):
                try:
                    answer = asked.result(max(deadline - time.monotonic(), 0))
                except programs.NoAnswer as error:
                    raise InputError(f"the search failed: {error}") from None
                move = answer if fresh else move
            print(move, file=moves, flush=True)


def rule_of_thumb(board: Map) -> int:
    """The move that leaves the most Voronoi territory, and of those the one nearest to walls."""
    theirs = _distances(board, board.heads[1])

    def worth(direction: int) -> tuple[int, int]:
        if not board.is_free(cell := beside(board.heads[0], direction)):
            return -2, 0
        own = _distances(board, cell)
        land = sum(steps + 1 < theirs.get(at, steps + 2) for at, steps in own.items())
        exits = sum(board.is_free(beside(cell, d)) for d in DIRECTIONS)
        return -1 if theirs.get(cell) == 1 else land, -exits

    return max(DIRECTIONS, key=worth)


def _distances(board: Map, start: Cell) -> dict[Cell, int]:
    found, waiting = {start: 0}, collections.deque([start])
    while waiting:
        cell = waiting.popleft()
        for direction in DIRECTIONS:
            if (near := beside(cell, direction)) not in found and board.is_free(near):
                found[near] = found[cell] + 1
                waiting.append(near)
    return found


def read_boards(stream: IO[bytes]) -> Iterator[Map]:
    """Yields each board of the stream as soon as its last row has come."""

    def lines() -> Iterator[str]:
        while line := stream.readline(_MAX_LINE):
            if len(line) == _MAX_LINE:
                raise InputError(f"a line of the board is longer than {_MAX_LINE - 1:,} bytes")
            if text := line.decode("utf-8-sig", "replace").replace("\r", "").rstrip("\n"):
                yield text

    remaining = lines()
    for head in filter(str.strip, remaining):
        rows = (row for _, row in zip(range(parse_size(head)[1]), remaining, strict=False))
        yield parse_map("\n".join([head, *rows]))
