"""CaT and dynamic scripting against opponents that they have not met."""

from collections.abc import Sequence

from jaxrts import files
from jaxrts.experiments.agents import Agent, as_policy, identify
from jaxrts.experiments.evolve import evolve
from jaxrts.experiments.harness import choosers
from jaxrts.experiments.harness.experiment import Experiment
from jaxrts.experiments.harness.report import Report, conduct
from jaxrts.experiments.harness.tasks.tactics import Source, Tactics, load_pool
from jaxrts.experiments.starts import Starts
from jaxrts.experiments.store import optional_run
from jaxrts.games.microrts.plans import parse_plan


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
    """Leaves each opponent out in turn, trains against the others, and tests against that one.

    `plans` are files or folders of `evolve`. Without any, one is first evolved against each
    opponent. A fold never gets a tactic that was evolved against the opponent that it holds out.
    """
    learners = {
        "cat": choosers.CaT,
        "dynamic_scripting": choosers.DynamicScripting,
        "best_plan": choosers.BestPlan,
        "uniform": choosers.Uniform,
    }

    def experiment(pool: Sequence[Source]) -> Experiment:
        schedule = train, test_every, test, repeats
        task = Tactics(starts, opponents, pool)
        return Experiment(task, learners, "leave-one-out", *schedule, seed=seed)

    # With no plans yet, a stand-in lets the settings be checked before the long work starts.
    planned = experiment(load_pool(plans) if plans else [Source(parse_plan({}), None)])
    with optional_run(out, "tactics", lambda: {"evolves": not plans, **planned.config()}) as run:
        if not plans:
            folder = run.path / "evolve" if run else None
            found = evolve(opponents, starts, seed=seed, out=folder, progress=progress).plans
            texts = (identify(as_policy(agent)) for agent in opponents)
            planned = experiment([Source(c.plan, t) for c, t in zip(found, texts, strict=True)])
        return conduct(planned, run, progress)
