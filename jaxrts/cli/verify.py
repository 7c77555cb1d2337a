"""`jaxrts verify`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxrts.cli import options, output
from jaxrts.experiments.evaluation.verify import find_traces, verify
from jaxrts.io.progress import progress_bar

_MOST_SHOWN = 20


def command(
    traces: Annotated[
        list[Path],
        typer.Argument(
            metavar="TRACE...", help="microRTS traces (XML or zip), or folders of them."
        ),
    ],
    engine: options.Engine = options.ENGINE,
    as_json: options.Json = False,
) -> None:
    """Replay the Java engine's traces, and exit 1 if any differs."""
    found = find_traces(traces)
    with progress_bar(len(found), "traces") as report:
        result = verify(found, report, engine=engine.value)
    lines = [str(difference) for difference in result.differences[:_MOST_SHOWN]]
    if (more := len(result.differences) - _MOST_SHOWN) > 0:
        lines.append(f"... and {more} more, which --json lists")
    lines.append(f"{result.matched} of {result.traces} traces match")
    output.show(result.to_json(), "\n".join(lines), as_json)
    if result.differences:
        raise typer.Exit(output.FAILED_CHECK)
