"""Optimising a policy by the repeated game of bandits.

Axes: `R` runs, `T` rounds, `K` rounds in flight, `V` variables, `A` values of the widest one.
"""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxrts import files
from jaxrts.arguments import check_range, check_seed
from jaxrts.errors import InputError
from jaxrts.experiments.agents import keep_policy, text_of
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.journal import Journal
from jaxrts.experiments.objectives import Number, Objective, as_objective, plain
from jaxrts.experiments.optimize_plot import distribution
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.store import Run, Within, optional_run
from jaxrts.games.microrts import STUDY_MAPS
from jaxrts.learners import naive_sampling, repeated_game
from jaxrts.learners.naive_sampling import DEFAULT_EPSILONS, Epsilons
from jaxrts.learners.repeated_game import Batch, RepeatedGame
from jaxrts.policy import Policy
from jaxrts.runner import GAME_NUMBERS

ROUNDS = 10_000
GAMES = 10
MAX_RUNS = 256
MAX_HISTORY = 2**23
"""Runs x rounds x variables, of which each takes about 20 bytes."""

_BATCHES = 50
_MOST_PARALLEL = 50
_MOST_PADDING = 1.25
"""Maps this close in area share batches, if the policies cannot tell."""
_SECONDS_BETWEEN_CHECKPOINTS = 2


@dataclasses.dataclass(frozen=True)
class Answer:
    """The most pulled vector, the first pulled on ties."""

    best: tuple[Number, ...]
    pulls: int
    policy: Policy
    agent: str | None
    """The policy as text, if it has such a form."""

    def to_json(self) -> dict[str, Any]:
        return {"best": list(self.best), "pulls": self.pulls, "agent": self.agent}


@dataclasses.dataclass(frozen=True)
class OptimizeResult(Answer):
    """The answer of all runs pooled, and of each."""

    runs: tuple[Answer, ...]
    marginals: Float[np.ndarray, "R V A"]
    """Each value's share of a run's pulls."""
    settings: dict[str, Any]
    files: dict[str, Path]
    """The `history`, `plot`, `policy` and `result` in the run folder, if there is one."""

    def to_json(self) -> dict[str, Any]:
        shares = zip(self.marginals.mean(0).round(6), self.settings["values"], strict=True)
        return {
            **super().to_json(),
            **self.settings,
            "marginals": [row[: len(values)].tolist() for row, values in shares],
            "answers": [run.to_json() for run in self.runs],
        }


