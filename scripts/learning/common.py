"""What the methods share: the opponent, the random seeds, run folders and weights files."""

import contextlib
import enum
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from jaxrts.experiments import Arena
from jaxrts.experiments.store import open_run
from jaxrts.games.microrts import STUDY_MAPS, Linear, linear, weights
from jaxrts.io import documents, files
from jaxrts.store import Run
from jaxrts.store.outputs import write_once

PAPER = weights(1, 0, 2, 1, 0, 5)
"""The best playout policy of Yang and Ontañón's study."""
_FORMAT_KEY, _FORMAT = "jaxrts_weights", 1


class Purpose(enum.IntEnum):
    """What random numbers are for. No two purposes share a seed, whatever the commands' seeds."""

    TUNING = 0
    CHOICES = enum.auto()
    SELF_PLAY = enum.auto()
    DEEP_SEARCH = enum.auto()
    BALANCING = enum.auto()
    TIMING = enum.auto()
    SCORING = enum.auto()

    def seed(self, seed: int) -> int:
        return seed * len(Purpose) + self


class _WeightsFile(msgspec.Struct):
    weights: dict[str, float]


def study_arena() -> Arena:
    """The study's maps, on the kernel: searches on the array engine may round differently."""
    return Arena(STUDY_MAPS, engine="kernel")


@contextlib.contextmanager
def stage(out: Path, name: str, **settings: Any) -> Iterator[Run]:
    """Opens the run folder of one stage of the work, inside `out`."""
    with open_run(out / name, f"train-learned-{name}", settings) as run:
        yield run


def save_weights(run: Run, policy: Linear) -> None:
    """Writes `weights.json`, in the format that `learned` reads."""
    document = {_FORMAT_KEY: _FORMAT, "weights": policy.named()}
    print("wrote", write_once(run, "weights.json", lambda path: files.write_json(path, document)))


def load_weights(path: Path) -> Linear:
    """Reads what `save_weights` wrote."""
    with files.naming(path):
        fields = documents.check_version(files.read_json(path, files.MIB), _FORMAT_KEY, _FORMAT)
        return linear(**documents.convert(fields, _WeightsFile).weights)
