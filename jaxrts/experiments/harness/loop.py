"""Training and testing all runs of all learners in shared batches.

Axes: `L` arms, `R` runs, `T` marks, `M` metrics, `E` episodes, `n` steps.
"""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float64, Int

from jaxrts.compute import noise
from jaxrts.errors import InputError
from jaxrts.experiments.harness.experiment import Experiment
from jaxrts.experiments.harness.protocols import Brief, Episodes, Experience, Questions, Task
from jaxrts.io.progress import progress_bar
from jaxrts.store import Journal, Run
from jaxrts.store.outputs import write_folder_once

PHASES = "train", "test", "source"
CUMULATIVE = {"regret"}
"""In training these metrics are running totals, and the others are means since the last mark."""
_OPPONENT, _DICE = 100, 101


class Measures(NamedTuple):
    """Each metric at each mark, for every arm and run. NaN where nothing was played."""

    train: Float64[np.ndarray, "M T L R"]
    test: Float64[np.ndarray, "M T L R"]


class _Round(NamedTuple):
    phase: str
    mark: int
    numbers: range
    """Of each run's episodes."""


def measure(experiment: Experiment, run: Run, progress: bool) -> Measures:
    """Trains and tests the learners. Rounds that `run` holds are learned from, not played again."""
    e, rounds = experiment, list(_rounds(experiment))
    shape = len(e.metrics), len(e.marks), len(e.arms), len(e.folds) * e.repeats
    sums = {phase: np.zeros(shape) for phase in PHASES}
    with contextlib.ExitStack() as stack:
        learners = _Learners(e, stack)
        journal = Journal(run, "rounds")
        stored, done = journal.chunks(), journal.chunk_count()
        report = stack.enter_context(progress_bar(len(rounds), "rounds", progress, done))
        for index, now in enumerate(rounds):
            if index < done:
                chunk = next(stored)
            else:
                journal.append(chunk := learners.play(now), compress=True)
            if now.phase != "test":
                learners.learn(now, Experience(*(chunk[name] for name in Experience._fields)))
            if now.phase != "source":
                sums[now.phase][:, now.mark] += chunk["metrics"]
            report(int(index >= done))
        learners.save(run)
    with np.errstate(invalid="ignore"):
        train = sums["train"] / np.diff(e.marks, prepend=0)[:, None, None]
        test = sums["test"] / np.float64(e.test)
    running = [name in CUMULATIVE for name in e.metrics]
    train[running] = sums["train"][running].cumsum(axis=1)
    return Measures(train, test)


def _rounds(e: Experiment) -> Iterator[_Round]:
    for number in range(e.source_train if e.source else 0):
        yield _Round("source", 0, range(number, number + 1))
    for mark, (begin, end) in enumerate(zip([0, *e.marks], e.marks, strict=False)):
        yield from (_Round("train", mark, range(n, n + 1)) for n in range(begin, end))
        if e.test:
            yield _Round("test", mark, range(mark * e.test, (mark + 1) * e.test))


