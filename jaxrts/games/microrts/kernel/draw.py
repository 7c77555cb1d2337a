"""Drawing one unit's order by six weights, and the gradient of that draw's log-probability."""

import numpy as np

from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import count_bits, float_bits, float_of, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import F32, Span
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.legal import (
    FREE_WAYS,
    NEIGHBOURS,
    affordable,
    count_shots,
    directions,
    nth_shot,
    surroundings,
)
from jaxrts.games.microrts.kernel.model import Game, Unit, number_of
from jaxrts.games.microrts.units import Verb

NONE, MOVE, HARVEST, RETURN, PRODUCE, ATTACK = map(int, Verb)
VERBS = len(Verb)
_ONE, _LEAST, _NEGLIGIBLE = ((127 + exponent) << 23 for exponent in (0, -64, -100))
_SMALLEST_NORMAL = np.float32(2.0**-126)


@scalar
def make_usable(weights: Span[F32], given: Span[F32]) -> bool:
    """Scales and rounds weights as the array engine does. False if any is negative or infinite."""
    top, sound = 0, True
    for verb in range(VERBS):
        sound &= 0 <= given[verb] < np.inf
        top = max(top, float_bits(given[verb]) & 0x7F800000)
    for verb in range(VERBS):
        scaled = _NEGLIGIBLE
        if sound and given[verb] >= _SMALLEST_NORMAL:
            scaled = max(float_bits(given[verb]) - top + _ONE - (1 << 23), _LEAST)
        weights[verb] = float_of(scaled + 16 >> 5 << 5)
    return sound


@inline
def draw(game: Game, unit: Unit, around: int, funds: int, weights: Span[F32], seed: int) -> int:
    """One order that is legal with these `surroundings` and funds: a verb, then one of its orders.

    Most units can only move or wait. Their paths branch off early, where a wrong guess costs least.
    """
    cell, rules, loaded = unit.cell, game.rules, unit.load > 0
    traits = rules.traits[unit.piece]
    free, work, near = around & FREE_WAYS, around & traits.work[loaded], around & traits.enemies
    products = affordable(game, traits, funds)
    if traits.walks | products == 0:
        return codes.NONE
    dice, moves = noise.bits(seed, number_of(cell)), count_bits(around & traits.walks)
    more = dice * noise.GOLDEN & noise.LOW_HALF
    if work | near | products | (traits.targets > NEIGHBOURS) == 0:
        to_move = np.float32(moves) * weights[MOVE]
        way = rules.nth_bit[4 * directions(free) + noise.below(more, moves)]
        return where(
            noise.unit_interval(dice) * (to_move + weights[NONE]) < to_move, way, codes.NONE
        )
    ways, jobs, close = count_bits(free), count_bits(work), count_bits(near)
    attacks, makes = close, ways * count_bits(products)
    if traits.targets > NEIGHBOURS:
        attacks += count_shots(game, traits, cell)
    to_attack = np.float32(attacks) * weights[ATTACK]
    to_work = to_attack + np.float32(jobs) * weights[HARVEST + loaded]
    to_produce = to_work + np.float32(makes) * weights[PRODUCE]
    to_move = to_produce + np.float32(moves) * weights[MOVE]
    point = noise.unit_interval(dice) * (to_move + weights[NONE])
    if point >= to_produce:
        way = rules.nth_bit[4 * directions(free) + noise.below(more, moves)]
        return where(point < to_move, way, codes.NONE)
    if point < to_attack:
        pick = noise.below(more, attacks)
        if pick >= close:
            return nth_shot(game, traits, cell, pick - close)
        return codes.ATTACK + rules.nth_bit[4 * directions(near) + pick]
    if point < to_work:
        way = rules.nth_bit[4 * directions(work) + noise.below(more, jobs)]
        return codes.HARVEST + 4 * loaded + way
    pick = noise.below(more, makes)
    nth = (pick >= ways) + (pick >= 2 * ways)
    way = rules.nth_bit[4 * directions(free) + pick - nth * ways]
    return 4 * rules.nth_bit[4 * products + nth] + way


@scalar
def add_gradient(game: Game, unit: Unit, drawn: int, weights: Span[F32], tally: Span[F32]) -> None:
    """Adds 1 for the verb that was drawn, and takes away each verb's probability."""
    traits, around = game.rules.traits[unit.piece], surroundings(game, unit.cell)
    products, job = affordable(game, traits, game.bank[unit.piece >> 5]), HARVEST + (unit.load > 0)
    attacks = count_bits(around & traits.enemies)
    if traits.targets > NEIGHBOURS:
        attacks += count_shots(game, traits, unit.cell)
    attack = np.float32(attacks) * weights[ATTACK]
    work = np.float32(count_bits(around & traits.work[unit.load > 0])) * weights[job]
    produce = np.float32(count_bits(around & FREE_WAYS) * count_bits(products)) * weights[PRODUCE]
    move = np.float32(count_bits(around & traits.walks)) * weights[MOVE]
    scale = np.float32(1) / (weights[NONE] + move + work + produce + attack)
    tally[NONE] -= weights[NONE] * scale
    tally[MOVE] -= move * scale
    tally[job] -= work * scale
    tally[PRODUCE] -= produce * scale
    tally[ATTACK] -= attack * scale
    tally[codes.ALL_VERBS[drawn]] += np.float32(1)
