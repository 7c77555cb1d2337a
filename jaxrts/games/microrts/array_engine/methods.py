"""The methods of `MicroRTS` on the array engine. That class says what each does."""

import functools
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, Int32

from jaxrts.compute import loops
from jaxrts.compute.backend import jit
from jaxrts.compute.noise import Keys
from jaxrts.game import Claims, Orders, Player
from jaxrts.games.grid import barrier, union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts import orders as lists
from jaxrts.games.microrts.arrays import claims as claiming
from jaxrts.games.microrts.arrays import evaluate as evaluation
from jaxrts.games.microrts.arrays import fog
from jaxrts.games.microrts.arrays import issue as issuing
from jaxrts.games.microrts.arrays.choose import choose
from jaxrts.games.microrts.arrays.cycle import jump
from jaxrts.games.microrts.arrays.legal import dense, legal_orders
from jaxrts.games.microrts.policies.weights import Weights, draw_rules_of
from jaxrts.games.microrts.state import State, acting, idle, later, status, with_fault, with_notes
from jaxrts.games.microrts.units import UnitTable

_compiled = functools.partial(jit, static_argnums=0)

evaluate = _compiled(evaluation.evaluate)
visible = _compiled(fog.visible)
observe = _compiled(fog.observe)


@_compiled
def legal(table: UnitTable, state: State, player: Player) -> Bool[Array, "U A *batch"]:
    units = acting(state, player)
    return lists.flat(dense(legal_orders(table, state, units), units))


@_compiled
def claims(table: UnitTable, state: State, player: Player) -> Claims:
    own = codes.of_player(claiming.free_funds(table, state), player)
    return Claims(lists.flat(claiming.claimed_cells(state.order)), own)


@_compiled
def resolve(
    table: UnitTable, state: State, player: Player, draws: Int32[Array, "U *batch"]
) -> Orders:
    drawn, broken = lists.to_codes(state, draws, acting(state, player))
    funds = claiming.free_funds(table, state)
    drawn = claiming.unless_overclaimed(drawn, funds)
    standing = claiming.resolve(table, state, drawn, funds, blind=False)
    return lists.or_broken(lists.to_orders(standing), broken)


@_compiled
def commit(table: UnitTable, state: State, player: Player, orders: Orders) -> State:
    order, broken = lists.to_codes(state, orders.order, acting(state, player))
    place, span = lists.places(state, orders.rank, order, trusted=True)
    span = jnp.where(union(order != codes.IDLE), span, 0)
    state = with_notes(state, player, orders.notes)
    return with_fault(issuing.start(table, state, order, place, span), broken)


@_compiled
def issue(
    table: UnitTable,
    state: State,
    player: Player,
    orders: Orders,
    key: Keys,
    pause: int | Int[ArrayLike, "U *batch"],
) -> State:
    order, broken = lists.to_codes(state, orders.order, acting(state, player))
    place, span = lists.places(state, orders.rank, order, trusted=False)
    span = jnp.where(union(order != codes.IDLE), span, 0)
    wait = lists.on_board(state, jnp.asarray(pause)) if jnp.ndim(pause) else jnp.asarray(pause)
    state = with_notes(state, player, orders.notes)
    return with_fault(issuing.submit(table, state, order, place, span, key, wait), broken)


@_compiled
def cycle(table: UnitTable, state: State, key: Keys, cycles: Int[ArrayLike, "*#batch"]) -> State:
    until = later(state, cycles)
    return _jump_while(table, state, key, lambda state: state.time < until, until, asking=False)


@_compiled
def advance(table: UnitTable, state: State, key: Keys) -> State:
    return _jump_while(table, state, key, lambda state: ~union(idle(state)), None, asking=True)


@_compiled
def step(
    table: UnitTable, state: State, orders: tuple[Orders, Orders], key: Keys, seat: Player
) -> State:
    seat = jnp.asarray(seat)
    (a, broken_a), (b, broken_b) = (
        lists.to_codes(state, own.order, acting(state, player))
        for own, player in zip(orders, (seat, 1 - seat), strict=True)
    )
    (place_a, span_a), (place_b, span_b) = (
        lists.places(state, own.rank, order, trusted=False)
        for own, order in zip(orders, (a, b), strict=True)
    )
    after_player_0 = jnp.where(seat == 0, span_a, span_b).astype(jnp.uint16)
    place = jnp.where(codes.belongs(state.piece, seat), place_a, place_b)
    place += codes.by_owner(state.piece, (np.uint16(0), after_player_0))
    span = jnp.where(status(state).running, span_a + span_b, 0)
    state = with_notes(with_notes(state, seat, orders[0].notes), 1 - seat, orders[1].notes)
    state = issuing.submit(table, state, jnp.minimum(a, b), place, span, key)
    state = with_fault(state, broken_a | broken_b)
    return jump(table, state, key, status(state).running, state.limit)


@_compiled
def turn(
    table: UnitTable, state: State, first: Weights, second: Weights, key: Keys, seat: Player
) -> State:
    """Plays a turn between two `Weights`, which draw in one pass over the board."""
    unusable = first.unusable(state) | second.unusable(state)
    state = with_fault(state, unusable & status(state).running)
    running = barrier(status(state).running)
    draw_rules = draw_rules_of(state, first, second, seat)
    order = choose(table, state, idle(state) & running, draw_rules, key, blind=True).standing
    state = issuing.start_by_age(table, state, order, running)
    state = issuing.cancel_clashes(table, state, order != codes.IDLE, key)
    return jump(table, state, key, running, state.limit)


def _jump_while(
    table: UnitTable,
    state: State,
    key: Keys,
    goes_on: Callable[[State], Array],
    until: Array | None,
    asking: bool,
) -> State:
    """Jumps each running game from event to event while `goes_on`, up to `until` or its limit."""

    def marked(state: State) -> tuple[State, Array]:
        return state, status(state).running & goes_on(state)

    def next_event(carry: tuple[State, Array]) -> tuple[State, Array]:
        state, moving = carry
        end = state.limit if until is None else until
        return marked(jump(table, state, key, moving, end, asking))

    return loops.while_any(lambda carry: carry[1], next_event, marked(state), passes=2)[0]
