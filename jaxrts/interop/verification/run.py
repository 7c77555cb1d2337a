"""Checking both engines against fresh games of the Java engine. `G` counts games."""

import collections
import contextlib
import functools
import hashlib
import json
import logging
import os
import queue
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int64

from jaxrts.arena.competition import expanded
from jaxrts.compute import backend
from jaxrts.compute.direct import Control
from jaxrts.compute.engines import check_name, kernel_obstacle
from jaxrts.compute.library import load
from jaxrts.compute.threads import as_they_finish
from jaxrts.errors import InputError
from jaxrts.game import Ending
from jaxrts.games.microrts import Map, format_map, load_map, unit_table
from jaxrts.games.microrts.differences import Difference, first_difference
from jaxrts.games.microrts.engines import choose_engine
from jaxrts.games.microrts.formats import Trace, save_trace
from jaxrts.games.microrts.kernel.interface import REPLAYS
from jaxrts.interop.verification import mix, recorder
from jaxrts.interop.verification.engines import Replayed, on_arrays, on_kernel
from jaxrts.interop.verification.recorder import JavaGame
from jaxrts.interop.verification.result import REASONS, EngineCounts, JavaVerification
from jaxrts.io import files
from jaxrts.io.arguments import check_range, check_seed
from jaxrts.io.progress import progress_bar
from jaxrts.store import Journal, Run, optional_run
from jaxrts.store.run import NoRun

MAX_GAMES = 1_000_000
MAX_CYCLES = 12_000
"""The competition's longest limit. All the states of a batch of games are held in memory."""
_MOST_THREADS = 4
"""Each has a Java process and a batch in memory, and they share one Python interpreter."""
_VERDICTS = "agreed", "unpaid_production", "harvested_unit", "bot_failed", "busy_unit", "differed"
"""A run folder stores a verdict as its place here. Each `Cut` has the place of its reason."""
_log = logging.getLogger(__name__)

AnyMap = Map | files.PathLike


class _Checked(NamedTuple):
    """A batch's results: a chunk for the journal, and the games that differ."""

    columns: dict[str, Any]
    failures: list[tuple[JavaGame, dict[str, Replayed]]]


def verify_against_java(
    games: int = 1000,
    maps: AnyMap | Iterable[AnyMap] | None = None,
    *,
    max_cycles: int = 3000,
    seed: int = 0,
    engine: str = "auto",
    out: files.PathLike | None = None,
    progress: bool = False,
) -> JavaVerification:
    """Has the Java engine play fresh games, replays them here, and compares every state.

    It needs a JDK, and on first use pip fetches the engine.

    Args:
        games: How many to play.
        maps: Maps, their names or their files. By default the engine's own, mostly small ones.
        max_cycles: The length at which a game is a draw, on every map.
        seed: Fixes each game's map, table, bots and opening.
        engine: `kernel` or `arrays` to check only that one. `auto` checks each that can run here.
        out: A run folder, which lets the same call resume. It receives `result.json`, and the
            traces of games that differ, which otherwise go to a new temporary folder.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The numbers of `games` and `states`, how many of them each of the `engines` agreed with,
        and the `differences`.
    """
    games = check_range("the number of games", games, 1, MAX_GAMES)
    max_cycles = check_range("the cycle limit", max_cycles, 1, MAX_CYCLES)
    seed, engines, own_maps = check_seed(seed), _engines(engine), _load_maps(maps)
    command = recorder.java_command()
    setups = mix.draw(games, own_maps or mix.official_maps(), not own_maps, max_cycles, seed)

    def config() -> dict[str, Any]:
        names = [position.name for position in own_maps]
        given = {"games": games, "maps": names, "max_cycles": max_cycles, "seed": seed}
        return given | {"engines": engines, "mix": _digest_of_mix(setups)}

    with optional_run(out, "verify", config) as run:
        journal, keep = Journal(run, "games"), _trace_keeper(run)
        chunks = list(journal.chunks())
        done = {number for chunk in chunks for number in chunk["number"].tolist()}
        batches = list(mix.batches([setup for setup in setups if setup.number not in done]))
        if batches and "kernel" in engines:
            load(REPLAYS)  # Where Ctrl-C can stop it.
        with (
            progress_bar(games, "games", progress, len(done)) as report,
            contextlib.closing(_checked(batches, command, engines, report)) as finishing,
        ):
            for columns, failures in finishing:
                found = [own for failure in failures for own in _explain(*failure, keep)]
                if found:
                    _log.warning(f"Warning: {len(failures)} of a batch's games differ from Java's")
                chunks.append(columns | {"differences": np.array(json.dumps(found))})
                journal.append(chunks[-1], compress=True)
        result = _result(setups, engines, chunks, run)
        run.write_json("result.json", result.to_json())
    return result


def _engines(engine: str) -> list[str]:
    if check_name(engine) == "auto":
        return ["arrays"] if kernel_obstacle() else ["kernel", "arrays"]
    return [choose_engine(engine, unit_table())]


def _load_maps(given: AnyMap | Iterable[AnyMap] | None) -> list[Map]:
    if given is None:
        return []
    listed = [given] if isinstance(given, Map | str | os.PathLike) else given
    maps = [own if isinstance(own, Map) else load_map(own) for own, _ in expanded(listed)]
    if not maps:
        raise InputError("no maps were given")
    for position in maps:
        if not mix.has_two_players(position):
            name = position.name or "a map"
            raise InputError(f"a player has no units on {name}, so there is no game to compare")
    return maps


def _digest_of_mix(setups: Sequence[mix.Setup]) -> str:
    text_of, digest = functools.cache(format_map), hashlib.sha256()
    for setup in setups:
        digest.update(f"{text_of(setup.map)}{setup[2:]}".encode())
    return digest.hexdigest()[:16]


