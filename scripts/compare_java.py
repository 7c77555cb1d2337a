"""Measures jaxrts beside the Java engine at its best, one after the other and on the same cores.

    python scripts/compare_java.py --out runs/java
    python scripts/compare_java.py playouts --map 128 --out runs/java --again

Both engines are warmed up first. Java runs once with a thread for each of our cores and once with
a process for each, and the better rate counts: its threads share a counter of units, and can lose
much by it. Run this on a quiet machine. java_peer.py fetches the Java engine, and needs pip and a
JDK.
"""

import dataclasses
import datetime
import enum
import functools
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import java_peer
import jax
import typer
from tqdm import tqdm

from jaxrts import InputError, use_compile_cache
from jaxrts.cli import options, output
from jaxrts.compute import backend
from jaxrts.experiments import Arena, bench_games, bench_playouts, bench_search
from jaxrts.experiments.benchmarks.bench import Rate
from jaxrts.experiments.benchmarks.report import open_map
from jaxrts.experiments.benchmarks.timing import check_time
from jaxrts.games.microrts import STUDY_MAPS, Map, format_map, load_map, save_map
from jaxrts.io import files
from jaxrts.io.progress import progress_bar
from jaxrts.store import Run, optional_run
from jaxrts.store.version import damaged

CYCLES = 100
START = 500
TREE_ITERATIONS = 1000
RUSH = "light_rush", "biased"
SIDES = range(8, 129)
USUAL_LIMIT = 3000
COMPETITION_LIMITS = {
    "basesWorkers8x8A": 3000,
    "FourBasesWorkers8x8": 3000,
    "NoWhereToRun9x8": 4000,
    "basesWorkers16x16A": 4000,
    "TwoBasesBarracks16x16": 4000,
    "DoubleGame24x24": 5000,
    "BWDistantResources32x32": 6000,
    "(4)BloodBath.scmB": 8000,
}
"""The open maps of the 2023 competition, and the cycles that a game on each may last."""

Figures = dict[str, Any]


class Workload(enum.StrEnum):
    PLAYOUTS = "playouts"
    SEARCH = "search"
    ONE_TREE = "one-tree"
    RUSH_GAMES = "rush-games"
    SINGLE = "single-playouts"
    GROUPED = "grouped-playouts"
    GAMES = "games"
    MCTS_GAMES = "mcts-games"


class Engine(enum.StrEnum):
    AUTO = "auto"
    KERNEL = "kernel"
    ARRAYS = "arrays"


DEFAULT_WORKLOADS = Workload.PLAYOUTS, Workload.SEARCH, Workload.ONE_TREE, Workload.RUSH_GAMES


@dataclasses.dataclass(frozen=True)
class Settings:
    """What a run folder's measurements have in common."""

    seconds: float
    warm_up: float
    iterations: int
    threads: int
    device: str


@dataclasses.dataclass(frozen=True)
class Board:
    """One map, as each side reads it."""

    name: str
    map: Map
    file: Path

    @property
    def key(self) -> str:
        """A name for stored figures, which changes with the map's contents."""
        return f"{self.map.name}-{files.digest(format_map(self.map))[:8]}"

    def limit(self, workload: Workload) -> int:
        """The cycles that a game may last."""
        limits = COMPETITION_LIMITS if workload == Workload.RUSH_GAMES else {}
        return limits.get(self.map.name, USUAL_LIMIT)


