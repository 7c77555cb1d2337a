"""Scoring many weight vectors against fixed opponents.

Axes: `n` vectors, `O` opponents, `M` maps, `N` games.
"""

import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float64
from numpy.typing import ArrayLike

from jaxrts import files
from jaxrts.arguments import check_range, check_seed
from jaxrts.errors import InputError
from jaxrts.experiments import sweep_plot
from jaxrts.experiments.agents import Agent, as_policy, identify
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.journal import Journal
from jaxrts.experiments.objectives import in_role, plain
from jaxrts.experiments.pairings import fields_of
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.record import COLUMNS
from jaxrts.experiments.store import Run, Within, open_run
from jaxrts.experiments.sweep_summary import Part, Ranked, overview
from jaxrts.experiments.vector_csv import VERBS
from jaxrts.experiments.vectors import Grid, Source, Vectors, open_vectors
from jaxrts.experiments.venue import distinct
from jaxrts.games.microrts import STUDY_MAPS
from jaxrts.policy import Policy
from jaxrts.runner import GAME_NUMBERS
from jaxrts.stats import score_interval

GAMES = 10
MAX_OPPONENTS = 64


@dataclasses.dataclass(frozen=True)
class SweepResult:
    """The outline of a sweep. Every vector's results are in `files["table"]`."""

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
    against: Agent | Iterable[Agent] = "biased",
    arena: Arena | None = None,
    *,
    out: files.PathLike | Within,
    games: int = GAMES,
    role: str = "player",
    search: Agent | None = None,
    seed: int = 0,
    progress: bool = False,
) -> SweepResult:
    """Plays `games` games for each vector, opponent and map, and fills the run folder `out`.

    `vectors` is a `Grid`, a CSV file or an array `[n, 6]`. Each is the `player` itself, or the
    `playout` or `tree` policy of `search`, by default `mcts()`. The arena defaults to
    basesWorkers8x8A.
    """
    arena = arena or Arena(STUDY_MAPS[0])
    agents = [against] if isinstance(against, Policy | str | os.PathLike) else against
    opponents = list(map(as_policy, agents))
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
    job = _Job(policy, opponents, arena, games, seed)
    with open_vectors(vectors, seed) as source:
        if (total := source.size * math.prod(job.shape)) > GAME_NUMBERS:
            raise InputError(f"the sweep has {total:,} games: the most is {GAME_NUMBERS:,}")
        config = {"vectors": source.config, **settings, **arena.config()}
        with open_run(out, "sweep", config) as run:
            job.finish(run, source, progress)
            return _report(run, arena, {"vectors": source.size, **settings, "games_played": total})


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

    def finish(self, run: Run, source: Source, shown: bool) -> None:
        """Plays the vectors that the folder lacks."""
        done, each = sum(len(part.vectors) for part in _parts(run)), math.prod(self.shape)
        step = max(self.arena.chunk_size() // math.prod(self.shape[1:]), 1)
        journal = Journal(run)
        with progress_bar(source.size * each, "games", shown, done * each) as advance:
            for first in range(done, source.size, step):
                vectors = source.read(first, min(first + step, source.size))
                part = self._play(vectors, first, advance, journal)
                run.append_chunk("results", run.chunk_count("results"), part._asdict())
                journal.forget()

    def _play(
        self, vectors: Vectors, first: int, advance: Callable[[int], object], journal: Journal
    ) -> Part:
        opponents, maps, games = self.shape
        tally = np.zeros((len(vectors) * opponents * maps, 5), np.int64)
        total, size = len(vectors) * maps * games, self.arena.chunk_size()
        for side, start in itertools.product(range(opponents), range(0, total, size)):
            span = np.arange(start, min(start + size, total))
            row, place, game = np.unravel_index(span, (len(vectors), maps, games))
            cell = (row * opponents + side) * maps + place
            numbers = (first * opponents * maps + cell) * games + game
            players = self.policy(vectors[row].T), self.opponents[side]
            ends = self.arena.play(*players, self.seed, numbers, place, game % 2, advance, journal)
            np.add.at(tally, cell, fields_of(ends))
        sums = tally.T.reshape(-1, len(vectors), opponents, maps)
        return Part(vectors, sums[:3], timeouts=sums[3], cycles=sums[4])


def _parts(run: Run) -> Iterator[Part]:
    return (Part(**chunk) for chunk in run.read_chunks("results"))


def _report(run: Run, arena: Arena, settings: dict[str, Any]) -> SweepResult:
    opponents = distinct(settings["against"])
    header = ["vector", *VERBS, "opponent", "map", *COLUMNS]
    paths = {"table": run.write_csv("results.csv", header, _rows(run, opponents, arena.names))}
    seen = overview(lambda: _parts(run))
    title = (
        f"{settings['vectors']:,} vectors as {settings['role']}, {settings['games_played']:,} games"
    )
    paths["plot"] = run.write_bytes("scores.png", sweep_plot.scores(seen, opponents, title))
    settings = {**settings, "maps": list(arena.names), "max_cycles": arena.max_cycles}
    result = SweepResult(seen.top, settings, paths)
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
