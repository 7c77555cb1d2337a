"""SimpleSqrtEvaluationFunction3, rounded exactly as the array engine rounds it."""

import math

import numpy as np

from jaxrts.compute.scalar.bits import float_bits, float_of, quotient, sort, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import F32
from jaxrts.games.microrts.arrays.evaluate import WEIGHTS
from jaxrts.games.microrts.kernel.model import (
    DEAD,
    RESOURCE,
    Game,
    belongs,
    coordinates,
    has_result,
)

BANK_WORTH, LOAD_WORTH, ARMY_WORTH = map(np.float32, WEIGHTS)
_ZERO = np.float32(0)


@scalar
def assets(game: Game) -> tuple[int, int, F32, F32]:
    """What each player's units carry, and then what each one's army is worth."""
    loads = armies = oversized = 0  # Player 1's sum is the upper half.
    for slot in range(game.slots):
        unit = game.units[slot]
        if unit.piece == RESOURCE:
            continue
        traits, shift = game.rules.traits[unit.piece & ~DEAD], unit.piece & 32
        counts = unit.piece < DEAD
        loads += where(counts, unit.load, 0) << shift
        armies += where(counts & (unit.hp >= traits.hp), traits.cost, 0) << shift
        oversized |= counts & (unit.hp >= 2 * traits.hp)
    if oversized:
        return loads & 0xFFFFFFFF, loads >> 32, _folded_army(game, 0), _folded_army(game, 1)
    return (
        loads & 0xFFFFFFFF,
        loads >> 32,
        np.float32(armies & 0xFFFFFFFF),
        np.float32(armies >> 32),
    )


@scalar
def evaluate(game: Game, player: int, bank: F32, load: F32, army: F32) -> F32:
    """The player's prospects under these three weights; NaN in a game that has no result."""
    if not (has_result(game) and bank >= 0 and load >= 0 and army >= 0):
        return np.float32(np.nan)
    load_0, load_1, army_0, army_1 = assets(game)
    zero = bank * np.float32(game.bank[0]) + load * np.float32(load_0) + army * army_0
    one = bank * np.float32(game.bank[1]) + load * np.float32(load_1) + army * army_1
    zero, one = zero if game.alive[0] else _ZERO, one if game.alive[1] else _ZERO
    if zero + one == 0:
        return np.float32(0.5)
    return np.float32(2) * (one if player else zero) / (zero + one) - np.float32(1)


@scalar
def _folded_army(game: Game, player: int) -> F32:
    """An army with units above twice their full health, whose worth is no whole number.

    The sum is nested as `grid.fold` nests it: down the columns, and then across.
    """
    count = 0
    for slot in range(game.slots):
        unit = game.units[slot]
        if belongs(unit, player):
            traits, (x, y) = game.rules.traits[unit.piece], coordinates(unit.cell)
            worth = np.float32(traits.cost) * math.sqrt(np.float32(quotient(unit.hp, traits.hp)))
            place = _fold_place(x, game.width) << 8 | _fold_place(y, game.height)
            game.keys[count] = place << 32 | float_bits(worth)
            count += 1
    sort(game.keys, count)
    for _ in range(4):
        merged = 0
        for i in range(count):
            place, worth = game.keys[i] >> 36, float_of(game.keys[i])
            if merged and game.keys[merged - 1] >> 32 == place:
                merged -= 1
                worth += float_of(game.keys[merged])
            game.keys[merged] = place << 32 | float_bits(worth)
            merged += 1
        count = merged
    return float_of(game.keys[0]) if count else _ZERO


@inline
def _fold_place(at: int, size: int) -> int:
    """Four bits for the coordinate's place in its slice, above four for the slice."""
    length = 1 if size <= 16 else size + 7 >> 3
    return (at - length * quotient(at, length)) << 4 | quotient(at, length)
