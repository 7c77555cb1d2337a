"""The text map: a board drawn as a grid of short tokens. See docs/formats.md."""

import re

from jaxrts.errors import InputError
from jaxrts.games.microrts.formats.fields import whole_number
from jaxrts.games.microrts.maps import MAX_SIDE, Map, Unit, check_size
from jaxrts.games.microrts.units import PRODUCTS, Kind, unit_table
from jaxrts.io.files import quoted

MAGIC = "jaxrts-map"
HEADER = f"{MAGIC} 1"

_KINDS = dict(zip("BKWLHR", PRODUCTS, strict=True))
_LETTERS = {kind: letter for letter, kind in _KINDS.items()}
_FULL_HP = tuple(unit.hp for unit in unit_table(1).types)
_UNIT = re.compile(
    r"(?:(?P<amount>[0-9]+)|(?P<letter>[BKWLHR])(?P<owner>[01]))"
    r"(?::(?P<hp>[0-9]+))?(?(letter)(?:\+(?P<load>[0-9]+))?)(?:@(?P<rank>[0-9]+))?"
)

_Line = tuple[int, list[str]]
"""A line's number and its tokens."""


def has_header(text: str) -> bool:
    """Whether the text, after any comments, starts as a text map of some version."""
    return bool(re.match(rf"(?:\s|//.*)*+{MAGIC}\b", text, re.IGNORECASE))


def parse_map(text: str) -> Map:
    """Parses a text map.

    Args:
        text: The board, a row on each line. The `jaxrts-map 1` line may be left out.

    Returns:
        The map.

    Examples:
        >>> parse_map('''
        ...     banks 3 0
        ...     20  W0+1  #
        ...     .   B1:4  .
        ... ''').units[2]
        Unit(kind=<Kind.BASE: 1>, owner=1, x=1, y=1, hp=4, load=0)
    """
    lines = _lines(text)
    if lines and lines[0][1][0].lower() == MAGIC:
        header = " ".join(lines.pop(0)[1])
        if header.lower() != HEADER:
            raise InputError(f"the header is {quoted(header)}, and only '{HEADER}' is supported")
    banks = _banks(*lines.pop(0)) if lines and lines[0][1][0].lower() == "banks" else (5, 5)
    if not lines:
        raise InputError("the map has no board")
    width, height = len(lines[0][1]), len(lines)
    check_size(width, height)
    walls, units = _board(lines, width)
    return Map(width, height, units, banks, walls)


def format_map(position: Map) -> str:
    """Draws a map as text.

    Args:
        position: The map.

    Returns:
        A text map, which `parse_map` reads back as an equal map.
    """
    grid = [["."] * position.width for _ in range(position.height)]
    for x, y in position.walls:
        grid[y][x] = "#"
    ranked = _ranks_needed(position.units)
    for age, unit in enumerate(position.units):
        grid[unit.y][unit.x] = _token(unit) + (f"@{age + 1}" if age < ranked else "")
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    rows = (" ".join(map(str.ljust, row, widths)).rstrip() for row in grid)
    return "\n".join([HEADER, f"banks {position.banks[0]} {position.banks[1]}", *rows, ""])


def _lines(text: str) -> list[_Line]:
    lines = []
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), start=1):
        if tokens := line.partition("//")[0].split():
            lines.append((number, tokens))
            if len(lines) > MAX_SIDE + 2:
                raise InputError(f"the board has more than {MAX_SIDE} rows")
    return lines


def _banks(number: int, tokens: list[str]) -> tuple[int, int]:
    if len(tokens) != 3:
        raise InputError(f"line {number}: 'banks' takes two numbers, one for each player")
    first, second = (whole_number(token, f"line {number}: a bank") for token in tokens[1:])
    return first, second


def _board(rows: list[_Line], width: int) -> tuple[frozenset[tuple[int, int]], tuple[Unit, ...]]:
    walls = set()
    ranked: dict[int, Unit] = {}
    others = []
    for y, (number, tokens) in enumerate(rows):
        for x, token in enumerate(tokens[:width]):
            if token == "#":
                walls.add((x, y))
            elif token != ".":
                unit, rank = _unit(token, x, y, f"line {number}")
                if rank is None:
                    others.append(unit)
                elif ranked.setdefault(rank, unit) is not unit:
                    raise InputError(f"line {number}: two units have the age rank @{rank}")
        if len(tokens) != width:
            raise InputError(f"line {number} has {len(tokens)} cells, and the first row {width}")
    return frozenset(walls), (*(ranked[rank] for rank in sorted(ranked)), *others)


def _unit(token: str, x: int, y: int, where: str) -> tuple[Unit, int | None]:
    match = _UNIT.fullmatch(token.upper())
    if not match:
        raise InputError(
            f"{where}: {quoted(token)} is not a cell. Cells are separated by spaces: . (open), "
            "# (wall), an amount of minerals, or one of B K W L H R and an owner, such as W0; "
            "then :hp, +load and @age, in that order, if needed"
        )
    numbers = {
        name: whole_number(digits, f"{where}: the {name}")
        for name, digits in match.groupdict().items()
        if digits and name != "letter"
    }
    kind = _KINDS.get(match["letter"], Kind.RESOURCE)
    hp = numbers.get("hp", _FULL_HP[kind])
    load = numbers.get("amount", numbers.get("load", 0))
    return Unit(kind, numbers.get("owner", -1), x, y, hp, load), numbers.get("rank")


def _token(unit: Unit) -> str:
    hp = f":{unit.hp}" if unit.hp != _FULL_HP[unit.kind] else ""
    if unit.kind == Kind.RESOURCE:
        return f"{unit.load}{hp}"
    return f"{_LETTERS[unit.kind]}{unit.owner}{hp}" + (f"+{unit.load}" if unit.load else "")


def _ranks_needed(units: tuple[Unit, ...]) -> int:
    """How many of the oldest units need a rank for the rest to follow in reading order."""
    places = [(unit.y, unit.x) for unit in units]
    return max((i for i in range(1, len(places)) if places[i - 1] > places[i]), default=0)
