"""The games of a match, played again as traces. Axes: `N` games."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxrts import files
from jaxrts.arguments import check_range
from jaxrts.errors import InputError
from jaxrts.experiments.agents import Agent, as_policy
from jaxrts.experiments.pairings import Pairings
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.store import open_run
from jaxrts.experiments.venue import Venue
from jaxrts.games import tron
from jaxrts.games.microrts import record
from jaxrts.games.microrts.formats import Trace, save_trace
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.tron.replays import Replay
from jaxrts.policy import Policy
from jaxrts.runner import GAME_NUMBERS, game_keys

MAX_RECORDED = 100_000
_FILES: dict[str, Any] = {"microrts": (save_trace, ".zip"), "tron": (tron.save_replay, ".json")}


def replay_game(
    first: Agent,
    second: Agent,
    arena: Venue,
    index: int,
    *,
    seed: int = 0,
    fixed_sides: bool = False,
    pairing: int = 0,
    games: int = 0,
) -> Trace | Replay:
    """Game `index`, from 0, of the `match` with these arguments, however many games it had.

    For a tournament, also give its `games` and the number of the `pairing`, from 0.
    """
    check_range("the game's index", index, 0, (games or GAME_NUMBERS) - 1)
    if pairing and not games:
        raise InputError("a tournament's game is found from its pairing and its number of games")
    numbers = np.array([index])
    policies = _repeatable(arena, first, second)
    return next(_traces(policies, arena, seed, numbers, fixed_sides, pairing * games))[1]


def record_match(
    first: Agent,
    second: Agent,
    arena: Venue,
    games: int,
    folder: files.PathLike,
    *,
    seed: int = 0,
    fixed_sides: bool = False,
    progress: bool = False,
) -> list[Path]:
    """Writes a trace of each game of the `match` with these arguments. The same call resumes."""
    check_range("the number of recorded games", games, 1, MAX_RECORDED)
    policies = _repeatable(arena, first, second)
    pairings = Pairings(arena, policies, [(0, 1)], games, seed, fixed_sides)
    save, suffix = _FILES[arena.plays]
    with open_run(folder, "record", pairings.config()) as run:
        paths = [run.path / f"game-{number:05d}{suffix}" for number in range(games)]
        missing = np.flatnonzero([not path.exists() for path in paths])
        with progress_bar(games, "traces", progress, games - len(missing)) as report:
            for number, trace in _traces(policies, arena, seed, missing, fixed_sides):
                with run.writing(paths[number].name) as partial:
                    save(partial, trace)
                report(1)
    return paths


def _repeatable(arena: Venue, *agents: Agent) -> list[Policy]:
    policies = [as_policy(agent, arena.plays) for agent in agents]
    if any(getattr(policy, "seconds", None) is not None for policy in policies):
        raise InputError("a search by the clock never plays the same game twice: give iterations")
    return policies


def _traces(
    policies: Sequence[Policy],
    arena: Venue,
    seed: int,
    numbers: Int[np.ndarray, " N"],
    fixed_sides: bool,
    offset: int = 0,
) -> Iterator[tuple[int, Any]]:
    map_index, seat = arena.rotation(numbers, fixed_sides)
    if arena.plays == "tron":
        for number, index, own in zip(numbers.tolist(), map_index, seat.tolist(), strict=True):
            (first, second), key = policies, game_keys(seed, offset + number)
            yield number, tron.record(arena.maps[index], first, second, key, own, arena.max_cycles)
        return
    for index in np.unique(map_index):
        here = map_index == index
        start = from_map(arena.maps[index], arena.max_cycles)
        keys = game_keys(seed, offset + numbers[here])
        traces = record(arena.game, start, policies[0], policies[1], keys, seat=seat[here])
        yield from zip(numbers[here].tolist(), traces, strict=True)
