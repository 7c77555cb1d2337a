"""Playouts, and the gradient of the log-probability of their draws."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32

from jaxrts import noise
from jaxrts.errors import InputError
from jaxrts.game import select, take
from jaxrts.games import waves
from jaxrts.games.microrts import issue
from jaxrts.games.microrts.choose import choose
from jaxrts.games.microrts.cycle import jump
from jaxrts.games.microrts.draw import surprise
from jaxrts.games.microrts.policies import Weights, tastes_of
from jaxrts.games.microrts.state import State, idle, spoiled, status
from jaxrts.noise import Keys
from jaxrts.policy import DrawingPolicy, Policy

if TYPE_CHECKING:
    from jaxrts.games.microrts.game import MicroRTS

Running = Bool[Array, "*batch"]
Time = Int32[Array, "*batch"]


class _Playing(NamedTuple):
    state: State
    running: Running
    tally: Any


def playout(game: "MicroRTS", state: State, policy: Policy, key: Keys, until: Time) -> State:
    if isinstance(policy, Weights) and waves.pays(state, state.time.shape):
        return _wide(game, state, policy, key, until)
    if isinstance(policy, Weights):
        return _by_weights(game, state, policy, key, until, None).state

    def give_orders(p: _Playing, player: int) -> _Playing:
        orders = policy.act(game, p.state, player, key)
        return p._replace(state=game.issue(p.state, player, orders, key))

    return _loop(game, state, key, until, _in_turn(give_orders), None).state


def gradient(
    game: "MicroRTS",
    state: State,
    policy: DrawingPolicy,
    key: Keys,
    until: Time,
    factor: Float32[Array, "*batch"],
) -> Any:
    if not isinstance(policy, DrawingPolicy) or (isinstance(policy, Weights) and policy.redraw):
        raise InputError("only a policy whose units draw once, independently, has a gradient")
    if isinstance(policy, Weights):
        logs, back = jax.vjp(lambda policy: policy.logs(state), policy)
        return back(factor * _by_weights(game, state, policy, key, until, 0 * logs).tally)[0]

    def give_orders(p: _Playing, player: int) -> _Playing:
        _, back, draws = jax.vjp(
            lambda policy: policy.scored_draws(game, p.state, player, key), policy, has_aux=True
        )
        (step,) = back(jnp.where(p.running, factor, 0))
        state = game.issue(p.state, player, game.resolve(p.state, player, draws), key)
        return _Playing(state, p.running, jax.tree.map(jnp.add, p.tally, step))

    nothing = jax.tree.map(jnp.zeros_like, policy)
    return _loop(game, state, key, until, _in_turn(give_orders), nothing).tally


def _wide(game: "MicroRTS", state: State, policy: Weights, key: Keys, until: Time) -> State:
    each = policy.spread(state), noise.words_of(key, until.shape).T, until

    def play(part: State, index: Array, few: Array) -> tuple[State, Running]:
        values, words, end = take(each, index)
        own = Weights(values, policy.redraw)
        return _by_weights(game, part, own, noise.keys_from(words.T), end, None, few)[:2]

    return waves.in_waves(play, state, len(until))


def _by_weights(
    game: "MicroRTS",
    state: State,
    policy: Weights,
    key: Keys,
    until: Time,
    tally: Array | None,
    few: Array | int = 0,
) -> _Playing:
    """Both players draw at once. A `tally` sums the gradient for the weights' logarithms."""
    tastes = tastes_of(state, policy, policy)

    def give_orders(p: _Playing) -> _Playing:
        acting = idle(p.state) & p.running
        choice = choose(game.table, p.state, acting, tastes, key, blind=False)
        state = issue.start_by_age(game.table, p.state, choice.standing, p.running)
        if tally is None:
            return p._replace(state=state)
        step = surprise(choice.legal, tastes.weights[0], choice.drawn)
        return _Playing(state, p.running, p.tally + step)

    state = spoiled(state, policy.unusable(state) & _running(state, until))
    return _loop(game, state, key, until, give_orders, tally, few)


def _in_turn(give_orders: Callable[[_Playing, int], _Playing]) -> Callable[[_Playing], _Playing]:
    def both(p: _Playing) -> _Playing:
        state, _, tally = give_orders(give_orders(p, 0), 1)
        return _Playing(select(p.running, state, p.state), p.running & ~state.fault, tally)

    return both


def _loop(
    game: "MicroRTS",
    state: State,
    key: Keys,
    until: Time,
    give_orders: Callable[[_Playing], _Playing],
    tally: Any,
    few: Array | int = 0,
) -> _Playing:
    """Plays until no more than `few` games run."""

    def next_event(p: _Playing) -> _Playing:
        state, running, tally = give_orders(p)
        state = jump(game.table, state, key, running, until)
        return _Playing(state, _running(state, until), tally)

    start = _Playing(state, _running(state, until), tally)
    return lax.while_loop(lambda p: p.running.sum(dtype=jnp.int32) > few, next_event, start)


def _running(state: State, until: Time) -> Running:
    return status(state).running & (state.time < until)
