"""Playouts, and the gradient of the log-probability of their draws."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32

from jaxrts.compute import backend, loops, noise
from jaxrts.compute.noise import Keys
from jaxrts.compute.parameters import added, zeroed
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, Game, Orders, Player, select, take
from jaxrts.games import waves
from jaxrts.games.microrts.arrays import claims, issue
from jaxrts.games.microrts.arrays.choose import choose
from jaxrts.games.microrts.arrays.draw import verb_residual
from jaxrts.games.microrts.arrays.legal import dense, legal_orders
from jaxrts.games.microrts.orders import flat, to_codes
from jaxrts.games.microrts.policies.linear import Linear
from jaxrts.games.microrts.policies.unit_logits import UnitLogits
from jaxrts.games.microrts.policies.weights import Weights, draw_rules_of
from jaxrts.games.microrts.state import State, idle, status, with_fault
from jaxrts.games.microrts.units import UnitTable
from jaxrts.policy import DrawingPolicy, Policy

Running = Bool[Array, "*batch"]
Time = Int32[Array, "*batch"]


class Rules(Game[State], Protocol):
    """What playouts need of `MicroRTS` beyond the `Game` protocol."""

    @property
    def table(self) -> UnitTable: ...

    @property
    def _methods(self) -> Any: ...

    def issue(self, state: State, player: Player, orders: Orders, key: Keys) -> State: ...


class _Playing(NamedTuple):
    state: State
    running: Running
    tally: Any


def playout(game: Rules, state: State, policy: Policy, key: Keys, until: Time) -> State:
    """Plays both sides with `policy` up to the time `until`."""
    if isinstance(policy, Weights) and waves.pays(state, state.time.shape):
        return _in_waves(game, state, policy, key, until)
    if isinstance(policy, Weights):
        return _by_weights(game, state, policy, key, until, None).state
    if type(policy) is Linear:
        return _by_features(game, state, policy, key, until, None).state
    if type(policy) is UnitLogits:
        return _by_units(game, state, policy, key, until, None).state

    def give_orders(p: _Playing, player: int) -> _Playing:
        orders = policy.act(game, p.state, player, key)
        return p._replace(state=game.issue(p.state, player, orders, key))

    return _loop(game, state, key, until, _both_players(give_orders), None).state


def check_differentiable(policy: Policy) -> None:
    """Refuses a policy whose draws have no gradient."""
    if not isinstance(policy, DrawingPolicy) or (isinstance(policy, Weights) and policy.redraw):
        raise InputError("only a policy whose units draw once, independently, has a gradient")


def gradient(
    game: Rules,
    state: State,
    policy: DrawingPolicy,
    key: Keys,
    until: Time,
    factor: Float32[Array, "*batch"],
) -> Any:
    """Plays the same playouts again, summing `factor` times the gradient of log P(draws)."""
    if isinstance(policy, Weights):
        logs, back = jax.vjp(lambda policy: policy.logs(state), policy)
        return back(factor * _by_weights(game, state, policy, key, until, 0 * logs).tally)[0]
    if type(policy) is Linear:
        each, back = jax.vjp(lambda policy: policy.spread(state), policy)
        tally = _by_features(game, state, policy, key, until, jnp.zeros_like(each)).tally
        return back(factor * tally)[0]
    if type(policy) is UnitLogits:
        return _by_units(game, state, policy, key, until, factor).tally

    def give_orders(p: _Playing, player: int) -> _Playing:
        _, back, draws = jax.vjp(
            lambda policy: policy.scored_draws(game, p.state, player, key), policy, has_aux=True
        )
        (step,) = back(jnp.where(p.running, factor, 0))
        state = game.issue(p.state, player, game.resolve(p.state, player, draws), key)
        return _Playing(state, p.running, added(p.tally, step))

    return _loop(game, state, key, until, _both_players(give_orders), zeroed(policy)).tally


def _in_waves(game: Rules, state: State, policy: Weights, key: Keys, until: Time) -> State:
    """Plays a wide batch as narrow ones, which a CPU's cache holds."""
    each = policy.spread(state), noise.key_data_of(key, until.shape).T, until

    def play(part: State, index: Array, few: Array) -> tuple[State, Running]:
        values, key_data, end = take(each, index)
        own = Weights(values, policy.redraw)
        return _by_weights(game, part, own, noise.keys_from(key_data.T), end, None, few)[:2]

    return waves.in_waves(play, state, len(until))