def optimize(
    objective: Objective | str = "gameplay",
    arena: Arena | None = None,
    *,
    rounds: int = ROUNDS,
    games: int = GAMES,
    parallel: int | None = None,
    runs: int = 1,
    epsilons: Epsilons = DEFAULT_EPSILONS,
    iterations: int | None = None,
    seed: int = 0,
    out: files.PathLike | Within | None = None,
    progress: bool = False,
) -> OptimizeResult:
    """Two bandits each pull a vector, and the two policies play `games` games, for `rounds` rounds.

    `objective` is your own, or `gameplay`, `tree`, `playout`, `joint` or `search`; the last four
    search for `iterations`. The arena defaults to the study's maps. `parallel` rounds are in flight
    at once: 1 is the paper's algorithm, and the default a fiftieth of the rounds, at most 50.
    `runs` are independent, and none depends on how many there are. `out` is a run folder.
    """
    built_in = isinstance(objective, str)
    objective, arena = as_objective(objective, iterations), arena or Arena(STUDY_MAPS)
    runs = check_range("runs", runs, 1, MAX_RUNS)
    most = min(MAX_HISTORY // (runs * len(objective.sizes)), naive_sampling.MAX_PULLS)
    rounds = check_range("rounds", rounds, 1, most, "the history of all runs stays in memory")
    games = check_range(
        "games", games, 1, GAME_NUMBERS // (runs * rounds), "game numbers are 32-bit"
    )
    seed = check_seed(seed)
    if parallel is None:
        parallel = min(max(rounds // _BATCHES, 1), _MOST_PARALLEL)
    parallel = check_range("parallel", parallel, 1, naive_sampling.MAX_PULLS)
    naive_sampling.check_epsilons(epsilons)
    example = _policy(objective, np.zeros(len(objective.sizes), int))
    _policy(objective, np.zeros((2, len(objective.sizes)), int))
    ground = arena.one_size(_MOST_PADDING) if built_in else arena
    job = _Job(objective, ground, rounds, games, min(parallel, rounds), runs, epsilons, seed)
    config = {**job.settings(), **arena.config(), "first_agent": text_of(example)}
    with optional_run(out, "optimize", lambda: config) as run:
        states = job.finish(run, progress)
        result = _result(job, states)
        return result if run is None else _save(run, job, states, result)


@dataclasses.dataclass(frozen=True)
class _Job:
    objective: Objective
    arena: Arena
    rounds: int
    games: int
    parallel: int
    runs: int
    epsilons: Epsilons
    seed: int

    def settings(self) -> dict[str, Any]:
        return {
            "objective": self.objective.name,
            "variables": list(self.objective.variables),
            "values": [list(values) for values in self.objective.variables.values()],
            "rounds": self.rounds,
            "games": self.games,
            "parallel": self.parallel,
            "runs": self.runs,
            **{name: float(np.asarray(value)) for name, value in self.epsilons._asdict().items()},
            "seed": self.seed,
        }

    def finish(self, run: Run | None, shown: bool) -> list[RepeatedGame]:
        """Plays the rounds that the checkpoint lacks.

        The runs share their batches of games but not their arithmetic, which `vmap` might round
        differently for each number of runs.
        """
        states = [repeated_game.init(self.objective.sizes, self.rounds)] * self.runs
        states = (run and run.load("bandits", states)) or states
        journal = Journal(run) if run else None
        root = jax.random.key(np.uint32(self.seed))
        keys = [jax.random.fold_in(root, index) for index in range(self.runs)]
        played, per_round, saved = int(states[0].played), self.runs * self.games, time.monotonic()
        with progress_bar(self.rounds * per_round, "games", shown, played * per_round) as advance:
            for first in range(played, self.rounds, self.parallel):
                batches = [
                    repeated_game.ask(state, key, self.parallel, self.epsilons)
                    for state, key in zip(states, keys, strict=True)
                ]
                scores = self._scores(batches, first, advance, journal)
                states = list(map(repeated_game.tell, states, batches, scores))
                last = first + self.parallel >= self.rounds
                due = last or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS
                if journal and due:
                    journal.replace_by("bandits", states)
                    saved = time.monotonic()
        return states

    def _scores(
        self,
        batches: Sequence[Batch],
        first: int,
        advance: Callable[[int], object],
        journal: Journal | None,
    ) -> Float[np.ndarray, "R K"]:
        vectors = np.stack([batch.vectors for batch in batches])
        points = np.zeros((self.runs, self.parallel))
        shape = self.runs, min(self.parallel, self.rounds - first), self.games
        total = int(np.prod(shape))
        pieces = -(-total // self.arena.chunk_size())
        for piece in range(pieces):
            span = np.arange(total * piece // pieces, total * (piece + 1) // pieces)
            run, flying, game = np.unravel_index(span, shape)
            number = (first + flying) * self.games + game
            outcomes = self.arena.play(
                _policy(self.objective, vectors[run, flying, 0]),
                _policy(self.objective, vectors[run, flying, 1]),
                self.seed,
                run * self.rounds * self.games + number,
                *self.arena.rotation(number),
                progress=advance,
                journal=journal,
            )
            np.add.at(points, (run, flying), outcomes.score)
        return points / self.games


def _policy(objective: Objective, indices: Int[np.ndarray, "*N V"]) -> Policy:
    policy = objective.policy(objective.values(indices))
    wanted = len(indices) if indices.ndim > 1 else None
    if not isinstance(policy, Policy) or policy.population() != wanted:
        raise InputError(
            f"the objective {objective.name!r} must turn values of shape [V] into one policy, "
            "and values of shape [V, N] into a policy with parameters for each of N games"
        )
    return policy


def _answer(objective: Objective, history: Int[np.ndarray, "... V"]) -> Answer:
    pulled = history.reshape(-1, history.shape[-1])
    kinds, first, pulls = np.unique(pulled, axis=0, return_index=True, return_counts=True)
    top = np.lexsort((first, -pulls))[0]
    policy = _policy(objective, kinds[top])
    best = tuple(map(plain, objective.values(kinds[top]).tolist()))
    return Answer(best, int(pulls[top]), policy, text_of(policy))


def _result(job: _Job, states: Sequence[RepeatedGame]) -> OptimizeResult:
    history = np.stack([np.asarray(state.vectors, np.uint8) for state in states])
    pooled = _answer(job.objective, history)
    runs = tuple(_answer(job.objective, own) for own in history)
    marginals = np.array([repeated_game.marginals(state) for state in states], np.float64)
    settings = {
        **job.settings(),
        "maps": list(job.arena.names),
        "max_cycles": job.arena.max_cycles,
        "games_played": job.runs * job.rounds * job.games,
    }
    return OptimizeResult(
        **vars(pooled), runs=runs, marginals=marginals, settings=settings, files={}
    )


def _save(
    run: Run, job: _Job, states: Sequence[RepeatedGame], result: OptimizeResult
) -> OptimizeResult:
    variables = job.objective.variables
    header = ["run", "round", "bandit", *variables, "score"]
    paths = {"history": run.write_csv("history.csv", header, _pulls(job.objective, states))}
    title = f"{job.objective.name}: {job.rounds:,} rounds of {job.games:,} games"
    figure = distribution(variables, result.marginals, result.best, title)
    paths["plot"] = run.write_bytes("weights.png", figure)
    if result.agent is not None:
        paths["policy"] = keep_policy(run, result.policy)
    paths["result"] = run.write_json("result.json", result.to_json())
    return dataclasses.replace(result, files=paths)


def _pulls(objective: Objective, states: Sequence[RepeatedGame]) -> Iterator[list[Number]]:
    tables = list(objective.variables.values())
    for run, state in enumerate(states):
        rounds = zip(np.asarray(state.vectors), np.asarray(state.scores).tolist(), strict=True)
        for number, (pair, score) in enumerate(rounds):
            for bandit, reward in enumerate((score, 1 - score)):
                values = (table[index] for table, index in zip(tables, pair[bandit], strict=True))
                yield [run, number, bandit, *values, round(reward, 6)]
