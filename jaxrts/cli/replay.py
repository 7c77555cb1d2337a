"""`jaxrts replay`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxrts import viewer
from jaxrts.cli import options, output
from jaxrts.errors import InputError
from jaxrts.experiments import replay_game
from jaxrts.games import tron
from jaxrts.games.microrts import load_trace, save_trace
from jaxrts.games.tron.replays import Replay
from jaxrts.viewer import tron as tron_viewer
from jaxrts.viewer.frames import position_at


def command(
    source: Annotated[
        list[str],
        typer.Argument(metavar="TRACE | A B", help="A trace file, or the two agents of a match."),
    ],
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a GIF.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a web page.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the trace.")] = None,
    every: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Cycles between frames: 10, or in Tron 1."),
    ] = None,
    cycle: Annotated[int | None, typer.Option(metavar="N", help="Print this board alone.")] = None,
    index: Annotated[int, typer.Option(metavar="N", help="The match's game, from 0.")] = 0,
    game: options.Game = options.GameName.MICRORTS,
    maps: options.Maps = None,
    fixed_sides: options.FixedSides = False,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Show a trace, or play one game of a match again and show that."""
    if len(source) == 1:
        rules = maps, index, fixed_sides, max_cycles, table, conflict, seed
        if rules != (None, 0, False, options.MAX_CYCLES, options.TABLE, None, 0):
            raise InputError("a trace holds its own map and rules: a match's options need A and B")
        load: Any = tron.load_replay if game == options.GameName.TRON else load_trace
        trace, title = load(source[0]), Path(source[0]).name
    elif len(source) == 2:
        arena = options.venue(game, maps, table, conflict, max_cycles)
        trace = replay_game(source[0], source[1], arena, index, seed=seed, fixed_sides=fixed_sides)
        title = f"{source[0]} against {source[1]}, game {index} of seed {seed}"
    else:
        raise InputError(f"give one trace or two agents, not {len(source)} arguments")
    shows: Any = tron_viewer if game == options.GameName.TRON else viewer
    if isinstance(trace, Replay):
        board = None if cycle is None else tron_viewer.board_text(trace, cycle)
        sizes, write = {"cycles": len(trace.moves)}, tron.save_replay
    else:
        position = None if cycle is None else position_at(trace, cycle)
        board = viewer.board_text(position, cycle, sys.stdout.isatty()) if position else None
        sizes = {"entries": len(trace.entries), "cycles": trace.entries[-1].time}
        write = save_trace  # type: ignore[assignment]
    pace = [every] if every else []
    if gif:
        shows.save_gif(gif, trace, *pace)
    if html:
        shows.save_html(html, trace, title)
    if save:
        write(save, trace)
    written = {kind: path for kind, path in (("gif", gif), ("html", html), ("trace", save)) if path}
    if not written and not as_json and board is None:
        return shows.watch(trace, *pace)
    text = "\n".join(filter(None, [board, output.paths(written)]))
    output.show({**sizes, "files": written}, text, as_json)
