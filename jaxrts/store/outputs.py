"""Writing the files that a user may go on to edit, such as plans, policies and learned weights.

Reports are written again whenever a command is repeated. These files never are.
"""

import filecmp
import functools
import logging
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from jaxrts.errors import InputError
from jaxrts.io.files import explained
from jaxrts.store.run import NoRun, Run, Writer

_log = logging.getLogger(__name__)


def write_once(
    run: Run, name: str, write: Writer, check: Callable[[Path], object] = lambda path: None
) -> Path | None:
    """Writes a file unless it exists, and returns its path, or None without a folder.

    An existing file stays as it is. `check` reads it, to refuse a damaged or a newer one, and
    there is a warning if it differs from what `write` gives.
    """
    if (path := run.find(name)) is None:
        return run.write_with(name, write)
    check(path)
    with explained(f"cannot compare {path}"), tempfile.TemporaryDirectory() as scratch:
        write(draft := Path(scratch, path.name))
        if not filecmp.cmp(draft, path, shallow=False):
            _log.warning(
                f"Warning: {path} differs from this run's result, and is left as it is. "
                "Move it away to have the result written there."
            )
    return path


def write_folder_once(run: Run, name: str, write: Writer) -> None:
    """`write_once` for each file that `write` puts in a folder.

    `write` works in a copy of the folder, where it can refuse damaged files.
    """
    if isinstance(run, NoRun):
        return
    folder = run.path / name
    with explained(f"cannot write {folder}"), tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, folder.name)
        if folder.exists():
            shutil.copytree(folder, draft)
        try:
            write(draft)
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(folder))) from error
        for file in filter(Path.is_file, draft.rglob("*")):
            copy = functools.partial(shutil.copyfile, file)
            write_once(run, f"{name}/{file.relative_to(draft)}", copy)


def written(**paths: Path | None) -> dict[str, Path]:
    """The files that were written, by their roles. Without a folder there are none."""
    return {role: path for role, path in paths.items() if path}
