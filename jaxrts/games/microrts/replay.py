"""Replays the Java engine's traces on either engine."""

from collections.abc import Iterator, Sequence

from jaxrts.compute import backend
from jaxrts.compute.direct import Control
from jaxrts.compute.library import load
from jaxrts.compute.threads import in_threads
from jaxrts.games.microrts import array_replay
from jaxrts.games.microrts.differences import Difference, first_difference
from jaxrts.games.microrts.engines import choose_engine
from jaxrts.games.microrts.formats import Trace
from jaxrts.games.microrts.kernel.host import replays
from jaxrts.games.microrts.kernel.interface import REPLAYS
from jaxrts.games.microrts.units import UnitTable


def program(trace: Trace, engine: str = "auto") -> tuple[UnitTable, int] | None:
    """A key that is equal for traces that can be replayed together; None for all on the kernel."""
    if choose_engine(engine, trace.table) == "kernel":
        return None
    return trace.table, array_replay.padded_side(trace)


def replay(
    traces: Sequence[Trace], engine: str = "auto", names: Sequence[str] = ()
) -> Iterator[tuple[int, Difference | None]]:
    """Yields each trace's index and first difference. All must have the same `program`.

    The array engine raises `InputError` at an order to a busy unit, with that trace's name.
    """
    if program(traces[0], engine) is None:
        load(REPLAYS)  # Where Ctrl-C can stop it.
        return enumerate(in_threads(_on_kernel, traces, backend.workers()))
    return array_replay.replay(traces, names or [f"trace {n}" for n in range(len(traces))])


def _on_kernel(trace: Trace, control: Control) -> Difference | None:
    end = replays.play(trace, control)
    if end.matched == len(trace.entries):
        return None
    return first_difference(trace, end.matched, end.board, end.tossed)
