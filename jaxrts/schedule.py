"""Matches of costly policies, which are asked only about real decisions, in full batches."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jaxrts import backend
from jaxrts.fixtures import Fixtures, Outcomes
from jaxrts.game import NO_ORDER, Game, Orders, Player, take
from jaxrts.noise import Keys
from jaxrts.policy import Policy

_BATCHES_IN_PLAY = 4
"""Games in progress, in batches for each worker. Only the last batch of a round can be short."""


def play_costly(game: Game, fixtures: Fixtures, report: Callable[[int], object]) -> Outcomes:
    """Every round, each game in progress takes one step, and new games replace those that end."""
    games = len(fixtures.seat)
    lanes = backend.lanes(take(fixtures.starts, 0))
    room = lanes * _BATCHES_IN_PLAY * backend.workers()
    outcomes = Outcomes.blank(games)
    numbers, dealt = np.arange(0), 0
    state = take(fixtures.starts, numbers)
    while dealt < games or len(numbers):
        new = np.arange(dealt, min(dealt + room - len(numbers), games))
        numbers, dealt = np.concatenate([numbers, new]), dealt + len(new)
        state = _join([state, take(fixtures.starts, fixtures.start[new])])
        state, status = _round(game, state, fixtures.subset(numbers), lanes)
        ended = ~status.running
        results = status.winner, status.ending, game.clock(state), fixtures.seat[numbers]
        for kept, result in zip(outcomes, results, strict=True):
            kept[numbers[ended]] = result[ended]
        numbers, state = numbers[~ended], take(state, ~ended)
        report(int(ended.sum()))
    return outcomes


def _round(game: Game, state: Any, held: Fixtures, lanes: int) -> Any:
    def in_batches(function: Callable[[Any, Fixtures, Any], Any]) -> Any:
        """Runs on batches of one size, so that it compiles once."""

        def run(first: int) -> Any:
            index = np.arange(first, min(first + lanes, len(held.seat)))
            padded = np.resize(index, lanes)
            result = function(take(state, padded), held.subset(padded), padded)
            return take(jax.device_get(result), slice(len(index)))

        return _join(list(backend.spread(run, range(0, len(held.seat), lanes))))

    def orders_of(side: int) -> Orders:
        def player(f: Fixtures) -> Int[np.ndarray, " n"]:
            return f.seat ^ side

        def policy(f: Fixtures) -> Policy:
            return f.second if side else f.first

        if not policy(held).costly:
            return in_batches(lambda s, f, _: _act(game, s, policy(f), player(f), f.keys))
        orders, undecided = in_batches(lambda s, f, _: _forced(game, s, player(f)))
        if (index := np.flatnonzero(undecided)).size:
            asked = held.subset(index)
            chosen = policy(asked).act(game, take(state, index), player(asked), asked.keys)
            orders.order[:, index] = chosen.order
            orders.rank[:, index] = 0 if chosen.rank is None else chosen.rank
        return orders

    orders = orders_of(0), orders_of(1)
    return in_batches(lambda s, f, index: _step(game, s, take(orders, index), f.keys, f.seat))


def _join(parts: list[Any]) -> Any:
    return jax.tree.map(lambda *fields: np.concatenate(fields, axis=-1), *parts)


@backend.jit
def _act(game: Game, state: Any, policy: Policy, player: Player, key: Keys) -> Orders:
    return policy.act(game, state, player, key)


@backend.jit
def _forced(game: Game, state: Any, player: Player) -> tuple[Orders, Bool[Array, " n"]]:
    """Each unit's only legal order, and the games in which some unit has more than one."""
    legal = game.legal(state, player)
    choices = legal.sum(axis=1, dtype=jnp.int32)
    order = jnp.where(choices > 0, legal.argmax(axis=1).astype(jnp.int32), NO_ORDER)
    return Orders(order, jnp.zeros_like(order)), (choices > 1).any(axis=0)


@backend.jit
def _step(game: Game, state: Any, orders: tuple[Orders, Orders], key: Keys, seat: Player) -> Any:
    state = game.step(state, orders, key, seat)
    return state, game.status(state)
