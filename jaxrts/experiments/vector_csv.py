"""Reading weight vectors from a CSV file of any length, as spreadsheets and people save them."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.games.microrts import Verb, weights

VERBS = tuple(verb.name.lower() for verb in Verb)
MAX_BYTES = 4096 * files.MIB
MAX_LINE = 2**16

_BLOCK = 4096
_TITLE_LINES = 20
_DELIMITERS = "\t;,| "
_TOTALS = {"total", "totals", "total:", "grand total", "sum"}
_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}[.,]\d{3}")


class _Layout(NamedTuple):
    delimiter: str
    columns: list[int]
    """Where each verb's weight is."""
    width: int
    header: bool


def read_vectors(path: files.PathLike) -> Iterator[Float64[np.ndarray, "n 6"]]:
    """The file's vectors, a block at a time. Trust none until the last has been read."""
    with files.open_binary(path, MAX_BYTES) as stream:
        # Only columns that are ignored can hold anything but ASCII.
        lines = _lines(files.decode_chunks(files.read_chunks(stream, MAX_BYTES), "replace"))
        layout, first, line = _find_layout(lines)
        vectors = _vectors(layout, first, itertools.chain([line], lines))
        empty = True
        while block := list(itertools.islice(vectors, _BLOCK)):
            empty = False
            yield _checked(block)
        if empty:
            raise InputError("there are no vectors below the header")


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    rest, count = "", 0
    for piece in pieces:
        *whole, rest = (rest + piece).split("\n")
        yield from (line + "\n" for line in whole)
        count += len(whole)
        if len(rest) > MAX_LINE:
            raise InputError(f"line {count + 1} is longer than {MAX_LINE:,} characters")
    yield rest


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFKC", cell))
    return cell.strip()


