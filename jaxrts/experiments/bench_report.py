"""All the benchmarks, as one report."""

import dataclasses
import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrts import backend, files
from jaxrts.arguments import check_range
from jaxrts.diagnosis import diagnose
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.bench import Rate, bench_games, bench_playouts, bench_search, check_time
from jaxrts.experiments.positions import sample_positions
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.store import Within, optional_run
from jaxrts.games.microrts import STUDY_MAPS, Map, MicroRTS, State, Weights, biased, random_map
from jaxrts.noise import Keys
from jaxrts.runner import game_keys

Row = dict[str, Any]
_STEPS = 16


@dataclasses.dataclass(frozen=True)
class BenchReport:
    machine: dict[str, Any]
    tables: dict[str, list[Row]]
    files: dict[str, Path]

    def to_json(self) -> dict[str, Any]:
        return {"machine": self.machine, **self.tables}

    def markdown(self) -> str:
        about = (f"- {name}: {value}" for name, value in self.machine.items())
        parts = ["# Benchmarks", "\n".join(about)]
        for title, rows in self.tables.items():
            cells = [list(rows[0]), ["---"] * len(rows[0]), *(map(_cell, r.values()) for r in rows)]
            parts += [f"## {title}", "\n".join(f"| {' | '.join(own)} |" for own in cells)]
        return "\n\n".join(parts) + "\n"


def open_map(side: int) -> Map:
    """A Base, a Worker and two minerals each, on a square without walls."""
    return random_map(side, side, walls=0)


def bench_report(
    *,
    seconds: float = 2,
    largest: int = 128,
    out: files.PathLike | Within | None = None,
    progress: bool = False,
) -> BenchReport:
    """Rates, compile times and memory; playouts by batch and by map size; and a step's floor."""
    check_time(seconds)
    check_range("the largest map", largest, 8, 128)
    found = diagnose()
    machine = {
        name: found[name] for name in ("backend", "devices", "threads", "versions", "system")
    }
    jobs = _jobs(seconds, largest)
    config = {"seconds": seconds, "largest": largest, "machine": machine}
    with optional_run(out, "bench", lambda: config) as run:
        rows = (run and run.read_json("measured.json")) or []
        with progress_bar(len(jobs), "measurements", progress, len(rows)) as report:
            for _, measure in jobs[len(rows) :]:
                rows.append(measure())
                if run:
                    run.write_json("measured.json", rows)
                report(1)
        result = BenchReport(machine, {}, {})
        for (title, _), row in zip(jobs, rows, strict=True):
            result.tables.setdefault(title, []).append(row)
        if run:
            result.files["report"] = run.write_text("report.md", result.markdown())
            result.files["json"] = run.write_json("report.json", result.to_json())
    return result


def _jobs(seconds: float, largest: int) -> list[tuple[str, Callable[[], Row]]]:
    def rate(bench: Callable[..., Rate], where: Map | str, **options: Any) -> Callable[[], Row]:
        return lambda: _row(bench(Arena(where), seconds=seconds, **options))

    first = STUDY_MAPS[0]
    usual = backend.lanes(MicroRTS().start(first))
    benches: tuple[Any, ...] = bench_playouts, bench_games, bench_search
    sides = [side for side in (8, 16, 32, 64, 128) if side <= largest]
    return [
        *(("Rates", rate(bench, name)) for bench in benches for name in STUDY_MAPS),
        *(
            ("Batch size", rate(bench_playouts, first, batch=n))
            for n in (1, usual // 8, usual // 2, usual, usual * 4)
        ),
        *(("Map size", rate(bench_playouts, open_map(side))) for side in sides),
        *(("One step", functools.partial(_step, name)) for name in (first, "basesWorkers16x16A")),
    ]


def _row(rate: Rate) -> Row:
    return {
        "work": rate.unit,
        "map": rate.map,
        "batch": rate.batch,
        "a second": rate.per_second,
        "first call, s": rate.compile_seconds,
        "peak memory so far, MiB": _peak_bytes() / 2**20,
    }


def _peak_bytes() -> float:
    if peak := (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use"):
        return peak
    if sys.platform == "win32":
        return np.nan
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def _step(name: str) -> Row:
    """A turn of one batch, beside a pass that only reads and writes every byte of its state."""
    arena = Arena(name)
    lanes = backend.lanes(arena.game.start(name))
    state = jax.device_put(sample_positions(arena, lanes, 500, 0))
    keys = game_keys(0, np.arange(len(state.time)))

    def least_seconds(work: Callable[[], Any]) -> float:
        timings = []
        for _ in range(30):
            began = time.perf_counter()
            jax.block_until_ready(work())
            timings.append(time.perf_counter() - began)
        return min(timings)

    turn = least_seconds(lambda: _turns(arena.game, state, biased(), keys)) / _STEPS
    floor = least_seconds(lambda: _passes(state, _STEPS**2)) / _STEPS**2
    size = sum(field.nbytes for field in state)
    times = {"step, µs": 1e6 * turn, "reading and writing, µs": 1e6 * floor, "ratio": turn / floor}
    return {"map": name, "batch": len(state.time), "state, KiB": size / 1024, **times}


@backend.jit
def _turns(game: MicroRTS, state: State, policy: Weights, keys: Keys) -> State:
    return lax.fori_loop(0, _STEPS, lambda _, s: game.turn(s, policy, policy, keys), state)


@backend.jit
def _passes(state: State, count: int) -> State:
    def flipped(_: int, state: State) -> State:
        return lax.optimization_barrier(jax.tree.map(jnp.invert, state))

    return lax.fori_loop(0, count, flipped, state)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"
    return "-" if value is None else str(value)
