"""Who learns what, against whom and for how long. Axes: `R` runs, `O` opponents."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool

from jaxrts import files
from jaxrts.arguments import check_range, check_seed
from jaxrts.errors import InputError
from jaxrts.experiments.harness.protocols import Learner, Task

PROTOCOLS = ("all", "each", "leave-one-out")
TRANSFER = " after source"
"""Ends the name of the copy of a learner that first trains on the source."""
MAX_GAMES = 100_000
MAX_EPISODES = 1_000_000
"""In play at once."""


class Arm(NamedTuple):
    """A learner, trained from scratch or after the source."""

    name: str
    make: Callable[[], Learner]
    transfers: bool


@dataclasses.dataclass(frozen=True)
class Experiment:
    """Every learner gets the same episodes. docs/harness.md describes the fields."""

    task: Task
    learners: Mapping[str, Callable[[], Learner]]
    protocol: str = "all"
    train: int = 100
    test_every: int = 25
    test: int = 10
    repeats: int = 5
    metrics: Sequence[str] = ()
    seed: int = 0
    source: Task | None = None
    source_train: int = 100

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            raise InputError(
                f"the protocol is one of {', '.join(PROTOCOLS)}, not {self.protocol!r}"
            )
        held_out = self.protocol == "leave-one-out"
        check_range("the number of opponents", len(self.task.opponents), 1 + held_out, 256)
        check_range("the number of learners", len(self.learners), 1, 64)
        for name, low in (("train", 0), ("test", 0), ("test_every", 1), ("source_train", 1)):
            check_range(name, getattr(self, name), low, MAX_GAMES)
        check_seed(self.seed)
        each = len(self.arms) * len(self.folds) * max(self.test, 1)
        reason = f"at most {MAX_EPISODES:,} episodes are in play at once"
        check_range("repeats", self.repeats, 1, MAX_EPISODES // each, reason)
        if not self.test and (held_out or self.source or not self.train):
            raise InputError("test is 0, but only tests can measure this experiment")
        if unknown := [name for name in self.metrics if name not in self.task.metrics]:
            known = ", ".join(self.task.metrics)
            raise InputError(f"metrics: {files.quoted(unknown[0])} is not one of {known}")
        if len({arm.name for arm in self.arms}) < len(self.arms):
            raise InputError(f"a learner's name may not end in {TRANSFER!r}")
        if self.source and len(self.source.opponents) != len(self.task.opponents):
            raise InputError("the source must have the task's opponents")
        object.__setattr__(self, "metrics", tuple(dict.fromkeys(self.metrics or self.task.metrics)))

    @property
    def arms(self) -> list[Arm]:
        return [
            Arm(name + TRANSFER * transfers, make, transfers)
            for transfers in (False, True)[: 1 + (self.source is not None)]
            for name, make in self.learners.items()
        ]

    @property
    def folds(self) -> Sequence[str]:
        """A fold is named after the opponent of its tests."""
        return ["all"] if self.protocol == "all" else self.task.opponents

    def opponents(self, testing: bool) -> Bool[np.ndarray, "R O"]:
        """Whom each run meets. Run `fold * repeats + repeat` is that repeat of that fold."""
        count = len(self.task.opponents)
        met = np.ones((1, count), bool) if self.protocol == "all" else np.eye(count, dtype=bool)
        met = ~met if self.protocol == "leave-one-out" and not testing else met
        return np.repeat(met, self.repeats, axis=0)

    @property
    def marks(self) -> list[int]:
        """After how many training episodes things are measured."""
        return sorted({*range(0, self.train, self.test_every), self.train})

    def config(self) -> dict[str, Any]:
        sizes = "protocol", "train", "test_every", "test", "repeats", "metrics", "seed"
        source = self.source and {"train": self.source_train, **self.source.config()}
        learners = {name: _settings(make()) for name, make in self.learners.items()}
        own = {name: getattr(self, name) for name in sizes}
        names = {"order": list(learners), "learners": learners}
        return {**own, **names, "task": dict(self.task.config()), "source": source}


def _settings(learner: Learner) -> dict[str, Any]:
    return {"class": type(learner).__name__, **getattr(learner, "config", {})}
