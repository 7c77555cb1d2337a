"""`jaxrts evolve`."""

from typing import Annotated

import typer

from jaxrts.cli import options, output
from jaxrts.experiments.evolve import CANDIDATES, FRESH_GAMES, GAMES, GOAL, POPULATION, evolve
from jaxrts.experiments.starts import SHIFT
from jaxrts.games.microrts import BOTS
from jaxrts.learners.genetic import Constants

_USUAL = Constants()


def command(
    against: options.Against = None,
    maps: options.Maps = None,
    shift: options.Shift = SHIFT,
    population: Annotated[
        int, typer.Option(metavar="N", help="Its size. The default is unverified.")
    ] = POPULATION,
    candidates: Annotated[
        int, typer.Option(metavar="N", help="Stop after so many. The default is unverified.")
    ] = CANDIDATES,
    goal: Annotated[
        float, typer.Option(metavar="F", help="Stop at this fitness. The default is unverified.")
    ] = GOAL,
    rates: Annotated[
        tuple[float, float, float, float],
        typer.Option(
            metavar="C R B N",
            help="Of crossover, replacement, biased mutation and new plans. Unverified.",
        ),
    ] = _USUAL.rates,
    games: Annotated[int, typer.Option(metavar="N", help="Games of each candidate.")] = GAMES,
    fresh_games: Annotated[
        int, typer.Option(metavar="N", help="Games of the fittest, from unseen starts.")
    ] = FRESH_GAMES,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Evolve a build plan against each opponent. With --out, the plans are saved as agents."""
    result = evolve(
        against or BOTS,
        options.starts(maps, table, max_cycles, shift),
        population=population,
        candidates=candidates,
        goal=goal,
        games=games,
        fresh_games=fresh_games,
        constants=Constants(rates),
        seed=seed,
        out=out,
        progress=True,
    )
    rows = ([p.against, p.candidates, f"{p.fitness:.2f}", *output.record(p)] for p in result.plans)
    lines = [output.table(["against", "candidates", "fitness", *output.RECORD], rows)]
    for plan in result.plans:
        lines += ["", f"Against {plan.against}" + (f", in {plan.file}" if plan.file else "")]
        lines += [f"  {stage:14}{text}" for stage, text in plan.to_json()["tactics"].items()]
    output.show(result.to_json(), "\n".join(lines), as_json)
