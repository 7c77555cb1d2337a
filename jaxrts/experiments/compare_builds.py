"""Does a hierarchy of bandits learn faster than a flat one? Axes: `O` opponents, `A` triples."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float64

from jaxrts import files, noise
from jaxrts.arguments import check_range
from jaxrts.experiments.agents import Agent
from jaxrts.experiments.builds.strategies import TRIPLES, script
from jaxrts.experiments.harness import choosers
from jaxrts.experiments.harness.experiment import Experiment
from jaxrts.experiments.harness.report import Report, conduct
from jaxrts.experiments.harness.tasks import Bandit, Portfolio
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.starts import Starts
from jaxrts.experiments.store import Run, optional_run
from jaxrts.learners.hierarchical_ucb import Constants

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
    """The regret of both learners over `rounds` games, `runs` times in each case.

    Each opponent is a case, in which a triple wins as often as it did in `games` real games.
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
    with optional_run(out, "builds", lambda: {**settings, **real.config(), "games": games}) as run:
        chances = _win_rates(real, games, seed, run, progress)
        report = conduct(experiment(chances), run, progress)
        if run:
            rows = (
                [*triple, *own] for triple, own in zip(TRIPLES, chances.T.tolist(), strict=True)
            )
            header = [*TRIPLES[0]._fields, *real.opponents]
            report.files["chances"] = run.write_csv("chances.csv", header, rows)
        return report


def _win_rates(
    real: Portfolio, games: int, seed: int, run: Run | None, progress: bool
) -> Float64[np.ndarray, "O A"]:
    rates = [chunk["won"] for chunk in run.read_chunks("pairings")] if run else []
    triple, number = np.indices((len(TRIPLES), games)).reshape(2, -1)
    words = noise.branch(np.array([seed, 0], np.uint32), number)
    with progress_bar(len(real.rivals), "opponents", progress, len(rates)) as report:
        for rival in real.rivals[len(rates) :]:
            played = real.starts.play((real.agents, [rival]), (triple, 0 * triple), words, False)
            rates.append((played.score == 1).reshape(-1, games).mean(axis=1))
            if run:
                run.append_chunk("pairings", len(rates) - 1, {"won": rates[-1]})
            report(1)
    return np.reshape(rates, (-1, len(TRIPLES)))
