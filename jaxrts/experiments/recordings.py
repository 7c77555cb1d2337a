"""The games of a match, played again as traces. Axes: `N` games."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Int

from jaxrts import files
from jaxrts.arguments import check_range
from jaxrts.errors import InputError
from jaxrts.experiments.agents import Agent, as_policy
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.pairings import Pairings
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.store import open_run
from jaxrts.games.microrts import record
from jaxrts.games.microrts.formats import Trace, save_trace
from jaxrts.games.microrts.positions import from_map
from jaxrts.policy import Policy
from jaxrts.runner import GAME_NUMBERS, game_keys

__all__ = ["record_match", "replay_game"]

MAX_RECORDED = 100_000


def replay_game(
    first: Agent,
    second: Agent,
    arena: Arena,
    index: int,
    *,
    seed: int = 0,
    fixed_sides: bool = False,
    pairing: int = 0,
    games: int = 0,
) -> Trace:
    """Game `index`, from 0, of the `match` with these arguments, however many games it had.

    For a tournament, also give its `games` and the number of the `pairing`, from 0.
    """
    check_range("the game's index", index, 0, (games or GAME_NUMBERS) - 1)
    if pairing and not games:
        raise InputError("a tournament's game is found from its pairing and its number of games")
    numbers = np.array([index])
    policies = _repeatable(first, second)
    return next(_traces(policies, arena, seed, numbers, fixed_sides, pairing * games))[1]


def record_match(
    first: Agent,
    second: Agent,
    arena: Arena,
    games: int,
    folder: files.PathLike,
    *,
    seed: int = 0,
    fixed_sides: bool = False,
    progress: bool = False,
) -> list[Path]:
    """Writes a trace of each game of the `match` with these arguments. The same call resumes."""
    check_range("the number of recorded games", games, 1, MAX_RECORDED)
    policies = _repeatable(first, second)
    pairings = Pairings(arena, policies, [(0, 1)], games, seed, fixed_sides)
    with open_run(folder, "record", pairings.config()) as run:
        paths = [run.path / f"game-{number:05d}.zip" for number in range(games)]
        missing = np.flatnonzero([not path.exists() for path in paths])
        with progress_bar(games, "traces", progress, games - len(missing)) as report:
            for number, trace in _traces(policies, arena, seed, missing, fixed_sides):
                with run.writing(paths[number].name) as partial:
                    save_trace(partial, trace)
                report(1)
    return paths


def _repeatable(*agents: Agent) -> list[Policy]:
    policies = list(map(as_policy, agents))
    if any(getattr(policy, "seconds", None) is not None for policy in policies):
        raise InputError("a search by the clock never plays the same game twice: give iterations")
    return policies


def _traces(
    policies: Sequence[Policy],
    arena: Arena,
    seed: int,
    numbers: Int[np.ndarray, " N"],
    fixed_sides: bool,
    offset: int = 0,
) -> Iterator[tuple[int, Trace]]:
    map_index, seat = arena.rotation(numbers, fixed_sides)
    for index in np.unique(map_index):
        here = map_index == index
        start = from_map(arena.maps[index], arena.max_cycles)
        keys = game_keys(seed, offset + numbers[here])
        traces = record(arena.game, start, policies[0], policies[1], keys, seat=seat[here])
        yield from zip(numbers[here].tolist(), traces, strict=True)
