"""The state of a batch of games, and whether they are over.

Axes: `H` rows (y), `W` columns (x), then any batch shape, which may be empty.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, Int8, Int16, Int32, UInt8, UInt16

from jaxrts.errors import InputError
from jaxrts.game import Ending, Player, Status
from jaxrts.games.grid import Where, barrier, total, union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.maps import Map, Unit
from jaxrts.games.microrts.units import Kind

MAX_AGE = 32_766
MAX_RANK = 65_534
MAX_CYCLES = 1_000_000_000
NO_LIMIT = 2 * MAX_CYCLES
NOTES = 3
KEEPS_PLACES = -(2**30)
"""The `last_rank` of a game in which busy units may be given orders. Only the kernel plays it.

Such an order keeps the old one's place, so `rank` then numbers all orders in progress.
"""


_KINDS = tuple(Kind)
_MOST_SHOWN = 8


class State(NamedTuple):
    """A batch of microRTS games: a pytree of arrays, each with the batch on its last axes."""

    piece: UInt8[Array, "H W *batch"]
    """What stands on the cell; `kind` and `owner` decode it."""
    hp: Int16[Array, "H W *batch"]
    """The unit's hit points."""
    load: Int[Array, "H W *batch"]
    """What a unit carries, or what is left of minerals: 16-bit, or 32 for a pile above 32,767."""
    age: UInt16[Array, "H W *batch"]
    """The unit's place in order of creation, from 1."""
    order: UInt8[Array, "H W *batch"]
    """The order in progress, or 255."""
    wait: Int16[Array, "H W *batch"]
    """Cycles until the order completes; 0 without one."""
    rank: UInt16[Array, "H W *batch"]
    """The order's place among those issued in its cycle, from 1; 0 without one."""
    bank: Int32[Array, "2 *batch"]
    """Each player's resources."""
    time: Int32[Array, "*batch"]
    """The cycles played."""
    limit: Int32[Array, "*batch"]
    """The time at which the game is a draw."""
    last_age: Int32[Array, "*batch"]
    """The `age` of the newest unit."""
    last_rank: Int32[Array, "*batch"]
    """A bound on the ranks given out in this cycle."""
    cancel_old: Bool[Array, "*batch"]
    """Whether conflict strategy 3 next cancels the old order rather than the new."""
    fault: Bool[Array, "*batch"]
    """Whether a policy has failed to choose."""
    unseen: UInt8[Array, "*batch"]
    """In a view through fog, the owner's bit of an opponent that is still in the game; else 0."""
    notes: Int32[Array, "2 N *batch"]
    """What each player's policy has asked to remember. The rules never read it."""

    @property
    def kind(self) -> Int8[Array, "H W *batch"]:
        """The `Kind` of the unit on each cell, or -1."""
        kind = codes.kind_of(self.piece).astype(jnp.int8)
        return jnp.where(kind < codes.EMPTY, kind, -1)

    @property
    def owner(self) -> Int8[Array, "H W *batch"]:
        """0 or 1 at a player's unit, and -1 elsewhere."""
        return (self.piece >> 4).astype(jnp.int8) - 1

    @property
    def wall(self) -> Where:
        """Whether each cell is a wall."""
        return self.piece == codes.WALL

    def _repr_png_(self) -> bytes | None:
        """Shows a notebook the first few games, if the fields are concrete arrays."""
        from jaxrts.games.microrts import picture  # Pillow is slow to import.

        concrete = np.ndarray | np.generic | jax.Array
        if not all(isinstance(f, concrete) and not isinstance(f, jax.core.Tracer) for f in self):
            return None
        state, batch, boards = jax.device_get(self), self.time.shape, []
        for number in range(min(math.prod(batch), _MOST_SHOWN)):
            one = State._make(field[(..., *np.unravel_index(number, batch))] for field in state)
            boards.append(picture.board(to_map(one), int(one.time), 256 if batch else 320))
        return picture.png(picture.side_by_side(boards)) if boards else None


def idle(state: State) -> Where:
    """The players' units that have no order."""
    return codes.is_owned(state.piece) & (state.order == codes.IDLE)


