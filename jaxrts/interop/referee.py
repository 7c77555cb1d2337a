"""Playing our agents against Java bots, with the Java engine as the referee."""

import contextlib
import json
import logging
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxrts.arena.agents import Agent, identify, resolve
from jaxrts.arena.engines import engine_run
from jaxrts.arena.microrts import Arena
from jaxrts.arena.scores import tally
from jaxrts.arena.shifts import shift_setting, shifted
from jaxrts.arena.versus_result import VersusResult as VersusResult
from jaxrts.errors import InputError
from jaxrts.games.microrts import Map, UnitTable, save_map, unit_table
from jaxrts.interop import distribution
from jaxrts.interop.java_bots import JAVA_BOTS as JAVA_BOTS
from jaxrts.interop.java_bots import Jar, Jars, class_path, find_bot, own_engine, read_jars
from jaxrts.interop.server import Server
from jaxrts.io import files, programs
from jaxrts.io.arguments import check_range, check_seed
from jaxrts.io.progress import progress_bar
from jaxrts.store import Journal
from jaxrts.store.manifest import stored_config

MAX_GAMES = 100_000
_LANGUAGES = {"xml": 1, "json": 2}
_GRACE_MS = 20
"""How far beyond its budget a tournament lets a bot go."""
_CYCLE_LIMITS = {8: 3000, 16: 4000, 24: 5000, 32: 6000, 64: 8000, 128: 12_000}
"""By a map's longer side. They are the competition's, as the bot microPhantom lists them."""
_log = logging.getLogger(__name__)


def versus(
    agent: Agent,
    bot: str,
    arena: Arena,
    games: int = 10,
    *,
    milliseconds: int = 100,
    seed: int = 0,
    shift: int = 0,
    language: str = "json",
    jars: Jars = (),
    continuing: bool | None = None,
    tournament_rules: bool = False,
    out: files.PathLike | None = None,
    progress: bool = False,
) -> VersusResult:
    """Plays an agent against a Java bot on the Java engine, taking maps and seats as `match` does.

    Args:
        agent: A policy, its text or the path of a saved one. It keeps its own budget.
        bot: One of `JAVA_BOTS`, or the full name of a class that is made from a unit table.
        arena: The maps and the rules, with a stock unit table. It may have fog.
        games: How many to play in all.
        milliseconds: The bot's time for a decision. Either side's decision counts as late if it
            takes over a fifth longer.
        seed: Fixes our agent's choices, and the starts.
        shift: Varies the starts as in `match`, which plays the same ones.
        language: The socket protocol, `json` or `xml`.
        jars: The bot's own, and any that it needs. One that holds an engine replaces ours.
        continuing: Whether a Java search also thinks between its decisions, in `ContinuingAI`, as
            in a tournament. By default it does, unless `out` was begun without that.
        tournament_rules: Whether a side loses once it takes over 20 ms more than `milliseconds`,
            and each map has the competition's cycle limit for its size, in place of the arena's.
        out: A run folder, which lets the same call resume and receives `result.json`.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The agent's `Tally`, with one for each of the `maps`; the games that were `repeats`; the
        bot's `crashes`; and for both sides the times of their `decisions` and the games
        `lost_on_time`.
    """
    bot, bot_class = find_bot(bot, own_jars := read_jars(jars))
    if language not in _LANGUAGES:
        raise InputError(f"the language is json or xml, not {files.quoted(language)}")
    (name, policy), version = resolve(agent), _version(arena.game.table)
    check_range("the number of games", games, 1, MAX_GAMES)
    check_range("milliseconds", milliseconds, 1, 3_600_000)
    starts = shifted(arena, shift, games, check_seed(seed))
    if continuing is None:
        begun = None if out is None else stored_config(Path(out).expanduser())
        continuing = begun is None or "continuing" in begun
    rules = {"continuing": bool(continuing), "tournament_rules": bool(tournament_rules)}
    limits = list(map(cycle_limit, arena.maps) if tournament_rules else arena.limits)

    def config() -> dict[str, Any]:
        sizes = {"milliseconds": milliseconds, "games": games, "seed": seed, **shift_setting(shift)}
        optional = {**rules, "jars": [jar.digest for jar in own_jars]}
        given = {option: value for option, value in optional.items() if value}
        given |= {"max_cycles": limits} if tournament_rules else {}
        return {"agent": identify(policy), "bot": bot, **sizes, **arena.config(), **given}

    with (
        engine_run(out, "versus", config, arena, policy.costly) as (run, arena),
        contextlib.ExitStack() as stack,
    ):
        journal = Journal(run, "games")
        rows = list(journal.chunks())
        if len(rows) < games:
            server_log: list[str] = []
            server = Server(
                policy,
                port=0,
                seed=seed,
                first_game=len(rows),
                log=server_log.append,
                engine=arena.game.engine,
                maps=arena.maps,
            )
            settings = {
                "bot": bot_class,
                "milliseconds": milliseconds,
                "deadline": milliseconds + _GRACE_MS if tournament_rules else 0,
                "continuing": rules["continuing"],
                "fog": arena.fog,
                "table": version,
                "conflict": int(arena.game.table.conflict),
                "port": stack.enter_context(server.in_background()).port,
                "language": _LANGUAGES[language],
            }
            play = stack.enter_context(_referee(settings, own_jars, server_log))
            report = stack.enter_context(progress_bar(games, "games", progress, len(rows)))
            for number in range(len(rows), games):
                index, seat = map(int, starts.rotation(np.array(number)))
                played = play(starts.maps[index], seat, limits[index % len(limits)])
                if played["crash"]:
                    _log.warning(f"Warning: in game {number}, {bot} threw {played['crash']}")
                rows.append(_row(played, seat, milliseconds))
                journal.append(rows[-1])
                report(1)
        engine_jar = engine.path.name if (engine := own_engine(own_jars)) else None
        result = _result(rows, arena, agents=(name, bot), engine_jar=engine_jar, **rules)
        run.write_json("result.json", result.to_json())
    return result