class Measurements:
    """Finished measurements, which a run folder keeps for later runs."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._known: dict[str, Figures] = {}

    def get(self, name: str, measure: Callable[[], Figures], again: bool = False) -> Figures:
        """The figures called `name`. `reused` says whether an earlier run measured them."""
        if name not in self._known:
            stored = None if again else self._stored(name)
            figures = stored or self._measured(name, measure)
            self._known[name] = figures | {"reused": stored is not None}
        return self._known[name]

    def _stored(self, name: str) -> Figures | None:
        if (figures := self._run.read_json(name)) is None:
            return None
        rate = figures.get("per_second") if isinstance(figures, dict) else None
        if not isinstance(rate, int | float) or rate <= 0:
            raise damaged(self._run.path / name, "it holds no rate")
        return figures

    def _measured(self, name: str, measure: Callable[[], Figures]) -> Figures:
        figures = measure()
        figures["measured"] = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        self._run.write_json(name, figures)
        return figures


def find_board(name: str, scratch: Path) -> Board:
    """An open board by its side, one of the Java engine's maps, or a map file."""
    if name.isdecimal():
        if len(name) > 3 or int(name) not in SIDES:
            raise InputError(f"an open board's side is {SIDES[0]} to {SIDES[-1]}, not {name}")
        name = str(int(name))
        found = dataclasses.replace(open_map(int(name)), name=f"open{name}")
    elif file := java_peer.find_map(name):
        return Board(file.stem, load_map(file), file)
    elif os.path.lexists(name):
        found = load_map(Path(name))
    else:
        raise InputError(
            f"{files.quoted(name)} is not a file, the side of an open board, or one of the Java "
            f"engine's maps, such as {', '.join(COMPETITION_LIMITS)}"
        )
    save_map(file := scratch / f"{files.digest(format_map(found))}.xml", found)
    return Board(name, found, file)


def our_rate(workload: Workload, arena: Arena, settings: Settings, batch: int | None) -> Rate:
    """Runs our benchmark of a workload."""
    seconds, iterations = settings.seconds, settings.iterations
    playouts = functools.partial(bench_playouts, arena, cycles=CYCLES, start=START, seconds=seconds)
    search = functools.partial(bench_search, arena, start=START, seconds=seconds)
    match workload:
        case Workload.PLAYOUTS:
            return playouts()
        case Workload.SINGLE:
            return playouts(repeats=1)
        case Workload.GROUPED:
            return playouts(grouped=True)
        case Workload.SEARCH:
            return search(iterations=iterations)
        case Workload.ONE_TREE:
            return search(iterations=TREE_ITERATIONS, batch=1)
        case Workload.RUSH_GAMES:
            return bench_games(arena, *RUSH, seconds=seconds)
        case Workload.GAMES:
            return bench_games(arena, seconds=seconds)
        case Workload.MCTS_GAMES:
            agent = f"mcts(iterations={iterations})"
            return bench_games(arena, agent, agent, seconds=seconds, batch=batch, progress=True)


def java_command(
    workload: Workload, board: Board, settings: Settings, threads: int
) -> tuple[java_peer.Argument, ...]:
    """The arguments of Peer.java that do the same work."""
    timing = settings.seconds, threads, settings.warm_up
    match workload:
        case Workload.PLAYOUTS | Workload.SINGLE | Workload.GROUPED:
            return "playouts", board.file, CYCLES, START, *timing
        case Workload.SEARCH:
            return "search", board.file, settings.iterations, START, *timing
        case Workload.ONE_TREE:
            return "search", board.file, TREE_ITERATIONS, START, *timing
        case Workload.RUSH_GAMES:
            agents = RUSH
        case Workload.GAMES:
            agents = "biased", "biased"
        case Workload.MCTS_GAMES:
            agents = (f"mcts:{settings.iterations}",) * 2
    return "games", board.file, *timing, *agents, board.limit(workload)


