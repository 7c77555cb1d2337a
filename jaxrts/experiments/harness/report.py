"""Running an experiment, and keeping what came of it."""

import contextlib
import dataclasses
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.experiments.harness import analysis, plots
from jaxrts.experiments.harness.analysis import Row
from jaxrts.experiments.harness.experiment import Experiment
from jaxrts.experiments.harness.loop import Measures, measure
from jaxrts.experiments.store import Run, optional_run

DATABASE = "results.sqlite"
FORMAT = 1
_TEST = "pairs", "difference", "t", "p"
_COLUMNS = {
    "results": ("learner", "phase", "metric", "fold", "repeat", "trained", "value"),
    "curves": ("learner", "phase", "metric", "fold", "trained", "mean", "low", "high"),
    "tests": ("learner", "other", "metric", "fold", "over", *_TEST),
    "transfer": ("learner", "metric", "measure", "transfer", "scratch", *_TEST),
}


@dataclasses.dataclass(frozen=True)
class Report:
    """The rows of the database's tables of these names. docs/harness.md has their columns."""

    final: list[Row]
    """The last of `curves`: of the tests or, if there are none, of training."""
    curves: list[Row]
    tests: list[Row]
    transfer: list[Row]
    files: dict[str, Path]

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


def run_experiment(
    experiment: Experiment, *, out: files.PathLike | None = None, progress: bool = False
) -> Report:
    """The folder `out` lets the same call resume, and receives the database and the plots."""
    with optional_run(out, "run", experiment.config) as run:
        return conduct(experiment, run, progress)


def conduct(e: Experiment, run: Run | None, progress: bool) -> Report:
    """`run_experiment` in a folder that is already open."""
    measures = measure(e, run, progress)
    curves = list(analysis.curves(e, measures))
    phase = "test" if e.test else "train"
    shown = [row for row in curves if row["phase"] == phase]
    final = [row for row in shown if row["trained"] == e.train]
    tests, transfer = list(analysis.tests(e, measures)), list(analysis.transfer(e, measures))
    report = Report(final, curves, tests, transfer, {})
    if run:
        tables: dict[str, Iterable[Sequence[Any]]] = {"results": _results(e, measures)}
        for name in ("curves", "tests", "transfer"):
            tables[name] = [[row[c] for c in _COLUMNS[name]] for row in getattr(report, name)]
        with run.writing(DATABASE) as partial:
            _write(partial, tables)
        report.files["results"] = run.path / DATABASE
        report.files["curves"] = run.write_bytes("curves.png", plots.by_metric(shown))
        if len(e.folds) > 1:
            report.files["folds"] = run.write_bytes("folds.png", plots.by_fold(shown))
        run.write_json("result.json", report.to_json())
    return report


def _results(e: Experiment, measures: Measures) -> Iterator[Sequence[Any]]:
    arms, folds, marks = e.arms, e.folds, e.marks
    for phase, table in measures._asdict().items():
        for (metric, mark, arm), values in zip(
            np.ndindex(table.shape[:3]), table.reshape(-1, table.shape[3]).tolist(), strict=True
        ):
            for run, value in enumerate(values):
                if value == value:
                    names = arms[arm].name, phase, e.metrics[metric], folds[run // e.repeats]
                    yield *names, run % e.repeats, marks[mark], value


def _write(path: Path, tables: dict[str, Iterable[Sequence[Any]]]) -> None:
    try:
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute(f"PRAGMA user_version = {FORMAT}")
            for name, rows in tables.items():
                columns = ", ".join(f'"{column}"' for column in _COLUMNS[name])
                database.execute(f"CREATE TABLE {name} ({columns})")
                holes = ", ".join("?" * len(_COLUMNS[name]))
                database.executemany(f"INSERT INTO {name} VALUES ({holes})", rows)
    except sqlite3.Error as error:
        raise InputError(f"cannot write {path.parent / DATABASE}: {error}") from None
