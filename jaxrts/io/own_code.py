"""Loading the Python that a user names as `FILE.py:NAME` or `MODULE:NAME`."""

import functools
import importlib
import linecache
import re
import sys
import traceback
import types
from pathlib import Path
from typing import Any

import cloudpickle

from jaxrts.errors import InputError
from jaxrts.io import files

MAX_BYTES = 16 * files.MIB
_packages: set[str] = set()
"""The top-level names in `sys.modules` of all that has been named, to tell its frames."""


def load(where: str, name: str, folder: files.PathLike = ".") -> Any:
    """The object `name` in the file or module `where`, which is looked for in `folder`.

    An exception from the user's code passes through unchanged.
    """
    if where.endswith(".py"):
        path = Path(folder, Path(where).expanduser())
        module = _run_file(files.read_bytes(path, MAX_BYTES), path.resolve())
    else:
        module = _import(where, Path(folder))
    if not hasattr(module, name):
        names = [own for own in vars(module) if not own.startswith("_")]
        raise InputError(f"{where} has no {name}: it has {', '.join(names[-20:]) or 'no names'}")
    return getattr(module, name)


def own_traceback(error: BaseException) -> str | None:
    """The traceback from where the user's code was entered, or None if it never was."""
    if isinstance(error, SyntaxError) and _packages:
        return "".join(traceback.format_exception_only(error))
    entry = error.__traceback__
    while entry and entry.tb_frame.f_globals.get("__name__", "").split(".")[0] not in _packages:
        entry = entry.tb_next
    if entry:
        return "".join(traceback.format_exception(type(error), error, entry, chain=False))
    # An `InputError` is raised anew at each level that adds to its message.
    before = error.__context__ if isinstance(error, InputError) else None
    return own_traceback(before) if isinstance(before, InputError) else None


@functools.cache
def _run_file(source: bytes, path: Path) -> types.ModuleType:
    """Runs a file once for each content, so that its functions compile once."""
    module = types.ModuleType(f"jaxrts_own_{files.digest(bytes(path) + source)}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    _packages.add(module.__name__)
    _look_in(path.parent)
    linecache.checkcache(str(path))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    cloudpickle.register_pickle_by_value(module)  # A cluster's other processes cannot import it.
    return module


def _import(name: str, folder: Path) -> types.ModuleType:
    if not re.fullmatch(r"\w+(\.\w+)*", name):
        raise InputError(f"{files.quoted(name)} is neither a file that ends in .py nor a module")
    if (package := name.partition(".")[0]) != "jaxrts":
        _packages.add(package)
    _look_in(folder.resolve())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # The module is there, and lacks something that it imports.
        raise InputError(f"there is no module {name}, here or among those installed") from None


def _look_in(folder: Path) -> None:
    """Lets imports find the modules in a folder, after all those that are installed."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
