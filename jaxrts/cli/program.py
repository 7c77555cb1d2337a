"""How the program starts and ends."""

import sys
from collections.abc import Sequence

from jaxrts.cli import app, interrupts
from jaxrts.errors import ClusterLost, InputError
from jaxrts.io import own_code

BAD_INPUT = 2
CLUSTER_LOST = 3
CLOSED_PIPE = 141


def main(args: Sequence[str] | None = None) -> int:
    """Runs one command, by default the process's, and gives its exit status."""
    try:
        if args is None:
            interrupts.end_soon_after_signal()
        app.run(list(sys.argv[1:] if args is None else args))
    except Exception as error:
        own = own_code.own_traceback(error)
        if not own and not isinstance(error, InputError):
            raise
        print(own or f"Error: {error}\n", end="", file=sys.stderr)
        return CLUSTER_LOST if isinstance(error, ClusterLost) else BAD_INPUT
    except KeyboardInterrupt:
        return interrupts.INTERRUPTED
    except SystemExit as end:
        # Typer's own status for a closed pipe is 1, which here means a failed check.
        return CLOSED_PIPE if isinstance(end.__context__, BrokenPipeError) else int(end.code or 0)
    return 0