def acting(state: State, player: Player) -> Where:
    """The player's idle units, in the games that are not over."""
    side = barrier(jnp.where(status(state).running, codes.owner_bit(player), np.uint8(0)))
    return barrier((state.order == codes.IDLE) & (state.piece & side != 0))


def status(state: State) -> Status:
    """Whether each game is over, why, and who won."""
    owners = union(state.piece & codes.OWNED) | state.unseen
    overflowed = (state.last_age > MAX_AGE) | (state.last_rank > MAX_RANK)
    ending = jnp.where(state.time >= state.limit, np.int8(Ending.LIMIT), np.int8(Ending.RUNNING))
    ending = jnp.where(owners != codes.OWNED, np.int8(Ending.ELIMINATION), ending)
    ending = jnp.where(overflowed, np.int8(Ending.OVERFLOW), ending)
    ending = jnp.where(state.fault, np.int8(Ending.FAULT), ending)
    survivor = (owners >> 4).astype(jnp.int8) - 1
    return Status(ending, jnp.where(ending == int(Ending.ELIMINATION), survivor, -1))


def later(state: State, cycles: ArrayLike) -> Int32[Array, "*batch"]:
    """The time after `cycles`, or the limit if that comes first."""
    return state.time + jnp.clip(cycles, 0, state.limit - state.time).astype(jnp.int32)


def with_fault(state: State, where: Bool[Array, "*batch"]) -> State:
    """The games, with a fault in those marked."""
    return state._replace(fault=state.fault | where)


def with_notes(state: State, player: Player, notes: Int32[Array, "N *batch"] | None) -> State:
    """Replaces the player's notes, in the games that are not over."""
    if notes is None:
        return state
    replaced = own_notes(state, player) & status(state).running
    return state._replace(notes=jnp.where(replaced, check_notes(state, notes), state.notes))


def check_notes(state: State, notes: Array) -> Int32[Array, "N *batch"]:
    """One player's notes as 32-bit integers, if their shape fits the games."""
    if notes.shape != state.notes.shape[1:]:
        raise InputError(f"notes have shape {state.notes.shape[1:]}, not {notes.shape}")
    return notes.astype(jnp.int32)


def own_notes(state: State, player: Player) -> Bool[Array, "2 1 *#batch"]:
    """A mask of the player's part of `notes`."""
    return jnp.arange(2).reshape(2, *[1] * (state.notes.ndim - 1)) == player


def player_totals(piece: Array, values: Array, bound: int) -> Int32[Array, "2 *batch"]:
    """Each player's sum of `values`, which lie between 0 and `bound`, over its units."""
    bits = np.array([codes.PLAYER_0, codes.PLAYER_1], np.uint8)
    owned = piece[:, :, None] & bits.reshape(2, *[1] * (piece.ndim - 2)) != 0
    return total(jnp.where(owned, values[:, :, None], 0), bound)


def check_single(state: State) -> None:
    """Refuses a batch where one game is needed."""
    if state.time.shape:
        raise InputError(
            f"expected one game, not a batch of shape {state.time.shape}: "
            "pick one with jaxrts.take(state, index)"
        )


def units_of(state: State) -> tuple[Unit, ...]:
    """One game's units, oldest first."""
    piece, hp, load, age = map(np.asarray, (state.piece, state.hp, state.load, state.age))
    y, x = np.divmod(np.flatnonzero(age != 0), age.shape[1])
    by_age = np.argsort(age[y, x])
    y, x = y[by_age], x[by_age]
    kinds = [_KINDS[kind] for kind in (piece[y, x] & 0xF).tolist()]
    fields = (piece[y, x] >> 4).astype(np.int8) - 1, x, y, hp[y, x], load[y, x]
    return tuple(map(Unit, kinds, *(field.tolist() for field in fields)))


def to_map(state: State) -> Map:
    """Converts one game to a `Map`, to save, print or edit.

    Args:
        state: one game, outside `jit`.

    Returns:
        Its units, walls and banks, without its orders in progress.
    """
    check_single(state)
    piece, (first, second) = np.asarray(state.piece), np.asarray(state.bank).tolist()
    walls = frozenset((x, y) for y, x in np.argwhere(piece == codes.WALL).tolist())
    height, width = piece.shape
    return Map(width, height, units_of(state), (first, second), walls)
