"""Reading a unit table, which is data, into the kernel's look-up tables."""

import numpy as np

from jaxrts.compute.scalar.bits import lowest_bit
from jaxrts.compute.scalar.functions import scalar
from jaxrts.compute.scalar.memory import I32, U8, Span, Struct, fill, view
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.model import (
    BASE,
    BASE_0,
    FREE,
    IS_BUILDING,
    IS_SHOOTER,
    IS_WORKER,
    KINDS,
    MINERALS,
    STRIDE,
    WORKER,
    Rules,
    Traits,
)
from jaxrts.games.microrts.units import MAX_COST

EACH_WAY = 0x01010101
"""Repeats a byte for each direction."""

_ATTACKS = np.array([(code, *offset) for code, offset in codes.ATTACKS.items()], np.int64)


class _Type(Struct):
    """The fields of `UnitType`, and a bit for each kind that the type makes."""

    cost: I32
    hp: I32
    min_damage: I32
    max_damage: I32
    attack_range: I32
    build_time: I32
    move_time: I32
    attack_time: I32
    harvest_time: I32
    harvest_amount: I32
    sight: I32
    makes: I32


@scalar
def read_table(rules: Rules, table: Span[U8]) -> None:
    """The table is a `_Type` for each kind, the conflict strategy, and the number of orders."""
    types, words = view(table, _Type), view(table, np.int32)
    fill(view(rules, np.uint8), 0)
    rules.conflict, rules.orders = words[len(words) - 2], words[len(words) - 1]
    for i in range(len(rules.attacks)):
        rules.attacks[i] = _ATTACKS[i, 0]
        rules.offset[_ATTACKS[i, 0]] = _ATTACKS[i, 2] * STRIDE + _ATTACKS[i, 1]
    for order in range(codes.ATTACK):
        rules.offset[order] = rules.offset[codes.ATTACK + (order & 3)]
    rules.traits[0].look = rules.tags[0] = MINERALS
    for kind in range(BASE, KINDS):
        for way in range(4):
            rules.cost[4 * kind + way] = types[kind].cost
        for funds in range(types[kind].cost, MAX_COST + 1):
            rules.covered[funds] |= 1 << kind
        for player in range(2):
            piece = codes.PLAYER_0 << player | kind
            traits = rules.traits[piece]
            _read_traits(traits, types[kind], kind, player)
            role = IS_BUILDING * (kind < WORKER) | IS_WORKER * (kind == WORKER)
            rules.tags[piece] = traits.look | role | IS_SHOOTER * (traits.reach > 1)
            rules.reach = max(rules.reach, traits.reach)
        for order in range(codes.MOST_ORDERS):
            rules.duration[kind << 8 | order] = max(_duration(types, kind, order), 1)
    for mask in range(128):
        rest = mask
        for n in range(4):
            rules.nth_bit[4 * mask + n] = lowest_bit(rest) & 7
            rest &= rest - 1


@scalar
def _read_traits(traits: Traits, numbers: _Type, kind: int, player: int) -> None:
    traits.look = codes.PLAYER_0 << player | (BASE_0 << player if kind == BASE else 0)
    traits.makes, traits.sight = numbers.makes, numbers.sight
    traits.cost, traits.hp = numbers.cost, numbers.hp
    if kind == WORKER:
        traits.work[0], traits.work[1] = MINERALS * EACH_WAY, (BASE_0 << player) * EACH_WAY
        traits.harvest = numbers.harvest_amount
    if kind >= WORKER:
        traits.enemies, traits.walks = (codes.PLAYER_1 >> player) * EACH_WAY, FREE * EACH_WAY
        traits.damage = numbers.min_damage
        traits.outcomes = numbers.max_damage - numbers.min_damage + 1
        traits.reach = reach = numbers.attack_range
        for i in range(len(_ATTACKS)):
            dx, dy = _ATTACKS[i, 1], _ATTACKS[i, 2]
            traits.targets += dx * dx + dy * dy <= reach * reach


@scalar
def _duration(types: Span[_Type], kind: int, order: int) -> int:
    if order >= codes.ATTACK:
        return codes.PAUSE if order == codes.NONE else types[kind].attack_time
    if order < codes.PRODUCE or order >= codes.RETURN:
        return types[kind].move_time
    return types[kind].harvest_time if order >= codes.HARVEST else types[order >> 2].build_time
