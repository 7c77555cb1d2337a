"""How fast playouts, whole games and searches run here, on all cores, compilation apart."""

import dataclasses
import itertools
import math
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxrts import backend
from jaxrts.arguments import MAX_SEED, check_range, check_seed
from jaxrts.errors import InputError
from jaxrts.experiments.agents import Agent, as_policy, label
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.positions import opening, play_out, sample_positions
from jaxrts.experiments.progress import progress_bar
from jaxrts.game import take
from jaxrts.games import waves
from jaxrts.games.microrts.state import MAX_CYCLES
from jaxrts.runner import game_keys
from jaxrts.search import mcts

MAX_SECONDS = 3600
MAX_PLAYOUT_CYCLES = 100_000
MAX_BATCH = 1_000_000

_CALL_SECONDS = 0.04
"""Long enough for Python's share of a call not to count."""
_ROUND_SECONDS = 1.0
_POSITIONS, _CELLS_OF_POSITIONS = 1024, 2**18
_MOST_NODES = 2**21
"""In one worker's batch of searches."""


@dataclasses.dataclass(frozen=True)
class Rate:
    """`count` `unit`s of work, all finished, took `seconds` by the wall clock."""

    unit: str
    count: int
    seconds: float
    compile_seconds: float
    """The first call, which compiles or reads the compile cache."""
    batch: int
    map: str
    details: dict[str, Any]
    """The workload's settings, and what was seen of it."""
    device: str = dataclasses.field(default_factory=lambda: jax.devices()[0].device_kind)
    threads: int = dataclasses.field(default_factory=backend.workers)

    @property
    def per_second(self) -> float:
        return self.count / self.seconds

    def to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        details = fields.pop("details")
        return {"per_second": self.per_second, **fields, **details}


