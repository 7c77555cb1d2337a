"""Playing many games to their ends, in bounded memory and on all cores.

Axes: `N` games, `S` start positions.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, ArrayLike, Int, Int32, Key

from jaxrts import backend, cluster, schedule
from jaxrts.arguments import MAX_SEED
from jaxrts.errors import InputError
from jaxrts.fixtures import Finished, Fixtures, Outcomes
from jaxrts.game import Ending, Game, select, stack, stack_on_host, take
from jaxrts.noise import keys_from, scatter
from jaxrts.policy import Policy

_GAMES_PER_LANE = 32
_TURNS_PER_REFILL = 16
GAME_NUMBERS = MAX_SEED + 1
"""How many different games one seed has."""


def game_keys(seed: int, numbers: Int[ArrayLike, " N"]) -> Key[Array, " N"]:
    """The keys of the games with these numbers, however the games are later batched."""
    numbers = np.asarray(numbers)
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"the seed is {seed}: the range is 0 to {MAX_SEED}")
    if numbers.size and not 0 <= numbers.min() <= numbers.max() <= MAX_SEED:
        raise InputError(f"games are numbered from 0 to {MAX_SEED}")
    words = np.stack(np.broadcast_arrays(np.uint32(seed), numbers.astype(np.uint32)), -1)
    return keys_from(scatter(words))


def play(
    game: Game,
    starts: Any,
    first: Policy,
    second: Policy,
    keys: Key[Array, " N"],
    *,
    start: Int[ArrayLike, " #N"] | None = None,
    seat: Int[ArrayLike, " #N"] = 0,
    progress: Callable[[int], object] | None = None,
) -> Outcomes:
    """Plays one match game for each key. A game's result depends on nothing else in the batch.

    `starts` is one position or a batch of `S`; game i begins at `start[i]`, by default `i % S`.
    `first` is player `seat`. Either policy may hold parameters for each of the `N` games.
    `progress` is told how many more games have ended.
    """
    fixtures = Fixtures.checked(game, starts, first, second, keys, start, seat)
    outcomes = Outcomes.blank(len(fixtures.seat))
    for index, part in as_they_end(game, fixtures):
        outcomes.put(index, part)
        if progress:
            progress(len(index))
    return outcomes


def as_they_end(game: Game, fixtures: Fixtures) -> Iterator[Finished]:
    """The games' outcomes, some at a time. A game without a result is an error."""
    games = len(fixtures.seat)
    shares = [np.arange(first, games, cluster.shares()) for first in range(cluster.shares())]
    parts = [fixtures] if len(shares) == 1 else map(fixtures.subset, shares[:games])
    jobs = [(game, part, own) for part, own in zip(parts, shares, strict=False)]
    with contextlib.closing(cluster.share_out(_play_share, jobs)) as finished:
        for index, part in finished:
            check_results(index, part)
            yield index, part


def _play_share(
    game: Game, fixtures: Fixtures, numbers: Int[np.ndarray, " n"]
) -> Iterator[Finished]:
    costly = fixtures.first.costly or fixtures.second.costly
    for index, part in (schedule.play_costly if costly else _play_cheap)(game, fixtures):
        yield numbers[index], part


def check_results(index: Int[np.ndarray, " n"], part: Outcomes) -> None:
    for ending, cause in (
        (Ending.OVERFLOW, "made more units than the state can number"),
        (Ending.FAULT, "had a policy that gave no valid order (NaN logits, for instance)"),
    ):
        if (failed := np.flatnonzero(part.ending == ending)).size:
            first = failed[0]
            raise InputError(f"game {index[first]} {cause}, at cycle {part.cycles[first]}")


