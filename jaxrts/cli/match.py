"""`jaxrts match`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxrts.cli import options, output
from jaxrts.errors import InputError
from jaxrts.experiments import match, record_match
from jaxrts.experiments.match import MatchResult


def command(
    first: Annotated[str, typer.Argument(metavar="A", help=f"{options.AGENT_HELP}.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Its opponent.")],
    game: options.Game = options.GameName.MICRORTS,
    maps: options.Maps = None,
    games: Annotated[int, typer.Option(metavar="N", help="Games, over all maps.")] = 1000,
    fixed_sides: options.FixedSides = False,
    record: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder for a trace of each game, which Java can read."),
    ] = None,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Play A against B, and give A's record."""
    arena = options.venue(game, maps, table, conflict, max_cycles)
    if record is not None:
        if out is not None and out.resolve() == record.resolve():
            raise InputError("--record and --out need a folder each")
        record_match(
            first, second, arena, games, record, seed=seed, fixed_sides=fixed_sides, progress=True
        )
    result = match(
        first, second, arena, games, seed=seed, fixed_sides=fixed_sides, out=out, progress=True
    )
    output.show(result.to_json(), _text(result), as_json)


def _text(result: MatchResult) -> str:
    seats = {f"as player {seat}": own for seat, own in enumerate(result.seats)}
    rows = [*result.maps.items()]
    if len(rows) > 1:
        rows.append(("all maps", result))
    rows += seats.items()
    table = output.table(
        ["", *output.RECORD, "mean cycles"],
        ([name, *output.record(own), f"{own.mean_cycles:.0f}"] for name, own in rows if own.games),
    )
    return (
        f"{result.agents[0]} against {result.agents[1]}\n\n{table}\n\n"
        f"Ended by elimination: {result.games - result.timeouts}. "
        f"Drawn at the cycle limit: {result.timeouts}."
    )