class _Learners:
    """One learner for each arm. Run r of arm a has the number `a * runs + r`."""

    def __init__(self, experiment: Experiment, stack: contextlib.ExitStack) -> None:
        self.experiment, self.arms = experiment, experiment.arms
        held_out = experiment.opponents(testing=True) & ~experiment.opponents(testing=False)
        self.brief, self.runs = experiment.task.brief(held_out), len(held_out)
        if experiment.source:
            _check_alike(self.brief, experiment.source.brief(held_out))
        self.learners: list[Any] = []
        for index, arm in enumerate(self.arms):
            with self._naming_errors(index, "begin"):
                self.learners.append(learner := arm.make())
                stack.callback(getattr(learner, "close", lambda: None))
                learner.begin(self.brief)

    def play(self, now: _Round) -> dict[str, Any]:
        """The round's steps, unless it is a test, and each run's sums of the metrics."""
        e, testing = self.experiment, now.phase == "test"
        task: Task = e.source if e.source and now.phase == "source" else e.task
        grid = np.meshgrid(self._active_arms(now), range(self.runs), now.numbers, indexing="ij")
        arm, run, number = (axis.ravel() for axis in grid)
        root = np.array([e.seed, PHASES.index(now.phase)], np.uint32)
        key_data = noise.branch(root, 0, *np.divmod(run, e.repeats), number)
        ends = e.opponents(testing)[run].cumsum(axis=1)
        drawn = noise.fraction(key_data, _OPPONENT)[:, None] * ends[:, -1:]
        opponent = (ends > drawn).argmax(axis=1)
        asked = np.zeros(len(run), np.int64)

        def ask(episode: Int[np.ndarray, " n"], point: Any, features: Any) -> Any:
            dice = noise.fraction(key_data[episode], _DICE, asked[episode])
            asked[episode] += 1
            point = np.broadcast_to(point, episode.shape)
            fields = run[episode], point, np.asarray(features, np.float32), dice
            answers = np.zeros(len(episode))
            for index in np.unique(arm[episode]):
                own = arm[episode] == index
                answers[own] = self._answers(index, Questions(*(f[own] for f in fields), testing))  # type: ignore[call-arg]
            return answers

        steps, metrics = task.play(Episodes(opponent, key_data, testing), ask)
        table = np.stack([np.asarray(metrics[name], np.float64) for name in e.metrics])
        chunk = {"metrics": table.reshape(len(table), -1, self.runs, len(now.numbers)).sum(axis=3)}
        if testing:
            return chunk
        steps = steps._replace(run=(arm * self.runs + run)[steps.run])
        kinds = np.int32, np.int32, np.float32, np.float32, np.float32
        return chunk | dict(zip(steps._fields, map(np.asarray, steps, kinds), strict=True))

    def learn(self, now: _Round, steps: Experience) -> None:
        arm, run = np.divmod(steps.run, self.runs)
        for index in self._active_arms(now):
            own = Experience(*(field[arm == index] for field in steps._replace(run=run)))
            with self._naming_errors(index, "learn"):
                self.learners[index].learn(own)

    def save(self, run: Run) -> None:
        for index, learner in enumerate(self.learners):
            if hasattr(learner, "save"):
                plain = "".join(c if c.isalnum() else "_" for c in self.arms[index].name)
                save = functools.partial(self._save, index)
                write_folder_once(run, f"learners/{index}-{plain[:40]}", save)

    def _save(self, index: int, folder: Path) -> None:
        e = self.experiment
        names = [f"fold{f}-repeat{r}" for f in range(len(e.folds)) for r in range(e.repeats)]
        with self._naming_errors(index, "save"):
            self.learners[index].save(folder, names)

    def _active_arms(self, now: _Round) -> list[int]:
        return [i for i, arm in enumerate(self.arms) if arm.transfers or now.phase != "source"]

    def _answers(self, index: int, questions: Questions) -> Float64[np.ndarray, " n"]:
        with self._naming_errors(index, "act"):
            answers = np.asarray(self.learners[index].act(questions), np.float64)
            if answers.shape != questions.run.shape:
                count = len(questions.run)
                raise InputError(f"{count} questions got answers of shape {answers.shape}")
            valid, wanted = np.abs(answers) < 1e30, "a finite number"
            if self.brief.kind == "prediction":
                valid, wanted = (answers >= 0) & (answers <= 1), "a probability"
            elif self.brief.kind == "control":
                allowed = self.brief.allowed[questions.run, questions.point]
                valid = (allowed & (answers[:, None] == np.arange(allowed.shape[1]))).any(axis=1)
                wanted = "an allowed option"
            if not valid.all():
                raise InputError(f"the answer {answers[~valid][0]:g} is not {wanted}")
        return answers

    @contextlib.contextmanager
    def _naming_errors(self, index: int, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A user's learner can raise anything.
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"learner {self.arms[index].name!r}, in {doing}: {cause}") from error


def _check_alike(task: Brief, source: Brief) -> None:
    for name in ("kind", "points", "features", "feedback", "allowed"):
        if not np.array_equal(getattr(task, name), getattr(source, name)):
            raise InputError(f"the source and the task must ask alike, but their {name} differ")
