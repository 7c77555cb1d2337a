"""`jaxrts tron bot`, which must start without JAX."""

import enum
import sys
from typing import Annotated

import typer

from jaxrts.games.tron import contest

_SEARCH_SHARE = 0.75
"""Of a move's time. The rest is for reading the tree, and for a busy machine."""


class Kind(enum.StrEnum):
    VORONOI = "voronoi"
    CONTESTANT = "contestant"


def command(
    kind: Annotated[Kind, typer.Argument(case_sensitive=False)] = Kind.VORONOI,
    seconds: Annotated[
        float, typer.Option(min=0.01, max=60, metavar="F", help="The most that a move takes.")
    ] = contest.SECONDS,
    show: Annotated[
        bool, typer.Option("--show", help="Print the searched cells and the line on stderr.")
    ] = False,
    warm: Annotated[
        bool, typer.Option("--warm", help="Wait for the search, and so fill the compile cache.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N")] = 0,
) -> None:
    """Read boards on stdin, and answer each with a move on stdout."""
    if not warm:
        options = ["--seconds", str(seconds), "--seed", str(seed), *["--show"] * show]
        searcher = [sys.executable, "-m", "jaxrts", "tron", "bot", kind, "--warm", *options]
        return contest.answer_in_time(searcher, sys.stdin.buffer, sys.stdout, seconds)

    from jaxrts import game_keys, use_compile_cache  # These import JAX.
    from jaxrts.games.tron import bots

    use_compile_cache()
    make = bots.voronoi if kind == Kind.VORONOI else bots.contestant
    bot = make(seconds=seconds * _SEARCH_SHARE)
    for turn, board in enumerate(contest.read_boards(sys.stdin.buffer)):
        thought = bot.think(board, game_keys(seed, turn))
        print(thought.move + 1, flush=True)
        if show:
            print(thought.picture(board), file=sys.stderr, flush=True)
