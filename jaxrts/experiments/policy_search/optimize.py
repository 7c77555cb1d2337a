"""Optimising a policy by the repeated game of bandits.

Axes: `R` runs, `T` rounds, `K` rounds in flight, `V` variables, `A` values of the widest one.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxrts.arena.agents import Agent, as_policy, keep_policy, text_of
from jaxrts.arena.descriptions import own_name
from jaxrts.arena.engines import engine_run
from jaxrts.arena.microrts import Arena
from jaxrts.compute import draws
from jaxrts.errors import InputError
from jaxrts.experiments.policy_search.objectives import (
    Features,
    Number,
    Objective,
    as_objective,
    plain,
)
from jaxrts.experiments.policy_search.optimize_plot import distribution
from jaxrts.games.microrts import STUDY_MAPS
from jaxrts.io import files
from jaxrts.io.arguments import check_range, check_seed
from jaxrts.io.progress import progress_bar
from jaxrts.learners import naive_sampling, repeated_game
from jaxrts.learners.naive_sampling import DEFAULT_EPSILONS, Epsilons
from jaxrts.learners.repeated_game import Batch, RepeatedGame
from jaxrts.policy import Policy
from jaxrts.runner.adapter import adapted, has_act
from jaxrts.runner.play import GAME_NUMBERS
from jaxrts.store import Journal, Run, Within
from jaxrts.store.fingerprint import fingerprint
from jaxrts.store.outputs import written

ROUNDS = 10_000
GAMES = 10
MAX_RUNS = 256
MAX_HISTORY = 2**23
"""Runs x rounds x variables, of which each takes about 20 bytes."""

_BATCHES = 50
_MOST_PARALLEL = 50
_MOST_PADDING = 1.25
"""Maps this close in area share batches, if the policies cannot tell."""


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
    policy: Agent | None = None,
    features: Features | None = None,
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
    """Finds a good policy by the repeated game of two bandits.

    In each round both bandits pull a vector, and the two policies play each other.

    Args:
        objective: Your own, or `gameplay`, `tree`, `playout`, `joint` or `search`.
        arena: By default the study's three maps.
        policy: A `linear` policy, to whose weights a built-in objective adds its variables. By
            default the objective tunes six weights.
        features: The keywords of `linear` that are those variables: a list, or a mapping to the
            values to try. By default a dozen, each with 0, ±1, ±2, ±4 and ±8.
        rounds: The pulls of each bandit.
        games: The games in a round.
        parallel: The rounds in flight at once. 1 is the paper's algorithm, and the default a
            fiftieth of the rounds, at most 50.
        runs: Independent runs. None depends on how many there are.
        epsilons: Those of the bandits' naive sampling.
        iterations: For each decision, in the built-in objectives that search.
        seed: Fixes every pull and game.
        out: A run folder, which lets the same call resume. It receives `history.csv`,
            `weights.png`, `policy.json` and `result.json`.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The `best` vector of all runs and its `policy`, the answers of the single `runs`, and each
        value's share of the pulls in `marginals`, of shape `[runs, variables, values]`.
    """
    built_in = isinstance(objective, str)
    start = None if policy is None else as_policy(policy)
    objective = as_objective(objective, iterations, start, features)
    arena = arena or Arena(STUDY_MAPS)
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
    padded = arena.one_size(_MOST_PADDING) if built_in else arena
    parallel = min(parallel, rounds)
    job = _Job(objective, start, padded, rounds, games, parallel, runs, epsilons, seed)
    first = text_of(example) or f"{own_name(example)} #{fingerprint(objective.policy)}"
    config = {
        **job.settings(),
        **arena.config(),
        "first_agent": first,
    }
    with engine_run(out, "optimize", lambda: config, padded, adapted(example).costly) as (
        run,
        padded,
    ):
        job = dataclasses.replace(job, arena=padded)
        states = job.play(run, progress)
        result = _result(job, states)
        return dataclasses.replace(result, files=_write_files(run, job, states, result))


@dataclasses.dataclass(frozen=True)
class _Job:
    """The checked arguments of `optimize`."""

    objective: Objective
    start: Policy | None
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
            **({} if self.start is None else {"start": text_of(self.start)}),
            "variables": list(self.objective.variables),
            "values": [list(values) for values in self.objective.variables.values()],
            "rounds": self.rounds,
            "games": self.games,
            "parallel": self.parallel,
            "runs": self.runs,
            **{name: float(np.asarray(value)) for name, value in self.epsilons._asdict().items()},
            "seed": self.seed,
        }

    def play(self, run: Run, progress: bool) -> list[RepeatedGame]:
        """Plays the rounds that the checkpoint lacks.

        The runs share their batches of games but not their arithmetic, which `vmap` might round
        differently for each number of runs.
        """
        journal = Journal(run, "bandits")
        start = repeated_game.init(self.objective.sizes, self.rounds)
        states = journal.restore([start] * self.runs)
        root = draws.key(self.seed)
        keys = [draws.fold_in(root, index) for index in range(self.runs)]
        played, each = int(states[0].played), self.runs * self.games
        with journal, progress_bar(self.rounds * each, "games", progress, played * each) as report:
            for first in range(played, self.rounds, self.parallel):
                batches = [
                    repeated_game.ask(state, key, self.parallel, self.epsilons)
                    for state, key in zip(states, keys, strict=True)
                ]
                scores = self._scores(batches, first, report, journal)
                states = list(map(repeated_game.tell, states, batches, scores))
                journal.checkpoint(states)
        return states

    def _scores(
        self,
        batches: Sequence[Batch],
        first: int,
        report: Callable[[int], object],
        journal: Journal,
    ) -> Float[np.ndarray, "R K"]:
        """Plays a batch of rounds from round `first`, and gives the first bandit's scores."""
        vectors = np.stack([batch.vectors for batch in batches])
        points = np.zeros((self.runs, self.parallel))
        shape = self.runs, min(self.parallel, self.rounds - first), self.games
        total = int(np.prod(shape))
        pieces = -(-total // self.arena.chunk_size())
        for piece in range(pieces):
            span = np.arange(total * piece // pieces, total * (piece + 1) // pieces)
            run, in_flight, game = np.unravel_index(span, shape)
            number = (first + in_flight) * self.games + game
            outcomes = self.arena.play(
                _policy(self.objective, vectors[run, in_flight, 0]),
                _policy(self.objective, vectors[run, in_flight, 1]),
                self.seed,
                run * self.rounds * self.games + number,
                *self.arena.rotation(number),
                progress=report,
                journal=journal,
            )
            np.add.at(points, (run, in_flight), outcomes.score)
        return points / self.games


def _policy(objective: Objective, indices: Int[np.ndarray, "*N V"]) -> Policy:
    policy = objective.policy(objective.values(indices))
    wanted = len(indices) if indices.ndim > 1 else None
    if not has_act(policy) or adapted(policy).population() != wanted:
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


def _write_files(
    run: Run, job: _Job, states: Sequence[RepeatedGame], result: OptimizeResult
) -> dict[str, Path]:
    variables = job.objective.variables
    header = ["run", "round", "bandit", *variables, "score"]
    title = f"{job.objective.name}: {job.rounds:,} rounds of {job.games:,} games"
    plot = functools.partial(distribution, variables, result.marginals, result.best, title)
    return written(
        history=run.write_csv("history.csv", header, _pulls(job.objective, states)),
        plot=run.write_bytes("weights.png", plot),
        policy=keep_policy(run, result.policy),
        result=run.write_json("result.json", result.to_json()),
    )


def _pulls(objective: Objective, states: Sequence[RepeatedGame]) -> Iterator[list[Number]]:
    tables = list(objective.variables.values())
    for run, state in enumerate(states):
        rounds = zip(np.asarray(state.vectors), np.asarray(state.scores).tolist(), strict=True)
        for number, (pair, score) in enumerate(rounds):
            for bandit, reward in enumerate((score, 1 - score)):
                values = (table[index] for table, index in zip(tables, pair[bandit], strict=True))
                yield [run, number, bandit, *values, round(reward, 6)]
