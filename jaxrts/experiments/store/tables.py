"""CSV files that spreadsheets open safely."""

import csv
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np


def write_csv(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a table to a file opened with `newline=""`, a row at a time.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers never do.
    """
    writer = csv.writer(file)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value)
    text = "" if value is None else str(value)
    formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if formula and np.asarray(value).dtype.kind not in "iuf" else text
