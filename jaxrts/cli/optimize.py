"""`jaxrts optimize`."""

from typing import Annotated

import numpy as np
import typer

from jaxrts.cli import options, output
from jaxrts.experiments import optimize
from jaxrts.experiments.objectives import OBJECTIVES
from jaxrts.experiments.optimize import GAMES, ROUNDS, Answer, OptimizeResult
from jaxrts.experiments.store import Within
from jaxrts.games.microrts import STUDY_MAPS
from jaxrts.learners.naive_sampling import DEFAULT_EPSILONS, Epsilons

_EPSILON_0, _EPSILON_L, _EPSILON_G = np.array(DEFAULT_EPSILONS).tolist()


def command(
    objective: Annotated[
        str,
        typer.Option(
            metavar="|".join(OBJECTIVES),
            help="What the vector is: a player; a search's tree policy, playout policy or both; "
            "or both with the search's epsilons and evaluation weights.",
        ),
    ] = "gameplay",
    maps: options.Maps = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="Pulls of each bandit.")] = ROUNDS,
    games: Annotated[int, typer.Option(metavar="N", help="Games in a round.")] = GAMES,
    parallel: Annotated[
        int | None,
        typer.Option(
            metavar="K",
            help="Rounds in flight; 1 is the paper's algorithm. "
            "By default a fiftieth of the rounds, at most 50.",
        ),
    ] = None,
    runs: Annotated[int, typer.Option(metavar="R", help="Independent runs, played together.")] = 1,
    epsilon_0: Annotated[
        float,
        typer.Option(metavar="P", help="How often a bandit builds a vector weight by weight."),
    ] = _EPSILON_0,
    epsilon_l: Annotated[
        float, typer.Option(metavar="P", help="How often such a weight is drawn at random.")
    ] = _EPSILON_L,
    epsilon_g: Annotated[
        float, typer.Option(metavar="P", help="How often a known vector is drawn at random.")
    ] = _EPSILON_G,
    iterations: Annotated[
        int | None,
        typer.Option(metavar="N", help="For each decision of a search objective. By default 100."),
    ] = None,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Find a policy by the repeated game of two bandits.

    The maps default to the study's three, and the folder to one in runs/ named after the settings.
    """
    result = optimize(
        objective,
        options.arena(maps, table, conflict, max_cycles, STUDY_MAPS),
        rounds=rounds,
        games=games,
        parallel=parallel,
        runs=runs,
        epsilons=Epsilons(epsilon_0, epsilon_l, epsilon_g),
        iterations=iterations,
        seed=seed,
        out=out or Within("runs"),
        progress=True,
    )
    output.show({**result.to_json(), "files": result.files}, _text(result), as_json)


def _text(result: OptimizeResult) -> str:
    rows: dict[str, Answer] = {"best": result}
    if len(result.runs) > 1:
        rows = {f"run {index}": run for index, run in enumerate(result.runs)} | {"pooled": result}
    settings = result.settings
    table = output.table(
        ["", *settings["variables"], "pulls"],
        ([name, *answer.best, answer.pulls] for name, answer in rows.items()),
    )
    paths = output.paths(result.files)
    return f"{result.agent}, after {settings['games_played']:,} games\n\n{table}\n\n{paths}"
