"""Whole games in the kernel, on all cores, with no return to Python until some have ended."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int, Int32

from jaxrts.compute import backend, gpu
from jaxrts.compute.calls import Operation, call_on_host, prepare
from jaxrts.compute.direct import Control
from jaxrts.compute.threads import as_they_finish
from jaxrts.games.microrts.kernel.host import encoding
from jaxrts.games.microrts.kernel.interface import MATCHES
from jaxrts.games.microrts.units import UnitTable
from jaxrts.runner.matchups import Finished, Matchups, Outcomes, one_by_one

_MOST_GAMES_IN_A_CALL = 256
_CALLS_PER_WORKER = 8


def play(table: UnitTable, matchups: Matchups, fog: bool) -> Iterator[Finished]:
    """The outcomes of games between two policies that the kernel has, some at a time."""
    starts, games = (
        encoding.encode_games(encoding.encode_table(table), matchups.starts),
        len(matchups.seat),
    )
    starts = list(map(np.ascontiguousarray, starts))
    library = encoding.library_for(MATCHES, *matchups.policies)
    calls = max(backend.workers() * _CALLS_PER_WORKER, -(-games // _MOST_GAMES_IN_A_CALL))

    def run(numbers: Int[np.ndarray, " n"], control: Control) -> Finished:
        own = matchups.subset(numbers)
        agents = [encoding.encode_agent(side, numbers.shape) for side in (own.first, own.second)]
        inputs = [control.flag, own.start, own.seat, own.key_data, *agents, *starts]
        (rows,) = call_on_host(
            Operation(library, int(fog), jobs=len(numbers)), inputs, [((len(numbers), 4), np.int32)]
        )
        return numbers, outcomes_of(rows, own)

    prepare(Operation(library, 0, jobs=games))  # Where Ctrl-C can stop it.
    parts = np.array_split(np.arange(games), gpu.calls_for(games, min(calls, games)))
    return one_by_one(as_they_finish(run, parts, backend.workers()))


def outcomes_of(rows: Int32[np.ndarray, "n 4"], matchups: Matchups) -> Outcomes:
    """From each game's ending, winner, time and `Problem`."""
    ending, winner, cycles, problem = rows.T
    encoding.check_problems(problem, matchups.start)
    return Outcomes(
        winner.astype(np.int8), ending.astype(np.int8), cycles, matchups.seat.astype(np.int8)
    )
