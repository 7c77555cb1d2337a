"""Asking costly policies for their orders: only about real choices, and in full batches."""

import jax
import numpy as np
from jaxtyping import Int

from jaxrts.compute import backend
from jaxrts.game import Game, take
from jaxrts.runner.lanes import Lanes
from jaxrts.runner.matchups import Matchups


def ask(
    game: Game, matchups: Matchups, numbers: Int[np.ndarray, " L"], lanes: Lanes, size: int
) -> None:
    """Fills in awaited orders in `lanes`, which hold the games with these numbers.

    Policies are asked about multiples of `size` games, first those with the longest to go.
    """
    decisions = lanes.decisions
    assert decisions
    earliest = np.argsort(game.clock(lanes.state), kind="stable")
    queues = [earliest[waiting[earliest]] for waiting in decisions.waiting]
    served = _served([len(queue) for queue in queues], size, backend.workers())

    def answer(side: int) -> None:
        if not (index := queues[side][: served[side]]).size:
            return
        index = index[np.argsort(decisions.pace[index], kind="stable")]
        held, state = matchups.subset(numbers[index]), take(lanes.state, index)
        chosen = jax.device_get(held.policies[side].act(game, state, held.seat ^ side, held.keys))
        decisions.order[side][:, index] = chosen.order
        decisions.rank[side][:, index] = 0 if chosen.rank is None else chosen.rank
        decisions.waiting[side, index] = False

    list(backend.spread(answer, range(2)))


def _served(waiting: list[int], size: int, workers: int) -> list[int]:
    """How many of each policy's decisions to take now.

    A short batch waits to be filled, unless a worker would otherwise stand idle.
    """
    served = [count - count % size for count in waiting]
    full = sum(served) // size
    idle = -full % workers if full else workers
    for side in sorted(range(len(waiting)), key=lambda side: -(waiting[side] % size))[:idle]:
        served[side] = waiting[side]
    return served
