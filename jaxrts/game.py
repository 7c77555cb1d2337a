"""What search, learners and match runners need from a two-player game.

A state is a pytree of arrays whose **last** axes are the batch, which may be empty. Axes: `U`
places that a unit can act from, `A` orders that a unit can be given, `C` cells that can be claimed.
"""

import enum
import functools
import inspect
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int8, Int32

from jaxrts.compute.backend import Function, is_tracing
from jaxrts.compute.noise import Keys, key_data_of
from jaxrts.errors import InputError

__all__ = ["BROKEN", "Catalogue", "Claims"]
"""For those who write a game. The rest that is public is in `jaxrts`."""

State = TypeVar("State")
Tree = TypeVar("Tree")
Player = Int[ArrayLike, "*#batch"]
"""0 or 1, for all games or for each."""
AnyPolicy = Any
"""A `jaxrts.Policy`, which is itself defined in terms of `Game`."""

NO_ORDER = -1
"""Leaves a unit idle."""
BROKEN = -2
"""What a policy gives when it cannot choose. Issuing it ends the game with `Ending.FAULT`."""


class Ending(enum.IntEnum):
    """Why a game is over."""

    RUNNING = 0
    ELIMINATION = 1
    """A player is out. If both are, it is a draw."""
    LIMIT = 2
    """The cycle limit came first: a draw."""
    OVERFLOW = 3
    """A counter of the state is full. The game has no result."""
    FAULT = 4
    """A policy could not choose, for instance from NaN logits. The game has no result."""


class Status(NamedTuple):
    """Whether and how games have ended."""

    ending: Int8[Array, "*batch"]
    winner: Int8[Array, "*batch"]
    """0, 1, or -1 for nobody."""

    @property
    def running(self) -> Bool[Array, "*batch"]:
        """Whether each game goes on, shape `[*batch]`."""
        return self.ending == int(Ending.RUNNING)


class Orders(NamedTuple):
    """The orders that one player gives to its units at one moment."""

    order: Int32[Array, "U *batch"]
    """An index below `A`, or `NO_ORDER`."""
    rank: Int32[Array, "U *batch"] | None = None
    """The place in the list, lowest first. None is the game's own order of units."""
    notes: Int32[Array, "N *batch"] | None = None
    """What the policy wants to remember. The state keeps it for the player until it is replaced."""


class Catalogue(NamedTuple):
    """What each order would claim and cost on one board, whatever the position.

    Orders compete for two things: a cell can be claimed once, and costs share the player's funds.
    """

    cell: Int32[np.ndarray, "U A"]
    """The cell that each order claims, or -1."""
    cost: Int32[np.ndarray, " A"]
    listing: Int32[np.ndarray, " A"]
    """The orders as a unit's legal ones are listed. A search's ties go to the first."""


class Claims(NamedTuple):
    """The cells and funds that the orders in progress have reserved."""

    taken: Bool[Array, "C *batch"]
    funds: Int32[Array, "*batch"]
    """What they leave the player."""


class Game(Protocol[State]):
    """The rules of a two-player game, as pure functions of a batch of states.

    A game is a hashable pytree without leaves. No method changes a finished game. In all methods,
    `state` has a batch shape `[*batch]`, `key` is one `jax.random` key for each game, and `player`
    and `seat` are 0 or 1, for all games or for each.
    """

    def catalogue(self, state: State) -> Catalogue:
        """Lists what each order claims and costs. It depends only on the state's shape."""

    def status(self, state: State) -> Status:
        """Whether each game is over, why, and who won."""

    def clock(self, state: State) -> Int32[Array, "*batch"]:
        """The time, in cycles."""

    def without_limit(self, state: State) -> State:
        """The same games with no cycle limit, as a search sees them."""

    def default_policy(self) -> AnyPolicy:
        """The policy for a search's playouts, unless the search is given another."""

    def acting(self, state: State, player: Player) -> Bool[Array, "U *batch"]:
        """The player's units that await an order."""

    def legal(self, state: State, player: Player) -> Bool[Array, "U A *batch"]:
        """The legal orders of the acting units; each has at least one that claims nothing."""

    def claims(self, state: State, player: Player) -> Claims:
        """The cells and funds already reserved, which orders given to `commit` must respect."""

    def resolve(self, state: State, player: Player, draws: Int32[Array, "U *batch"]) -> Orders:
        """Makes a joint order of independent legal draws, by dropping those that clash."""

    def commit(self, state: State, player: Player, orders: Orders) -> State:
        """Starts orders that are known to be legal and free of clashes, with ranks from 1 to U."""

    def advance(self, state: State, key: Keys) -> State:
        """Lets time pass, if need be, until somebody can act or the game is over."""

    def step(
        self, state: State, orders: tuple[Orders, Orders], key: Keys, seat: Player = 0
    ) -> State:
        """Issues the orders of player `seat` and of the other, and runs to the next event."""

    def turn(
        self, state: State, first: AnyPolicy, second: AnyPolicy, key: Keys, seat: Player = 0
    ) -> State:
        """Asks both policies for orders and makes a `step`. `first` is player `seat`."""

    def playout(self, state: State, policy: AnyPolicy, key: Keys, cycles: ArrayLike = 100) -> State:
        """Plays both sides for `cycles`, each player seeing the orders issued before its own."""

    def playout_gradient(
        self,
        state: State,
        policy: AnyPolicy,
        key: Keys,
        cycles: ArrayLike,
        factor: Float32[Array, "*batch"],
    ) -> Any:
        """The sum over games of `factor` times ∇ log P(the draws of that `playout`).

        It has the shape of `policy`. Both players' draws count, those that clash included.
        """

    def evaluate(
        self, state: State, player: Player, weights: Float[ArrayLike, "F *#batch"] | None = None
    ) -> Float32[Array, "*batch"]:
        """Estimates the player's prospects in [-1, 1]; NaN in a game that can have no result."""


