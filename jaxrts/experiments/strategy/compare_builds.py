"""Comparing hierarchical with flat UCB at choosing builds. Axes: `O` opponents, `A` triples."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float64

from jaxrts.arena.agents import Agent
from jaxrts.arena.engines import engine_run
from jaxrts.arena.starts import Starts
from jaxrts.compute import noise
from jaxrts.experiments.builds.strategies import TRIPLES, script
from jaxrts.experiments.harness import choosers
from jaxrts.experiments.harness.experiment import Experiment
from jaxrts.experiments.harness.report import Report, run_in_folder
from jaxrts.experiments.harness.tasks import Bandit, Portfolio
from jaxrts.io import files
from jaxrts.io.arguments import check_range
from jaxrts.io.progress import progress_bar
from jaxrts.learners.hierarchical_ucb import Constants
from jaxrts.store import Journal, Run
from jaxrts.store.outputs import written

RUNS, ROUNDS, GAMES = 2000, 200, 32
_MARKS = 10


def made_up() -> dict[str, Float64[np.ndarray, " A"]]:
    """Chances that follow the hierarchy, and chances that hide the best triple in a poor build."""
    build, opener, army = np.array(TRIPLES).T
    good = build == "Expand"
    needle = good & (opener == "TwoWorkers") & (army == "Heavy")
    return {
        "made up: additive": 0.15
        + 0.3 * good
        + 0.15 * (opener == "TwoWorkers")
        + 0.2 * (army == "Heavy"),
        "made up: needle": np.where(needle, 0.99, np.where(good, 0, 0.5)),
    }


def compare_builds(
    opponents: Sequence[Agent],
    starts: Starts,
    *,
    runs: int = RUNS,
    rounds: int = ROUNDS,
    games: int = GAMES,
    constants: Constants = Constants(),
    seed: int = 0,
    out: files.PathLike | None = None,
    progress: bool = False,
) -> Report:
    """Measures the regret of hierarchical and of flat UCB in choosing among builds.

    Each opponent is a case, in which a build wins as often as it did in real games. Two made-up
    cases are added, one that suits each learner.

    Args:
        opponents: The agents to play against.
        starts: The positions of the real games.
        runs: How often each learner faces each case afresh.
        rounds: The choices in a run.
        games: The real games of each build against each opponent.
        constants: Those of both learners.
        seed: Fixes the games and the runs.
        out: A run folder, which lets the same call resume and also receives `chances.csv`.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The report of `harness.run_experiment`.
    """
    check_range("the games of a pairing", games, 1, 10_000)
    check_range("the number of rounds", rounds, 1, 100_000)
    real, cases = Portfolio(starts, opponents, list(map(script, TRIPLES)), TRIPLES), made_up()
    learners: dict[str, Any] = {
        "hierarchical": functools.partial(choosers.HierarchicalUCB, **constants._asdict()),
        "flat": functools.partial(choosers.FlatUCB, **constants._asdict()),
    }

    def experiment(measured: Float64[np.ndarray, "O A"]) -> Experiment:
        task = Bandit([*real.opponents, *cases], np.array([*measured, *cases.values()]), TRIPLES)
        schedule = rounds, -(-rounds // _MARKS), 0, runs
        return Experiment(task, learners, "each", *schedule, ["regret"], seed)

    settings = experiment(np.zeros((len(opponents), len(TRIPLES)))).config()
    del settings["task"]

    def config() -> dict[str, Any]:
        return {**settings, **real.config(), "games": games}

    with engine_run(out, "builds", config, starts, real.searches) as (run, starts):
        real = real.on(starts)
        chances = _win_rates(real, games, seed, run, progress)
        report = run_in_folder(experiment(chances), run, progress)
        rows = ([*triple, *own] for triple, own in zip(TRIPLES, chances.T.tolist(), strict=True))
        header = [*TRIPLES[0]._fields, *real.opponents]
        report.files.update(written(chances=run.write_csv("chances.csv", header, rows)))
        return report


def _win_rates(
    real: Portfolio, games: int, seed: int, run: Run, progress: bool
) -> Float64[np.ndarray, "O A"]:
    journal = Journal(run, "pairings")
    rates = [chunk["won"] for chunk in journal.chunks()]
    triple, number = np.indices((len(TRIPLES), games)).reshape(2, -1)
    key_data = noise.branch(np.array([seed, 0], np.uint32), number)
    with progress_bar(len(real.rivals), "opponents", progress, len(rates)) as report:
        for rival in real.rivals[len(rates) :]:
            played = real.starts.play((real.agents, [rival]), (triple, 0 * triple), key_data, False)
            rates.append((played.score == 1).reshape(-1, games).mean(axis=1))
            journal.append({"won": rates[-1]})
            report(1)
    return np.reshape(rates, (-1, len(TRIPLES)))
