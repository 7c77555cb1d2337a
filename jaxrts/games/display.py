"""What the games' viewers share: colours, and playing frames in a terminal, a GIF or a page."""

import io
import json
import sys
import time
from collections.abc import Iterable, Iterator
from importlib import resources
from typing import Any, TextIO

from PIL.Image import Image

from jaxrts.io import files

COLOURS = {"floor": "#f6f3ea", "line": "#ddd8c8", "wall": "#4a4a48", "text": "#222222"}
OWNERS = ("#1f6fc4", "#d1495b", "#2e8b57")
"""The colours of player 0, of player 1, and of what nobody owns, whose owner is -1."""

_HOME_AND_CLEAR = "\x1b[H\x1b[J"
_FRAMES_PER_SECOND = 12
_FRAME_MS, _LAST_FRAME_MS = 80, 1500
_GIF_COLOURS = 32


def animate(texts: Iterable[str], stream: TextIO | None) -> None:
    """Shows each text in place of the last or, unless the stream is a terminal, below it."""
    stream = stream or sys.stdout
    live = stream.isatty()
    for text in texts:
        print(_HOME_AND_CLEAR + text if live else text + "\n", file=stream, flush=True)
        if live:
            time.sleep(1 / _FRAMES_PER_SECOND)


def write_gif(path: files.PathLike, images: Iterator[Image], count: int) -> None:
    """Writes `count` images as a looping GIF that lingers on the last."""
    first = next(images).quantize(_GIF_COLOURS)
    rest = (image.quantize(_GIF_COLOURS) for image in images)
    durations = [_FRAME_MS] * (count - 1) + [_LAST_FRAME_MS]
    stream = io.BytesIO()
    first.save(stream, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    files.write_bytes(path, stream.getvalue())


def write_page(path: files.PathLike, package: str, data: Any) -> None:
    """Writes the package's `page.html`, with `data` as JSON in place of `{{data}}`."""
    # Escaping `<` keeps the title, which is the user's text, from ending the script element.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    template = (resources.files(package) / "page.html").read_text("utf-8")
    files.write_bytes(path, template.replace("{{data}}", text).encode())
