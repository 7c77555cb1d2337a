"""Which moments of a trace to show."""

import bisect

from jaxrts.errors import InputError
from jaxrts.games.microrts import Map
from jaxrts.games.microrts.formats import Trace

MAX_FRAMES = 2000


def position_at(trace: Trace, cycle: int) -> Map:
    """The last position recorded up to that cycle."""
    first, last = trace.entries[0].time, trace.entries[-1].time
    if not first <= cycle <= last:
        raise InputError(f"the trace has no cycle {cycle}: it runs from {first} to {last}")
    return trace.entries[
        bisect.bisect_right(trace.entries, cycle, key=lambda e: e.time) - 1
    ].position


def frames(trace: Trace, every: int) -> list[tuple[int, Map]]:
    """The cycle and the position, `every` cycles apart and at the end."""
    first, last = trace.entries[0].time, trace.entries[-1].time
    least = max(-(-(last - first) // MAX_FRAMES), 1)
    if every < least:
        raise InputError(
            f"frames must be at least {least} cycles apart, not {every}: "
            f"there are at most {MAX_FRAMES:,}"
        )
    return [(cycle, position_at(trace, cycle)) for cycle in [*range(first, last, every), last]]
