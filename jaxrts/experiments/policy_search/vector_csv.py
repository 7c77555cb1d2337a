"""Reading weight vectors from a CSV file of any length, as spreadsheets and people save them."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
from jaxtyping import Float64

from jaxrts.errors import InputError
from jaxrts.games.microrts import Verb, weights
from jaxrts.io import files
from jaxrts.io.csv_rows import DELIMITERS, MAX_LINE, NUMBER, Layout, Reader, Row

VERBS = tuple(verb.name.lower() for verb in Verb)
MAX_BYTES = 4096 * files.MIB

_BLOCK = 4096
_TITLE_LINES = 20
_TOTALS = {"total", "totals", "total:", "grand total", "sum"}
_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}[.,]\d{3}")


def read_vectors(path: files.PathLike) -> Iterator[Float64[np.ndarray, "n 6"]]:
    """Yields the file's vectors in blocks. An error may come even after the last block."""
    reader = Reader(VERBS, _headings, NUMBER, label=re.compile("#(?! )"), clean=_clean)
    # Only columns that are ignored can hold anything but ASCII.
    with files.open_binary(path, MAX_BYTES) as stream, files.as_text(stream, "replace") as text:
        vectors = _vectors(reader.rows(iter(lambda: text.readline(MAX_LINE + 1), "")))
        while block := list(itertools.islice(vectors, _BLOCK)):
            yield _checked(block)


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFKC", cell))
    return cell.strip()


def _headings(cells: list[str]) -> list[str]:
    """Turns headings such as `MOVE` and `w_move` into `move`."""
    words = (set(re.findall("[a-z]+", cell.lower())) for cell in cells)
    return [" ".join(own - {"w", "weight", "weights"}) for own in words]


def _vectors(rows: Iterable[Row]) -> Iterator[tuple[int, list[float]]]:
    """Yields each vector with its line number."""
    numbers, titles, last = _Numbers(), [], None
    for row in rows:
        if not (layout := row.layout):
            titles.append(row)
            if len(titles) > _TITLE_LINES or _is_numeric(row.text):
                break
        elif titles and layout.source == "data":
            break
        elif not row.is_header:
            _check_shape(row.number, row.cells, last := layout)
            cells = zip(VERBS, layout.columns, strict=True)
            yield row.number, [numbers.read(row.cells[i], row.number, verb) for verb, i in cells]
        elif last and last.source == "data":
            raise InputError(f"line {row.number}: the header must come before the first vector")
    if last:
        numbers.check(last.delimiter)
    elif titles and not row.is_header:
        raise InputError(
            f"line {titles[0].number}: {files.quoted(titles[0].text.strip())} is neither "
            f"six weights, nor a header that names {', '.join(VERBS)}"
        )
    else:
        raise InputError("the file has no vectors")


def _is_numeric(line: str) -> bool:
    """Whether a line has too many numbers to be a title."""
    splits = (line.replace('"', "").split(delimiter) for delimiter in DELIMITERS)
    return any(sum(bool(NUMBER.fullmatch(c.strip())) for c in cells) > 3 for cells in splits)


def _check_shape(line: int, cells: list[str], layout: Layout) -> None:
    """Refuses a row whose weights may not be in their columns, and a row of totals."""
    if 0 not in layout.columns and cells[0].lower() in _TOTALS:
        raise InputError(f"line {line} looks like a row of totals: delete it, or rename it")
    end, named = max(layout.columns) + 1, layout.source != "data"
    if len(cells) != layout.width and (len(cells) < end or any(cells[end:])):
        split = layout.delimiter == "," and len(cells) > end
        raise InputError(
            f"line {line} has {len(cells)} cells, not {layout.width if named else end}"
            + (" (with decimal commas, separate cells by ';')" if split else "")
        )
    if not named and sum(map(bool, cells)) > len(VERBS):
        raise InputError(f"line {line} has more than six cells")


class _Numbers:
    """Reads `.` or `,` as the decimal mark, and refuses a file in which it may mark thousands."""

    def __init__(self) -> None:
        self._decimal: set[str] = set()
        self._doubtful: dict[str, tuple[int, str]] = {}

    def read(self, cell: str, line: int, verb: str) -> float:
        if cell.isdecimal():
            return float(cell)
        if not NUMBER.fullmatch(cell):
            what = f"{files.quoted(cell)}, not a number" if cell else "empty"
            raise InputError(f"line {line}: the weight of {verb} is {what}")
        mark = "," if "," in cell else "."
        if _THOUSANDS.fullmatch(cell):
            self._doubtful.setdefault(mark, (line, cell))
        elif mark in cell:
            self._decimal.add(mark)
        return float(cell.replace(",", "."))

    def check(self, delimiter: str) -> None:
        """Refuses a number such as `1,250` whose meaning no other number in the file settles."""
        usual = set() if delimiter == ";" else {"."}
        for mark, (line, cell) in self._doubtful.items():
            if (self._decimal or usual) != {mark}:
                whole, part = cell.split(mark)
                raise InputError(
                    f"line {line}: {cell!r} could be a fraction or a number of thousands; "
                    f"write {whole}{mark}{part}0 or {whole}{part}"
                )


def _checked(block: list[tuple[int, list[float]]]) -> Float64[np.ndarray, "n 6"]:
    """The vectors as an array, if all are valid weights."""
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
