"""`jaxrts doctor`."""

import textwrap

import typer

from jaxrts.cli import options, output
from jaxrts.diagnosis import diagnose


def command(as_json: options.Json = False) -> None:
    """Say which backend and devices are in use, and how to get the GPU build."""
    found = diagnose()
    facts = {
        "backend": found["backend"] or "none",
        "devices": ", ".join(found["devices"]) or "none",
        "threads": found["threads"] or "none",
        **found["versions"],
        "python": f"{found['python']} on {found['system']}",
        "JDK": found["java"] or "not found; only `jaxrts versus` needs one",
        "cache": found["cache"],
    }
    lines = [f"{name:14}{value}" for name, value in facts.items()]
    output.show(found, "\n".join([*lines, "", textwrap.fill(found["advice"], 100)]), as_json)
    if found["backend"] is None:
        raise typer.Exit(output.FAILED_CHECK)
