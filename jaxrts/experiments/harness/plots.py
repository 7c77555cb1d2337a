"""Learning curves, as pictures."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from jaxrts.experiments import figures
from jaxrts.experiments.harness.analysis import Row

_COLUMNS = 4
_MOST_PANELS = 32


def by_metric(curves: Sequence[Row]) -> bytes:
    """A panel for each metric, over all folds."""
    return _panels(_grouped([row for row in curves if row["fold"] is None], "metric"))


def by_fold(curves: Sequence[Row]) -> bytes:
    """A panel for each fold, of the first metric."""
    rows = [row for row in curves if row["fold"] is not None]
    return _panels(_grouped([row for row in rows if row["metric"] == rows[0]["metric"]], "fold"))


def _grouped(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def _panels(panels: Mapping[str, Sequence[Row]]) -> bytes:
    count = min(len(panels), _MOST_PANELS)
    shape = math.ceil(count / _COLUMNS), min(count, _COLUMNS)
    with figures.drawing(3.2 * shape[1] + 2, 2.8 * shape[0]) as figure:
        for place, (title, rows) in zip(range(count), panels.items(), strict=False):
            axes, lines = figure.add_subplot(*shape, place + 1), {}
            for name, own in _grouped(rows, "learner").items():
                table = [[row[c] for c in ("trained", "mean", "low", "high")] for row in own]
                trained, mean, low, high = np.array(table, float).T
                (lines[name],) = axes.plot(trained, mean, marker=".")
                axes.fill_between(trained, low, high, alpha=0.15, color=lines[name].get_color())
            label = f"{rows[0]['metric']}, in {rows[0]['phase']}ing"
            axes.set(title=figures.shortened(title), xlabel="training games", ylabel=label)
        figure.legend(lines.values(), map(figures.shortened, lines), loc="outside right upper")
        return figures.png(figure)