def _by_weights(
    game: Rules,
    state: State,
    policy: Weights,
    key: Keys,
    until: Time,
    tally: Array | None,
    few: Array | int = 0,
) -> _Playing:
    """Plays out with both players drawing at once. A `tally` sums the log-weights' gradient."""
    draw_rules = draw_rules_of(state, policy, policy)

    def give_orders(p: _Playing) -> _Playing:
        acting = idle(p.state) & p.running
        choice = choose(game.table, p.state, acting, draw_rules, key, blind=False)
        state = issue.start_by_age(game.table, p.state, choice.standing, p.running)
        if tally is None:
            return p._replace(state=state)
        step = verb_residual(choice.legal, draw_rules.weights[0], choice.drawn)
        return _Playing(state, p.running, p.tally + step)

    state = with_fault(state, policy.unusable(state) & _running(state, until))
    return _loop(game, state, key, until, give_orders, tally, few)


def _by_features(
    game: Rules, state: State, policy: Linear, key: Keys, until: Time, tally: Array | None
) -> _Playing:
    """`_by_weights` for a linear policy. A `tally` sums the gradient for each game's weights."""
    table, weights = game.table, policy.spread(state)

    def give_orders(p: _Playing) -> _Playing:
        legal = _legal_for_both(table, p)

        def scored(weights: Array) -> tuple[Array, Array]:
            score, draws = Linear(weights).draws_among(game, p.state, legal, key)
            return score.sum(), draws

        if tally is None:
            _, draws = scored(weights)
        else:
            step, draws = jax.grad(scored, has_aux=True)(weights)
            p = p._replace(tally=p.tally + jnp.where(p.running, step, 0))
        return _start_draws(table, p, draws)

    state = with_fault(state, policy.unusable(state) & _running(state, until))
    return _loop(game, state, key, until, give_orders, tally)


def _by_units(
    game: Rules, state: State, policy: UnitLogits, key: Keys, until: Time, factor: Array | None
) -> _Playing:
    """`_by_weights` for a `UnitLogits`. With a `factor`, the tally is the gradient's sum."""

    def give_orders(p: _Playing) -> _Playing:
        def scored(policy: UnitLogits) -> tuple[Array, Array]:
            return policy._draws_among(game, p.state, _legal_for_both(game.table, p), key)

        if factor is None:
            _, draws = scored(policy)
        else:
            _, back, draws = jax.vjp(scored, policy, has_aux=True)
            p = p._replace(tally=added(p.tally, back(jnp.where(p.running, factor, 0))[0]))
        broken = (draws == BROKEN).any(axis=0)
        p = _Playing(with_fault(p.state, broken), p.running & ~broken, p.tally)
        return _start_draws(game.table, p, draws)

    return _loop(game, state, key, until, give_orders, None if factor is None else zeroed(policy))


def _legal_for_both(table: UnitTable, p: _Playing) -> Bool[Array, "U A *batch"]:
    acting = idle(p.state) & p.running
    return flat(dense(legal_orders(table, p.state, acting), acting))


def _start_draws(table: UnitTable, p: _Playing, draws: Int32[Array, "U *batch"]) -> _Playing:
    """Starts both players' draws, player 0's first, with NONE for those that clash."""
    funds, (drawn, _) = (
        claims.free_funds(table, p.state),
        to_codes(p.state, draws, idle(p.state) & p.running),
    )
    drawn = claims.unless_overclaimed(drawn, funds)
    standing = claims.resolve(table, p.state, drawn, funds, blind=False)
    return p._replace(state=issue.start_by_age(table, p.state, standing, p.running))


def _both_players(
    give_orders: Callable[[_Playing, int], _Playing],
) -> Callable[[_Playing], _Playing]:
    def both(p: _Playing) -> _Playing:
        state, _, tally = give_orders(give_orders(p, 0), 1)
        return _Playing(select(p.running, state, p.state), p.running & ~state.fault, tally)

    return both


def _loop(
    game: Rules,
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
        state = game._methods.jump(game.table, state, key, running, until)
        return _Playing(state, _running(state, until), tally)

    start = _Playing(state, _running(state, until), tally)
    if not backend.on_cpu() and (tally is None or isinstance(tally, Array)):
        return loops.while_any(lambda p: p.running, next_event, start, passes=5)
    return lax.while_loop(lambda p: p.running.sum(dtype=jnp.int32) > few, next_event, start)


def _running(state: State, until: Time) -> Running:
    return status(state).running & (state.time < until)
