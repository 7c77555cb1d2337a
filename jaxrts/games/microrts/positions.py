"""Between `Map`s, which people and files hold, and states."""

import numpy as np

from jaxrts.errors import InputError
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.maps import Map, Unit
from jaxrts.games.microrts.state import MAX_CYCLES, NOTES, State
from jaxrts.games.microrts.units import Kind

_KINDS = tuple(Kind)


def from_map(position: Map, max_cycles: int = 3000) -> State:
    """One game at time 0, as NumPy arrays."""
    if not isinstance(max_cycles, int | np.integer) or not 1 <= max_cycles <= MAX_CYCLES:
        raise InputError(f"the cycle limit is {max_cycles}: the range is 1 to {MAX_CYCLES:,}")
    shape = position.height, position.width
    piece = np.full(shape, codes.EMPTY, np.uint8)
    hp, load, age = np.zeros(shape, np.int16), np.zeros(shape, np.int16), np.zeros(shape, np.uint16)
    for x, y in position.walls:
        piece[y, x] = codes.WALL
    for number, unit in enumerate(position.units, 1):
        at = unit.y, unit.x
        piece[at] = unit.kind | (0, codes.PLAYER_0, codes.PLAYER_1)[unit.owner + 1]
        hp[at], load[at], age[at] = unit.hp, unit.load, number
    fields = {
        "piece": piece,
        "hp": hp,
        "load": load,
        "age": age,
        "order": np.full(shape, codes.IDLE, np.uint8),
        "wait": np.zeros(shape, np.int16),
        "rank": np.zeros(shape, np.uint16),
        "bank": np.array(position.banks, np.int32),
        "time": np.zeros((), np.int32),
        "limit": np.array(max_cycles, np.int32),
        "last_age": np.array(len(position.units), np.int32),
        "last_rank": np.zeros((), np.int32),
        "cancel_old": np.zeros((), bool),
        "fault": np.zeros((), bool),
        "unseen": np.zeros((), np.uint8),
        "notes": np.zeros((2, NOTES), np.int32),
    }
    return State(**fields)  # type: ignore[arg-type]


def check_single(state: State) -> None:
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
    """One game's units, walls and banks, without its orders in progress."""
    check_single(state)
    piece, (first, second) = np.asarray(state.piece), np.asarray(state.bank).tolist()
    walls = frozenset((x, y) for y, x in np.argwhere(piece == codes.WALL).tolist())
    height, width = piece.shape
    return Map(width, height, units_of(state), (first, second), walls)
