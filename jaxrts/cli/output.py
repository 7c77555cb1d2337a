"""Printing a result on stdout, as text or as one JSON object."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from jaxrts.experiments import Record

FAILED_CHECK = 1
RECORD = ("games", "wins", "draws", "losses", "score", "95% interval")


def show(result: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Prints `text`, or `result`, which may hold arrays and paths. NaN and infinity become null."""
    if as_json:
        finite = json.loads(json.dumps(result, default=_plain), parse_constant=lambda _: None)
        text = json.dumps(finite, allow_nan=False)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    """Columns of text, the first aligned left and the others right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([line[0].ljust(first), *map(str.rjust, line[1:], others)]).rstrip()
        for line in lines
    )


def record(own: Record) -> list[str]:
    """The cells under the headings `RECORD`, for a record that has games."""
    low, high = own.interval
    counts = own.games, own.wins, own.draws, own.losses
    return [*map(str, counts), f"{own.score:.3f}", f"{low:.3f} to {high:.3f}"]


def paths(files: Mapping[str, os.PathLike[str]]) -> str:
    return "\n".join(f"{kind:8}{path}" for kind, path in files.items())


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