def _checked(
    batches: list[list[mix.Setup]],
    command: list[str],
    engines: list[str],
    report: Callable[[int], object],
) -> Generator[_Checked, None, None]:
    """Plays and replays the batches in a few threads, and yields each as it ends."""
    threads = min(backend.workers(), _MOST_THREADS, len(batches))
    free: queue.SimpleQueue[recorder.Recorder] = queue.SimpleQueue()

    def check(setups: list[mix.Setup], control: Control) -> _Checked | None:
        java, games = free.get(), []
        try:
            for game in java.play(setups):
                if control.flag[0]:
                    return None
                games.append(game)
                # Where the array engine is to replay a game, playing it is half of the work.
                control.done[0] = len(games) // (2 if "arrays" in engines else 1)
        finally:
            free.put(java)
        return _replay(games, engines, control)

    with contextlib.ExitStack() as stack:
        for _ in range(threads):
            free.put(stack.enter_context(recorder.started(command)))
        finishing = as_they_finish(check, batches, threads or 1, report)
        for ended in stack.enter_context(contextlib.closing(finishing)):
            yield from filter(None, ended.values())


def _replay(games: list[JavaGame], engines: list[str], control: Control) -> _Checked | None:
    replays: list[dict[str, Replayed]] = [
        {"kernel": on_kernel(game)} if "kernel" in engines else {} for game in games
    ]
    if "arrays" in engines:
        for done, (index, replayed) in enumerate(on_arrays(games, control), 1):
            replays[index]["arrays"] = replayed
            control.done[0] = (len(games) + done) // 2
    if control.flag[0]:
        return None
    pairs = list(zip(games, replays, strict=True))
    columns = {
        "number": [game.setup.number for game in games],
        "states": [len(game.rows.entries) for game in games],
        "digest": [_digest_of_game(game) for game in games],
    }
    for name in engines:
        columns[f"{name}_verdict"] = [_VERDICTS.index(_verdict(g, own[name])) for g, own in pairs]
        columns[f"{name}_states"] = [own[name].agreed for own in replays]
    failures = [
        (game, wrong)
        for game, own in pairs
        if (wrong := {n: r for n, r in own.items() if _verdict(game, r) == "differed"})
    ]
    return _Checked({name: np.array(own, np.int64) for name, own in columns.items()}, failures)


def _verdict(game: JavaGame, replayed: Replayed) -> str:
    if replayed.board is not None or replayed.outcome not in (None, game.outcome):
        return "differed"
    return "busy_unit" if replayed.outcome is None else _VERDICTS[game.cut]


def _digest_of_game(game: JavaGame) -> int:
    digest = hashlib.sha256()
    for rows in game.rows:
        digest.update(rows.tobytes())
    return int.from_bytes(digest.digest()[:8], signed=True)


def _trace_keeper(run: Run) -> Callable[[str, Trace], str]:
    """A function that saves a trace under a name, and gives its path from the run's folder."""
    temporary = functools.cache(lambda: Path(tempfile.mkdtemp(prefix="jaxrts-differences-")))

    def keep(name: str, trace: Trace) -> str:
        if isinstance(run, NoRun):
            save_trace(path := temporary() / name, trace)
            return str(path)
        run.write_with(f"differences/{name}", lambda path: save_trace(path, trace))
        return f"differences/{name}"

    return keep


def _explain(
    game: JavaGame, replays: dict[str, Replayed], keep: Callable[[str, Trace], str]
) -> Iterator[list[Any]]:
    """Keeps a game up to where it differs. Yields its number, each engine, and the difference."""
    trace = recorder.to_trace(game, 1 + max(own.agreed for own in replays.values()))
    file = keep(f"game-{game.setup.number}.zip", trace)
    for engine, (agreed, board, outcome) in replays.items():
        if board is None:
            texts = _in_words(*game.outcome), _in_words(*outcome or ())
            difference = Difference(trace.entries[-1].time, None, "outcome", *texts)
        else:
            time = trace.entries[agreed].time
            late = Difference(time, None, "time", time, int(board.time))
            difference = first_difference(trace, agreed, board, False) or late
        yield [game.setup.number, engine, difference._replace(file=file)]


def _in_words(ending: int, winner: int) -> str:
    return Ending(ending).name + (f", won by player {winner}" if winner >= 0 else "")


def _result(
    setups: Sequence[mix.Setup], engines: list[str], chunks: list[dict[str, Any]], run: Run
) -> JavaVerification:
    def column(name: str) -> Int64[np.ndarray, " G"]:
        return np.concatenate([chunk[name] for chunk in chunks])

    def counts(engine: str) -> EngineCounts:
        verdicts = collections.Counter(_VERDICTS[own] for own in column(f"{engine}_verdict"))
        in_part = {reason: verdicts[reason] for reason in REASONS}
        states = int(column(f"{engine}_states").sum())
        return EngineCounts(verdicts["agreed"], in_part, verdicts["differed"], states)

    differences = []
    found = (own for chunk in chunks for own in json.loads(str(chunk["differences"])))
    for _, engine, fields in sorted(found, key=lambda own: own[0]):
        cycle, cell, *rest, file = fields
        path = str(run.subfolder(file) or file)
        differences.append((engine, Difference._make([cycle, cell and tuple(cell), *rest, path])))
    return JavaVerification(
        len(column("number")),
        len(np.unique(column("digest"))),
        int(column("states").sum()),
        {engine: counts(engine) for engine in engines},
        mix.counts(setups),
        tuple(differences),
    )
