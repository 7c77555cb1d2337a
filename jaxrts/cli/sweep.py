"""`jaxrts sweep`."""

from pathlib import Path
from typing import Annotated

from jaxrts.arena.microrts import Arena
from jaxrts.cli import options, output
from jaxrts.cli.grid import GridValues, parse_grid
from jaxrts.cli.options import option
from jaxrts.errors import InputError
from jaxrts.experiments import sweep
from jaxrts.experiments.policy_search.objectives import ROLES
from jaxrts.experiments.policy_search.sweep import GAMES, SweepResult
from jaxrts.store import Within


@options.group(options.arena)
def command(
    arena: Arena,
    grid: GridValues = None,
    sample: Annotated[int | None, option("N", "Draw N vectors from the grid at random.")] = None,
    vectors: Annotated[
        Path | None, option("FILE", "A CSV file of vectors, instead of a grid.")
    ] = None,
    against: Annotated[
        list[str] | None,
        option("AGENT", f"{options.AGENT_HELP}. Repeat it for several. By default biased."),
    ] = None,
    games: Annotated[int, option("N", "Games for each vector, opponent and map.")] = GAMES,
    role: Annotated[
        str, option("|".join(ROLES), "The vector plays, or is this policy of a search.")
    ] = "player",
    search: Annotated[
        str | None, option("AGENT", "That search. By default 'mcts(iterations=100)'.")
    ] = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Score a grid, a sample or a file of weight vectors.

    The map defaults to basesWorkers8x8A, and the folder to one in runs/ named after the settings.
    """
    if vectors is not None and (grid or sample is not None):
        raise InputError("--vectors gives the whole list, so leave out --grid and --sample")
    result = sweep(
        vectors or parse_grid(grid or [], sample),
        against or "biased",
        arena,
        games=games,
        role=role,
        search=search,
        seed=seed,
        out=out or Within("runs"),
        progress=True,
    )
    output.show_run(result, _text(result), as_json)


def _text(result: SweepResult) -> str:
    table = output.table(
        ["best vectors", *output.TALLY_HEADINGS],
        ([",".join(map(str, one.weights)), *output.tally_cells(one.record)] for one in result.top),
    )
    vectors, games = result.settings["vectors"], result.settings["games_played"]
    return f"{vectors:,} vectors, {games:,} games\n\n{table}\n"
