"""microRTS behind the game protocol."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32

from jaxrts.backend import jit
from jaxrts.game import Catalogue, Claims, Orders, Player, Status, checks_player, repeated
from jaxrts.games.grid import fence, union
from jaxrts.games.microrts import claims, codes, fog, issue, playouts
from jaxrts.games.microrts import orders as lists
from jaxrts.games.microrts.choose import choose
from jaxrts.games.microrts.cycle import jump
from jaxrts.games.microrts.evaluate import evaluate
from jaxrts.games.microrts.formats import load_map
from jaxrts.games.microrts.legal import dense, legal_orders
from jaxrts.games.microrts.maps import Map
from jaxrts.games.microrts.policies import Weights, biased, tastes_of
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.state import (
    MAX_CYCLES,
    State,
    acting,
    idle,
    noted,
    spoiled,
    status,
)
from jaxrts.games.microrts.units import UnitTable, unit_table
from jaxrts.noise import Keys
from jaxrts.policy import DrawingPolicy, Policy


class _Playing(NamedTuple):
    state: State
    running: Bool[Array, "*batch"]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class MicroRTS:
    """The rules under one unit table. `jaxrts.Game` describes the protocol's methods.

    `U` is the `H * W` cells, row by row, and `A` the 65 orders of `codes`. Every `key` has the
    batch's shape, and a game can keep its key throughout.
    """

    table: UnitTable = dataclasses.field(default_factory=unit_table)

    def start(
        self, position: Map | str, batch: int | tuple[int, ...] = (), max_cycles: int = 3000
    ) -> State:
        """Games at time 0 on a `Map`, a built-in map or a map file."""
        board = position if isinstance(position, Map) else load_map(position)
        return repeated(from_map(board, max_cycles), batch)

    @jit
    def status(self, state: State) -> Status:
        return status(state)

    def clock(self, state: State) -> Int32[Array, "*batch"]:
        return state.time

    def without_limit(self, state: State) -> State:
        return state._replace(limit=jnp.full_like(state.limit, 2 * MAX_CYCLES))

    def default_policy(self) -> Weights:
        return biased()

    @checks_player
    @jit
    def acting(self, state: State, player: Player) -> Bool[Array, "U *batch"]:
        return lists.flat(acting(state, player))

    @checks_player
    @jit
    def legal(self, state: State, player: Player) -> Bool[Array, "U A *batch"]:
        units = acting(state, player)
        return lists.flat(dense(legal_orders(self.table, state, units), units))

    def catalogue(self, state: State) -> Catalogue:
        return lists.catalogue(self.table, *state.piece.shape[:2])

    @checks_player
    @jit
    def claims(self, state: State, player: Player) -> Claims:
        own = codes.of_player(claims.free_funds(self.table, state), player)
        return Claims(lists.flat(claims.claimed_cells(state.order)), own)

    @checks_player
    @jit
    def resolve(self, state: State, player: Player, draws: Int32[Array, "U *batch"]) -> Orders:
        drawn, broken = lists.to_codes(state, draws, acting(state, player))
        funds = claims.free_funds(self.table, state)
        drawn = claims.unless_overclaimed(drawn, funds)
        standing = claims.resolve(self.table, state, drawn, funds, blind=False)
        return lists.or_broken(lists.to_orders(standing), broken)

    @checks_player
    @jit
    def commit(self, state: State, player: Player, orders: Orders) -> State:
        order, broken = lists.to_codes(state, orders.order, acting(state, player))
        place, span = lists.places(state, orders.rank, order, trusted=True)
        span = jnp.where(union(order != codes.IDLE), span, 0)
        state = noted(state, player, orders.notes)
        return spoiled(issue.start(self.table, state, order, place, span), broken)

    @checks_player
    @jit
    def issue(
        self,
        state: State,
        player: Player,
        orders: Orders,
        key: Keys,
        pause: int | Int[ArrayLike, "U *batch"] = codes.PAUSE,
    ) -> State:
        """Issues any list, as a match does. `pause` is how long each NONE lasts, to 32,767.

        Orders to busy units and to the opponent's are ignored. Illegal ones become NONE.
        """
        order, broken = lists.to_codes(state, orders.order, acting(state, player))
        place, span = lists.places(state, orders.rank, order, trusted=False)
        span = jnp.where(union(order != codes.IDLE), span, 0)
        wait = lists.on_board(state, jnp.asarray(pause)) if jnp.ndim(pause) else jnp.asarray(pause)
        state = noted(state, player, orders.notes)
        return spoiled(issue.submit(self.table, state, order, place, span, key, wait), broken)

    @jit
    def cycle(self, state: State, key: Keys, cycles: Int[ArrayLike, "*#batch"] = 1) -> State:
        """Lets `cycles` pass with no new orders, or fewer if the game ends."""
        until = _later(state, cycles)

        def going(state: State) -> _Playing:
            return _Playing(state, status(state).running & (state.time < until))

        def next_event(p: _Playing) -> _Playing:
            return going(jump(self.table, p.state, key, p.running, until, asking=False))

        return lax.while_loop(_any_running, next_event, going(state)).state

    @jit
    def advance(self, state: State, key: Keys) -> State:
        def going(state: State) -> _Playing:
            return _Playing(state, status(state).running & ~union(idle(state)))

        def next_event(p: _Playing) -> _Playing:
            return going(jump(self.table, p.state, key, p.running, p.state.limit))

        return lax.while_loop(_any_running, next_event, going(state)).state

    @checks_player
    @jit
    def step(
        self, state: State, orders: tuple[Orders, Orders], key: Keys, seat: Player = 0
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
        state = noted(noted(state, seat, orders[0].notes), 1 - seat, orders[1].notes)
        state = issue.submit(self.table, state, jnp.minimum(a, b), place, span, key)
        state = spoiled(state, broken_a | broken_b)
        return jump(self.table, state, key, status(state).running, state.limit)

    @checks_player
    @jit
    def turn(
        self, state: State, first: Policy, second: Policy, key: Keys, seat: Player = 0
    ) -> State:
        if isinstance(first, Weights) and isinstance(second, Weights):
            unusable = first.unusable(state) | second.unusable(state)
            state = spoiled(state, unusable & status(state).running)
            running = fence(status(state).running)
            tastes = tastes_of(state, first, second, seat)
            order = choose(
                self.table, state, idle(state) & running, tastes, key, blind=True
            ).standing
            state = issue.start_by_age(self.table, state, order, running)
            state = issue.cancel_clashes(self.table, state, order != codes.IDLE, key)
            return jump(self.table, state, key, running, state.limit)
        seat = jnp.asarray(seat)
        a, b = first.act(self, state, seat, key), second.act(self, state, 1 - seat, key)
        return self.step(state, (a, b), key, seat)

    @jit
    def playout(self, state: State, policy: Policy, key: Keys, cycles: ArrayLike = 100) -> State:
        return playouts.playout(self, state, policy, key, _later(state, cycles))

    @jit
    def playout_gradient(
        self,
        state: State,
        policy: DrawingPolicy,
        key: Keys,
        cycles: ArrayLike,
        factor: Float32[Array, "*batch"],
    ) -> Any:
        return playouts.gradient(self, state, policy, key, _later(state, cycles), factor)

    @checks_player
    @jit
    def evaluate(
        self, state: State, player: Player, weights: Float[ArrayLike, "3 *#batch"] | None = None
    ) -> Float32[Array, "*batch"]:
        return evaluate(self.table, state, player, weights)

    @checks_player
    @jit
    def visible(self, state: State, player: Player) -> Bool[Array, "H W *batch"]:
        """The cells within sight of the player's units."""
        return fog.visible(self.table, state, player)

    @checks_player
    @jit
    def observe(self, state: State, player: Player) -> State:
        """The games as the player sees them through fog: without the units out of its sight."""
        return fog.observe(self.table, state, player)


def _any_running(p: _Playing) -> Bool[Array, ""]:
    return p.running.any()


def _later(state: State, cycles: ArrayLike) -> Int32[Array, "*batch"]:
    return state.time + jnp.clip(cycles, 0, state.limit - state.time).astype(jnp.int32)
