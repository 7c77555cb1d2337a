"""`jaxrts doctor`."""

import textwrap
from typing import Annotated, Any

import typer

from jaxrts.cli import options, output
from jaxrts.experiments.benchmarks.diagnosis import diagnose
from jaxrts.experiments.benchmarks.self_test import self_test_engines


def command(
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Also check each engine's results, and time it.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Say which backend, devices and engines can be used, and how to get the GPU build."""
    found = diagnose()
    tested = self_test_engines(progress=True) if self_test and found["backend"] else {}
    found |= {"self_test": tested} if self_test else {}
    facts = {
        "backend": found["backend"] or "none",
        "devices": ", ".join(found["devices"]) or "none",
        "threads": found["threads"] or "none",
        **{
            name: "usable" if engine["usable"] else f"not usable: {engine['reason']}"
            for name, engine in found["engines"].items()
        },
        **{name: _verdict(test) for name, test in tested.items()},
        **found["versions"],
        "numba": found["numba"] or "not installed",
        "python": f"{found['python']} on {found['system']}",
        "JDK": found["java"] or "not found; only `jaxrts versus` needs one",
        "cache": found["cache"],
    }
    lines = [f"{name:14}{value}" for name, value in facts.items()]
    output.show(found, "\n".join([*lines, "", textwrap.fill(found["advice"], 100)]), as_json)
    if found["backend"] is None or not all(test["exact"] for test in tested.values()):
        raise typer.Exit(output.FAILED_CHECK)


def _verdict(test: dict[str, Any]) -> str:
    if not test["exact"]:
        return f"FAILED: {test['reason']}"
    return f"exact, at {test['playouts_per_second']:,.0f} playouts a second"
