"""`jaxrts sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxrts.cli import options, output
from jaxrts.errors import InputError
from jaxrts.experiments import sweep
from jaxrts.experiments.objectives import ROLES
from jaxrts.experiments.store import Within
from jaxrts.experiments.sweep import GAMES, SweepResult


def command(
    grid: options.GridValues = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="Draw N vectors from the grid at random.")
    ] = None,
    vectors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV file of vectors, instead of a grid.")
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT", help=f"{options.AGENT_HELP}. Repeat it for several. By default biased."
        ),
    ] = None,
    maps: options.Maps = None,
    games: Annotated[
        int, typer.Option(metavar="N", help="Games for each vector, opponent and map.")
    ] = GAMES,
    role: Annotated[
        str,
        typer.Option(
            metavar="|".join(ROLES), help="The vector plays, or is this policy of a search."
        ),
    ] = "player",
    search: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="That search. By default 'mcts(iterations=100)'."),
    ] = None,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Score a grid, a sample or a file of weight vectors.

    The map defaults to basesWorkers8x8A, and the folder to one in runs/ named after the settings.
    """
    if vectors is not None and (grid or sample is not None):
        raise InputError("--vectors gives the whole list, so leave out --grid and --sample")
    result = sweep(
        vectors or options.grid(grid or [], sample),
        against or "biased",
        options.arena(maps, table, conflict, max_cycles),
        games=games,
        role=role,
        search=search,
        seed=seed,
        out=out or Within("runs"),
        progress=True,
    )
    output.show({**result.to_json(), "files": result.files}, _text(result), as_json)


def _text(result: SweepResult) -> str:
    table = output.table(
        ["best vectors", *output.RECORD],
        ([",".join(map(str, one.weights)), *output.record(one.record)] for one in result.top),
    )
    paths = output.paths(result.files)
    settings = result.settings
    return (
        f"{settings['vectors']:,} vectors, {settings['games_played']:,} games\n\n{table}\n\n{paths}"
    )
