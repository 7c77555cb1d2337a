"""Opening a run folder, and the files, checkpoints and chunks in it."""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from jaxtyping import Int64
from numpy.typing import ArrayLike

from jaxrts.errors import InputError
from jaxrts.experiments.store.arrays import (
    Arrays,
    Tree,
    flatten,
    read_arrays,
    read_tree,
    write_arrays,
)
from jaxrts.experiments.store.documents import read_json, to_json
from jaxrts.experiments.store.manifest import LOCK, MANIFEST, record, resumable
from jaxrts.experiments.store.tables import write_csv
from jaxrts.experiments.store.version import damaged
from jaxrts.files import PARTIAL, explained, replacing


@dataclasses.dataclass(frozen=True)
class Within:
    """In place of a run folder: the one in `parent` named after the command and configuration."""

    parent: str | os.PathLike[str]


class Run:
    """An open run folder, from `open_run`. Names are paths relative to the folder."""

    def __init__(self, path: Path, resumed: bool) -> None:
        self.path = path
        self.resumed = resumed
        self._chunk_counts: dict[str, int] = {}

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a temporary path with the same suffix, which becomes `name` if the block ends."""
        target = self._file(name)
        if target == self.path / MANIFEST:
            raise InputError(f"{name} is reserved for the run's configuration")
        with replacing(self.path, target) as partial:
            yield partial

    def write_bytes(self, name: str, data: bytes) -> Path:
        """Write a file and return its path."""
        with self.writing(name) as partial:
            partial.write_bytes(data)
        return self._file(name)

    def write_text(self, name: str, text: str) -> Path:
        """Write a UTF-8 file and return its path."""
        return self.write_bytes(name, text.encode())

    def write_json(self, name: str, value: Any) -> Path:
        """Write `value`, which may hold arrays and paths. NaN and infinities become null."""
        self.read_json(name)  # Refuses to replace a damaged file.
        plain = json.loads(to_json(value), parse_constant=lambda _: None)
        return self.write_text(name, to_json(plain))

    def read_json(self, name: str) -> Any:
        """The value in a JSON file, or None if there is no such file."""
        path = self._file(name)
        return read_json(path) if path.exists() else None

    def write_csv(self, name: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> Path:
        """Stream `rows` into a file with the module's `write_csv`, and return its path."""
        with self.writing(name) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)
        return self._file(name)

    def save(self, name: str, tree: Any) -> None:
        """Replace checkpoint `name` by a pytree of arrays, scalars and PRNG keys."""
        file = f"checkpoints/{name}.npz"
        if self._file(file).exists():
            read_arrays(self._file(file))  # Refuses to replace a damaged file.
        self._write_arrays(file, flatten(tree))

    def load(self, name: str, template: Tree) -> Tree | None:
        """Checkpoint `name`, or None if it was never saved.

        It must have the structure, shapes and dtypes of `template`, and each leaf comes back as the
        same kind of object: a JAX array or key, a NumPy array, or a Python scalar.
        """
        path = self._file(f"checkpoints/{name}.npz")
        return read_tree(path, template) if path.exists() else None

    def load_rows(self, name: str, columns: int) -> Int64[np.ndarray, "rows columns"]:
        """Checkpoint `name`, a table of integers of any length; no rows if it was never saved."""
        path = self._file(f"checkpoints/{name}.npz")
        rows = read_arrays(path).get("") if path.exists() else np.zeros((0, columns), np.int64)
        if rows is None or rows.dtype != np.int64 or rows.shape[1:] != (columns,):
            raise damaged(path, f"it is not a table of {columns} integers a row")
        return rows

    def chunk_count(self, name: str) -> int:
        """How many chunks of `name` are stored, which is the index of the next to compute."""
        if name not in self._chunk_counts:
            folder = self._file(f"chunks/{name}")
            count = end = 0
            if folder.exists():
                with explained(f"cannot read {folder}"), os.scandir(folder) as entries:
                    for entry in entries:
                        stem, suffix = os.path.splitext(entry.name)
                        if stem.isdecimal() and suffix == ".npz":
                            count, end = count + 1, max(end, int(stem) + 1)
            if count != end:
                raise damaged(folder, f"{end - count} of its {end} chunks are missing")
            self._chunk_counts[name] = count
        return self._chunk_counts[name]

    def append_chunk(
        self, name: str, index: int, columns: Mapping[str, ArrayLike], compress: bool = False
    ) -> None:
        """Store chunk `index` of `name`. It must be the next, so none is skipped or repeated."""
        if index != (count := self.chunk_count(name)):
            raise InputError(f"the next chunk of {name} in {self.path} is {count}, not {index}")
        del self._chunk_counts[name]  # A write that fails late may still have committed the chunk.
        self._write_arrays(_chunk_file(name, index), columns, compress)
        self._chunk_counts[name] = count + 1

    def read_chunks(self, name: str) -> Iterator[Arrays]:
        """The chunks of `name` in order, one in memory at a time."""
        for index in range(self.chunk_count(name)):
            yield read_arrays(self._file(_chunk_file(name, index)))

    def _file(self, name: str) -> Path:
        relative = Path(name)
        if relative.anchor or not relative.parts or ".." in relative.parts:
            raise InputError(f"{name!r} does not name a file inside {self.path}")
        return self.path / relative

    def _write_arrays(
        self, name: str, values: Mapping[str, ArrayLike], compress: bool = False
    ) -> None:
        with self.writing(name) as partial:
            write_arrays(partial, values, compress)


@contextlib.contextmanager
def open_run(
    directory: str | os.PathLike[str] | Within, command: str, config: Mapping[str, Any]
) -> Iterator[Run]:
    """Start a run in a new or empty folder, or resume the same command and configuration there.

    `config` holds every setting that affects the results. Anything else in the folder, or another
    process using it, raises `InputError` and leaves the folder as it was.
    """
    settings = json.loads(to_json(dict(config)), parse_constant=str)
    if isinstance(directory, Within):
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        directory = Path(directory.parent, f"{command}-{digest[:8]}")
    path = Path(directory).expanduser()
    with contextlib.ExitStack() as stack:
        with explained(f"cannot use {path} as a run folder"):
            if path.exists() and not path.is_dir():
                raise InputError(f"{path} is a file, not a folder")
            path.mkdir(parents=True, exist_ok=True)
            resumable(path, command, settings)  # Leaves no lock file in someone else's folder.
            if not os.access(path, os.W_OK | os.X_OK):
                raise InputError(f"{path} is not writable")
            try:
                stack.enter_context(filelock.FileLock(path / LOCK, timeout=0))
            except filelock.Timeout:
                raise InputError(f"{path} is in use by another run that is still going") from None
            resumed = record(path, command, settings)
            for partial in path.glob(f"{PARTIAL}*"):
                partial.unlink()
        yield Run(path, resumed)


def optional_run(
    directory: str | os.PathLike[str] | Within | None,
    command: str,
    config: Callable[[], Mapping[str, Any]],
) -> contextlib.AbstractContextManager[Run | None]:
    """`open_run`, or None without a folder. Only then need the settings have a stored form."""
    return contextlib.nullcontext() if directory is None else open_run(directory, command, config())


def _chunk_file(name: str, index: int) -> str:
    return f"chunks/{name}/{index:08d}.npz"
