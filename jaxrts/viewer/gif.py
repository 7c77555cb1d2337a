"""A trace as an animated GIF."""

import io
from collections.abc import Iterator

from PIL.Image import Image

from jaxrts import files
from jaxrts.games.microrts import picture
from jaxrts.games.microrts.formats import Trace
from jaxrts.viewer.frames import frames

_FRAME_MS, _LAST_FRAME_MS = 80, 1500
_COLOURS = 32


def save_gif(path: files.PathLike, trace: Trace, every: int = 10) -> None:
    """Writes a looping GIF with a frame for `every` cycles."""
    shown = frames(trace, every)
    write_gif(path, (picture.board(position, cycle) for cycle, position in shown), len(shown))


def write_gif(path: files.PathLike, images: Iterator[Image], count: int) -> None:
    first = next(images).quantize(_COLOURS)
    rest = (image.quantize(_COLOURS) for image in images)
    durations = [_FRAME_MS] * (count - 1) + [_LAST_FRAME_MS]
    stream = io.BytesIO()
    first.save(stream, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    files.write_bytes(path, stream.getvalue())