def java_rate(
    workload: Workload, board: Board, settings: Settings, processes: int, threads: int
) -> Figures:
    """Measures Java in `processes` processes at once, each of `threads` threads."""
    # The default collector buys short pauses with work at every store and on other cores. The
    # parallel one sizes its young generation itself; a large one spares the serial one copying.
    jvm = ["-XX:+UseParallelGC"] if threads > 1 else ["-XX:+UseSerialGC", "-Xmn512m"]
    jvm.append("-XX:+AlwaysPreTouch")  # Pays for the page faults before the clock starts.
    command = java_command(workload, board, settings, threads)
    parts = java_peer.run_together(processes, *command, options=jvm)
    count = sum(part["count"] for part in parts)
    began, ended = ([part[edge] for part in parts] for edge in ("began", "ended"))
    figures = {
        "per_second": sum(part["per_second"] for part in parts),
        "count": count,
        "processes": processes,
        "threads": threads,
        "jvm_options": jvm,
        "seconds": round(max(ended) - min(began), 3),
        "seconds_together": round(max(min(ended) - max(began), 0), 3),
        "compiler_seconds": round(max(part["compiler_seconds"] for part in parts), 3),
    }
    if "positions" in parts[0]:
        figures["positions"] = sum(part["positions"] for part in parts)
    if "mean_cycles" in parts[0]:
        figures["mean_cycles"] = sum(part["mean_cycles"] * part["count"] for part in parts) / count
    return figures


def java_best(workload: Workload, board: Board, settings: Settings) -> Figures:
    """Measures Java with threads and with processes, and takes the better rate."""
    cores = 1 if workload == Workload.ONE_TREE else settings.threads
    ways = {"threads": java_rate(workload, board, settings, 1, cores)}
    if cores > 1:
        ways["processes"] = java_rate(workload, board, settings, cores, 1)
    best = max(ways, key=lambda way: ways[way]["per_second"])
    figures = {"per_second": ways[best]["per_second"], "best": best, "cores": cores}
    if "mean_cycles" in ways[best]:
        lengths, counts = ([way[key] for way in ways.values()] for key in ("mean_cycles", "count"))
        figures["mean_cycles"] = statistics.fmean(lengths, counts)
    return figures | ways


def compare(
    workload: Workload,
    board: Board,
    *,
    settings: Settings,
    engine: Engine,
    batch: int | None,
    measurements: Measurements,
    again: bool,
) -> Figures:
    """Measures both sides, or takes their stored figures, for one row of the result."""

    def measure_ours() -> Figures:
        arena = Arena(board.map, max_cycles=board.limit(workload), engine=engine.value)
        return our_rate(workload, arena, settings, batch).to_json()

    work = f"{workload}-{batch}" if batch and workload == Workload.MCTS_GAMES else workload
    ours = measurements.get(f"jaxrts/{engine}/{work}/{board.key}.json", measure_ours, again)
    same = Workload.PLAYOUTS if workload in (Workload.SINGLE, Workload.GROUPED) else workload
    java = measurements.get(
        f"java/{same}/{board.key}.json", lambda: java_best(same, board, settings)
    )
    row = {
        "workload": workload,
        "map": board.name,
        "unit": ours["unit"],
        "jaxrts": ours["per_second"],
        "java": java["per_second"],
        "ratio": ours["per_second"] / java["per_second"],
        "reused": {"jaxrts": ours["reused"], "java": java["reused"]},
    }
    if "mean_cycles" in java:
        row["mean_cycles"] = {"jaxrts": ours["mean_cycles"], "java": java["mean_cycles"]}
    if row["unit"] == "games":
        row["max_cycles"] = board.limit(workload)
    return row | {"bench": ours, "java_bench": java}


def summary(rows: list[Figures]) -> Figures:
    """Each workload's geometric mean and least ratio, and how many maps they are of."""
    ratios: dict[str, list[float]] = {}
    for row in rows:
        ratios.setdefault(row["workload"], []).append(row["ratio"])
    measures = {"geometric_mean": statistics.geometric_mean, "least_ratio": min, "maps": len}
    return {
        name: {workload: measure(found) for workload, found in ratios.items()}
        for name, measure in measures.items()
    }


