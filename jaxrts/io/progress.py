"""Progress bars, on stderr."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from tqdm import tqdm

_SECONDS_BEFORE_LOGGED = 1
_SECONDS_BETWEEN_LOGGED = 5


@contextlib.contextmanager
def progress_bar(
    total: int | None, unit: str, shown: bool = True, done: int = 0
) -> Iterator[Callable[[int], object]]:
    """Shows a progress bar that starts at `done`, and yields the function that advances it.

    When stderr is not a terminal, the bar is printed only every few seconds.
    """
    shown = shown and sys.stderr is not None
    terminal = shown and sys.stderr.isatty()
    with tqdm(
        total=total,
        initial=done,
        unit=f" {unit}",
        file=sys.stderr,
        disable=not shown,
        leave=not terminal,
        dynamic_ncols=True,
        miniters=0,
        delay=0 if terminal else _SECONDS_BEFORE_LOGGED,
        mininterval=0.1 if terminal else _SECONDS_BETWEEN_LOGGED,
    ) as bar:
        yield bar.update
        bar.delay = 0  # Quick work still logs its last line, unless it failed.