def kernel_of(game: Game) -> Any:
    """The game's compiled kernel, if that is the engine in use, and otherwise None.

    `jaxrts.games.microrts.kernel.host.Kernel` shows what one offers.
    """
    return getattr(game, "_kernel", None)


def check_player(player: Player) -> None:
    """Refuses a player other than 0 and 1, unless its value is on a device or being traced."""
    if not isinstance(player, Array) and not np.isin(player, (0, 1)).all():
        raise InputError(f"the players are 0 and 1, not {player}")


def discounted(
    value: Float32[Array, "*batch"],
    discount: Float[ArrayLike, "*#batch"],
    cycles: Int32[Array, "*batch"],
) -> Float32[Array, "*batch"]:
    """Discounts a value that is `cycles` away, by the factor `discount` for every 10 cycles."""
    return value * discount ** (cycles.astype(jnp.float32) / 10)


def take(tree: Tree, index: Any) -> Tree:
    """Picks some games from a batch, by indexing the last axis of every array.

    Args:
        tree: A state, or any pytree whose arrays have shape `[..., N]`.
        index: A number, a slice or an array, as NumPy takes it.

    Returns:
        The same pytree with `array[..., index]` for each array.

    Examples:
        >>> take({"bank": np.array([[5, 6, 7], [1, 2, 3]])}, 2)
        {'bank': array([7, 3])}
    """
    return jax.tree.map(lambda field: field[..., index], tree)


def stack(trees: Sequence[Tree]) -> Tree:
    """Joins states of one board size into a batch.

    Args:
        trees: `N` states, or other pytrees of one structure, with equal shapes.

    Returns:
        One pytree whose arrays have a new last axis of size `N`.
    """
    return jax.tree.map(lambda *fields: jnp.stack(fields, axis=-1), *trees)


def stack_on_host(trees: Sequence[Tree]) -> Tree:
    """`stack` as NumPy arrays, so that it compiles nothing."""
    return jax.tree.map(lambda *fields: np.stack(fields, axis=-1), *trees)


def join(batches: Iterable[Tree]) -> Tree:
    """Batches end to end on their last axis, as NumPy arrays, so that it compiles nothing."""
    return jax.tree.map(lambda *fields: np.concatenate(fields, axis=-1), *batches)


def select(where: Bool[ArrayLike, "*#batch"], yes: Tree, no: Tree) -> Tree:
    """Takes each game from `yes` where `where` is true, and otherwise from `no`."""
    return jax.tree.map(lambda a, b: jnp.where(where, a, b), yes, no)


def checks_player(method: Function) -> Function:
    """Checks a method's `player` or `seat` before `jit` hides its value."""
    names = list(inspect.signature(method).parameters)
    name = "player" if "player" in names else "seat"
    position = names.index(name)

    @functools.wraps(method)
    def checked(*args: Any, **kwargs: Any) -> Any:
        check_player(args[position] if position < len(args) else kwargs.get(name, 0))
        return method(*args, **kwargs)

    return cast(Function, checked)


def repeated(one: Tree, batch: int | tuple[int, ...]) -> Tree:
    """A batch of copies of one game."""
    shape = tuple(np.atleast_1d(batch).tolist())
    if not all(isinstance(size, int) and size > 0 for size in shape):
        raise InputError(f"the batch shape is {batch}: sizes are whole numbers from 1")

    def copies(field: np.ndarray) -> Array:
        column = field.reshape(field.shape + (1,) * len(shape))
        return jnp.asarray(np.broadcast_to(column, field.shape + shape))

    return jax.tree.map(copies, one)


def flattened(
    state: Tree, player: Player, key: Keys, batch: tuple[int, ...]
) -> tuple[Tree, Any, Any]:
    """Reshapes games, players and key data to one batch axis, as NumPy arrays unless traced."""
    arrays: Any = jnp if is_tracing() else np
    if not math.prod(batch):
        raise InputError("there is no game to search")
    for shape in map(np.shape, jax.tree.leaves(state)):
        if shape[len(shape) - len(batch) :] != batch:
            raise InputError(f"a field of the state has shape {shape}, in a batch of shape {batch}")
    check_player(player if isinstance(player, jax.core.Tracer) else np.asarray(player))
    player = arrays.broadcast_to(arrays.asarray(player, np.int32), batch)
    key_data = arrays.moveaxis(arrays.asarray(key_data_of(key, batch)), -1, 0)
    return jax.tree.map(
        lambda f: arrays.asarray(f).reshape(*f.shape[: f.ndim - len(batch)], math.prod(batch)),
        (state, player, key_data),
    )
