"""Scoring many weight vectors against fixed opponents.

Axes: `n` vectors, `O` opponents, `M` maps, `N` games.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float64
from numpy.typing import ArrayLike

from jaxrts.arena.agents import Agent, Agents, as_policy, identify, resolve_all
from jaxrts.arena.base import distinct
from jaxrts.arena.engines import any_search, engine_run
from jaxrts.arena.microrts import Arena
from jaxrts.arena.policy_files import keep_own_agents
from jaxrts.arena.scores import COLUMNS, add_games
from jaxrts.errors import InputError
from jaxrts.experiments.policy_search import sweep_plot
from jaxrts.experiments.policy_search.objectives import in_role, plain
from jaxrts.experiments.policy_search.sweep_summary import Part, Ranked, overview
from jaxrts.experiments.policy_search.vector_csv import VERBS
from jaxrts.experiments.policy_search.vectors import Grid, Source, Vectors, open_vectors
from jaxrts.games.microrts import STUDY_MAPS
from jaxrts.io import files
from jaxrts.io.arguments import check_range, check_seed
from jaxrts.io.progress import progress_bar
from jaxrts.policy import Policy
from jaxrts.runner.play import GAME_NUMBERS
from jaxrts.stats import score_interval
from jaxrts.store import Journal, Run, Within
from jaxrts.store.run import require_folder

GAMES = 10
MAX_OPPONENTS = 64


@dataclasses.dataclass(frozen=True)
class SweepResult:
    """The summary of a sweep. Every vector's results are in `files["table"]`."""

    top: tuple[Ranked, ...]
    """The best vectors over all opponents and maps. Being chosen flatters their scores."""
    settings: dict[str, Any]
    files: dict[str, Path]
    """The `table`, `plot` and `result` in the run folder."""

    def to_json(self) -> dict[str, Any]:
        top = [
            {"vector": one.vector, "weights": list(one.weights), **one.record.to_json()}
            for one in self.top
        ]
        return {"best": top[0]["weights"], **self.settings, "top": top}


def sweep(
    vectors: Grid | files.PathLike | ArrayLike,
    against: Agents = "biased",
    arena: Arena | None = None,
    *,
    out: files.PathLike | Within,
    games: int = GAMES,
    role: str = "player",
    search: Agent | None = None,
    seed: int = 0,
    progress: bool = False,
) -> SweepResult:
    """Scores many weight vectors against fixed opponents.

    Args:
        vectors: A `Grid`, a CSV file or an array of shape `[n, 6]`.
        against: One or more agents.
        arena: By default basesWorkers8x8A.
        out: A run folder, which lets the same call resume. It receives `results.csv`, `scores.png`
            and `result.json`.
        games: The games for each vector, opponent and map.
        role: Whether a vector is the `player`, or the `playout` or `tree` policy of `search`.
        search: By default `mcts()`.
        seed: Fixes every game, and a grid's sample.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The ten `top` vectors, and the `files` that hold the results of all.
    """
    require_folder(out)
    arena = arena or Arena(STUDY_MAPS[0])
    opponents = [agent.policy for agent in resolve_all(against)]
    check_range("the number of opponents", len(opponents), 1, MAX_OPPONENTS)
    games = check_range("games", games, 1, GAME_NUMBERS)
    seed = check_seed(seed)
    policy = in_role(role, None if search is None else as_policy(search))
    example = policy(np.ones(len(VERBS)))
    settings = {
        "against": list(map(identify, opponents)),
        "role": role,
        "search": None if role == "player" else identify(example),
        "games": games,
        "seed": seed,
    }
    with open_vectors(vectors, seed) as source:
        if (total := source.size * len(opponents) * len(arena.maps) * games) > GAME_NUMBERS:
            raise InputError(f"the sweep has {total:,} games: the most is {GAME_NUMBERS:,}")
        config = {"vectors": source.config, **settings, **arena.config()}
        searches = any_search([example, *opponents])
        with engine_run(out, "sweep", lambda: config, arena, searches) as (run, arena):
            keep_own_agents(run, opponents)
            _Job(policy, opponents, arena, games, seed).play(run, source, progress)
            settings = {"vectors": source.size, **settings, "games_played": total}
            return _write_reports(run, arena, settings)


