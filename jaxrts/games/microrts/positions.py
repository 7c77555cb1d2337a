"""The state in which a game starts on a map."""

import numpy as np

from jaxrts.errors import InputError
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.maps import Map
from jaxrts.games.microrts.state import MAX_CYCLES, NOTES, State
from jaxrts.games.microrts.units import MAX_AMOUNT


def from_map(position: Map, max_cycles: int = 3000) -> State:
    """Makes one game at time 0, as NumPy arrays. `load` is 32-bit only if a pile needs that."""
    if not isinstance(max_cycles, int | np.integer) or not 1 <= max_cycles <= MAX_CYCLES:
        raise InputError(f"the cycle limit is {max_cycles}: the range is 1 to {MAX_CYCLES:,}")
    shape = position.height, position.width
    piece = np.full(shape, codes.EMPTY, np.uint8)
    hp, age = np.zeros(shape, np.int16), np.zeros(shape, np.uint16)
    rich = any(unit.load > MAX_AMOUNT for unit in position.units)
    load = np.zeros(shape, np.int32 if rich else np.int16)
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
