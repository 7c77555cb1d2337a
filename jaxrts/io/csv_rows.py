"""Finding named columns in a CSV file, among its titles and comments.

The `csv` module splits the rows. The delimiter is the one that reveals the wanted columns, because
sniffers, which do not know them, are misled by decimal commas and titles.
"""

import csv
import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from jaxrts.errors import InputError

DELIMITERS = "\t;,| "
MAX_LINE = 2**17
NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
"""A number with a decimal point or a decimal comma."""

_BLANK = re.compile(r'[\s,;|"\u200b\ufeff]*+(?:sep=.\W*|:?---[\s|:-]*)?$')
_COMMENT = re.compile(r'[\s,;|"\u200b\ufeff]*+#')

_Lines = Iterator[tuple[int, str]]


class Layout(NamedTuple):
    """How rows are split, which cells hold the wanted columns, and what showed that."""

    delimiter: str
    columns: list[int]
    width: int
    source: Literal["header", "comment", "data"]


class Row(NamedTuple):
    """A row, with its first line's number and text. A title above all others has no layout."""

    number: int
    text: str
    cells: list[str]
    layout: Layout | None
    is_header: bool


@dataclasses.dataclass(frozen=True)
class Reader:
    """Reads one kind of CSV file.

    Attributes:
        names: The wanted columns, in the order that they have when there is no header.
        headings: Respells a header's cells, so that the wanted ones are as in `names`.
        value: Matches a cell of a wanted column.
        label: Matches a row's name that starts with `#` and is no comment, as `#1` never is.
        clean: Tidies each cell.
    """

    names: tuple[str, ...]
    headings: Callable[[list[str]], list[str]]
    value: re.Pattern[str]
    label: re.Pattern[str]
    clean: Callable[[str], str] = str.strip

    def rows(self, text: Iterable[str]) -> Iterator[Row]:
        """Yields all but blank rows and comments. A comment may name the columns, as NumPy's do."""
        lines, mentions = _numbered(text), re.compile("|".join(self.names)).search
        layout = proposed = None
        for number, line in lines:
            if _BLANK.match(line):
                continue
            try:
                if _COMMENT.match(line) and self._is_comment(line, proposed or layout):
                    if not layout or layout.source != "header":
                        comment = re.sub(r"[^\S\t]+", " ", line.replace("#", "", 1)).strip(" #")
                        proposed = self._header(comment) or proposed
                    continue
                may_be_header = not layout or mentions(line.lower())
                header = self._header(line, layout) if may_be_header else None
                if header or proposed or not layout:
                    layout = header or self._layout_of_data(line, proposed, layout)
                    proposed = None
                cells = self._cells(line, lines, layout, bool(header)) if layout else []
            except (InputError, csv.Error) as error:
                raise InputError(f"line {number}: {error}") from None
            yield Row(number, line, cells, layout, bool(header))

    def _split(self, lines: Iterable[str], delimiter: str) -> list[str]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return list(map(self.clean, next(reader, [])))

    def _is_comment(self, line: str, layout: Layout | None) -> bool:
        """Whether a line that starts with `#` is a comment, and not a row of data."""
        if layout and layout.source != "data":
            cells = self._split([line], layout.delimiter)
            first = next(column for column, cell in enumerate(cells) if cell)
            if first not in layout.columns:
                labelled = len(cells) == layout.width and self.label.match(cells[first])
                labelled = labelled or re.fullmatch(r"#\d+", cells[first])
                return not (labelled or (first > 0 and self._has_values(line, layout)))
        splits = (self._split([line], d) for d in (layout.delimiter if layout else DELIMITERS))
        return not any(map(_starts_with_error, splits))

    def _header(self, line: str, layout: Layout | None = None) -> Layout | None:
        """The layout that a line gives if it is a header, and not a row of the present `layout`."""
        is_row = layout and layout.source != "data" and self._has_values(line, layout)
        delimiters = layout.delimiter if layout and is_row else DELIMITERS
        splits = {d: self.headings(self._split([line], d)) for d in delimiters}
        found = {d: len(set(cells) & set(self.names)) for d, cells in splits.items()}
        cells = splits[delimiter := max(found, key=found.__getitem__)]
        if not (wrong := [name for name in self.names if cells.count(name) != 1]):
            return Layout(delimiter, list(map(cells.index, self.names)), len(cells), "header")
        is_prose = delimiter == " " and (found[" "] < 4 or len(cells) != len(self.names))
        if found[delimiter] < 3 or is_prose or is_row:
            return None
        count = "more than one" if wrong[0] in cells else "no"
        raise InputError(f"the header has {count} column {wrong[0]!r}")

    def _layout_of_data(
        self, line: str, proposed: Layout | None, present: Layout | None
    ) -> Layout | None:
        """The layout that a comment proposed, if this row fits it, or else that of a bare row."""
        bare, count = re.split(r"(?<=\S)\s+#", line)[0].rstrip(" \n"), len(self.names)
        if proposed:
            for delimiter in DELIMITERS:
                layout = proposed._replace(delimiter=delimiter, source="comment")
                text = bare if delimiter == " " else line  # A comment's words would pass for cells.
                same_width = len(self._split([text], delimiter)) == layout.width
                fits = same_width or delimiter == proposed.delimiter != " "
                if fits and self._has_values(text, layout):
                    return layout
        for delimiter in DELIMITERS:
            cells = self._split([bare], delimiter)
            filled = [column for column, cell in enumerate(cells) if cell]
            if len(filled) == count and all(self.value.fullmatch(cells[i]) for i in filled):
                # A comment that lists the names, perhaps with an "and", gives their order.
                if proposed and max(proposed.columns) - min(proposed.columns) <= count:
                    columns = [filled[sorted(proposed.columns).index(i)] for i in proposed.columns]
                    return Layout(delimiter, columns, len(cells), "comment")
                return present or Layout(delimiter, filled, len(cells), "data")
        return present or (proposed and proposed._replace(source="comment"))

    def _has_values(self, line: str, layout: Layout) -> bool:
        """Whether a line has all the wanted columns, and values in most."""
        cells = self._split([line], layout.delimiter)
        if len(cells) <= max(layout.columns):
            return False
        values = sum(bool(self.value.fullmatch(cells[i])) for i in layout.columns)
        return 2 * values > len(self.names)

    def _cells(self, line: str, lines: _Lines, layout: Layout, is_header: bool) -> list[str]:
        """Splits a row, which takes more `lines` if a quoted cell of another column has them."""
        if '"' not in line or layout.source == "data":
            return self._split([line], layout.delimiter)

        def spanned() -> Iterator[str]:
            yield line
            rows = int(is_header or self._has_values(line.replace('"', ""), layout))
            for number, more in lines:
                if (rows := rows + self._has_values(more.replace('"', ""), layout)) > 1:
                    raise InputError(f"a quote is not closed before the row in line {number}")
                yield more

        return self._split(spanned(), layout.delimiter)


def _starts_with_error(cells: list[str]) -> bool:
    """Whether a row of numbers starts with a spreadsheet's error, such as `#DIV/0!`."""
    first, *others = filter(None, cells)
    results = sum(bool(NUMBER.fullmatch(cell) or re.match("#[A-Z]", cell)) for cell in others)
    return results >= 5 and bool(re.fullmatch(r"#+[^\s\d]\S*", first))


def _numbered(text: Iterable[str]) -> _Lines:
    for number, line in enumerate(text, 1):
        if "\0" in line:
            raise InputError("a binary file, not text")
        if len(line) > MAX_LINE:
            raise InputError(f"line {number} is longer than {MAX_LINE:,} characters")
        yield number, line