@dataclasses.dataclass(frozen=True)
class _Job:
    policy: Callable[[Float64[np.ndarray, "6 *N"]], Policy]
    opponents: Sequence[Policy]
    arena: Arena
    games: int
    seed: int

    @property
    def shape(self) -> tuple[int, int, int]:
        """The games of one vector, which are numbered in this order."""
        return len(self.opponents), len(self.arena.maps), self.games

    def play(self, run: Run, source: Source, progress: bool) -> None:
        """Plays the vectors that the folder lacks."""
        done, each = sum(len(part.vectors) for part in _parts(run)), math.prod(self.shape)
        step = max(self.arena.chunk_size() // math.prod(self.shape[1:]), 1)
        journal = Journal(run, "results")
        with journal, progress_bar(source.size * each, "games", progress, done * each) as report:
            for first in range(done, source.size, step):
                vectors = source.read(first, min(first + step, source.size))
                journal.append(self._play_part(vectors, first, report, journal)._asdict())

    def _play_part(
        self, vectors: Vectors, first: int, report: Callable[[int], object], journal: Journal
    ) -> Part:
        opponents, maps, games = self.shape
        counts = np.zeros((len(vectors) * opponents * maps, 5), np.int64)
        total, size = len(vectors) * maps * games, self.arena.chunk_size()
        for side, start in itertools.product(range(opponents), range(0, total, size)):
            span = np.arange(start, min(start + size, total))
            row, place, game = np.unravel_index(span, (len(vectors), maps, games))
            cell = (row * opponents + side) * maps + place
            numbers = (first * opponents * maps + cell) * games + game
            players = self.policy(vectors[row].T), self.opponents[side]
            ends = self.arena.play(*players, self.seed, numbers, place, game % 2, report, journal)
            counts = add_games(counts, cell, ends)
        sums = counts.T.reshape(-1, len(vectors), opponents, maps)
        return Part(vectors, sums[:3], timeouts=sums[3], cycles=sums[4])


def _parts(run: Run) -> Iterator[Part]:
    return (Part(**chunk) for chunk in run.read_chunks("results"))


def _write_reports(run: Run, arena: Arena, settings: dict[str, Any]) -> SweepResult:
    opponents = distinct(settings["against"])
    header = ["vector", *VERBS, "opponent", "map", *COLUMNS]
    paths = {"table": run.write_csv("results.csv", header, _rows(run, opponents, arena.names))}
    summary = overview(lambda: _parts(run))
    title = (
        f"{settings['vectors']:,} vectors as {settings['role']}, {settings['games_played']:,} games"
    )
    paths["plot"] = run.write_bytes("scores.png", sweep_plot.scores(summary, opponents, title))
    settings = {**settings, "maps": list(arena.names), "max_cycles": arena.max_cycles}
    result = SweepResult(summary.top, settings, paths)
    paths["result"] = run.write_json("result.json", result.to_json())
    return result


def _rows(run: Run, opponents: Sequence[str], maps: Sequence[str]) -> Iterator[list[Any]]:
    cells, number = [(opponent, name) for opponent in opponents for name in maps], 0
    for part in _parts(run):
        games = part.counts.sum(0)
        whole = np.stack([games, *part.counts], -1).reshape(len(games), len(cells), -1)
        means = np.stack([*score_interval(*part.counts), part.cycles / games], -1).round(6)
        means = means.reshape(len(games), len(cells), -1)
        for vector, *results in zip(
            part.vectors.tolist(), whole.tolist(), means.tolist(), strict=True
        ):
            start = [number, *map(plain, vector)]
            yield from ([*start, *cell, *a, *b] for cell, a, b in zip(cells, *results, strict=True))
            number += 1
