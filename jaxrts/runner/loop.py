"""The game loop, for cheap and costly policies, recorded or not.

Each round advances batches of games on the devices (`lanes.py`), and then asks costly policies for
the orders that those games wait for (`decisions.py`). Games of cheap policies take a single round.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Int

from jaxrts.compute import backend
from jaxrts.errors import InputError
from jaxrts.game import Ending, Game, Orders, join, stack, stack_on_host, take
from jaxrts.runner import decisions
from jaxrts.runner.lanes import Batch, advance, new_batch
from jaxrts.runner.matchups import Finished, Matchups, fault_hint

_GAMES_PER_LANE = 32
_BATCHES_PER_WORKER = 32
"""So many batches of cheap games are in memory at a time."""
_SPARE_BATCHES = 4
"""With these beyond one for each worker, every worker has a full batch of costly decisions."""


class Step(NamedTuple):
    """One event in a batch of games."""

    state: Any
    orders: tuple[Orders, ...]
    """What the first and the second policy gave there. There are none once all games are over."""


class _Round(NamedTuple):
    """What one round did to one batch, which plays the games with these numbers."""

    numbers: Int[np.ndarray, " n"]
    before: Batch
    after: Batch
    orders: tuple[Orders, ...]


def outcomes_of(game: Game, matchups: Matchups) -> Iterator[Finished]:
    """Plays the games, and yields their outcomes some at a time."""
    games = len(matchups.seat)
    lanes = backend.fitted(backend.lanes(take(matchups.starts, 0)), games)
    if not matchups.costly and backend.singly(games, lanes):
        lanes = 1
    room = lanes * _GAMES_PER_LANE
    count, at_once = -(-games // room), backend.workers() * _BATCHES_PER_WORKER
    if matchups.costly:
        at_once = backend.workers() + _SPARE_BATCHES
        count = min(count + -count % at_once, -(-games // lanes))
    elif games > lanes:
        count = min(count + -count % backend.workers(), games)
    parts = np.array_split(np.arange(games), count)
    for first in range(0, count, at_once):
        for own in _rounds(game, matchups, parts[first : first + at_once], lanes, room):
            ended = np.flatnonzero(own.after.outcomes.ending != own.before.outcomes.ending)
            yield own.numbers[ended], take(own.after.outcomes, ended)


def steps_of(game: Game, matchups: Matchups, lanes: int | None = None) -> Iterator[Step]:
    """Plays the games as one batch, and yields every event, and last their ends.

    A game that is over keeps its state, and one without a result raises. With more `lanes` than
    games, the further ones are padding.
    """
    games = np.arange(len(matchups.seat))
    lanes = lanes or len(games)
    for own in _rounds(game, matchups, [games], lanes, lanes, one_turn=True):
        if (worst := own.after.outcomes.ending.max()) > Ending.LIMIT:
            hint = fault_hint(matchups.policies) if worst == Ending.FAULT else ""
            raise InputError(
                f"a game ended with {Ending(worst).name}, so it cannot be recorded{hint}"
            )
        before = own.before.lanes
        if not (before.decisions and before.decisions.new.any()):
            yield Step(before.state, own.orders)
    yield Step(own.after.lanes.state, ())


def _rounds(
    game: Game,
    matchups: Matchups,
    parts: Sequence[Int[np.ndarray, " n"]],
    lanes: int,
    room: int,
    one_turn: bool = False,
) -> Iterator[_Round]:
    """Plays each part of the games in a batch of its own, until all are over."""
    batches = [new_batch(game, matchups, numbers, lanes, room) for numbers in parts]
    while batches:
        unfinished = []
        for numbers, before, (after, orders) in zip(
            parts, batches, _advance_all(game, batches, one_turn), strict=True
        ):
            yield _Round(numbers, before, after, orders)
            if (after.outcomes.ending[: after.games] == Ending.RUNNING).any():
                unfinished.append((numbers, after._replace(queue=before.queue)))
        parts, batches = [own for own, _ in unfinished], [own for _, own in unfinished]
        if batches and matchups.costly:
            pool = join(batch.lanes for batch in batches)
            held = [own.take(batch.lanes.place, mode="clip") for own, batch in unfinished]
            decisions.ask(game, matchups, np.concatenate(held), pool, 1 if one_turn else lanes)
            batches = [
                batch._replace(lanes=take(pool, slice(n * lanes, (n + 1) * lanes)))
                for n, batch in enumerate(batches)
            ]


def _advance_all(
    game: Game, batches: list[Batch], one_turn: bool
) -> Iterator[tuple[Batch, tuple[Orders, ...]]]:
    """`advance` for each batch, in order, on all cores or devices."""
    devices = backend.devices()

    def on_one(batch: Batch) -> Any:
        return jax.device_get(advance(game, batch, one_turn))

    def on_all(first: int) -> list[Any]:
        some = batches[first : first + len(devices)]
        spare = [some[0]._replace(games=np.int32(0))] * (len(devices) - len(some))
        stacked = _advance_sharded(game, stack_on_host(some + spare), backend.mesh(devices))
        return [take(jax.device_get(stacked), device) for device in range(len(some))]

    if len(batches) == 1:
        return map(on_one, batches)
    if len(devices) == 1:
        return backend.spread(on_one, batches)
    return itertools.chain.from_iterable(map(on_all, range(0, len(batches), len(devices))))


@functools.partial(backend.jit, static_argnames="mesh")
def _advance_sharded(game: Game, stacked: Batch, mesh: Mesh) -> tuple[Batch, tuple[Orders, ...]]:
    """`advance` for one batch on each device, in one compilation. The last axis is the devices."""

    def last_axis(leaf: Any) -> PartitionSpec:
        return PartitionSpec(*[None] * (leaf.ndim - 1), backend.DEVICES)

    specs = jax.tree.map(last_axis, stacked)
    return jax.shard_map(
        lambda shard: stack([advance(game, take(shard, 0), False)]),
        mesh=mesh,
        in_specs=(specs,),
        out_specs=(specs._replace(queue=None), ()),
        check_vma=False,
    )(stacked)
