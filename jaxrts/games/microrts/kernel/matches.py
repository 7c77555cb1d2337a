"""Whole games between two of the kernel's agents."""

from collections.abc import Callable

import numpy as np

from jaxrts.compute.scalar.bits import is_raised
from jaxrts.compute.scalar.entry import Call, argument, result
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import Struct, size_of, view
from jaxrts.compute.scalar.threads import own_jobs
from jaxrts.games.microrts.kernel.agents import prepare, turn
from jaxrts.games.microrts.kernel.model import Agent, Game, is_running, status
from jaxrts.games.microrts.kernel.packing import Batch, attach, load
from jaxrts.games.microrts.kernel.snapshots import compact

_FEW_BIRTHS = 48


class _Workspace(Struct):
    first: Agent
    second: Agent
    game: Game
    batch: Batch


def kernel() -> tuple[Callable[[Call], None], int]:
    return _play, size_of(_Workspace)


@inline
def compact_if_due(game: Game, slots_before: int) -> int:
    """Frees the slots of the dead once many units have been born. Gives the new baseline."""
    if game.slots < slots_before + (slots_before >> 1) + _FEW_BIRTHS:
        return slots_before
    compact(game)
    return game.slots


@scalar
def _play(call: Call) -> None:
    """Inputs: a stop flag, each game's start, seat and key, the two agents, and the starts.

    The output has a row for each game: the `Ending`, the winner, the time, and the `Problem`.
    """
    space = view(call.workspace, _Workspace)[0]
    game, flag, keys = space.game, argument(call, 0), view(argument(call, 3), np.int64)
    starts, seats = view(argument(call, 1), np.int32), view(argument(call, 2), np.int32)
    outcomes = view(result(call, 0), np.int32)
    attach(game, space.batch, call)
    for number in own_jobs(call, len(keys)):
        outcomes[4 * number + 3] = load(game, space.batch, starts[number])
        prepare(space.first, argument(call, 4), number)
        prepare(space.second, argument(call, 5), number)
        zero, one = (space.second, space.first) if seats[number] else (space.first, space.second)
        slots = game.slots
        while is_running(game):
            if is_raised(flag):
                return
            turn(game, zero, one, keys[number])
            slots = compact_if_due(game, slots)
        outcomes[4 * number], outcomes[4 * number + 1] = status(game)
        outcomes[4 * number + 2] = game.time
