"""Playing an agent against the ladder's opponents."""

import dataclasses
import functools
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxrts.arena.agents import Agent, identify, resolve
from jaxrts.arena.engines import engine_run
from jaxrts.arena.match import match
from jaxrts.arena.scores import total
from jaxrts.compute import backend
from jaxrts.errors import InputError
from jaxrts.experiments.evaluation.ladder_result import LadderResult, Opponent, write_files
from jaxrts.interop import distribution, versus
from jaxrts.interop.java_bots import find_bot
from jaxrts.io import files
from jaxrts.io.arguments import check_range, check_seed
from jaxrts.ladder import versions
from jaxrts.ladder.losses import save_losses
from jaxrts.store import Within
from jaxrts.store.manifest import stored_config

COMPETITION_BOTS = (
    *("Coac", "Mayari", "Izanagi", "Tiamat"),
    *("Droplet", "GuidedRojoA3N", "MixedBot", "Rojo"),
)
_MAX_REPLAYS = 100


def ladder(
    agent: Agent,
    games: int = 10,
    *,
    java: bool | str | Iterable[str] = False,
    replays: int = 3,
    version: int | None = None,
    seed: int = 0,
    engine: str = "auto",
    out: files.PathLike | Within | None = None,
    progress: bool = False,
) -> LadderResult:
    """Plays an agent against fixed opponents on the competition's eight maps, and rates it.

    Args:
        agent: A policy, its text or the path of a saved one.
        games: Against each opponent on each map: an even number, up to 50. No two are the same.
        java: Whether to play the competition's bots too, in the Java engine, or the names of some
            Java bots. These games do not count towards the rating.
        replays: The most losses to save in `out`: one to each opponent, the weakest first.
        version: Of the ladder. By default the one that `out` was begun with, or else the newest.
        seed: Fixes the starts, and every game but those of a search by the clock or a Java bot.
        engine: `auto`, `kernel` or `arrays`.
        out: A run folder, which lets the same call resume. It receives `result.json`,
            `results.csv`, `ladder.png` and the replays in `losses`.
        progress: Whether to show progress on stderr.

    Returns:
        The agent's `rating` with its `rating_interval`, and its results against each of the
        `opponents`, in all and on each of their `maps`.
    """
    agent, bots = resolve(agent), _java_bots(java)
    if check_range("the number of games on each map", games, 2, versions.MAX_GAMES) % 2:
        raise InputError(
            f"each start is played from both seats, so games must be even: not {games}"
        )
    check_range("the number of replays", replays, 0, _MAX_REPLAYS)
    settings = {"games": games, "seed": check_seed(seed), "java": bots}
    chosen = versions.load_version(_begun_version(out) if version is None else version)
    arena = versions.ladder_arena(chosen, engine)
    if chosen.number > 1 and arena.game.engine_in_use != "kernel":
        raise InputError(
            f"version {chosen.number} of the ladder has expert, which needs the engine kernel: "
            "on arrays, choose version 1"
        )
    if chosen.number > 2 and not backend.on_cpu():
        raise InputError(
            f"version {chosen.number} of the ladder has champion, which needs a CPU: "
            "here, choose version 2"
        )
    rungs = sorted(chosen.rungs, key=lambda rung: chosen.ratings[rung.name])
    names = [*(rung.name for rung in rungs), *bots]

    def config() -> dict[str, Any]:
        return {"agent": identify(agent.policy), "ladder": chosen.number, **settings}

    with engine_run(out, "ladder", config, arena, agent.policy.costly) as (run, arena):

        def play(games_against: Any, name: str, text: str, share: float = 1) -> Opponent:
            if progress:
                print(f"Opponent {names.index(name) + 1} of {len(names)}: {name}", file=sys.stderr)
            count, own_seed = versions.games_of(games, share), versions.seed_of(seed, name)
            played = games_against(
                agent,
                text,
                arena,
                count * len(arena.maps),
                seed=own_seed,
                shift=versions.SHIFT,
                out=run.subfolder(f"games/{name}"),
                progress=progress,
            )
            return Opponent(
                **vars(total([played])),
                name=name,
                rating=chosen.ratings.get(name),
                seed=own_seed,
                maps=played.maps,
                crashes=getattr(played, "crashes", 0),
            )

        rated = [play(match, rung.name, rung.agent, rung.share) for rung in rungs]
        losses = save_losses(run, agent, arena, list(zip(rungs, rated, strict=True)), replays)
        result = LadderResult(
            **vars(total(rated)),
            agent=agent.name,
            version=chosen.number,
            opponents=(*rated, *map(functools.partial(play, versus), bots, bots)),
            replays=losses,
        )
        return dataclasses.replace(result, files=write_files(run, result))


def _java_bots(java: bool | str | Iterable[str]) -> list[str]:
    """The bots' names. Unknown ones, and a missing JDK, are refused before any game."""
    if isinstance(java, bool):
        java = COMPETITION_BOTS if java else ()
    bots = [find_bot(name, [])[0] for name in ([java] if isinstance(java, str) else java)]
    if bots:
        distribution.jdk_program("javac")
    return list(dict.fromkeys(bots))


def _begun_version(out: files.PathLike | Within | None) -> int:
    """The version that a folder holds, or else the newest."""
    is_folder = out is not None and not isinstance(out, Within)
    begun = stored_config(Path(out).expanduser()) if is_folder else None  # type: ignore[arg-type]
    return (begun or {}).get("ladder", versions.latest())
