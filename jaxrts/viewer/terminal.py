"""Boards as text."""

import sys
import time
from collections.abc import Iterable
from typing import TextIO

from jaxrts.games.microrts import Map
from jaxrts.games.microrts.formats import Trace
from jaxrts.games.microrts.picture import LOOKS
from jaxrts.viewer.frames import frames

_ANSI = ("34;1", "31;1", "32")
"""By owner, minerals last."""
_HOME_AND_CLEAR = "\x1b[H\x1b[J"
_FRAMES_PER_SECOND = 12


def board_text(position: Map, cycle: int | None = None, colour: bool = False) -> str:
    """The banks and the board, in a text map's letters. `+` marks a unit that carries a load."""
    cells = dict.fromkeys(position.walls, ("#", ""))
    for unit in position.units:
        letter = LOOKS[unit.kind].letter
        token = f"{letter}{unit.owner}{'+' if unit.load else ''}" if letter else str(unit.load)
        cells[unit.x, unit.y] = token, _ANSI[unit.owner] if colour else ""
    width = max([3, *(len(token) for token, _ in cells.values())])

    def cell(x: int, y: int) -> str:
        token, ansi = cells.get((x, y), (".", ""))
        return f"\x1b[{ansi}m{token:{width}}\x1b[0m" if ansi else f"{token:{width}}"

    heading = "" if cycle is None else f"cycle {cycle}  "
    rows = (" ".join(cell(x, y) for x in range(position.width)) for y in range(position.height))
    return "\n".join(
        [f"{heading}banks {position.banks[0]} {position.banks[1]}", *map(str.rstrip, rows)]
    )


def watch(trace: Trace, every: int = 10, stream: TextIO | None = None) -> None:
    """Plays the trace in a terminal. Any other stream gets the boards one below the other."""
    colour = (stream or sys.stdout).isatty()
    animate((board_text(board, cycle, colour) for cycle, board in frames(trace, every)), stream)


def animate(texts: Iterable[str], stream: TextIO | None) -> None:
    stream = stream or sys.stdout
    live = stream.isatty()
    for text in texts:
        print(_HOME_AND_CLEAR + text if live else text + "\n", file=stream, flush=True)
        if live:
            time.sleep(1 / _FRAMES_PER_SECOND)