def bench_playouts(
    arena: Arena,
    *,
    cycles: int = 100,
    start: int = 500,
    seconds: float = 5,
    batch: int | None = None,
    grouped: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> Rate:
    """RandomBiased playouts of `cycles` cycles, from unfinished games at about cycle `start`.

    A batch has different positions or, if `grouped`, one, as when a position is evaluated.
    """
    _check(arena, seconds, seed, start)
    check_range("the playout length", cycles, 1, MAX_PLAYOUT_CYCLES)
    game, state = arena.game, opening(arena)
    narrow = len(state.time)
    usual = narrow if grouped else waves.best_width(state, narrow)
    lanes = usual if batch is None else check_range("the batch", batch, 1, 65_536)
    state = take(state, np.zeros(lanes, int))
    keys = game_keys(seed, MAX_SEED - np.arange(lanes))  # The positions' games count from 0.
    compile_seconds = _timed(lambda: play_out(game, state, keys, cycles, repeats=0))

    wanted = min(_POSITIONS, _CELLS_OF_POSITIONS // state.piece[..., 0].size)
    positions = sample_positions(arena, max(min(narrow, _POSITIONS), wanted), start, seed)
    found = len(positions.time)

    def numbered(call: int) -> Any:
        return take(
            positions,
            (call + 0 * np.arange(lanes) if grouped else call * lanes + np.arange(lanes)) % found,
        )

    once = min(_timed(lambda: play_out(game, numbered(0), keys, cycles)) for _ in range(2))
    repeats = math.ceil(_CALL_SECONDS / once)
    calls, lengths = itertools.count(1), []

    def work_until(deadline: float) -> tuple[int, float]:
        finished, played = 0, 0.0
        while True:
            call = next(calls)
            done = play_out(game, numbered(call), keys, cycles, call * repeats, repeats)
            finished, played = finished + int(done.finished), played + float(done.cycles)
            if time.perf_counter() >= deadline:
                return finished, played

    def one_round(left: float) -> int:
        deadline = time.perf_counter() + min(left, _ROUND_SECONDS)
        finished, played = zip(
            *backend.spread(work_until, [deadline] * backend.workers()), strict=True
        )
        lengths.append(sum(played))
        return sum(finished)

    count, elapsed = _measure(one_round, seconds, "playouts", progress)
    details = {
        "cycles": cycles,
        "start": start,
        "positions": found,
        "grouped": grouped,
        "mean_cycles": sum(lengths) / count if count else None,
    }
    return Rate("playouts", count, elapsed, compile_seconds, lanes, arena.names[0], details)


def bench_games(
    arena: Arena,
    first: Agent = "biased",
    second: Agent = "biased",
    *,
    seconds: float = 5,
    batch: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Rate:
    """Whole games, `first` being player 0, in matches of `batch` games until the time is up."""
    _check(arena, seconds, seed)
    a, b = as_policy(first), as_policy(second)
    size = arena.chunk_size() // (32 if a.costly or b.costly else 2) if batch is None else batch
    check_range("the batch", size, 1, MAX_BATCH)
    # The cycle limit is data, so games of one cycle compile all that whole games need.
    brief = Arena(arena.maps, table=arena.game.table, max_cycles=1)
    compile_seconds = _timed(lambda: brief.play(a, b, seed, np.arange(size)))
    lengths: list[int] = []
    with progress_bar(None, "games", progress) as report:

        def one_match(_: float) -> int:
            numbers = len(lengths) * size + np.arange(size)
            lengths.append(int(arena.play(a, b, seed, numbers, progress=report).cycles.sum()))
            return size

        count, elapsed = _measure(one_match, seconds, "games", progress=False)
    details = {"agents": [label(first), label(second)], "mean_cycles": sum(lengths) / count}
    return Rate("games", count, elapsed, compile_seconds, size, arena.names[0], details)


def bench_search(
    arena: Arena,
    *,
    iterations: int = 100,
    start: int = 500,
    seconds: float = 5,
    batch: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Rate:
    """Iterations of whole NaiveMCTS searches, `batch` at a time, from about cycle `start`."""
    _check(arena, seconds, seed, start)
    agent, game = mcts(iterations), arena.game
    if batch is None:
        lanes = len(opening(arena).time)
        batch = backend.workers() * min(lanes, max(_MOST_NODES // iterations, 1))
    size = check_range("the batch", batch, 1, MAX_BATCH)
    positions = sample_positions(arena, 1024, start, seed)
    found, calls = len(positions.time), itertools.count()
    with progress_bar(None, "iterations", progress) as report:

        def search(_: float = 0) -> int:
            numbers = next(calls) * size + np.arange(size)
            state, keys = take(positions, numbers % found), game_keys(seed, MAX_SEED - numbers)
            result = agent.search(game, state, 0, keys, children=False, progress=report)
            return int(result.iterations.sum(dtype=np.int64))

        compile_seconds = _timed(search)
        count, elapsed = _measure(search, seconds, "iterations", progress=False)
    details = {"iterations": iterations, "start": start, "positions": found}
    return Rate("iterations", count, elapsed, compile_seconds, size, arena.names[0], details)


def check_time(seconds: float) -> None:
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"the time is {seconds} seconds: it must be above 0, up to {MAX_SECONDS}")


def _check(arena: Arena, seconds: float, seed: int, start: int = 0) -> None:
    if len(arena.maps) != 1:
        raise InputError(f"a benchmark runs on one map, not {len(arena.maps)}")
    check_time(seconds)
    check_seed(seed)
    check_range("the start", start, 0, MAX_CYCLES)
    if start >= arena.max_cycles:
        raise InputError(f"no game lasts until cycle {start}: the limit is {arena.max_cycles}")


def _timed(call: Callable[[], Any]) -> float:
    began = time.perf_counter()
    jax.block_until_ready(call())
    return time.perf_counter() - began


def _measure(
    work: Callable[[float], int], seconds: float, unit: str, progress: bool
) -> tuple[int, float]:
    """Repeats `work`, which is told the time left and says how much it finished, at least once."""
    count, elapsed = 0, 0.0
    with progress_bar(None, unit, progress) as report:
        began = time.perf_counter()
        while elapsed < seconds:
            done = work(seconds - elapsed)
            count, elapsed = count + done, time.perf_counter() - began
            report(done)
    return count, elapsed
