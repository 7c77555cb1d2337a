"""Opening a run folder, and playing on the engine that the folder needs.

Games are the same on both engines. Searches and playout gradients agree only up to rounding, so a
seed's result can differ, and a folder that holds either must be finished on the engine it began on.
"""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from jaxrts.compute.backend import on_engine
from jaxrts.errors import InputError
from jaxrts.io import files
from jaxrts.policy import Policy
from jaxrts.store import Run, Within, optional_run
from jaxrts.store.manifest import stored_engine

Setup = TypeVar("Setup")
"""A game, or something that has one as its `game`, such as an arena."""


def any_search(policies: Iterable[Policy]) -> bool:
    return any(policy.costly for policy in policies)


@contextlib.contextmanager
def engine_run(
    out: files.PathLike | Within | None,
    command: str,
    config: Callable[[], Mapping[str, Any]],
    setup: Setup,
    keep_engine: bool,
) -> Iterator[tuple[Run, Setup]]:
    """Yields the run, which stores nothing without `out`, and `setup` on the engine to use.

    With `keep_engine` that is the one which the folder stores, and naming the other is refused.
    """
    game = _game(setup)
    rule = functools.partial(_choose, game, keep_engine) if game else None
    with optional_run(out, command, config, rule) as run:
        yield run, with_engine(setup, run.engine)


def on_shared_engine(setup: Setup, folders: Iterable[files.PathLike]) -> Setup:
    """Puts `setup` on the engine of folders that hold the same games, if any has begun."""
    if not (game := _game(setup)):
        return setup
    paths = (Path(folder).expanduser() for folder in folders)
    begun = {engine: path for path in paths if (engine := stored_engine(path))}
    if len(begun) > 1:
        raise InputError(
            f"{begun['kernel']} was made with the engine kernel and {begun['arrays']} with arrays, "
            "so their searches can differ; choose another folder for one of them"
        )
    for engine, path in begun.items():
        setup = with_engine(setup, _choose(game, True, path, engine))
    return setup


def with_engine(setup: Setup, engine: str | None) -> Setup:
    """Returns `setup` with this engine in use. With `auto` or None it keeps its own."""
    if not (game := _game(setup)) or engine == "auto":
        return setup
    if game is setup:
        return on_engine(game, engine)
    object.__setattr__(moved := copy.copy(setup), "game", on_engine(game, engine))  # May be frozen.
    return moved


def _game(setup: Any) -> Any:
    """The game, if it has a choice of engine."""
    game = getattr(setup, "game", setup)
    return game if hasattr(game, "engine_in_use") else None


def _choose(game: Any, keep_engine: bool, path: Path, stored: str | None) -> str:
    if stored is None or not keep_engine:
        return game.engine_in_use
    made = f"{path} was made with the engine {stored}, and its results depend on that"
    if game.engine not in ("auto", stored):
        raise InputError(
            f"{made}; resume it with auto or {stored}, or choose another folder for {game.engine}"
        )
    try:
        return on_engine(game, stored).engine_in_use
    except InputError as error:
        raise InputError(f"{made}, but {error}; choose another folder") from None
