"""What search, learners and match runners need from a two-player game.

A state is a pytree of arrays whose **last** axes are the batch, which may be empty. Axes: `U`
places that a unit can act from, `A` orders that a unit can be given, `C` cells that can be claimed.
"""

import enum
import functools
import inspect
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int8, Int32

from jaxrts.backend import Function, is_tracing
from jaxrts.errors import InputError
from jaxrts.noise import Keys, words_of

if TYPE_CHECKING:
    from jaxrts.policy import DrawingPolicy, Policy

__all__ = ["BROKEN", "Catalogue", "Claims"]
"""For those who write a game. The rest that is public is in `jaxrts`."""

State = TypeVar("State")
Tree = TypeVar("Tree")
Player = Int[ArrayLike, "*#batch"]
"""0 or 1, for all games or for each."""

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
        return self.ending == int(Ending.RUNNING)


class Orders(NamedTuple):
    """One player's list of orders."""

    order: Int32[Array, "U *batch"]
    """An index below `A`, or `NO_ORDER`."""
    rank: Int32[Array, "U *batch"] | None = None
    """The place in the list, lowest first. None is the game's own order of units."""
    notes: Int32[Array, "N *batch"] | None = None
    """What the policy wants to remember. The state keeps it for the player until it is replaced."""


class Catalogue(NamedTuple):
    """What is always true of the orders on one board.

    Orders compete for two things: a cell can be claimed once, and costs share the player's funds.
    """

    cell: Int32[np.ndarray, "U A"]
    """The cell that each order claims, or -1."""
    cost: Int32[np.ndarray, " A"]
    listing: Int32[np.ndarray, " A"]
    """The orders as a unit's legal ones are listed. A search's ties go to the first."""


class Claims(NamedTuple):
    """What the orders in progress have claimed."""

    taken: Bool[Array, "C *batch"]
    funds: Int32[Array, "*batch"]
    """What they leave the player."""


class Game(Protocol[State]):
    """The rules, as a hashable pytree without leaves. Nothing changes a finished game."""

    def catalogue(self, state: State) -> Catalogue:
        """Depends only on the state's shape."""

    def status(self, state: State) -> Status:
        """Whether each game is over, why, and who won."""

    def clock(self, state: State) -> Int32[Array, "*batch"]:
        """The time, in cycles."""

    def without_limit(self, state: State) -> State:
        """The same games with no cycle limit, as a search sees them."""

    def default_policy(self) -> "Policy":
        """What plays a search's playouts unless it is given another."""

    def acting(self, state: State, player: Player) -> Bool[Array, "U *batch"]:
        """The player's units that await an order."""

    def legal(self, state: State, player: Player) -> Bool[Array, "U A *batch"]:
        """The legal orders of the acting units; each has at least one that claims nothing."""

    def claims(self, state: State, player: Player) -> Claims:
        """What a joint order must respect for `commit` to take it."""

    def resolve(self, state: State, player: Player, draws: Int32[Array, "U *batch"]) -> Orders:
        """Makes a joint order of independent legal draws, by dropping those that clash."""

    def commit(self, state: State, player: Player, orders: Orders) -> State:
        """Starts orders that are known to be legal and free of clashes, with ranks from 1 to U."""

    def advance(self, state: State, key: Keys) -> State:
        """Lets time pass, if need be, until somebody can act or the game is over."""

    def step(
        self, state: State, orders: tuple[Orders, Orders], key: Keys, seat: Player = 0
    ) -> State:
        """A match's step: any orders of player `seat` and the other, then the next event."""

    def turn(
        self, state: State, first: "Policy", second: "Policy", key: Keys, seat: Player = 0
    ) -> State:
        """`step` with what two policies choose on the same state. `first` is player `seat`."""

    def playout(self, state: State, policy: "Policy", key: Keys, cycles: ArrayLike = 100) -> State:
        """Plays both sides for `cycles`, each player seeing the orders issued before its own."""

    def playout_gradient(
        self,
        state: State,
        policy: "DrawingPolicy",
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
        """The player's prospects in [-1, 1]; NaN in a game that can have no result."""


def check_player(player: Player) -> None:
    """Refuses a player other than 0 and 1, unless its value is on a device or being traced."""
    if not isinstance(player, Array) and not np.isin(player, (0, 1)).all():
        raise InputError(f"the players are 0 and 1, not {player}")


def discounted(
    value: Float32[Array, "*batch"],
    discount: Float[ArrayLike, "*#batch"],
    cycles: Int32[Array, "*batch"],
) -> Float32[Array, "*batch"]:
    """A value that is `cycles` away, `discount` being the factor for every 10."""
    return value * discount ** (cycles.astype(jnp.float32) / 10)


def take(tree: Tree, index: Any) -> Tree:
    """Some games of a batch: every array indexed on its last axis."""
    return jax.tree.map(lambda field: field[..., index], tree)


def stack(trees: Sequence[Tree]) -> Tree:
    """States of one board size, joined along a new last batch axis."""
    return jax.tree.map(lambda *fields: jnp.stack(fields, axis=-1), *trees)


def stack_on_host(trees: Sequence[Tree]) -> Tree:
    """`stack` as NumPy arrays, so that it compiles nothing."""
    return jax.tree.map(lambda *fields: np.stack(fields, axis=-1), *trees)


def join(batches: Iterable[Tree]) -> Tree:
    """Batches end to end on their last axis, as NumPy arrays, so that it compiles nothing."""
    return jax.tree.map(lambda *fields: np.concatenate(fields, axis=-1), *batches)


def select(where: Bool[ArrayLike, "*#batch"], yes: Tree, no: Tree) -> Tree:
    """For each game, one of two states."""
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
    """Games, players and the keys' two words, with one batch axis: NumPy's, unless traced."""
    arrays: Any = jnp if is_tracing() else np
    check_player(player if isinstance(player, jax.core.Tracer) else np.asarray(player))
    player = arrays.broadcast_to(arrays.asarray(player, np.int32), batch)
    words = arrays.moveaxis(arrays.asarray(words_of(key, batch)), -1, 0)
    return jax.tree.map(
        lambda f: arrays.asarray(f).reshape(*f.shape[: f.ndim - len(batch)], math.prod(batch)),
        (state, player, words),
    )