def cycle_limit(position: Map) -> int:
    """The length at which a game on this map is a draw, under a tournament's rules."""
    side = max(position.width, position.height)
    return next(cycles for most, cycles in _CYCLE_LIMITS.items() if side <= most)


def _version(table: UnitTable) -> int:
    for version in (1, 2, 3):
        if unit_table(version, table.conflict) == table:
            return version
    raise InputError("games against Java bots take only the stock unit tables")


@contextlib.contextmanager
def _referee(
    settings: dict[str, Any], jars: list[Jar], server_log: list[str]
) -> Iterator[Callable[[Map, int, int], Any]]:
    """Starts Referee.java in a temporary folder, and yields `play(map, our seat, cycle limit)`."""
    java = distribution.jdk_program("java")
    paths = distribution.own_program("Referee.java"), *class_path(jars)
    command = [java, "-Djava.awt.headless=true", "-cp", os.pathsep.join(map(str, paths)), "Referee"]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        programs.spawn(command, cwd=folder, stderr=subprocess.DEVNULL, **pipes) as process,
    ):

        def send(message: dict[str, Any]) -> None:
            assert process.stdin
            with contextlib.suppress(OSError):
                os.write(process.stdin.fileno(), f"{json.dumps(message)}\n".encode())

        def play(position: Map, seat: int, cycles: int) -> Any:
            assert process.stdout
            save_map(Path(folder, "map.xml"), position)
            send({"seat": seat, "cycles": int(cycles)})
            # The Java machine prints its own warnings to stdout.
            line = next((line for line in process.stdout if line.startswith(b"{")), None)
            played = json.loads(line) if line else {"error": "its process ended"}
            if "error" in played:
                raise InputError(
                    f"the Java engine failed: {'; '.join([played['error'], *server_log])}"
                )
            return played

        try:
            send(settings)
            yield play
        finally:
            process.kill()


def _row(played: dict[str, Any], seat: int, budget: int) -> dict[str, Any]:
    winner, times = played["winner"], [np.array(own) for own in played["milliseconds"]]
    results = [winner == seat, winner < 0, winner == 1 - seat, not played["over"], played["cycles"]]
    return {
        "record": np.array(results, np.int64),
        "digest": np.array(played["digest"], np.int64),
        "crashed": np.array(played["crash"] is not None),
        "lost_on_time": np.arange(2) == played["overdue"],
        "decisions": np.array(
            [[len(t), t.sum(), (t > 1.2 * budget).sum(), t.max(initial=0)] for t in times]
        ),
    }


def _result(rows: list[dict[str, Any]], arena: Arena, **facts: Any) -> VersusResult:
    counts, crashed, decisions = (
        np.stack([row[name] for row in rows]) for name in ("record", "crashed", "decisions")
    )
    sides = tuple(
        {"count": int(count), "mean_ms": total / max(count, 1), "max_ms": most, "late": int(late)}
        for (count, total, late, _), most in zip(
            decisions.sum(axis=0).tolist(), decisions[..., -1].max(axis=0).tolist(), strict=True
        )
    )
    ours, theirs = np.sum([row.get("lost_on_time", (0, 0)) for row in rows], axis=0).tolist()
    facts |= {"crashes": int(crashed.sum()), "decisions": sides, "lost_on_time": (ours, theirs)}
    map_index, _ = arena.rotation(np.arange(len(rows)))
    facts["maps"] = {name: tally(counts[map_index == i]) for i, name in enumerate(arena.names)}
    digests = [int(row["digest"]) for row in rows if "digest" in row]  # Early folders have none.
    facts["repeats"] = len(digests) - len(set(digests)) if len(digests) == len(rows) else None
    return VersusResult(**vars(tally(counts)), **facts)
