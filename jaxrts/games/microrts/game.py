"""`MicroRTS`: the rules of microRTS behind the `Game` protocol, on either engine."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32

from jaxrts.compute import backend, noise
from jaxrts.compute.backend import jit
from jaxrts.compute.engines import kernel_obstacle
from jaxrts.compute.noise import Keys
from jaxrts.errors import InputError
from jaxrts.game import (
    Catalogue,
    Claims,
    Ending,
    Orders,
    Player,
    Status,
    checks_player,
    repeated,
    stack,
    take,
)
from jaxrts.games.microrts import codes, engines, self_test
from jaxrts.games.microrts import orders as lists
from jaxrts.games.microrts.array_engine import methods as array_methods
from jaxrts.games.microrts.array_engine import playouts
from jaxrts.games.microrts.formats import load_map
from jaxrts.games.microrts.kernel.host import Kernel
from jaxrts.games.microrts.kernel.host import methods as kernel_methods
from jaxrts.games.microrts.maps import Map
from jaxrts.games.microrts.policies.linear import Linear
from jaxrts.games.microrts.policies.unit_logits import UnitLogits
from jaxrts.games.microrts.policies.weights import Weights, biased
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.state import NO_LIMIT, State, acting, later, status
from jaxrts.games.microrts.units import UnitTable, unit_table
from jaxrts.policy import DrawingPolicy, Policy
from jaxrts.runner.adapter import adapted

AnyOrders = Orders | Int[ArrayLike, "U *batch"]
"""`Orders`, or just their codes."""


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class MicroRTS:
    """The rules of microRTS under one unit table, as pure functions over batches of games.

    The methods share three arguments: `state` is a `State` of any batch shape; `player` and `seat`
    are 0 or 1, for all games or `[*batch]`; and `key` is `[*batch]`, one key for each game, which
    it can keep throughout. `U` is the `H * W` cells, row by row, and `A` the order codes: 65,
    unless an attack range is above 3. Nothing changes a finished game.

    Examples:
        >>> game = MicroRTS()
        >>> state = game.start("basesWorkers8x8A", batch=4)
        >>> keys = jax.random.split(jax.random.key(0), 4)
        >>> state = game.playout(state, biased(), keys, cycles=100)
        >>> state.time.tolist(), game.evaluate(state, 0).shape
        ([100, 100, 100, 100], (4,))
    """

    table: UnitTable = dataclasses.field(default_factory=unit_table)
    """The units' costs, hit points and durations; by default microRTS's first table."""
    engine: str = "auto"
    """`kernel`, `arrays`, or `auto` for the kernel wherever it can run."""

    def __post_init__(self) -> None:
        engines.check_engine(self.engine, self.table)

    @property
    def engine_in_use(self) -> str:
        """The engine that plays: `kernel` or `arrays`."""
        return engines.choose_engine(self.engine, self.table)

    @property
    def _kernel(self) -> Kernel | None:
        """The kernel, if it is in use. That depends on the caller's default device."""
        if (on_cpu := backend.on_cpu()) not in self._kernels:
            kernel = Kernel(self.table, self.engine == "kernel", is_stock=type(self) is MicroRTS)
            if (is_used := self.engine_in_use == "kernel") and not on_cpu:
                self_test.check_gpu_kernel(MicroRTS)
            self._kernels[on_cpu] = kernel if is_used else None
        return self._kernels[on_cpu]

    @functools.cached_property
    def _kernels(self) -> dict[bool, Kernel | None]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process chooses and checks its engine for itself."""
        return object.__new__, (type(self),), vars(self) | {"_kernels": {}}

    @property
    def _methods(self) -> Any:
        """The module with the engine's versions of the methods below."""
        return kernel_methods if self._kernel else array_methods

    def start(
        self, position: Map | str, batch: int | tuple[int, ...] = (), max_cycles: int = 3000
    ) -> State:
        """Makes new games on a map.

        Args:
            position: a `Map`, the name of a built-in map, or a map file.
            batch: the batch shape; by default one game, with no batch axis.
            max_cycles: the time at which a game is a draw.

        Returns:
            Equal games at time 0.
        """
        board = position if isinstance(position, Map) else load_map(position)
        return repeated(from_map(board, max_cycles), batch)

    def init(
        self,
        key: Keys,
        maps: Map | str | Sequence[Map | str] = "basesWorkers8x8A",
        max_cycles: int = 3000,
    ) -> State:
        """Makes a new game for each key. With `step` and `rewards`, it works as in pgx.

        Args:
            maps: one map, as for `start`, or several of one size, among which each key draws.
            max_cycles: the time at which a game is a draw.

        Returns:
            Games at time 0, in the keys' batch shape.

        Examples:
            >>> game, keys = MicroRTS(), jax.random.split(jax.random.key(0), 4)
            >>> state = jax.jit(jax.vmap(game.init))(keys)
            >>> wait = jnp.full((4, 2, 64), codes.NONE)
            >>> state = jax.jit(jax.vmap(game.step))(state, wait, keys)
            >>> state.time.tolist(), jax.vmap(game.rewards)(state).shape
            ([10, 10, 10, 10], (4, 2))
        """
        listed = [maps] if isinstance(maps, Map | str | os.PathLike) else maps
        starts = [self.start(own, (), max_cycles) for own in listed]
        if len({start.piece.shape for start in starts}) != 1:
            raise InputError("init takes one map, or several of one size")
        time = jnp.zeros(jax.random.key_data(key).shape[:-1], jnp.int32)
        return take(stack(starts), noise.seed(key, noise.Purpose.MAP, time) % len(starts))

    def rewards(self, state: State) -> Float32[Array, "2 *batch"]:
        """Returns each player's result, `[2, *batch]`: 1 for a win and -1 for a loss.

        It is 0 in a draw and while a game runs, and NaN in a game that can have no result. A
        finished game keeps its rewards, so mask them with `status` before adding them over time.
        """
        return _rewards(state)

    def status(self, state: State) -> Status:
        """Returns each game's `ending` and `winner`, both `[*batch]`."""
        return _status(state)

    def clock(self, state: State) -> Int32[Array, "*batch"]:
        """Returns each game's time in cycles, `[*batch]`."""
        return state.time

    def without_limit(self, state: State) -> State:
        """Returns the same games with no cycle limit, as a search sees them."""
        return state._replace(limit=jnp.full_like(state.limit, NO_LIMIT))

    def default_policy(self) -> Weights:
        """Returns RandomBiased, which plays a search's playouts unless it is given another."""
        return biased()

    @checks_player
    def acting(self, state: State, player: Player) -> Bool[Array, "U *batch"]:
        """Returns which cells, `[U, *batch]`, hold a unit of the player that awaits an order."""
        return _acting(state, player)

    @checks_player
    def legal(self, state: State, player: Player) -> Bool[Array, "U A *batch"]:
        """Returns the legal orders of the `acting` units, as a mask `[U, A, *batch]`."""
        return self._methods.legal(self.table, state, player)

    def catalogue(self, state: State) -> Catalogue:
        """Returns the cell that each order claims, `[U, A]`, and its cost, `[A]`."""
        return lists.catalogue(self.table, *state.piece.shape[:2])

    @checks_player
    def claims(self, state: State, player: Player) -> Claims:
        """Returns the cells that orders in progress have claimed, and the funds that they leave."""
        return self._methods.claims(self.table, state, player)

    @checks_player
    def resolve(self, state: State, player: Player, draws: Int32[Array, "U *batch"]) -> Orders:
        """Settles clashes between the units' independent draws, in favour of the older unit.

        Args:
            draws: `[U, *batch]`, a legal order for each acting unit.

        Returns:
            The draws, with NONE in place of those that clash.
        """
        return self._methods.resolve(self.table, state, player, draws)

    @checks_player
    def commit(self, state: State, player: Player, orders: AnyOrders) -> State:
        """Starts orders without checking them. For any other list, use `issue`.

        Args:
            orders: `[U, *batch]`, legal and free of clashes, with any ranks from 1 to `U`.

        Returns:
            The games at the same time, with the orders in progress.
        """
        return self._methods.commit(self.table, state, player, _as_orders(orders))

    @checks_player
    def issue(
        self,
        state: State,
        player: Player,
        orders: AnyOrders,
        key: Keys,
        pause: int | Int[ArrayLike, "U *batch"] = codes.PAUSE,
        *,
        interrupt: bool = False,
    ) -> State:
        """Issues any list of orders, as a match does.

        Illegal orders become NONE, and those to the opponent's units or to busy ones are ignored.

        Args:
            orders: `[U, *batch]`.
            pause: how long each NONE lasts, up to 32,767: one number, or `[U, *batch]`.
            interrupt: whether, as in Java, an order to a busy unit starts now in the old one's
                place. Pass it with all of that player's lists. Only the kernel plays such a game.

        Returns:
            The games at the same time, with the orders in progress.
        """
        orders = _as_orders(orders)
        if not interrupt:
            return self._methods.issue(self.table, state, player, orders, key, pause)
        if not self._kernel:
            obstacle = kernel_obstacle() or "this game's engine is `arrays`"
            raise InputError(f"only the kernel plays orders to busy units, and {obstacle}")
        return kernel_methods.replace(self.table, state, player, orders, key, pause)

    def cycle(self, state: State, key: Keys, cycles: Int[ArrayLike, "*#batch"] = 1) -> State:
        """Lets time pass with no new orders.

        Args:
            cycles: for all games, or `[*batch]`.

        Returns:
            The games that much later, or at their end.
        """
        return self._methods.cycle(self.table, state, key, cycles)

    def advance(self, state: State, key: Keys) -> State:
        """Returns the games at the first time, from now on, when a unit is idle or they end."""
        return self._methods.advance(self.table, state, key)

    @checks_player
    def step(
        self,
        state: State,
        orders: Sequence[AnyOrders] | Int[ArrayLike, "2 U *batch"],
        key: Keys,
        seat: Player = 0,
    ) -> State:
        """Plays one step of a match: issues both players' orders, then goes to the next event.

        Args:
            orders: those of player `seat` and those of its opponent, each `[U, *batch]`: `Orders`
                or plain arrays of order codes, as a pair or as one array `[2, U, *batch]`.

        Returns:
            The games when an order next completes, or one cycle later if a unit is left idle.
        """
        pair: Any = orders
        if (len(pair) if isinstance(pair, Sequence) else sum(jnp.shape(pair)[:1])) != 2:
            raise InputError("step takes both players' orders: a pair, or an array [2, U, *batch]")
        return self._methods.step(self.table, state, tuple(map(_as_orders, pair)), key, seat)

    @checks_player
    def turn(
        self, state: State, first: Policy, second: Policy, key: Keys, seat: Player = 0
    ) -> State:
        """Plays one `step` with the orders that two policies choose on the same state.

        Args:
            first: the policy of player `seat`.
            second: the policy of its opponent.

        Returns:
            The games at their next event.
        """
        first, second = adapted(first), adapted(second)
        both_weights = isinstance(first, Weights) and isinstance(second, Weights)
        if both_weights or (self._kernel and all(map(self._kernel.can_play, (first, second)))):
            return self._methods.turn(self.table, state, first, second, key, seat)
        return _turn_by_orders(self, state, first, second, key, seat)

    def playout(self, state: State, policy: Policy, key: Keys, cycles: ArrayLike = 100) -> State:
        """Plays both sides with one policy. Player 1 sees the orders that player 0 has just given.

        Args:
            policy: any policy; `Weights` are the fastest.
            cycles: how long to play, for all games or `[*batch]`.

        Returns:
            The games that much later, or at their end.
        """
        policy = adapted(policy)
        if self._kernel and (_draws_in_kernel(policy) or self._kernel.can_play(policy)):
            return self._kernel.playout(state, policy, key, cycles)
        return _playout(self, state, policy, key, cycles)

    def playout_gradient(
        self,
        state: State,
        policy: DrawingPolicy,
        key: Keys,
        cycles: ArrayLike,
        factor: Float32[Array, "*batch"],
    ) -> Any:
        """Computes the gradient of the log-probability of a `playout`'s draws.

        Args:
            policy: a policy whose units draw once, independently.
            cycles: as given to `playout`, with the same `key`.
            factor: `[*batch]`, what to multiply each game's gradient by.

        Returns:
            The sum over the games, as a pytree of the shape of `policy`.
        """
        playouts.check_differentiable(policy)
        if self._kernel and _draws_in_kernel(policy):
            return self._kernel.gradient(state, policy, key, cycles, factor)
        return _gradient(self, state, policy, key, cycles, factor)

    @checks_player
    def evaluate(
        self, state: State, player: Player, weights: Float[ArrayLike, "3 *#batch"] | None = None
    ) -> Float32[Array, "*batch"]:
        """Scores games for the player with microRTS's SimpleSqrtEvaluationFunction3.

        Args:
            weights: `[3]` or `[3, *batch]`, the worth of a resource in the bank, carried, and spent
                on an undamaged unit. By default 20, 10 and 40.

        Returns:
            `[*batch]`, from -1 to 1; NaN in a game that can have no result.
        """
        return self._methods.evaluate(self.table, state, player, weights)

    @checks_player
    def visible(self, state: State, player: Player) -> Bool[Array, "H W *batch"]:
        """Returns the cells within sight of the player's units, `[H, W, *batch]`."""
        return self._methods.visible(self.table, state, player)

    @checks_player
    def observe(self, state: State, player: Player) -> State:
        """Returns the games as the player sees them through fog, without the units out of sight."""
        return self._methods.observe(self.table, state, player)