def text(result: Figures) -> str:
    """Lays out a table for each workload."""

    def rate(row: Figures, side: str) -> str:
        mark = "*" if row["reused"][side] else ""
        return f"{mark}{row[side]:,.{0 if row[side] >= 100 else 2}f}"

    def ratio(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    parts = []
    for workload, count in result["maps"].items():
        rows = [row for row in result["results"] if row["workload"] == workload]
        cells = [[r["map"], rate(r, "jaxrts"), rate(r, "java"), ratio(r["ratio"])] for r in rows]
        maps = f"{count} map{'s' * (count > 1)}"
        for title, key in ("geometric mean", "geometric_mean"), ("least", "least_ratio"):
            cells.append([f"{title} of {maps}", "", "", ratio(result[key][workload])])
        heading = f"{workload} ({rows[0]['unit']} a second)"
        parts.append(output.table([heading, "jaxrts", "Java", "ratio"], cells))
    notes = [f"device {result['device']}, threads {result['threads']}, engine {result['engine']}"]
    for side, whose in ("java", "Java's"), ("jaxrts", "our"):
        if reused := sum(row["reused"][side] for row in result["results"]):
            total = len(result["results"])
            notes.append(f"* {reused} of {whose} {total} figures reused from an earlier run")
    return "\n\n".join([*parts, "\n".join(notes)])


def main(
    workloads: Annotated[
        list[Workload] | None, typer.Argument(help=f"By default {', '.join(DEFAULT_WORKLOADS)}.")
    ] = None,
    maps: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            help="One of the Java engine's maps, a file, or the side of an open board; repeat it. "
            "By default the competition's eight, or the study's three for mcts-games.",
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(help="The least time for each measurement.")] = 10,
    warm_up: Annotated[
        float, typer.Option(help="Java's, in seconds; up to three times this while it compiles.")
    ] = 10,
    iterations: Annotated[
        int, typer.Option(min=1, help="Of each search in search and mcts-games.")
    ] = 100,
    batch: Annotated[
        int | None, typer.Option(min=1, help="Games in a match of mcts-games.")
    ] = None,
    engine: Annotated[Engine, typer.Option(help="Which of ours to measure.")] = Engine.AUTO,
    out: options.Out = None,
    again: Annotated[
        bool,
        typer.Option("--again", help="Measure jaxrts again, and reuse Java's figures in --out."),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Measure jaxrts beside the Java engine."""
    check_time(seconds)
    if not 0 <= warm_up <= 3600:
        raise InputError(f"the warm-up is {warm_up} seconds: the range is 0 to 3600")
    if again and out is None:
        raise InputError("--again needs --out, the folder that holds Java's figures")
    use_compile_cache()
    device = jax.devices()[0].device_kind
    settings = Settings(seconds, warm_up, iterations, backend.workers(), device)
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {}
        for workload in workloads or DEFAULT_WORKLOADS:
            usual = STUDY_MAPS if workload == Workload.MCTS_GAMES else COMPETITION_LIMITS
            for name in maps or usual:
                board = find_board(name, Path(scratch))
                jobs[workload, board.key] = workload, board
        # Fails now if Java would later.
        java_peer.run("games", java_peer.map_path(STUDY_MAPS[0]), 0, 1)
        with optional_run(out, "compare-java", lambda: dataclasses.asdict(settings)) as run:
            compared = functools.partial(
                compare,
                settings=settings,
                engine=engine,
                batch=batch,
                measurements=Measurements(run),
                again=again,
            )
            rows = []
            with progress_bar(len(jobs), "comparisons") as report:
                for workload, board in jobs.values():
                    rows.append(row := compared(workload, board))
                    note = " (Java's figure reused)" if row["reused"]["java"] else ""
                    line = f"{workload} on {board.name}: ratio {row['ratio']:.2f}{note}"
                    tqdm.write(line, file=sys.stderr)
                    report(1)
            result = {"results": rows, **summary(rows), **dataclasses.asdict(settings)}
            result["engine"] = engine
            run.write_json("report.json", result)
    output.show(result, text(result), as_json)


app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(main)

if __name__ == "__main__":
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
