"""`jaxrts versus`."""

from typing import Annotated

import typer

from jaxrts.cli import options, output
from jaxrts.interop import versus
from jaxrts.interop.referee import JAVA_BOTS, VersusResult


def command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=f"{options.AGENT_HELP}.")],
    bot: Annotated[str, typer.Argument(metavar="BOT", help=f"{', '.join(JAVA_BOTS)}.")],
    maps: options.Maps = None,
    games: Annotated[int, typer.Option(metavar="N", help="Games, over all maps.")] = 10,
    milliseconds: Annotated[int, typer.Option(metavar="N", help="For the bot's decisions.")] = 100,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Play an agent against a Java bot, in the Java engine. It needs a JDK."""
    arena = options.arena(maps, table, conflict, max_cycles)
    result = versus(
        agent, bot, arena, games, milliseconds=milliseconds, seed=seed, out=out, progress=True
    )
    output.show(result.to_json(), _text(result), as_json)


def _text(result: VersusResult) -> str:
    record = [*output.record(result), f"{result.mean_cycles:.0f}"]
    clocks = (
        [side, own["count"], f"{own['mean_ms']:.1f}", f"{own['max_ms']:.0f}", own["late"]]
        for side, own in zip(("ours", "Java's"), result.decisions, strict=True)
    )
    parts = [
        " against ".join(result.agents),
        output.table([*output.RECORD, "mean cycles"], [record]),
        output.table(["", "decisions", "mean ms", "longest", "late"], clocks),
    ]
    if result.crashes:
        parts.append(f"In {result.crashes} of the wins, the Java bot threw an exception.")
    return "\n\n".join(parts)
