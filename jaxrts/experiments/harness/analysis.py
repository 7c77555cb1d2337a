"""Curves, paired tests and transfer, as rows. Axes: `T` marks, `F` folds, `N` repeats."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Float64

from jaxrts.experiments.harness.experiment import TRANSFER, Experiment
from jaxrts.experiments.harness.loop import Measures
from jaxrts.stats import mean_interval

Row = dict[str, Any]
Values = Float64[np.ndarray, "T F N"]

LOWER_IS_BETTER = {"regret", "brier", "error"}


def curves(e: Experiment, measures: Measures) -> Iterator[Row]:
    """Means over runs, with their 95% intervals: of all folds (fold None), and of each."""
    for phase in Measures._fields:
        for metric, arm in itertools.product(e.metrics, e.arms):
            values = _values(e, getattr(measures, phase), metric, arm.name)
            for fold, own in _by_fold(e, values):
                for trained, *estimate in zip(e.marks, *mean_interval(own.T), strict=True):
                    if not np.isnan(estimate[0]):
                        names = {"learner": arm.name, "phase": phase, "metric": metric}
                        numbers = zip(("mean", "low", "high"), map(_finite, estimate), strict=True)
                        yield {**names, "fold": fold, "trained": trained, **dict(numbers)}


def tests(e: Experiment, measures: Measures) -> Iterator[Row]:
    """One-tailed paired t-tests that one learner ends better than another.

    Pairs of runs speak of these opponents alone, and pairs of folds of opponents like them.
    """
    table = measures.test if e.test else measures.train
    for metric, (a, b) in itertools.product(e.metrics, itertools.permutations(e.arms, 2)):
        both = np.stack([_values(e, table, metric, arm.name)[-1] for arm in (a, b)])
        samples = [(fold, "runs", own) for fold, own in _by_fold(e, both)]
        samples += [(None, "folds", both.mean(axis=2))] * (len(e.folds) > 1)
        for fold, unit, (first, second) in samples:
            names = {"learner": a.name, "other": b.name, "metric": metric, "fold": fold}
            yield {**names, "over": unit, **_paired_test(first, second, metric)}


def transfer(e: Experiment, measures: Measures) -> Iterator[Row]:
    """What training on the source gains over learning from scratch."""
    for metric, name in itertools.product(e.metrics, e.learners if e.source else ()):
        both = [_values(e, measures.test, metric, own) for own in (name + TRANSFER, name)]
        runs = np.stack(both).reshape(2, len(e.marks), -1)
        found = {"jump_start": runs[:, 0]}
        if e.train:
            centred = np.array(e.marks) - np.mean(e.marks)
            found["learning_rate"] = 100 * (centred @ runs) / (centred @ centred)
        found |= {"mean_level": runs.mean(axis=1), "final_level": runs[:, -1]}
        for measure, (after, scratch) in found.items():
            means = {"transfer": after.mean(), "scratch": scratch.mean()}
            names = {"learner": name, "metric": metric, "measure": measure}
            yield {**names, **means, **_paired_test(after, scratch, metric)}


def _values(e: Experiment, table: Float64[np.ndarray, "M T L R"], metric: str, arm: str) -> Values:
    own = table[list(e.metrics).index(metric), :, [a.name for a in e.arms].index(arm)]
    return own.reshape(len(e.marks), len(e.folds), e.repeats)


def _by_fold(e: Experiment, values: Values) -> Iterator[tuple[str | None, Any]]:
    """The runs of all folds together, under None, and then those of each fold."""
    yield None, values.reshape(len(values), -1)
    if len(e.folds) > 1:
        yield from zip(e.folds, values.swapaxes(0, 1), strict=True)


def _paired_test(first: Any, second: Any, metric: str) -> Row:
    """A one-tailed paired t-test. With differences that do not vary, t and p are None."""
    from scipy import stats  # Slow to import.

    t = p = None
    if np.ptp(first - second) > 1e-12:
        with warnings.catch_warnings(action="ignore"):
            side = "less" if metric in LOWER_IS_BETTER else "greater"
            t, p = map(_finite, stats.ttest_rel(first, second, alternative=side))
    return {
        "pairs": len(first),
        "difference": float((first - second).mean().round(12)),
        "t": t,
        "p": p,
    }


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None