def _rows(lines: Iterable[str], delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of the line it starts on."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    number = first
    try:
        for row in reader:
            cells = [_clean(cell) for cell in row]
            if any(cells):
                yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {number} is not valid CSV: {error}") from None


def _verb(cell: str) -> str | None:
    """The verb that a heading such as `MOVE` or `w_move` names."""
    words = set(re.findall("[a-z]+", cell.lower())) - {"w", "weight", "weights"}
    return next((verb for verb in VERBS if words == {verb}), None)


def _find_layout(lines: Iterator[str]) -> tuple[_Layout, int, str]:
    """The layout, and the number and text of the line that shows it: a header or a vector."""
    titles: list[tuple[int, str]] = []
    for number, line in enumerate(lines, 1):
        splits = {d: cells for d in _DELIMITERS for _, cells in _rows([line], d, number)}
        for delimiter, cells in splits.items():
            if layout := _header(delimiter, cells, number):
                return layout, number, line
        if not re.search(r"[^\s;,|\"]", line) or re.match(r'\s*"?sep=', line):
            continue
        if all(map(_is_comment, splits.values())):
            continue
        for delimiter, cells in splits.items():
            filled = [column for column, cell in enumerate(cells) if cell]
            if len(filled) == len(VERBS) and all(_NUMBER.fullmatch(cells[i]) for i in filled):
                if titles:
                    raise _not_a_start(*titles[-1])
                return _Layout(delimiter, filled, len(cells), False), number, line
        titles.append((number, line))
        numeric = any(sum(bool(_NUMBER.fullmatch(c)) for c in row) > 3 for row in splits.values())
        if numeric or len(titles) > _TITLE_LINES:
            break
    raise _not_a_start(*titles[0]) if titles else InputError("the file has no vectors")


def _header(delimiter: str, cells: list[str], number: int) -> _Layout | None:
    named = [_verb(cell) for cell in cells]
    if sum(verb in named for verb in VERBS) < 3 or (delimiter == " " and cells[0] == "#"):
        return None
    for verb in VERBS:
        if named.count(verb) != 1:
            count = "more than one" if verb in named else "no"
            raise InputError(f"line {number}: the header has {count} column {verb!r}")
    return _Layout(delimiter, [named.index(verb) for verb in VERBS], len(cells), True)


def _is_comment(cells: list[str]) -> bool:
    """Whether a row starts with `#`, other than in a spreadsheet's error such as `#DIV/0!`."""
    return cells[0].startswith("#") and not (
        re.fullmatch(r"#+[^\s\d]\S*", cells[0])
        and sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(VERBS) - 1
    )


def _is_header(cells: list[str], columns: list[int]) -> bool:
    return all(_verb(cells[column]) == verb for verb, column in zip(VERBS, columns, strict=True))


def _not_a_start(number: int, line: str) -> InputError:
    return InputError(
        f"line {number}: {files.quoted(line.strip())} is neither six weights, "
        f"nor a header that names {', '.join(VERBS)}"
    )


def _vectors(
    layout: _Layout, first: int, lines: Iterable[str]
) -> Iterator[tuple[int, list[float]]]:
    numbers = _Numbers(layout.delimiter)
    end = max(layout.columns) + 1
    for line, cells in _rows(lines, layout.delimiter, first):
        named = 0 not in layout.columns and len(cells) == layout.width and cells[0][:2] != "# "
        if _is_comment(cells) and not named:
            continue
        if 0 not in layout.columns and cells[0].lower() in _TOTALS:
            raise InputError(f"line {line} looks like a row of totals: delete it, or rename it")
        if layout.header and len(cells) >= end and _is_header(cells, layout.columns):
            continue
        filled = max(column for column, cell in enumerate(cells) if cell) + 1
        if filled != end and (len(cells) != layout.width or (filled > end and not layout.header)):
            found = len(cells) if len(cells) != layout.width else filled
            split = layout.delimiter == "," and max(filled, len(cells)) > end
            raise InputError(
                f"line {line} has {found} cells, not {layout.width if layout.header else end}"
                + (" (with decimal commas, separate cells by ';')" if split else "")
            )
        if not layout.header and sum(map(bool, cells)) > len(VERBS):
            raise InputError(f"line {line} has more than six cells")
        yield (
            line,
            [numbers.read(cells[i], line, v) for v, i in zip(VERBS, layout.columns, strict=True)],
        )
    numbers.check()


class _Numbers:
    """Reads `.` or `,` as the decimal mark, and refuses a file in which it may mark thousands."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._decimal: set[str] = set()
        self._doubtful: dict[str, tuple[int, str]] = {}

    def read(self, cell: str, line: int, verb: str) -> float:
        if cell.isdecimal():
            return float(cell)
        if not _NUMBER.fullmatch(cell):
            what = f"{files.quoted(cell)}, not a number" if cell else "empty"
            raise InputError(f"line {line}: the weight of {verb} is {what}")
        mark = "," if "," in cell else "."
        if _THOUSANDS.fullmatch(cell):
            self._doubtful.setdefault(mark, (line, cell))
        elif mark in cell:
            self._decimal.add(mark)
        return float(cell.replace(",", "."))

    def check(self) -> None:
        """Call after the last cell, since any other number may settle what `1,250` means."""
        usual = set() if self._delimiter == ";" else {"."}
        for mark, (line, cell) in self._doubtful.items():
            if (self._decimal or usual) != {mark}:
                whole, part = cell.split(mark)
                raise InputError(
                    f"line {line}: {cell!r} could be a fraction or a number of thousands; "
                    f"write {whole}{mark}{part}0 or {whole}{part}"
                )


def _checked(block: list[tuple[int, list[float]]]) -> Float64[np.ndarray, "n 6"]:
    vectors = np.array([vector for _, vector in block])
    try:
        weights(vectors.T)
    except InputError:
        for line, vector in block:
            try:
                weights(vector)
            except InputError as error:
                raise InputError(f"line {line}: {error}") from None
    return vectors