def _play_cheap(game: Game, fixtures: Fixtures) -> Iterator[Finished]:
    games, lanes = len(fixtures.seat), backend.lanes(take(fixtures.starts, 0))
    if backend.singly(games, lanes):
        lanes = 1
    room = lanes * _GAMES_PER_LANE
    chunks = -(-games // room)
    if games > lanes:
        chunks += -chunks % backend.workers()

    def run(numbers: Int[np.ndarray, " n"]) -> Finished:
        chunk = fixtures.subset(np.resize(numbers, room))
        outcomes = jax.device_get(_play_chunk(game, chunk, len(numbers), lanes))
        return numbers, take(outcomes, slice(len(numbers)))

    def run_on_all(parts: list[Int[np.ndarray, " n"]]) -> Iterator[Finished]:
        padded = parts + [parts[0][:1]] * (len(devices) - len(parts))
        stacked = stack_on_host([fixtures.subset(np.resize(own, room)) for own in padded])
        counts = np.array([len(own) for own in padded], np.int32)
        played = jax.device_get(_play_chunks(game, stacked, counts, lanes, backend.mesh(devices)))
        for device, own in enumerate(parts):
            yield own, take(take(played, device), slice(len(own)))

    devices, parts = jax.local_devices(), np.array_split(np.arange(games), min(chunks, games))
    if len(devices) == 1 or len(parts) == 1:
        return backend.spread(run, parts)
    rounds = (parts[first : first + len(devices)] for first in range(0, len(parts), len(devices)))
    return itertools.chain.from_iterable(map(run_on_all, rounds))


@functools.partial(backend.jit, static_argnames=("lanes", "mesh"))
def _play_chunks(game: Game, stacked: Fixtures, games: Any, lanes: int, mesh: Mesh) -> Outcomes:
    """A chunk for each device, on the last axis. The devices never wait for each other."""

    def last_axis(leaf: Any) -> PartitionSpec:
        return PartitionSpec(*[None] * (leaf.ndim - 1), backend.DEVICES)

    def own_chunk(shard: tuple[Fixtures, Any]) -> Outcomes:
        return stack([_play_chunk(game, *take(shard, 0), lanes)])

    specs = (jax.tree.map(last_axis, (stacked, games)),), PartitionSpec(None, backend.DEVICES)
    sharded = jax.shard_map(
        own_chunk, mesh=mesh, in_specs=specs[0], out_specs=specs[1], check_vma=False
    )
    return sharded((stacked, games))


class _Lanes(NamedTuple):
    state: Any
    number: Int32[Array, " L"]
    """Which game each lane holds; past the last game, the lane is spare."""
    dealt: Int32[Array, ""]
    outcomes: Outcomes


@functools.partial(backend.jit, static_argnames="lanes")
def _play_chunk(game: Game, fixtures: Fixtures, games: int, lanes: int) -> Outcomes:
    """Steps `lanes` games together, and deals a new one to each lane whose game has ended."""
    room = len(fixtures.seat)

    def refill(p: _Lanes) -> _Lanes:
        held = fixtures.subset(jnp.minimum(p.number, games - 1))

        def turn(_: int, state: Any) -> Any:
            return game.turn(state, held.first, held.second, held.keys, held.seat)

        state = lax.fori_loop(0, _TURNS_PER_REFILL, turn, p.state)
        status = game.status(state)
        ended = ~status.running & (p.number < games)
        at = jnp.where(ended, p.number, room)
        results = status.winner, status.ending, game.clock(state), held.seat.astype(jnp.int8)
        outcomes = jax.tree.map(
            lambda kept, new: kept.at[at].set(new, mode="drop"), p.outcomes, Outcomes._make(results)
        )
        number = jnp.where(ended, p.dealt + jnp.cumsum(ended, dtype=jnp.int32) - 1, p.number)
        state = select(ended & (number < games), begin(number), state)
        return _Lanes(state, number, p.dealt + ended.sum(dtype=jnp.int32), outcomes)

    def begin(number: Int32[Array, " L"]) -> Any:
        return take(fixtures.starts, fixtures.start[jnp.minimum(number, games - 1)])

    number = jnp.arange(lanes, dtype=jnp.int32)
    p = _Lanes(begin(number), number, jnp.int32(lanes), Outcomes.blank(room))
    return lax.while_loop(lambda p: (p.number < games).any(), refill, p).outcomes
