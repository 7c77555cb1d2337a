"""Triples of build, opener and transition: lists of allowed ones, and those of microRTS."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from jaxrts.errors import InputError
from jaxrts.games.microrts import Kind, scripted
from jaxrts.games.microrts.policies.scripts import Script
from jaxrts.io import csv_rows, documents, files

MAX_BYTES = files.MIB
_DELIMITER = re.compile(r"[,;\t|]")
_NAME = re.compile(r'[^\s,;"]{1,100}')


class Triple(NamedTuple):
    """A strategy: the names of a build, one of its openers and one of its transitions."""

    build: str
    opener: str
    transition: str


_BUILDS = {"NoBarracks": (1, 0), "Barracks": (1, 1), "Expand": (2, 1)}
_OPENERS = {"OneWorker": 1, "TwoWorkers": 2, "ThreeWorkers": 3}
_ARMIES = {"WorkerRush": None, "Light": Kind.LIGHT, "Heavy": Kind.HEAVY, "Ranged": Kind.RANGED}
TRIPLES = tuple(
    Triple(build, opener, army)
    for build, opener, army in itertools.product(sorted(_BUILDS), _OPENERS, _ARMIES)
    if build != "NoBarracks" or army == "WorkerRush"
)
"""The 27 that microRTS allows."""


def script(triple: Triple) -> Script:
    """The bot that plays one of `TRIPLES`."""
    harvesters, army = _OPENERS[triple.opener], _ARMIES[triple.transition]
    return scripted(harvesters if army else np.inf, harvesters, *_BUILDS[triple.build], army)


def parse_triple(names: list[str]) -> Triple:
    """Makes a triple of three names that a learning file can hold."""
    if len(names) != len(Triple._fields):
        raise InputError(f"{files.quoted(','.join(names))} is not build,opener,transition")
    for name in names:
        if "\ufffd" in name:
            raise InputError(f"{files.quoted(name)} is not UTF-8 text: save the file as UTF-8")
        if not _NAME.fullmatch(name) or name == "-" or not name.isprintable():
            raise InputError(f"{files.quoted(name)} is not a name: one word, of up to 100 letters")
    return Triple(*names)


def load_allowed(path: files.PathLike) -> list[Triple]:
    """Reads a list of the triples that `choose` may pick.

    Args:
        path: A CSV file with a `build,opener,transition` on each line. Under a header of those
            words, the columns may come in any order, among others. `#` starts a comment.

    Returns:
        The triples, in the file's order.
    """
    with files.naming(path):
        lines = files.read_text(path, MAX_BYTES, errors="replace").splitlines(keepends=True)
        rows = list(_READER.rows(lines))
        start = next((row.number for row in rows if _ends_titles(row)), 0)
        triples = []
        for row in rows:
            with documents.at(f"line {row.number}"):
                if row.number < start:
                    _check_title(row.text)
                elif not row.is_header:
                    triples.append(parse_triple(_names(row)))
        if not triples:
            raise InputError("it allows no triple")
    return triples


def _ends_titles(row: csv_rows.Row) -> bool:
    """Whether it is a header, or under one that starts with `#` and has other columns."""
    layout = row.layout
    return row.is_header or bool(layout and layout.source == "comment" and max(layout.columns) > 2)


def _check_title(text: str) -> None:
    """Refuses a line above the header that is a triple, and would be skipped."""
    names = list(filter(None, _split_anywhere(text)))
    if _DELIMITER.search(text) and len(names) == 3 and all(map(_NAME.fullmatch, names)):
        raise InputError("a triple stands above the header")


def _names(row: csv_rows.Row) -> list[str]:
    """The build, opener and transition in a row."""
    if not row.layout or row.layout.source == "data":
        names = list(filter(None, _split_anywhere(row.text)))
        if len(missing := set(Triple._fields) - set(_headings(names))) == 1:
            raise InputError(f"the header has no column {missing.pop()!r}")
        return names
    _, columns, width, _ = row.layout
    cells = _before_comment(row.cells, max(columns))
    if len(cells) == 1 or len(cells) < width == 3:
        cells = _split_anywhere(row.text)
    if any(cells[width:]) and max(columns) > 2:  # A cell before the names may have been split.
        raise InputError(f"there are more than {width} cells: quote any text that has a delimiter")
    return [cells[i] if i < len(cells) else "" for i in columns]


def _split_anywhere(line: str) -> list[str]:
    """Splits a line of names at every delimiter that it has, or else at spaces."""
    line = line.partition("#")[0]
    cells = _DELIMITER.split(line) if _DELIMITER.search(line) else line.split()
    return [cell.strip().strip('"') for cell in cells]


def _before_comment(cells: list[str], start: int) -> list[str]:
    """The cells up to the first `#` that is in the cell `start` or later."""
    for i, cell in enumerate(cells[start:], start):
        if "#" in cell:
            return [*cells[:i], cell.partition("#")[0].strip()]
    return cells


def _headings(cells: list[str]) -> list[str]:
    return [re.sub(r"s?([ _]names?)?:?$", "", cell.lower()) for cell in _before_comment(cells, 1)]


_READER = csv_rows.Reader(Triple._fields, _headings, re.compile(r"[^\s,;|]+"), re.compile(r"#\d"))
