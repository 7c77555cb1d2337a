"""`jaxrts versus`."""

from typing import Annotated

import typer

from jaxrts.arena.microrts import Arena
from jaxrts.cli import options, output
from jaxrts.cli.options import option
from jaxrts.interop import versus
from jaxrts.interop.referee import JAVA_BOTS, VersusResult


@options.group(options.arena)
def command(
    arena: Arena,
    agent: options.Agent,
    bot: Annotated[str, typer.Argument(metavar="BOT", help=f"{', '.join(JAVA_BOTS)}.")],
    games: options.MatchGames = 10,
    milliseconds: Annotated[int, option("N", "For the bot's decisions.")] = 100,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Play an agent against a Java bot, in the Java engine. It needs a JDK."""
    result = versus(
        agent, bot, arena, games, milliseconds=milliseconds, seed=seed, out=out, progress=True
    )
    output.show(result.to_json(), _text(result), as_json)


def _text(result: VersusResult) -> str:
    cells = [*output.tally_cells(result), f"{result.mean_cycles:.0f}"]
    clocks = (
        [side, own["count"], f"{own['mean_ms']:.1f}", f"{own['max_ms']:.0f}", own["late"]]
        for side, own in zip(("ours", "Java's"), result.decisions, strict=True)
    )
    parts = [
        " against ".join(result.agents),
        output.table([*output.TALLY_HEADINGS, "mean cycles"], [cells]),
        output.table(["", "decisions", "mean ms", "longest", "late"], clocks),
    ]
    if result.crashes:
        parts.append(f"In {result.crashes} of the wins, the Java bot threw an exception.")
    return "\n\n".join(parts)
