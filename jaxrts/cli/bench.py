"""`jaxrts bench playouts`, `games`, `search` and `report`."""

from typing import Annotated

import typer

from jaxrts.cli import options, output
from jaxrts.experiments import bench_games, bench_playouts, bench_report, bench_search
from jaxrts.experiments.bench import Rate
from jaxrts.experiments.store import Within

app = typer.Typer(no_args_is_help=True, help="Measure speed on this machine, on all cores.")

Map = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="NAME|FILE", help=f"One map. By default {options.MAP}."),
]
Seconds = Annotated[float, typer.Option(metavar="S", help="Measure for at least this long.")]
Start = Annotated[int, typer.Option(metavar="N", help="The cycle that positions are taken from.")]


@app.command()
def playouts(
    maps: Map = None,
    cycles: Annotated[int, typer.Option(metavar="N", help="The length of a playout.")] = 100,
    start: Start = 500,
    seconds: Seconds = 5,
    batch: Annotated[int | None, typer.Option(metavar="N", help="Games in one batch.")] = None,
    grouped: Annotated[
        bool, typer.Option("--grouped", help="One position for each batch.")
    ] = False,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """RandomBiased playouts a second, from unfinished games."""
    arena = options.arena(maps, table, conflict, max_cycles)
    rate = bench_playouts(
        arena,
        cycles=cycles,
        start=start,
        seconds=seconds,
        batch=batch,
        grouped=grouped,
        seed=seed,
        progress=True,
    )
    _show(rate, as_json)


@app.command()
def games(
    first: Annotated[
        str, typer.Argument(metavar="[A]", help=f"Player 0: {options.AGENT_HELP}.")
    ] = "biased",
    second: Annotated[str, typer.Argument(metavar="[B]", help="Player 1.")] = "biased",
    maps: Map = None,
    seconds: Seconds = 5,
    batch: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Games between looks at the clock. By default, enough to fill all cores.",
        ),
    ] = None,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Whole games a second."""
    arena = options.arena(maps, table, conflict, max_cycles)
    rate = bench_games(arena, first, second, seconds=seconds, batch=batch, seed=seed, progress=True)
    _show(rate, as_json)


@app.command()
def search(
    maps: Map = None,
    iterations: Annotated[int, typer.Option(metavar="N", help="Of each search.")] = 100,
    start: Start = 500,
    seconds: Seconds = 5,
    batch: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Searches between looks at the clock. By default, enough to fill all cores.",
        ),
    ] = None,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """NaiveMCTS iterations a second, from unfinished games."""
    rate = bench_search(
        options.arena(maps, table, conflict, max_cycles),
        iterations=iterations,
        start=start,
        seconds=seconds,
        batch=batch,
        seed=seed,
        progress=True,
    )
    _show(rate, as_json)


@app.command()
def report(
    seconds: Seconds = 2,
    largest: Annotated[int, typer.Option(metavar="N", help="The widest map of the curve.")] = 128,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Every benchmark, on whatever device there is. It writes report.md and report.json."""
    result = bench_report(
        seconds=seconds, largest=largest, out=out or Within("runs"), progress=True
    )
    output.show(result.to_json(), f"{result.markdown()}\n{output.paths(result.files)}", as_json)


def _show(rate: Rate, as_json: bool) -> None:
    text = (
        f"{rate.per_second:,.{0 if rate.per_second >= 100 else 2}f} {rate.unit} a second "
        f"on {rate.map} ({rate.count:,} in {rate.seconds:.1f} s)\n"
        f"device {rate.device}, threads {rate.threads}, batch {rate.batch}, "
        f"compilation {rate.compile_seconds:.1f} s"
    )
    output.show(rate.to_json(), text, as_json)
