"""Printing what the harness found."""

from collections.abc import Iterator
from typing import Any

from jaxrts.cli import output
from jaxrts.experiments.harness.report import Report


def show(report: Report, as_json: bool) -> None:
    output.show(report.to_json(), "\n\n".join(filter(None, _parts(report))), as_json)


def _parts(report: Report) -> Iterator[str]:
    last = report.final[0]
    yield f"In {last['phase']}ing, after {last['trained']} games, with 95% intervals:"
    for metric in dict.fromkeys(row["metric"] for row in report.final):
        cells: dict[str | None, dict[str, str]] = {}
        for row in (row for row in report.final if row["metric"] == metric):
            radius = "" if row["high"] is None else f" ± {row['high'] - row['mean']:.3f}"
            cells.setdefault(row["fold"], {})[row["learner"]] = f"{row['mean']:.3f}{radius}"
        rows = ([fold or "all", *own.values()] for fold, own in cells.items())
        yield output.table([metric, *cells[None]], rows)
    ahead = [r for r in report.tests if r["fold"] is None and r["p"] is not None and r["p"] <= 0.5]
    if ahead:
        columns = "learner", "other", "metric", "over", "pairs", "difference", "p"
        yield "One-tailed paired t-tests that the learner is better than the other:"
        yield output.table(columns, ([_cell(row[c]) for c in columns] for row in ahead))
    if report.transfer:
        columns = "learner", "metric", "measure", "transfer", "scratch", "difference", "p"
        yield output.table(columns, ([_cell(row[c]) for c in columns] for row in report.transfer))
    yield output.paths(report.files)


def _cell(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else "-" if value is None else str(value)
