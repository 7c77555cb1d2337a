"""`jaxrts run`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxrts.cli import options, reports
from jaxrts.experiments.harness import load_experiment, run_experiment


def command(
    file: Annotated[Path, typer.Argument(metavar="EXPERIMENT.toml", help="See docs/harness.md.")],
    out: options.Out = None,
    engine: options.Engine = options.ENGINE,
    as_json: options.Json = False,
) -> None:
    """Train and test learners as a file says. It can name programs, so run only one you trust."""
    experiment = load_experiment(file, engine=engine.value)
    reports.show(run_experiment(experiment, out=out, progress=True), as_json)
