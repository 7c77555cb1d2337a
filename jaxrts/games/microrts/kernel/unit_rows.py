"""One acting unit and a user's function: writing its view, and drawing by the logits."""

import numpy as np

from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import lowest_bit
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import F32, I16, I32, I64, U8, Span, Struct, copy, fill, part
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.features import (
    FRACTION_BITS,
    MANTISSAS,
    REST_BITS,
    RISES,
    STEP_BITS,
    TO_BASE_2,
)
from jaxrts.games.microrts.kernel.features import ALL_FEATURES, describe
from jaxrts.games.microrts.kernel.model import FEATURES, FREE, OCCUPIED, STRIDE, Game, Unit
from jaxrts.games.microrts.unit_views import FEATURE_ROWS, FIELDS, LEAST_POWER, MOST_LOAD, ROWS

_TABLE = FEATURE_ROWS * FEATURES
_LEAST = np.float32(LEAST_POWER << FRACTION_BITS)
_INFINITY = np.float32(np.inf)


class Views(Struct):
    """The fields of `unit_views.Rows`, flat."""

    radius: I64
    around: Span[I16]
    bank: Span[I32]
    features: Span[U8]


@scalar
def write(game: Game, unit: Unit, views: Views, row: int) -> None:
    """Writes the unit's view. With features, the position must have been surveyed."""
    radius, player, at = views.radius, unit.piece >> 5, 0
    area = (2 * radius + 1) * (2 * radius + 1)
    around = part(views.around, row * FIELDS * area, FIELDS * area)
    for dy in range(-radius, radius + 1):
        for cell in range(unit.cell + dy * STRIDE - radius, unit.cell + dy * STRIDE + radius + 1):
            look = game.board[cell]
            piece, hp, load, order = codes.WALL - (look & FREE), 0, 0, codes.IDLE
            if look & OCCUPIED:
                there = game.units[game.slot_at[cell]]
                piece, hp, load, order = there.piece, there.hp, there.load, there.order
            around[at], around[area + at] = piece, hp
            around[2 * area + at], around[3 * area + at] = min(load, MOST_LOAD), order
            at += 1
    views.bank[2 * row], views.bank[2 * row + 1] = game.bank[player], game.bank[1 - player]
    if len(views.features):
        _write_features(game, unit, part(views.features, row * _TABLE, _TABLE))


@inline
def _write_features(game: Game, unit: Unit, table: Span[U8]) -> None:
    fill(table, 0)
    for i in range(describe(game, unit, ALL_FEATURES, 0)):
        group = game.groups[i]
        legal = group.legal
        while legal:
            shift, features = lowest_bit(legal), group.features
            order = group.orders >> shift & 255
            first = FEATURES * (order & 3 if order < codes.FAR_ATTACK else FEATURE_ROWS - 1)
            while features:
                feature = lowest_bit(features)
                value = group.values[feature] >> shift & 255
                table[first + feature] = max(table[first + feature], value)
                features &= features - 1
            legal &= legal - 1


@scalar
def repeat_first(views: Views, used: int) -> None:
    """Copies the first row over the unused ones: the function may give NaN for anything else."""
    size = FIELDS * (2 * views.radius + 1) * (2 * views.radius + 1)
    table = _TABLE if len(views.features) else 0
    for row in range(used if used else ROWS, ROWS):
        copy(part(views.around, row * size, size), views.around, size)
        copy(part(views.bank, 2 * row, 2), views.bank, 2)
        copy(part(views.features, row * table, table), views.features, table)


@inline
def share_out(logits: Span[F32], legal: Span[U8], shares: Span[I32]) -> int:
    """Gives each legal order an integer share, and returns their sum: 0 after a NaN or +inf."""
    top, total = -_INFINITY, 0
    for i in range(len(legal)):
        if not logits[legal[i]] < _INFINITY:
            return 0
        top = max(top, logits[legal[i]])
    for i in range(len(legal)):
        fixed = int(max((logits[legal[i]] - top) * TO_BASE_2, _LEAST)) if top > -_INFINITY else 0
        step, rest = fixed >> REST_BITS & (1 << STEP_BITS) - 1, fixed & (1 << REST_BITS) - 1
        mantissa = MANTISSAS[step] + (RISES[step] * rest >> REST_BITS)
        shares[i] = (1 << 23) + mantissa >> -(fixed >> FRACTION_BITS)
        total += shares[i]
    return total


@inline
def draw(legal: Span[U8], shares: Span[I32], total: int, dice: int) -> int:
    point = min(int(noise.unit_interval(dice) * np.float32(total)), total - 1)
    passed = 0
    for i in range(len(legal)):
        point -= shares[i]
        passed += point >= 0
    return legal[passed]
