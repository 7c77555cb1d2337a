"""How the program starts and ends."""

import sys
from collections.abc import Sequence

import typer

from jaxrts.cli import tron_bot
from jaxrts.errors import InputError

BAD_INPUT = 2
CLOSED_PIPE = 141


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def main(args: Sequence[str] | None = None) -> int:
    """Runs one command, by default the process's, and gives its exit status."""
    try:
        _run(list(sys.argv[1:] if args is None else args))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    except SystemExit as end:
        # Typer's own status for a closed pipe is 1, which here means a failed check.
        return CLOSED_PIPE if isinstance(end.__context__, BrokenPipeError) else int(end.code or 0)
    return 0


def _run(args: list[str]) -> None:
    if args[:2] == ["tron", "bot"]:
        (bot := new_app()).command()(tron_bot.command)
        return bot(args[2:] or ["voronoi"], prog_name="jaxrts tron bot")

    from jaxrts.cli.app import app  # This imports JAX, for which the bot has no time.

    return app(args, prog_name="jaxrts")
