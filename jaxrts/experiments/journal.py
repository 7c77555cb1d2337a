"""The slow games that have ended since an experiment's last checkpoint. Axes: `N` games."""

import time
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from jaxrts.experiments.store import Run
from jaxrts.fixtures import Outcomes

_NAME = "games"
_SECONDS_BETWEEN_SAVES = 1


class Journal:
    """Outcomes by game number, kept in a run folder so that a kill loses no finished game."""

    def __init__(self, run: Run) -> None:
        self._run, self._saved = run, time.monotonic()
        rows = run.load_rows(_NAME, 1 + len(Outcomes._fields)).tolist()
        self._games = {number: outcome for number, *outcome in rows}
        self._unsaved = False

    def recall(self, numbers: Int[np.ndarray, " N"], into: Outcomes) -> Bool[np.ndarray, " N"]:
        """Fills in the outcomes that are known, and says which they are."""
        known = np.isin(numbers, list(self._games))
        for index in np.flatnonzero(known):
            for field, value in zip(into, self._games[numbers[index]], strict=True):
                field[index] = value
        return known

    def note(self, numbers: Int[np.ndarray, " N"], outcomes: Outcomes) -> None:
        self._games.update(zip(numbers.tolist(), np.stack(outcomes, -1).tolist(), strict=True))
        self._unsaved |= bool(len(numbers))
        if self._unsaved and time.monotonic() - self._saved >= _SECONDS_BETWEEN_SAVES:
            rows = [[number, *outcome] for number, outcome in self._games.items()]
            self._run.save(_NAME, np.array(rows, np.int64))
            self._saved, self._unsaved = time.monotonic(), False

    def replace_by(self, name: str, checkpoint: Any) -> None:
        """Saves a checkpoint that holds what all these games came to."""
        self._run.save(name, checkpoint)
        self.forget()

    def forget(self) -> None:
        """Call it once a checkpoint holds what all these games came to."""
        self._games, self._unsaved = {}, False
