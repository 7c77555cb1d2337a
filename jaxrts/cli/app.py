"""The commands under one program, and how it ends."""

import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Annotated

import typer

from jaxrts.backend import use_compile_cache
from jaxrts.cli import (
    balance,
    bench,
    builds,
    combat,
    doctor,
    evolve,
    exploit,
    maps,
    match,
    optimize,
    replay,
    run,
    serve,
    study,
    sweep,
    tactics,
    tournament,
    tron,
    verify,
    versus,
)
from jaxrts.errors import InputError

BAD_INPUT = 2
CLOSED_PIPE = 141

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("match")(match.command)
app.command("sweep")(sweep.command)
app.command("optimize")(optimize.command)
app.command("tournament")(tournament.command)
app.command("balance")(balance.command)
app.command("exploit")(exploit.command)
app.command("evolve")(evolve.command)
app.command("tactics")(tactics.command)
app.command("run")(run.command)
app.command("study")(study.command)
app.command("verify")(verify.command)
app.command("replay")(replay.command)
app.command("serve")(serve.command)
app.command("versus")(versus.command)
app.command("doctor")(doctor.command)
app.add_typer(builds.app, name="builds")
app.add_typer(tron.app, name="tron")
app.add_typer(combat.app, name="combat")
app.add_typer(maps.app, name="maps")
app.add_typer(bench.app, name="bench")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"jaxrts {metadata.version('microrts-jax')}", flush=True)
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Exact, batched microRTS. Exit status: 0 success, 1 a failed check, 2 bad input."""
    use_compile_cache()


def main(args: Sequence[str] | None = None) -> int:
    """Runs one command, by default the process's, and gives its exit status."""
    try:
        app(args, prog_name="jaxrts")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    except SystemExit as end:
        # Typer's own status for a closed pipe is 1, which here means a failed check.
        return CLOSED_PIPE if isinstance(end.__context__, BrokenPipeError) else int(end.code or 0)
    return 0
