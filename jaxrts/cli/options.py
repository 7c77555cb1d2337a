"""The options that commands share, and their defaults.

def command(maps: options.Maps = None, seed: options.Seed = 0, as_json: options.Json = False)
"""

import enum
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from jaxrts import files
from jaxrts.arguments import MAX_SEED
from jaxrts.errors import InputError
from jaxrts.experiments import Arena, Grid, TronArena
from jaxrts.experiments.objectives import WEIGHT_VALUES
from jaxrts.experiments.starts import MAP as STRATEGY_MAP
from jaxrts.experiments.starts import Starts, varied_starts
from jaxrts.experiments.venue import Venue
from jaxrts.games.microrts.state import MAX_CYCLES as MOST_CYCLES

MAP = "basesWorkers8x8A"
MAX_CYCLES = 3000
TABLE = "1"
AGENT_HELP = (
    "random, biased, worker_rush, 'weights(0,0,1,1,0,1)', 'mcts(iterations=100)' or a policy file"
)

Maps = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="NAME|FILE",
        show_default=False,
        help="A map file, or a name that `jaxrts maps` lists. Repeat it for several.",
    ),
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, max=MAX_SEED, metavar="N", help="Fixes every random choice.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="A folder for the results. The same command resumes it."
    ),
]
FixedSides = Annotated[
    bool, typer.Option("--fixed-sides", help="A is always player 0, instead of alternating.")
]
MaxCycles = Annotated[
    int,
    typer.Option(
        "--max-cycles", min=1, max=MOST_CYCLES, metavar="N", help="A game this long is a draw."
    ),
]
Table = Annotated[
    str, typer.Option("--table", metavar="1|2|3|FILE", help="A stock unit table, or a file.")
]
Conflict = Annotated[
    int | None,
    typer.Option(
        "--conflict",
        min=1,
        max=3,
        metavar="1|2|3",
        help="Of two clashing orders, cancel both (1), one at random (2) or each in turn (3). "
        "By default 1, or what the table's file says.",
    ),
]


class GameName(enum.StrEnum):
    MICRORTS = "microrts"
    TRON = "tron"


Game = Annotated[GameName, typer.Option(case_sensitive=False, help="The game to play.")]
Against = Annotated[
    list[str] | None,
    typer.Option(metavar="AGENT", help="An opponent. Repeat it; by default the eight bots."),
]
Shift = Annotated[
    int, typer.Option(metavar="N", help="Units start up to this many steps from their places.")
]
GridValues = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[VERB=]W,W,...",
        help="The weights to try, for all verbs (by default 0,1,2,3,4,5) or for one, as in "
        "attack=1,10. Repeat it for several verbs.",
    ),
]


def arena(
    maps: Sequence[str] | None,
    table: str = TABLE,
    conflict: int | None = None,
    max_cycles: int = MAX_CYCLES,
    default: Sequence[str] = (MAP,),
) -> Arena:
    """The arena that the options describe. `default` stands in for a missing `--map`."""
    version = table.isascii() and table.isdecimal() and len(table) < 10
    return Arena(
        maps or default,
        table=int(table) if version else table,
        conflict=conflict,
        max_cycles=max_cycles,
    )


def venue(
    game: GameName, maps: Sequence[str] | None, table: str, conflict: int | None, max_cycles: int
) -> Venue:
    """`arena`, or its like for Tron."""
    if game == GameName.MICRORTS:
        return arena(maps, table, conflict, max_cycles)
    if (table, conflict) != (TABLE, None):
        raise InputError("--table and --conflict mean nothing in Tron")
    return TronArena(maps, max_cycles) if maps else TronArena(max_cycles=max_cycles)


def starts(maps: Sequence[str] | None, table: str, max_cycles: int, shift: int) -> Starts:
    """The varied starts that the options describe, by default on a 16x16 map."""
    return varied_starts(arena(maps, table, None, max_cycles, (STRATEGY_MAP,)), shift)


def grid(texts: list[str], sample: int | None = None) -> Grid:
    """The grid that `--grid` describes."""
    given: dict[str, list[float]] = {}
    for text in texts:
        verb, _, numbers = text.rpartition("=")
        if (verb := verb.strip().lower()) in given:
            raise InputError(f"--grid is given twice for {verb or 'all verbs'}")
        try:
            given[verb] = [float(number) for number in numbers.split(",")]
        except ValueError:
            raise InputError(
                f"--grid {files.quoted(text)} is not a list like 0,1,5 or attack=0.5,2"
            ) from None
    return Grid(given.pop("", WEIGHT_VALUES), given, sample=sample)
