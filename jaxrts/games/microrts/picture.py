"""Boards as images, for notebooks, GIFs and videos."""

import io
import math
from typing import NamedTuple

import jax
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jaxrts.games.microrts.maps import Map, Unit
from jaxrts.games.microrts.positions import to_map
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import Kind


class Look(NamedTuple):
    letter: str
    round: bool
    size: float
    """As a share of a cell."""


LOOKS = {
    Kind.RESOURCE: Look("", False, 0.86),
    Kind.BASE: Look("B", False, 0.92),
    Kind.BARRACKS: Look("K", False, 0.78),
    Kind.WORKER: Look("W", True, 0.62),
    Kind.LIGHT: Look("L", True, 0.76),
    Kind.HEAVY: Look("H", True, 0.92),
    Kind.RANGED: Look("R", True, 0.76),
}
COLOURS = {"floor": "#f6f3ea", "line": "#ddd8c8", "wall": "#4a4a48", "text": "#222222"}
OWNERS = ("#1f6fc4", "#d1495b", "#2e8b57")
"""Player 0, player 1, and minerals, whose owner is -1."""

_CAPTION = 22
_LEAST_WIDTH = 256
_MOST_BOARDS = 8


def board(position: Map, time: int | None = None, pixels: int = 320) -> Image.Image:
    """The board, about `pixels` across, and the banks. A bar shows hit points, and a dot a load."""
    cell = min(max(pixels // max(position.width, position.height), 6), 80)
    width, height = cell * position.width, cell * position.height
    image = Image.new("RGB", (max(width, _LEAST_WIDTH), height + _CAPTION), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(max(cell * 0.42, 1))
    for x, y in np.ndindex(position.width, position.height):
        fill = COLOURS["wall" if (x, y) in position.walls else "floor"]
        pen.rectangle((x * cell, y * cell, (x + 1) * cell, (y + 1) * cell), fill, COLOURS["line"])
    for unit in position.units:
        _draw(pen, font, unit, cell)
    small = ImageFont.load_default(13)
    labels = [f"bank {bank}" for bank in position.banks] + [f"cycle {time}"] * (time is not None)
    for i, label in enumerate(labels):
        colour = OWNERS[i] if i < 2 else COLOURS["text"]
        pen.text((4 + 80 * i, height + _CAPTION / 2), label, colour, small, anchor="lm")
    return image


def _draw(
    pen: ImageDraw.ImageDraw,
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont,
    unit: Unit,
    cell: int,
) -> None:
    look, x, y = LOOKS[unit.kind], (unit.x + 0.5) * cell, (unit.y + 0.5) * cell
    half = look.size * cell / 2
    shape = pen.ellipse if look.round else pen.rectangle
    shape((x - half, y - half, x + half, y + half), OWNERS[unit.owner])
    if cell < 14:
        return
    pen.text((x, y), look.letter or str(unit.load), "white", font, anchor="mm")
    if look.letter and unit.load:
        pen.ellipse((x + cell * 0.14, y - cell * 0.44, x + cell * 0.44, y - cell * 0.14), OWNERS[2])
    if unit.hp > 1:
        length, top = min(unit.hp, 10) * cell * 0.035, y + cell * 0.25
        pen.rectangle((x - length, top, x + length, top + cell * 0.05), "white")


def png(image: Image.Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return stream.getvalue()


def of_state(state: State) -> bytes | None:
    """The first few games of a batch, side by side. None unless the fields are concrete arrays."""
    concrete = np.ndarray | np.generic | jax.Array
    if not all(isinstance(f, concrete) and not isinstance(f, jax.core.Tracer) for f in state):
        return None
    state, batch = jax.device_get(state), state.time.shape
    boards = []
    for number in range(min(math.prod(batch), _MOST_BOARDS)):
        one = State._make(field[(..., *np.unravel_index(number, batch))] for field in state)
        boards.append(board(to_map(one), int(one.time), _LEAST_WIDTH if batch else 320))
    if not boards:
        return None
    width, height, columns = boards[0].width + 8, boards[0].height + 8, min(len(boards), 4)
    sheet = Image.new("RGB", (width * columns, height * -(-len(boards) // columns)), "white")
    for number, image in enumerate(boards):
        sheet.paste(image, (number % columns * width, number // columns * height))
    return png(sheet)
