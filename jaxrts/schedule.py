"""Matches of costly policies, which are asked only about real decisions, in full batches.

Axes: `n` games in progress.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int, Int32

from jaxrts import backend
from jaxrts.fixtures import Finished, Fixtures, Outcomes
from jaxrts.game import NO_ORDER, Game, Orders, Player, Status, join, select, take
from jaxrts.noise import Keys, keys_from
from jaxrts.policy import Policy

_PACE_STEPS = 8


class _Pool(NamedTuple):
    """Games that have stopped at a decision. The first axis of a pair is the two policies."""

    number: Int32[Any, " n"]
    state: Any
    order: Int32[Any, "2 U n"]
    rank: Int32[Any, "2 U n"]
    waiting: Bool[Any, "2 n"]
    """Whether the policy has yet to fill in its `order` and `rank`."""
    new: Bool[Any, " n"]
    """Whether the game has not even been looked at."""
    pace: Float32[Any, " n"]
    """A running mean of the cycles between its events. Playouts of similar games end together."""


def play_costly(game: Game, fixtures: Fixtures) -> Iterator[Finished]:
    """Games run to their next decision, each at its own pace, and new ones replace those that end.

    There are enough in progress that every worker has a full batch of decisions.
    """
    games, lanes = len(fixtures.seat), backend.lanes(take(fixtures.starts, 0))
    room, dealt = lanes * (backend.workers() + 4), 0
    pool = _dealt(game, fixtures, np.arange(0))
    while dealt < games or len(pool.number):
        numbers = np.arange(dealt, min(dealt + room - len(pool.number), games))
        pool, dealt = join([pool, _dealt(game, fixtures, numbers)]), dealt + len(numbers)
        pool, status = _advanced(game, fixtures, pool, lanes)
        ended = ~status.running
        seat = fixtures.seat[pool.number].astype(np.int8)
        outcomes = Outcomes(status.winner, status.ending, game.clock(pool.state), seat)  # type: ignore[arg-type]
        yield pool.number[ended], take(outcomes, ended)
        pool = take(pool, ~ended)
        _decide(game, fixtures, pool, lanes)


def _dealt(game: Game, fixtures: Fixtures, numbers: Int[np.ndarray, " n"]) -> _Pool:
    state, games = take(fixtures.starts, fixtures.start[numbers]), len(numbers)
    blank = np.zeros((2, len(game.catalogue(state).cell), games), np.int32)
    waiting, new = np.zeros((2, games), bool), np.ones(games, bool)
    pace = np.zeros(games, np.float32)
    return _Pool(numbers.astype(np.int32), state, blank, blank, waiting, new, pace)


def _decide(game: Game, fixtures: Fixtures, pool: _Pool, lanes: int) -> None:
    """Fills in some of the awaited orders, first in the games that have the longest to go."""
    earliest = np.argsort(game.clock(pool.state), kind="stable")
    queues = [earliest[waiting[earliest]] for waiting in pool.waiting]
    served = _served([len(queue) for queue in queues], lanes, backend.workers())

    def ask(side: int) -> None:
        if not (index := queues[side][: served[side]]).size:
            return
        index = index[np.argsort(pool.pace[index], kind="stable")]
        held = fixtures.subset(pool.number[index])
        policy = held.second if side else held.first
        chosen = policy.act(game, take(pool.state, index), held.seat ^ side, held.keys)
        pool.order[side][:, index] = chosen.order
        pool.rank[side][:, index] = 0 if chosen.rank is None else chosen.rank
        pool.waiting[side, index] = False

    list(backend.spread(ask, range(2)))


def _served(waiting: list[int], lanes: int, workers: int) -> list[int]:
    """How many of each policy's decisions to take now.

    A short batch waits to be filled, unless a worker would otherwise stand idle.
    """
    served = [count - count % lanes for count in waiting]
    full = sum(served) // lanes
    idle = -full % workers if full else workers
    for side in sorted(range(len(waiting)), key=lambda side: -(waiting[side] % lanes))[:idle]:
        served[side] = waiting[side]
    return served


def _advanced(game: Game, fixtures: Fixtures, pool: _Pool, lanes: int) -> tuple[_Pool, Status]:
    def run(first: int) -> tuple[_Pool, Status]:
        index = np.arange(first, min(first + lanes, len(pool.number)))
        batch = take(pool, np.resize(index, lanes))
        held = fixtures.subset(batch.number)
        cheap = [None if policy.costly else policy for policy in (held.first, held.second)]
        result = _to_decision(game, batch, cheap, held.seat, held.keys)
        return take(jax.device_get(result), slice(len(index)))

    return join(backend.spread(run, range(0, len(pool.number), lanes)))


@backend.jit
def _to_decision(
    game: Game, pool: _Pool, cheap: list[Any], seat: Int32[Any, " n"], key: Keys
) -> tuple[_Pool, Status]:
    """Steps each game until it ends or needs a costly policy, which is None in `cheap`."""

    def free(pool: _Pool) -> Bool[Array, " n"]:
        return game.status(pool.state).running & ~pool.waiting.any(axis=0)

    def choice(state: Any, side: int) -> tuple[Array, Array, Array]:
        if cheap[side] is None:
            return forced(game, state, seat ^ side)
        blank = jnp.zeros_like(pool.order[side])
        return blank, blank, jnp.zeros(len(seat), bool)

    def orders(pool: _Pool, side: int) -> Orders:
        if cheap[side] is None:
            return Orders(pool.order[side], pool.rank[side])
        return cheap[side].act(game, pool.state, seat ^ side, key)

    def step(pool: _Pool) -> _Pool:
        moving = free(pool)
        stepped = game.step(pool.state, (orders(pool, 0), orders(pool, 1)), key, seat)
        state = select(moving & ~pool.new, stepped, pool.state)
        choices = map(jnp.stack, zip(*map(functools.partial(choice, state), (0, 1)), strict=True))
        pace = pool.pace + (game.clock(state) - game.clock(pool.state) - pool.pace) / _PACE_STEPS
        moved = _Pool._make([pool.number, state, *choices, jnp.zeros_like(moving), pace])
        return select(moving, moved, pool)

    pool = lax.while_loop(lambda pool: free(pool).any(), step, pool)
    return pool, game.status(pool.state)


def forced(
    game: Game, state: Any, player: Player
) -> tuple[Int32[Array, "U n"], Int32[Array, "U n"], Bool[Array, " n"]]:
    """Each unit's only legal order, ranks, and the games in which some unit has more than one."""
    legal = game.legal(state, player)
    choices = legal.sum(axis=1, dtype=jnp.int32)
    only = (legal * lax.broadcasted_iota(jnp.int32, legal.shape, 1)).sum(axis=1)
    order = jnp.where(choices == 1, only, NO_ORDER)
    return order, jnp.zeros_like(order), (choices > 1).any(axis=0)


def orders_of(
    game: Game, policy: Policy, state: Any, player: Int32[Any, " n"], keys: Keys, real: int = 1
) -> Orders:
    """What the policy gives in a match. Lanes from `real` on repeat those before them."""
    if not policy.costly:
        return jax.device_get(_act(policy, game, state, player, keys))
    order, rank, choosing = map(np.array, _forced(game, state, player))
    if (index := np.flatnonzero(choosing[:real])).size:
        words = np.asarray(jax.random.key_data(keys))[index]
        chosen = policy.take(index).act(game, take(state, index), player[index], keys_from(words))
        order[:, index], rank[:, index] = chosen.order, 0 if chosen.rank is None else chosen.rank
    padding = np.resize(np.arange(real), len(player))
    return Orders(order[:, padding], rank[:, padding])  # type: ignore[arg-type]


_forced = backend.jit(forced)


@backend.jit
def _act(policy: Policy, game: Game, state: Any, player: Array, keys: Keys) -> Orders:
    return policy.act(game, state, player, keys)
