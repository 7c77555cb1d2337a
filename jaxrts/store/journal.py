"""Saving a job's progress in a run folder, and resuming from it. Axes: `N` games."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Int
from numpy.typing import ArrayLike

from jaxrts.store.arrays import Arrays, Tree
from jaxrts.store.run import Run

SECONDS_BETWEEN_SAVES = 1
_GAMES = "games"


class Journal:
    """The progress of one job in a run folder. All work that resumes does so through this.

    A job asks what is done, and then reports each step that it finishes:

    - if its progress is a pytree, with `restore` and `checkpoint`;
    - if it is a growing list of results, with `chunks` and `append`.

    Within a step, `Arena.play` uses `recall` and `note`, so that no slow game is played twice.
    Chunks are saved at once. The rest is saved at most once a second, and at the end of the
    `with` block, however that ends.
    """

    def __init__(self, run: Run, name: str) -> None:
        """A `name` that ends in `.json` keeps its checkpoint as that JSON file."""
        self._run, self._name, self._saved_at = run, name, time.monotonic()
        self._unsaved_state: Any = None
        self._stored_games: dict[int, list[int]] | None = None
        self._step_games: dict[int, list[int]] = {}
        self._has_unsaved_games = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    def restore(self, start: Tree) -> Tree:
        """Returns the last checkpoint, which has the shapes of `start`, or else `start`."""
        run, name = self._run, self._name
        state = run.read_json(name) if name.endswith(".json") else run.load(name, start)
        return start if state is None else state

    def checkpoint(self, state: Any) -> None:
        """Ends a step with the job's new state, which must not be changed in place afterwards."""
        self._unsaved_state = state
        self._end_step()
        self._save_if_due()

    def chunk_count(self) -> int:
        """Returns how many chunks are stored."""
        return self._run.chunk_count(self._name)

    def chunks(self) -> Iterator[Arrays]:
        """Yields the stored chunks in order, one in memory at a time."""
        return self._run.read_chunks(self._name)

    def append(self, chunk: Mapping[str, ArrayLike], compress: bool = False) -> None:
        """Ends a step with its results."""
        self._run.append_chunk(self._name, self.chunk_count(), chunk, compress)
        self._end_step()

    def recall(
        self, numbers: Int[np.ndarray, " N"], into: Sequence[Int[np.ndarray, " N"]]
    ) -> Bool[np.ndarray, " N"]:
        """Fills in the outcomes of the games that ended before a kill, and says which those are."""
        if self._stored_games is None:
            rows = self._run.load_rows(_GAMES, 1 + len(into)).tolist()
            self._stored_games = {number: outcome for number, *outcome in rows}
        known = np.isin(numbers, list(self._stored_games))
        for index, number in zip(np.flatnonzero(known), numbers[known].tolist(), strict=True):
            outcome = self._step_games[number] = self._stored_games[number]
            for field, value in zip(into, outcome, strict=True):
                field[index] = value
        return known

    def note(
        self, numbers: Int[np.ndarray, " N"], outcomes: Sequence[Int[np.ndarray, " N"]]
    ) -> None:
        """Keeps the outcomes of games that have just ended, until their step ends."""
        self._step_games.update(zip(numbers.tolist(), np.stack(outcomes, -1).tolist(), strict=True))
        self._has_unsaved_games |= bool(len(numbers))
        self._save_if_due()

    def _end_step(self) -> None:
        self._step_games, self._has_unsaved_games = {}, False

    def _save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            self._save()

    def _save(self) -> None:
        """The state goes first, since it stands for the games that the new ones will replace."""
        if self._unsaved_state is not None:
            save = self._run.write_json if self._name.endswith(".json") else self._run.save
            save(self._name, self._unsaved_state)
            self._unsaved_state, self._saved_at = None, time.monotonic()
        if self._has_unsaved_games:
            rows = [[number, *outcome] for number, outcome in self._step_games.items()]
            self._run.save(_GAMES, np.array(rows, np.int64))
            self._has_unsaved_games, self._saved_at = False, time.monotonic()