_status = jit(status)


@jit
def _rewards(state: State) -> Float32[Array, "2 *batch"]:
    ending, winner = status(state)
    won = jnp.stack([winner == 0, winner == 1]).astype(jnp.float32)
    return jnp.where(ending > int(Ending.LIMIT), jnp.nan, won - won[::-1])


def _as_orders(given: AnyOrders) -> Orders:
    return given if isinstance(given, Orders) else Orders(jnp.asarray(given))


def _draws_in_kernel(policy: Policy) -> bool:
    return isinstance(policy, Weights) or type(policy) in (Linear, UnitLogits)


@jit
def _acting(state: State, player: Player) -> Bool[Array, "U *batch"]:
    return lists.flat(acting(state, player))


@jit
def _turn_by_orders(
    game: MicroRTS, state: State, first: Policy, second: Policy, key: Keys, seat: Player
) -> State:
    seat = jnp.asarray(seat)
    orders = first.act(game, state, seat, key), second.act(game, state, 1 - seat, key)
    return game.step(state, orders, key, seat)


@jit
def _playout(game: MicroRTS, state: State, policy: Policy, key: Keys, cycles: ArrayLike) -> State:
    return playouts.playout(game, state, policy, key, later(state, cycles))


@jit
def _gradient(
    game: MicroRTS, state: State, policy: DrawingPolicy, key: Keys, cycles: ArrayLike, factor: Array
) -> Any:
    return playouts.gradient(game, state, policy, key, later(state, cycles), factor)
