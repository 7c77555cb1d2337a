"""Games of Tron: as text, as a GIF and as a web page."""

from collections.abc import Iterator
from typing import TextIO

from PIL import Image, ImageDraw

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.games.microrts.picture import COLOURS, OWNERS
from jaxrts.games.tron import format_map
from jaxrts.games.tron.replays import Replay
from jaxrts.viewer import gif, page, terminal

__all__ = ["board_text", "save_gif", "save_html", "watch"]

_PIXELS = 360


def board_text(replay: Replay, turn: int) -> str:
    """The board after so many turns. A trail is its player's `a` or `b`, and a crash an `X`."""
    if not 0 <= turn <= len(replay.moves):
        raise InputError(f"the game has no turn {turn}: it runs from 0 to {len(replay.moves)}")
    rows = [list(row) for row in format_map(replay.board).splitlines()[1:]]
    for step, cells in zip(range(turn + 1), zip(*replay.trails(), strict=True), strict=False):
        for (x, y), symbol in zip(cells, "12" if step == turn else "ab", strict=True):
            if 0 <= x < replay.board.width and 0 <= y < replay.board.height:
                rows[y][x] = symbol if rows[y][x] == " " or step == 0 else "X"
    return "\n".join([f"turn {turn}", *map("".join, rows)])


def watch(replay: Replay, every: int = 1, stream: TextIO | None = None) -> None:
    terminal.animate((board_text(replay, turn) for turn in _turns(replay, every)), stream)


def save_gif(path: files.PathLike, replay: Replay, every: int = 1) -> None:
    turns = _turns(replay, every)
    gif.write_gif(path, _pictures(replay, turns), len(turns))


def save_html(path: files.PathLike, replay: Replay, title: str = "Tron replay") -> None:
    """Writes a page that plays, steps and scrubs the game."""
    board = replay.board
    data = {"title": title, "width": board.width, "height": board.height}
    more = {"walls": sorted(board.walls), "trails": replay.trails(), "owners": OWNERS, **COLOURS}
    page.write_page(path, "tron.html", data | more)


def _turns(replay: Replay, every: int) -> list[int]:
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
