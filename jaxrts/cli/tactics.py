"""`jaxrts tactics`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxrts.cli import options, reports
from jaxrts.experiments.harness import Experiment
from jaxrts.experiments.starts import SHIFT
from jaxrts.experiments.tactics import tactics
from jaxrts.games.microrts import BOTS


def command(
    plans: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR|FILE", help="From `evolve`, which otherwise runs first."),
    ] = None,
    against: options.Against = None,
    train: Annotated[int, typer.Option(metavar="N", help="Games of a run.")] = Experiment.train,
    test_every: Annotated[
        int, typer.Option(metavar="N", help="Training games between tests.")
    ] = Experiment.test_every,
    test: Annotated[int, typer.Option(metavar="N", help="Games of a test.")] = Experiment.test,
    repeats: Annotated[int, typer.Option(metavar="N", help="Runs of a fold.")] = Experiment.repeats,
    maps: options.Maps = None,
    shift: options.Shift = SHIFT,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Test CaT and dynamic scripting on each opponent, after training on the others."""
    report = tactics(
        against or BOTS,
        options.starts(maps, table, max_cycles, shift),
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
