"""`jaxrts tactics`."""

from pathlib import Path
from typing import Annotated

from jaxrts.arena.starts import Starts
from jaxrts.cli import options, reports
from jaxrts.cli.options import option
from jaxrts.experiments.harness import Experiment
from jaxrts.experiments.strategy.tactics import tactics
from jaxrts.games.microrts import BOTS


@options.group(options.starts)
def command(
    starts: Starts,
    plans: Annotated[
        list[Path] | None, option("DIR|FILE", "From `evolve`, which otherwise runs first.")
    ] = None,
    against: options.Against = None,
    train: Annotated[int, option("N", "Games of a run.")] = Experiment.train,
    test_every: Annotated[
        int, option("N", "Training games between tests.")
    ] = Experiment.test_every,
    test: Annotated[int, option("N", "Games of a test.")] = Experiment.test,
    repeats: Annotated[int, option("N", "Runs of a fold.")] = Experiment.repeats,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Test CaT and dynamic scripting on each opponent, after training on the others."""
    report = tactics(
        against or BOTS,
        starts,
        plans or (),
        train=train,
        test_every=test_every,
        test=test,
        repeats=repeats,
        seed=seed,
        out=out,
        progress=True,
    )
    reports.show(report, as_json)
