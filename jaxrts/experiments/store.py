"""The run folder behind every `--out DIR`.

    run.json                     the format, command, configuration and library versions
    checkpoints/NAME.npz         array pytrees
    chunks/NAME/00000000.npz     results, appended a chunk at a time

Every file is written under a temporary name, flushed to disk and renamed, so it is either whole or
absent, whenever the process dies.
"""

import contextlib
import csv
import json
import os
import platform
import uuid
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, TextIO, TypeVar

import filelock
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Shaped
from numpy.typing import ArrayLike

from jaxrts.errors import InputError

FORMAT = 1

_FORMAT_KEY = "jaxrts_format"
_MANIFEST = "run.json"
_LOCK = ".jaxrts-lock"
_PARTIAL = ".jaxrts-partial-"
_CLUTTER = {_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
_LIBRARIES = ("microrts-jax", "jax", "jaxlib", "numpy", "scipy", "optax")
_ARRAY = "array:"

Tree = TypeVar("Tree")
Arrays = dict[str, Shaped[np.ndarray, "..."]]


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
        if target == self.path / _MANIFEST:
            raise InputError(f"{name} is reserved for the run's configuration")
        with _replacing(self.path, target) as partial:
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
        plain = json.loads(_to_json(value), parse_constant=lambda _: None)
        return self.write_text(name, _to_json(plain))

    def read_json(self, name: str) -> Any:
        """The value in a JSON file, or None if there is no such file."""
        path = self._file(name)
        return _read_json(path) if path.exists() else None

    def write_csv(self, name: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> Path:
        """Stream `rows` into a file with the module's `write_csv`, and return its path."""
        with self.writing(name) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)
        return self._file(name)

    def save(self, name: str, tree: Any) -> None:
        """Replace checkpoint `name` by a pytree of arrays, scalars and PRNG keys."""
        file = f"checkpoints/{name}.npz"
        if self._file(file).exists():
            _read_arrays(self._file(file))  # Refuses to replace a damaged file.
        self._write_arrays(file, {key: _key_data(leaf) for key, leaf in _leaves(tree).items()})

    def load(self, name: str, template: Tree) -> Tree | None:
        """Checkpoint `name`, or None if it was never saved.

        It must have the structure, shapes and dtypes of `template`, and each leaf comes back as the
        same kind of object: a JAX array or key, a NumPy array, or a Python scalar.
        """
        path = self._file(f"checkpoints/{name}.npz")
        if not path.exists():
            return None
        saved, leaves = _read_arrays(path), _leaves(template)
        if odd := sorted(saved.keys() ^ leaves.keys()):
            raise InputError(f"{path} does not fit this run: the fields {', '.join(odd)} differ")
        restored = [_restore(f"{path}: {key}", saved[key], leaf) for key, leaf in leaves.items()]
        return jax.tree.unflatten(jax.tree.structure(template), restored)

    def chunk_count(self, name: str) -> int:
        """How many chunks of `name` are stored, which is the index of the next to compute."""
        if name not in self._chunk_counts:
            folder = self._file(f"chunks/{name}")
            count = end = 0
            if folder.exists():
                with _explained(f"cannot read {folder}"), os.scandir(folder) as entries:
                    for entry in entries:
                        stem, suffix = os.path.splitext(entry.name)
                        if stem.isdecimal() and suffix == ".npz":
                            count, end = count + 1, max(end, int(stem) + 1)
            if count != end:
                raise _damaged(folder, f"{end - count} of its {end} chunks are missing")
            self._chunk_counts[name] = count
        return self._chunk_counts[name]

    def append_chunk(self, name: str, index: int, columns: Mapping[str, ArrayLike]) -> None:
        """Store chunk `index` of `name`. It must be the next, so none is skipped or repeated."""
        if index != (count := self.chunk_count(name)):
            raise InputError(f"the next chunk of {name} in {self.path} is {count}, not {index}")
        del self._chunk_counts[name]  # A write that fails late may still have committed the chunk.
        self._write_arrays(_chunk_file(name, index), columns)
        self._chunk_counts[name] = count + 1

    def read_chunks(self, name: str) -> Iterator[Arrays]:
        """The chunks of `name` in order, one in memory at a time."""
        for index in range(self.chunk_count(name)):
            yield _read_arrays(self._file(_chunk_file(name, index)))

    def _file(self, name: str) -> Path:
        relative = Path(name)
        if relative.anchor or not relative.parts or ".." in relative.parts:
            raise InputError(f"{name!r} does not name a file inside {self.path}")
        return self.path / relative

    def _write_arrays(self, name: str, values: Mapping[str, ArrayLike]) -> None:
        arrays: dict[str, Any] = {_FORMAT_KEY: FORMAT}
        for key, value in values.items():
            array = arrays[_ARRAY + key] = np.asarray(value)
            if array.dtype.kind not in "biufcSU":
                raise InputError(f"cannot store {key} in {name}: its dtype is {array.dtype}")
        with self.writing(name) as partial:
            np.savez(partial, **arrays)


@contextlib.contextmanager
def open_run(
    directory: str | os.PathLike[str], command: str, config: Mapping[str, Any]
) -> Iterator[Run]:
    """Start a run in a new or empty folder, or resume the same command and configuration there.

    `config` holds every setting that affects the results. Anything else in the folder, or another
    process using it, raises `InputError` and leaves the folder as it was.
    """
    path = Path(directory).expanduser()
    settings = json.loads(_to_json(dict(config)), parse_constant=str)
    with contextlib.ExitStack() as stack:
        with _explained(f"cannot use {path} as a run folder"):
            if path.exists() and not path.is_dir():
                raise InputError(f"{path} is a file, not a folder")
            path.mkdir(parents=True, exist_ok=True)
            _manifest(path, command, settings)  # Leaves no lock file in someone else's folder.
            if not os.access(path, os.W_OK | os.X_OK):
                raise InputError(f"{path} is not writable")
            try:
                stack.enter_context(filelock.FileLock(path / _LOCK, timeout=0))
            except filelock.Timeout:
                raise InputError(f"{path} is in use by another run that is still going") from None
            manifest = _manifest(path, command, settings)
            for partial in path.glob(f"{_PARTIAL}*"):
                partial.unlink()
        run = Run(path, resumed=manifest is not None)
        if manifest is None:
            manifest = {_FORMAT_KEY: FORMAT, "command": command, "config": settings, "versions": []}
        if (versions := _versions()) not in manifest["versions"]:
            manifest["versions"].append(versions)
            with _replacing(path, path / _MANIFEST) as partial:
                partial.write_text(_to_json(manifest), encoding="utf-8")
        yield run


def write_csv(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a table to a file opened with `newline=""`, a row at a time.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers never do.
    """
    writer = csv.writer(file)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> str:
    text = "" if value is None else str(value)
    formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if formula and np.asarray(value).dtype.kind not in "iuf" else text


def _manifest(path: Path, command: str, settings: dict[str, Any]) -> dict[str, Any] | None:
    """The manifest of a folder that this run may resume, or None if the folder is empty."""
    names = {name for name in os.listdir(path) if not name.startswith(_PARTIAL)} - _CLUTTER
    if not names:
        return None
    file = path / _MANIFEST
    manifest = _read_json(file) if _MANIFEST in names else None
    if not isinstance(manifest, dict) or _FORMAT_KEY not in manifest:
        raise InputError(f"{path} is not empty and is not a run folder; choose another folder")
    _check_format(file, manifest[_FORMAT_KEY])
    for field, kind in {"command": str, "config": dict, "versions": list}.items():
        if not isinstance(manifest.get(field), kind):
            raise _damaged(file, f"it has no valid {field!r}")
    if manifest["command"] != command:
        raise InputError(
            f"{path} holds a run of {manifest['command']!r}, not {command!r}; choose another folder"
        )
    if changes := "; ".join(_differences(manifest["config"], settings)):
        raise InputError(
            f"{path} holds a run with other settings ({changes}); "
            "repeat those to resume it, or choose another folder"
        )
    return manifest


def _differences(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from _differences(old[key], new[key], f"{prefix}{key}.")
        elif key not in old or key not in new or old[key] != new[key]:
            was, now = (json.dumps(side[key]) if key in side else "unset" for side in (old, new))
            yield f"{prefix}{key} was {was}, is now {now}"


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def _check_format(path: Path, version: Any) -> None:
    if not isinstance(version, int) or version < 1:
        raise _damaged(path, "it has no format version")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, newer than {FORMAT}; upgrade microrts-jax")


def _damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}); restore it, or choose another folder")


@contextlib.contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{failure}: {error.strerror or error}") from error


@contextlib.contextmanager
def _replacing(root: Path, target: Path) -> Iterator[Path]:
    """Yield a temporary path in `root`, then make it durable as `target`."""
    partial = root / f"{_PARTIAL}{uuid.uuid4().hex}{''.join(target.suffixes)}"
    try:
        with _explained(f"cannot write {target}"):
            yield partial
            _sync(partial, os.O_RDWR)
            target.parent.mkdir(parents=True, exist_ok=True)
            os.replace(partial, target)
        for folder in target.relative_to(root).parents:
            with contextlib.suppress(OSError):  # Not every system can sync a folder.
                _sync(root / folder, os.O_RDONLY)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _to_json(value: Any) -> str:
    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else os.fspath(item)

    try:
        return json.dumps(value, indent=2, default=plain) + "\n"
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot write a value as JSON: {error}") from error


def _read_json(path: Path) -> Any:
    with _explained(f"cannot read {path}"):
        data = path.read_bytes()
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, error) from error


def _chunk_file(name: str, index: int) -> str:
    return f"chunks/{name}/{index:08d}.npz"


def _read_arrays(path: Path) -> Arrays:
    with _explained(f"cannot read {path}"), path.open("rb") as file:
        try:
            if (member := zipfile.ZipFile(file).testzip()) is not None:
                raise zipfile.BadZipFile(f"{member} fails its checksum")
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            version = arrays.pop(_FORMAT_KEY).item()
        except Exception as error:  # zipfile and NumPy have many kinds of error for bad bytes.
            raise _damaged(path, error) from error
    _check_format(path, version)
    return {key.removeprefix(_ARRAY): array for key, array in arrays.items()}


def _leaves(tree: Any) -> dict[str, Any]:
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


def _is_key(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _key_data(leaf: Any) -> Any:
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf


def _restore(where: str, saved: Shaped[np.ndarray, "..."], leaf: Any) -> Any:
    like = _key_data(leaf) if hasattr(leaf, "dtype") else np.asarray(leaf)
    if (saved.shape, saved.dtype) != (like.shape, like.dtype):
        raise InputError(
            f"{where} is {saved.dtype}{list(saved.shape)}, "
            f"but this run needs {like.dtype}{list(like.shape)}"
        )
    if _is_key(leaf):
        return jax.random.wrap_key_data(jnp.asarray(saved), impl=jax.random.key_impl(leaf))
    if isinstance(leaf, jax.Array | jax.ShapeDtypeStruct):
        return jnp.asarray(saved)
    return saved if hasattr(leaf, "dtype") else saved.item()
