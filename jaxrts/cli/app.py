"""The commands under one program."""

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
from jaxrts.cli.program import new_app
from jaxrts.cluster import join_cluster

app = new_app()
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
    distributed: Annotated[
        bool,
        typer.Option("--distributed", help="Share the work among the tasks of a Slurm or MPI job."),
    ] = False,
    coordinator: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Share it by hand: process 0's address.")
    ] = None,
    processes: Annotated[int | None, typer.Option(metavar="N", help="How many there are.")] = None,
    process: Annotated[int | None, typer.Option(metavar="I", help="This one, from 0.")] = None,
) -> None:
    """Exact, batched microRTS. Exit status: 0 success, 1 a failed check, 2 bad input."""
    use_compile_cache()
    if distributed or (coordinator, processes, process) != (None, None, None):
        join_cluster(coordinator, processes, process)
