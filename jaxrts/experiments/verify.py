"""Checking the engine against traces that the Java engine recorded."""

import collections
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from jaxrts import backend, files
from jaxrts.errors import InputError
from jaxrts.games.microrts import replay
from jaxrts.games.microrts.formats import Trace, load_trace

__all__ = ["Mismatch", "Verification", "verify"]

_SUFFIXES = (".zip", ".xml")
_MOST_HELD = 400_000
"""Traces are read until this many entries, units and walls are in memory, and then replayed."""


class Mismatch(NamedTuple):
    """The first thing in which the replay of a file departs from it."""

    file: str
    cycle: int
    cell: tuple[int, int] | None
    """(x, y), or None for a bank."""
    field: str
    """`kind`, `owner`, `hp`, `load`, `bank0`, `bank1`, `age` (from 1) or `order`."""
    expected: int | str
    """What the trace has."""
    actual: int | str
    note: str = ""
    """Why the difference need not be one of the rules (chance, for instance), or empty."""

    def __str__(self) -> str:
        place = f", cell {self.cell}" if self.cell else ""
        found = f"{self.field} is {self.actual}, but {self.expected} in the trace"
        return f"{self.file}: cycle {self.cycle}{place}: {found}" + (
            self.note and f" ({self.note})"
        )

    def to_json(self) -> dict[str, Any]:
        """The fields by name, with `note` only if there is one."""
        fields = self._asdict() | {"cell": self.cell and list(self.cell)}
        return {name: value for name, value in fields.items() if name != "note" or value}


class Verification(NamedTuple):
    """How many traces were replayed, and how those that did not match differ."""

    traces: int
    matched: int
    differences: tuple[Mismatch, ...]
    """One for each trace that does not match, in the order of the files."""

    def to_json(self) -> dict[str, Any]:
        differences = [difference.to_json() for difference in self.differences]
        return {
            "traces": self.traces,
            "matched": self.matched,
            "first_difference": differences[0] if differences else None,
            "differences": differences,
        }


def verify(
    paths: files.PathLike | Iterable[files.PathLike],
    progress: Callable[[int], object] | None = None,
) -> Verification:
    """Replays trace files, and the `.zip` and `.xml` files anywhere under folders.

    `progress` is told how many more traces are done. A file that is no trace raises `InputError`.
    """
    found = find_traces(paths)
    mismatches: dict[int, Mismatch] = {}
    reporting = threading.Lock()

    def run(group: list[tuple[int, Trace]]) -> None:
        numbers, traces = zip(*group, strict=True)
        for index, difference in replay.replay(traces):
            with reporting:
                if difference:
                    mismatches[numbers[index]] = Mismatch(str(found[numbers[index]]), *difference)
                if progress:
                    progress(1)

    for groups in _read(found):
        list(backend.spread(run, groups))
    differences = tuple(mismatches[number] for number in sorted(mismatches))
    return Verification(len(found), len(found) - len(differences), differences)


def find_traces(paths: files.PathLike | Iterable[files.PathLike]) -> list[Path]:
    """The files that `verify` replays. Hidden files and folders within a folder are skipped."""
    found = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not os.path.lexists(path):
            raise InputError(f"{path}: no such file or folder")
        inside = sorted(_traces_under(path)) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path}: the folder holds no traces (.zip or .xml files)")
        found += inside
    if not found:
        raise InputError("no traces were given")
    return found


def _traces_under(folder: Path) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def _read(paths: list[Path]) -> Iterator[list[list[tuple[int, Trace]]]]:
    """Numbered traces, a memory's worth at a time, in groups that share a compiled program."""
    groups, held = collections.defaultdict(list), 0
    for number, path in enumerate(paths):
        trace = load_trace(path)
        groups[replay.program(trace)].append((number, trace))
        held += sum(1 + len(entry.position.units) for entry in trace.entries)
        held += len(trace.entries[0].position.walls)
        if held >= _MOST_HELD or number == len(paths) - 1:
            yield sorted(groups.values(), key=len, reverse=True)
            groups, held = collections.defaultdict(list), 0
