"""Writing a file so that it is either whole or absent."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from jaxrts.errors import InputError
from jaxrts.files import PARTIAL


@contextlib.contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{failure}: {error.strerror or error}") from error


@contextlib.contextmanager
def replacing(root: Path, target: Path) -> Iterator[Path]:
    """Yield a temporary path in `root`, then make it durable as `target`."""
    partial = root / f"{PARTIAL}{uuid.uuid4().hex}{''.join(target.suffixes)}"
    try:
        with explained(f"cannot write {target}"):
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
