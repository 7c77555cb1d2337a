"""Showing a replay of Tron: as text, as a GIF and as a web page."""

from collections.abc import Iterator
from typing import TextIO

from PIL import Image, ImageDraw

from jaxrts.errors import InputError
from jaxrts.games.display import COLOURS, OWNERS, animate, write_gif, write_page
from jaxrts.games.tron.board import format_map
from jaxrts.games.tron.replays import Replay
from jaxrts.io import files

_PIXELS = 360


def board_text(replay: Replay, turn: int) -> str:
    """Draws one moment of a game of Tron as text.

    Args:
        replay: The game.
        turn: How many turns have been played.

    Returns:
        A heading and the rows. The heads are `1` and `2`, their trails `a` and `b`, a crash `X`.
    """
    if not 0 <= turn <= len(replay.moves):
        raise InputError(f"the game has no turn {turn}: it runs from 0 to {len(replay.moves)}")
    rows = [list(row) for row in format_map(replay.board).splitlines()[1:]]
    for step, cells in zip(range(turn + 1), zip(*replay.trails(), strict=True), strict=False):
        for (x, y), symbol in zip(cells, "12" if step == turn else "ab", strict=True):
            if 0 <= x < replay.board.width and 0 <= y < replay.board.height:
                rows[y][x] = symbol if rows[y][x] == " " or step == 0 else "X"
    return "\n".join([f"turn {turn}", *map("".join, rows)])


def watch(replay: Replay, every: int = 1, stream: TextIO | None = None) -> None:
    """Plays a game of Tron in the terminal.

    Args:
        replay: The game.
        every: The turns between frames.
        stream: By default stdout. One that is no terminal gets the boards one below the other.
    """
    animate((board_text(replay, turn) for turn in _turns(replay, every)), stream)


def save_gif(path: files.PathLike, replay: Replay, every: int = 1) -> None:
    """Writes a game of Tron as a looping GIF.

    Args:
        path: The file to write.
        replay: The game.
        every: The turns between frames.
    """
    turns = _turns(replay, every)
    write_gif(path, _pictures(replay, turns), len(turns))


def save_html(path: files.PathLike, replay: Replay, title: str = "Tron replay") -> None:
    """Writes a self-contained page that plays, steps and scrubs a game of Tron.

    Args:
        path: The file to write.
        replay: The game.
        title: The page's heading.
    """
    board = replay.board
    data = {"title": title, "width": board.width, "height": board.height}
    more = {"walls": sorted(board.walls), "trails": replay.trails(), "owners": OWNERS, **COLOURS}
    write_page(path, "jaxrts.games.tron", data | more)


def _turns(replay: Replay, every: int) -> list[int]:
    if every < 1:
        raise InputError(f"frames must be at least 1 turn apart, not {every}")
    return [*range(0, len(replay.moves), every), len(replay.moves)]


def _pictures(replay: Replay, turns: list[int]) -> Iterator[Image.Image]:
    board, trails = replay.board, replay.trails()
    size = _PIXELS // max(board.width, board.height)
    for turn in turns:
        image = Image.new("RGB", (size * board.width, size * board.height), COLOURS["floor"])
        pen = ImageDraw.Draw(image)
        for x, y in board.walls:
            pen.rectangle((x * size, y * size, (x + 1) * size, (y + 1) * size), COLOURS["wall"])
        for trail, colour in zip(trails, OWNERS, strict=False):
            points = [((x + 0.5) * size, (y + 0.5) * size) for x, y in trail[: turn + 1]]
            pen.line(points, colour, max(size // 2, 1), joint="curve")
            (u, v), radius = points[-1], 0.45 * size
            pen.ellipse((u - radius, v - radius, u + radius, v + radius), colour)
        yield image
