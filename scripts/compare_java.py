"""Measures jaxrts beside the Java engine, one after the other and on the same cores.

    python scripts/compare_java.py playouts games --seconds 10

Both engines are warmed up first, and Java gets as many threads as jaxrts uses cores. Run it on a
quiet machine. java_peer.py fetches the Java engine, and needs pip and a JDK.
"""

import enum
import functools
import statistics
import sys
from typing import Annotated, Any

import java_peer
import typer
from tqdm import tqdm

from jaxrts import InputError, backend, files, use_compile_cache
from jaxrts.cli import options, output
from jaxrts.experiments import Arena, bench_games, bench_playouts, bench_search
from jaxrts.experiments.bench import Rate
from jaxrts.experiments.bench_report import open_map
from jaxrts.games.microrts import BUILTIN_MAPS, STUDY_MAPS, save_map

CYCLES = 100
START = 500


class Workload(enum.StrEnum):
    PLAYOUTS = "playouts"
    GROUPED = "grouped-playouts"
    GAMES = "games"
    SEARCH = "search"
    MCTS_GAMES = "mcts-games"


PLAYOUTS = Workload.PLAYOUTS, Workload.GROUPED


def map_file(name: str) -> Any:
    """Java's own file of a built-in map, or the empty board of a size."""
    if not name.isdecimal():
        return java_peer.map_path(name)
    save_map(file := files.cache_folder() / f"open{name}.xml", open_map(int(name)))
    return file


def ours(
    workload: Workload, arena: Arena, seconds: float, iterations: int, batch: int | None
) -> Rate:
    match workload:
        case Workload.PLAYOUTS | Workload.GROUPED:
            grouped = workload == Workload.GROUPED
            return bench_playouts(
                arena, cycles=CYCLES, start=START, seconds=seconds, grouped=grouped
            )
        case Workload.GAMES:
            return bench_games(arena, seconds=seconds)
        case Workload.SEARCH:
            return bench_search(arena, iterations=iterations, start=START, seconds=seconds)
        case Workload.MCTS_GAMES:
            agent = f"mcts(iterations={iterations})"
            return bench_games(arena, agent, agent, seconds=seconds, batch=batch, progress=True)


@functools.cache
def java(workload: Workload, name: str, seconds: float, warm_up: float, iterations: int) -> float:
    file, timing = map_file(name), (seconds, backend.workers(), warm_up)
    agent = f"mcts:{iterations}"
    arguments = {
        Workload.PLAYOUTS: ("playouts", file, CYCLES, START, *timing),
        Workload.GAMES: ("games", file, *timing),
        Workload.SEARCH: ("search", file, iterations, START, *timing),
        Workload.MCTS_GAMES: ("games", file, *timing, agent, agent),
    }
    return java_peer.run(*arguments[workload])["per_second"]


def geometric_means(rows: list[dict[str, Any]]) -> dict[str, float]:
    """The mean ratio of each workload that was measured on all the study's maps."""
    ratios: dict[str, list[float]] = {}
    for row in rows:
        if row["map"] in STUDY_MAPS:
            ratios.setdefault(row["workload"], []).append(row["ratio"])
    return {
        workload: statistics.geometric_mean(found)
        for workload, found in ratios.items()
        if len(found) == len(STUDY_MAPS)
    }


def text(result: dict[str, Any]) -> str:
    def rate(value: float) -> str:
        return f"{value:,.{0 if value >= 100 else 2}f}"

    lines = []
    for workload in dict.fromkeys(row["workload"] for row in result["results"]):
        rows = [row for row in result["results"] if row["workload"] == workload]
        cells = [[r["map"], rate(r["jaxrts"]), rate(r["java"]), f"{r['ratio']:.3g}"] for r in rows]
        if mean := result["geometric_mean"].get(workload):
            cells.append(["geometric mean, study's maps", "", "", f"{mean:.1f}"])
        heading = f"{workload} ({rows[0]['unit']} a second)"
        lines.append(output.table([heading, "jaxrts", "Java", "ratio"], cells))
    return "\n\n".join([*lines, f"device {result['device']}, threads {result['threads']}"])


def main(
    workloads: Annotated[
        list[Workload] | None, typer.Argument(help="By default all but mcts-games, which is slow.")
    ] = None,
    maps: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            help="A built-in map or a size; repeat it. By default the study's, or all.",
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(help="The least time for each measurement.")] = 10,
    warm_up: Annotated[float, typer.Option(min=0, max=3600, help="Java's, in seconds.")] = 10,
    iterations: Annotated[int, typer.Option(min=1, help="Of each search.")] = 100,
    batch: Annotated[
        int | None, typer.Option(min=1, help="Games in a match of mcts-games.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Measure jaxrts beside the Java engine."""
    use_compile_cache()
    known = {name.lower(): name for name in [*BUILTIN_MAPS, *map(str, range(8, 129))]}
    if unknown := [name for name in maps or () if name.lower() not in known]:
        raise InputError(f"{unknown[0]} is not one of {', '.join(BUILTIN_MAPS)}")
    chosen = list(dict.fromkeys(known[name.lower()] for name in maps or ()))
    jobs = [
        (workload, name)
        for workload in dict.fromkeys(workloads or list(Workload)[:-1])
        for name in chosen or (BUILTIN_MAPS if workload in PLAYOUTS else STUDY_MAPS)
    ]
    java_peer.run(
        "games", java_peer.map_path(STUDY_MAPS[0]), 0, 1
    )  # Fails now if Java would later.
    rows = []
    for workload, name in tqdm(jobs, unit=" measurements"):
        rate = ours(
            workload,
            Arena(open_map(int(name)) if name.isdecimal() else name),
            seconds,
            iterations,
            batch,
        )
        theirs = java(
            Workload.PLAYOUTS if workload in PLAYOUTS else workload,
            name,
            seconds,
            warm_up,
            iterations,
        )
        rows.append(
            {"workload": workload, "jaxrts": rate.per_second, "java": theirs}
            | {"ratio": rate.per_second / theirs, "map": name, "unit": rate.unit}
            | {"bench": rate.to_json()}
        )
        tqdm.write(f"{workload} on {name}: ratio {rows[-1]['ratio']:.1f}", file=sys.stderr)
    result = {
        "results": rows,
        "geometric_mean": geometric_means(rows),
        "device": rate.device,
        "threads": rate.threads,
    }
    output.show(result, text(result), as_json)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(main)
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
