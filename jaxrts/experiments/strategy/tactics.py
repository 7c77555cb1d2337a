"""Testing CaT and dynamic scripting against opponents that they have not met."""

from collections.abc import Sequence
from typing import Any

from jaxrts.arena.agents import Agent, identify, resolve_all
from jaxrts.arena.engines import any_search, engine_run
from jaxrts.arena.starts import Starts
from jaxrts.experiments.harness import choosers
from jaxrts.experiments.harness.experiment import Experiment
from jaxrts.experiments.harness.report import Report, run_in_folder
from jaxrts.experiments.harness.tasks.tactics import PoolPlan, Tactics, load_pool
from jaxrts.experiments.strategy.evolve import evolve
from jaxrts.games.microrts.policies.plans import parse_plan
from jaxrts.io import files


def tactics(
    opponents: Sequence[Agent],
    starts: Starts,
    plans: Sequence[files.PathLike] = (),
    *,
    train: int = Experiment.train,
    test_every: int = Experiment.test_every,
    test: int = Experiment.test,
    repeats: int = Experiment.repeats,
    seed: int = 0,
    out: files.PathLike | None = None,
    progress: bool = False,
) -> Report:
    """Trains tactic choosers against all opponents but one, and tests them on that one, in turn.

    A fold never gets a tactic that was evolved against the opponent that it holds out.

    Args:
        opponents: At least two agents.
        starts: The positions to play from.
        plans: Files or folders of `evolve`. By default one is first evolved for each opponent.
        train, test_every, test, repeats: The schedule, as in `harness.Experiment`.
        seed: Fixes every game and choice.
        out: A run folder, which lets the same call resume.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The report of `harness.run_experiment`.
    """
    named = resolve_all(opponents)
    learners = {
        "cat": choosers.CaT,
        "dynamic_scripting": choosers.DynamicScripting,
        "best_plan": choosers.BestPlan,
        "uniform": choosers.Uniform,
    }

    def experiment(pool: Sequence[PoolPlan], starts: Starts) -> Experiment:
        schedule = train, test_every, test, repeats
        task = Tactics(starts, named, pool)
        return Experiment(task, learners, "leave-one-out", *schedule, seed=seed)

    # With no plans yet, a stand-in lets the settings be checked before the long work starts.
    pool = load_pool(plans) if plans else [PoolPlan(parse_plan({}), None)]
    planned, searches = experiment(pool, starts), any_search(own.policy for own in named)

    def config() -> dict[str, Any]:
        return {"evolves": not plans, **planned.config()}

    with engine_run(out, "tactics", config, starts, searches) as (run, starts):
        if not plans:
            found = evolve(named, starts, seed=seed, out=run.subfolder("evolve"), progress=progress)
            pairs = zip(found.plans, named, strict=True)
            pool = [PoolPlan(evolved.plan, identify(own.policy)) for evolved, own in pairs]
        return run_in_folder(experiment(pool, starts), run, progress)
