"""The state of a batch of games, and whether they are over.

Axes: `H` rows (y), `W` columns (x), then any batch shape, which may be empty.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int8, Int16, Int32, UInt8, UInt16

from jaxrts.errors import InputError
from jaxrts.game import Ending, Player, Status
from jaxrts.games.grid import Where, fence, total, union
from jaxrts.games.microrts import codes

MAX_AGE = 32_766
MAX_RANK = 65_534
MAX_CYCLES = 1_000_000_000
NOTES = 3


class State(NamedTuple):
    """Games of microRTS: one array for each field, over the cells, with the batch last."""

    piece: UInt8[Array, "H W *batch"]
    """What stands on the cell; `kind` and `owner` decode it."""
    hp: Int16[Array, "H W *batch"]
    load: Int16[Array, "H W *batch"]
    """What a unit carries, or what is left of minerals."""
    age: UInt16[Array, "H W *batch"]
    """The unit's place in order of creation, from 1."""
    order: UInt8[Array, "H W *batch"]
    """The order in progress, or 255."""
    wait: Int16[Array, "H W *batch"]
    """Cycles until the order completes; 0 without one."""
    rank: UInt16[Array, "H W *batch"]
    """The order's place among those issued in its cycle, from 1; 0 without one."""
    bank: Int32[Array, "2 *batch"]
    time: Int32[Array, "*batch"]
    limit: Int32[Array, "*batch"]
    """The time at which the game is a draw."""
    last_age: Int32[Array, "*batch"]
    last_rank: Int32[Array, "*batch"]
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
        return self.piece == codes.WALL

    def _repr_png_(self) -> bytes | None:
        from jaxrts.games.microrts import picture  # Which imports this module.

        return picture.of_state(self)


def idle(state: State) -> Where:
    """The players' units that have no order."""
    return codes.is_owned(state.piece) & (state.order == codes.IDLE)


def acting(state: State, player: Player) -> Where:
    """The player's idle units, in the games that are not over."""
    side = fence(jnp.where(status(state).running, codes.owner_bit(player), np.uint8(0)))
    return fence((state.order == codes.IDLE) & (state.piece & side != 0))


def status(state: State) -> Status:
    owners = union(state.piece & codes.OWNED) | state.unseen
    overflowed = (state.last_age > MAX_AGE) | (state.last_rank > MAX_RANK)
    ending = jnp.where(state.time >= state.limit, np.int8(Ending.LIMIT), np.int8(Ending.RUNNING))
    ending = jnp.where(owners != codes.OWNED, np.int8(Ending.ELIMINATION), ending)
    ending = jnp.where(overflowed, np.int8(Ending.OVERFLOW), ending)
    ending = jnp.where(state.fault, np.int8(Ending.FAULT), ending)
    survivor = (owners >> 4).astype(jnp.int8) - 1
    return Status(ending, jnp.where(ending == int(Ending.ELIMINATION), survivor, -1))


def spoiled(state: State, where: Bool[Array, "*batch"]) -> State:
    """The games, with a fault in those marked."""
    return state._replace(fault=state.fault | where)


def noted(state: State, player: Player, notes: Int32[Array, "N *batch"] | None) -> State:
    """The games that are not over, with the player's notes replaced."""
    if notes is None:
        return state
    if notes.shape != state.notes.shape[1:]:
        raise InputError(f"notes have shape {state.notes.shape[1:]}, not {notes.shape}")
    replaced = own_notes(state, player) & status(state).running
    return state._replace(notes=jnp.where(replaced, notes.astype(jnp.int32), state.notes))


def own_notes(state: State, player: Player) -> Bool[Array, "2 1 *#batch"]:
    return jnp.arange(2).reshape(2, *[1] * (state.notes.ndim - 1)) == player


def player_totals(piece: Array, values: Array, bound: int) -> Int32[Array, "2 *batch"]:
    """Each player's sum of `values`, which lie between 0 and `bound`, over its units."""
    bits = np.array([codes.PLAYER_0, codes.PLAYER_1], np.uint8)
    owned = piece[:, :, None] & bits.reshape(2, *[1] * (piece.ndim - 2)) != 0
    return total(jnp.where(owned, values[:, :, None], 0), bound)
