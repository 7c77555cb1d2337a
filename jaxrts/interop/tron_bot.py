"""A Tron bot that speaks the contest's protocol on its standard streams."""

import collections
import queue
import threading
import time
from collections.abc import Iterator
from typing import IO

import jax

from jaxrts.bots.tron import Thought, TronBot
from jaxrts.errors import InputError
from jaxrts.games.grid import DIRECTIONS
from jaxrts.games.tron import Map, format_map, parse_map
from jaxrts.games.tron.maps import Cell, beside, parse_size

__all__ = ["play_contest"]

SECONDS = 0.9
SEARCH_SHARE = 0.75
"""Of a move's time. The rest is for reading the tree, and for a busy machine."""
_WAITING_SHARE = 0.92
_MAX_LINE = 1024


def play_contest(
    bot: TronBot,
    boards: IO[bytes],
    moves: IO[str],
    *,
    seconds: float | None = SECONDS,
    show: IO[str] | None = None,
    seed: int = 0,
) -> None:
    """Answers each board within `seconds`, until the input ends. `show` gets what was searched.

    A search that is not back in time, as while it compiles, gives way to a rule of thumb.
    """
    thoughts: queue.Queue[Thought | Exception] = queue.Queue()
    thinker: threading.Thread | None = None

    def think(board: Map, turn: int) -> None:
        try:
            thoughts.put(bot.think(board, jax.random.fold_in(jax.random.key(seed), turn)))
        except Exception as error:  # It is raised again by the thread that waits.
            thoughts.put(error)

    for turn, board in enumerate(_boards(boards)):
        began, thought = time.monotonic(), None
        if thinker is None or not thinker.is_alive():
            while not thoughts.empty():
                _checked(thoughts.get())
            (thinker := threading.Thread(target=think, args=(board, turn), daemon=True)).start()
            move = rule_of_thumb(board)
            thinker.join(seconds and max(began + _WAITING_SHARE * seconds - time.monotonic(), 0))
            if not thinker.is_alive():
                move = (thought := _checked(thoughts.get())).move
        else:
            move = rule_of_thumb(board)
            # Waiting lets the search finish compiling in fewer turns.
            thinker.join(seconds and max(began + SEARCH_SHARE * seconds - time.monotonic(), 0))
        print(move + 1, file=moves, flush=True)
        if show:
            print(_picture(board, thought), file=show, flush=True)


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


def _boards(stream: IO[bytes]) -> Iterator[Map]:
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


def _checked(thought: Thought | Exception) -> Thought:
    if isinstance(thought, Exception):
        raise thought
    return thought


def _picture(board: Map, thought: Thought | None) -> str:
    if thought is None:
        return "The search was not ready, so a rule of thumb moved."
    marks = dict.fromkeys(thought.searched, ".")
    for line, symbol in zip(thought.lines[::-1], "o*", strict=True):
        marks |= dict.fromkeys(line, symbol)
    legend = f"{thought.iterations:,} iterations; . searched, * our line, o theirs"
    return format_map(board, marks).partition("\n")[2] + legend
