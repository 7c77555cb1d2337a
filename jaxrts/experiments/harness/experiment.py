"""An experiment's design: task, learners and schedule. Axes: `R` runs, `O` opponents."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool

from jaxrts.errors import InputError
from jaxrts.experiments.harness.protocols import Learner, Task
from jaxrts.io import files
from jaxrts.io.arguments import check_range, check_seed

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
    """A comparison of learners on one task, in which all get the same episodes.

    Attributes:
        task: What is learned.
        learners: For each name, a function of no arguments that makes the learner.
        protocol: `all` trains and tests on all opponents, `each` on each alone, and
            `leave-one-out` tests on each after training on the others.
        train: The training episodes of a run.
        test_every: The training episodes between tests.
        test: The episodes of a test.
        repeats: The runs of each fold.
        metrics: Those of the task's to report. By default, all.
        seed: Fixes all chance.
        source: An earlier task, on which a copy of each learner trains first.
        source_train: The training episodes on the source.

    Examples:
        >>> from jaxrts.experiments.harness import choosers, run_experiment, tasks
        >>> task = tasks.Bandit(["rival"], [[0, 1]], [["left"], ["right"]])
        >>> experiment = Experiment(task, {"best": choosers.BestPlan}, train=2, metrics=["won"])
        >>> run_experiment(experiment).final[0]["mean"]
        1.0
    """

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
        """The learners, followed by their copies that train on the source, if there is one."""
        return [
            Arm(name + TRANSFER * transfers, make, transfers)
            for transfers in (False, True)[: 1 + (self.source is not None)]
            for name, make in self.learners.items()
        ]

    @property
    def folds(self) -> Sequence[str]:
        """The folds' names: each is the opponent of its tests."""
        return ["all"] if self.protocol == "all" else self.task.opponents

    def opponents(self, testing: bool) -> Bool[np.ndarray, "R O"]:
        """Returns whom each run meets, `[R, O]`. Run `fold * repeats + repeat` is that repeat."""
        count = len(self.task.opponents)
        met = np.ones((1, count), bool) if self.protocol == "all" else np.eye(count, dtype=bool)
        met = ~met if self.protocol == "leave-one-out" and not testing else met
        return np.repeat(met, self.repeats, axis=0)

    @property
    def marks(self) -> list[int]:
        """The numbers of training episodes after which the metrics are taken."""
        return sorted({*range(0, self.train, self.test_every), self.train})

    def config(self) -> dict[str, Any]:
        """Returns all the settings that affect results, as a run folder stores them."""
        sizes = "protocol", "train", "test_every", "test", "repeats", "metrics", "seed"
        source = self.source and {"train": self.source_train, **self.source.config()}
        learners = {name: _settings(make()) for name, make in self.learners.items()}
        own = {name: getattr(self, name) for name in sizes}
        names = {"order": list(learners), "learners": learners}
        return {**own, **names, "task": dict(self.task.config()), "source": source}


def _settings(learner: Learner) -> dict[str, Any]:
    return {"class": type(learner).__name__, **getattr(learner, "config", {})}
