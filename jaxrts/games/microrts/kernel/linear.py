"""Drawing orders by a linear policy, and the gradient of a draw's log-probability."""

import numpy as np

from jaxrts.compute.noise import Purpose
from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import lowest_bit, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import F32, I32, Span, fill, part, view
from jaxrts.compute.scalar.vectors import (
    Vector,
    four,
    four_of,
    greatest,
    larger,
    looked_up,
    put_four,
    widened,
)
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.features import (
    ENTRIES,
    ENTRY_AT,
    FRACTION_BITS,
    LEAST_EXPONENT,
    MANTISSAS,
    MAX_WEIGHT,
    REST_BITS,
    RISES,
    SPARE_BITS,
    STEP_BITS,
    TO_FIXED,
    Feature,
)
from jaxrts.games.microrts.kernel.draw import NONE
from jaxrts.games.microrts.kernel.features import ALL_FEATURES, describe, survey
from jaxrts.games.microrts.kernel.legal import affordable
from jaxrts.games.microrts.kernel.model import (
    FEATURES,
    GROUPS_AT_ONCE,
    Agent,
    Game,
    OrderGroup,
    Unit,
    number_of,
)

WEIGHTS = len(ENTRIES)
_ENTRIES = np.array(ENTRIES, np.int64)
_ILLEGAL = -(2**31)
_ZERO, _ONE = np.float32(0), np.float32(1)


@scalar
def read_weights(agent: Agent) -> bool:
    """Turns the agent's parameters into integers. False if any is NaN or too large."""
    given, agent.features = view(agent.parameters, np.float32), 0
    fill(agent.feature_weights, 0)
    for entry in range(WEIGHTS):
        if not abs(given[entry]) <= MAX_WEIGHT:
            return False
        feature, kind = _ENTRIES[entry, 0], _ENTRIES[entry, 1]
        fixed = int(given[entry] * TO_FIXED) + (1 << SPARE_BITS - 1) >> SPARE_BITS
        agent.feature_weights[FEATURES * kind + feature] = fixed
        agent.features |= (fixed != 0) << feature
    return True


@inline
def add_logits(game: Game, agent: Agent, unit: Unit, wanted: int, first: int) -> int:
    """`describe`, which also finds the orders' logits."""
    end, tops = describe(game, unit, wanted, first), four(_ILLEGAL)
    weights = part(agent.feature_weights, FEATURES * (unit.piece & 7), FEATURES)
    for i in range(first, end - 1):
        group, logits = game.groups[i], four(0)
        features, group.last = group.features & agent.features, end - 1
        while features:
            feature = lowest_bit(features)
            logits = logits + widened(group.values[feature]) * weights[feature]
            features &= features - 1
        put_four(group.logits, logits)
        tops = larger(tops, (logits - _ILLEGAL & _mask(group.legal)) + _ILLEGAL)
    last = game.groups[end - 1]  # NONE is one order with few features, so vectors would not pay.
    logit = weights[Feature.NONE.value] + _term(last, weights, Feature.WAIT_NEAR_ENEMY.value)
    logit += _term(last, weights, Feature.WAIT_IN_REACH.value)
    logit += _term(last, weights, Feature.WAIT_IN_AMBUSH.value)
    put_four(last.logits, four(logit))
    last.last, last.top = end - 1, max(greatest(tops), logit) >> FRACTION_BITS
    return end


@inline
def _term(group: OrderGroup, weights: Span[I32], feature: int) -> int:
    return group.values[feature] * weights[feature]


@inline
def share_out(game: Game, count: int) -> None:
    """Gives the orders of the first groups their shares, and adds those up by verb and by unit."""
    for i in range(count):
        group = game.groups[i]
        bits = _power_bits(four_of(group.logits), game.groups[group.last].top)
        put_four(group.shares, bits & _mask(group.legal))
    verb, mass, total, earlier = NONE, _ZERO, _ZERO, _ZERO
    for i in range(count):
        group = game.groups[i]
        if group.verb != verb:
            earlier, mass = total if verb != NONE else _ZERO, _ZERO
        verb, shares, group.before = group.verb, group.shares, mass
        group.mass = mass = mass + shares[0] + shares[1] + shares[2] + shares[3]
        group.total = total = earlier + mass


@inline
def _mask(legal: int) -> Vector:
    return four(0) - widened(legal)


@inline
def _power_bits(logits: Vector, top: int) -> Vector:
    """The bits of the floats 2 ** (logit - top), with 19 significant ones."""
    step, rest = logits >> REST_BITS & (1 << STEP_BITS) - 1, logits & (1 << REST_BITS) - 1
    mantissa = looked_up(MANTISSAS, step) + (looked_up(RISES, step) * rest >> REST_BITS)
    exponent = larger((logits >> FRACTION_BITS) - top, four(LEAST_EXPONENT))
    return (exponent + 127 << 23) + (mantissa + 16 & -32)


@scalar
def draw_choices(game: Game, agent: Agent, first: int, key: int, tally: Span[F32]) -> None:
    """Draws an order for each NONE of `list_idle` from `first` on. A `tally` gains the gradient.

    Several units go through each stage together, so that the processor can overlap their work.
    """
    seed, count = noise.seed(key, Purpose.DRAW.value, game.time), 0
    wanted = ALL_FEATURES if len(tally) else agent.features
    survey(game, wanted)
    for i in range(first, game.chosen):
        unit = game.units[game.choices[i].slot]
        traits = game.rules.traits[unit.piece]
        if traits.walks | affordable(game, traits, game.bank[unit.piece >> 5]):
            end = add_logits(game, agent, unit, wanted, count)
            last = game.groups[end - 1]
            last.choice, last.dice = i, noise.bits(seed, number_of(unit.cell))
            count = end if end > count + 1 else count  # With only NONE, it has nothing to draw.
        if count >= GROUPS_AT_ONCE or i == game.chosen - 1:
            share_out(game, count)
            _draw(game, count)
            if len(tally):
                _add_gradient(game, count, tally)
            count = 0


@inline
def _draw(game: Game, count: int) -> None:
    """As six weights do, each unit draws a verb, and then with further bits one of its orders.

    The groups go backwards, so the earliest that reaches past both points has the last word.
    """
    verb, order, of_verb, up_to_verb = -1, codes.NONE, _ZERO, _ZERO
    for i in range(count - 1, -1, -1):
        group = game.groups[i]
        last, shares = game.groups[group.last], group.shares
        if group.verb == NONE:
            verb, order = NONE, codes.NONE
            continue
        if group.verb != verb:
            verb, of_verb, up_to_verb = group.verb, group.mass, group.total
        more = (last.dice * noise.GOLDEN & noise.LOW_HALF) >> 10 << 10
        point, first = noise.unit_interval(more) * of_verb, group.before + shares[0]
        second = first + shares[1]
        lane = (first <= point) + (second <= point) + (second + shares[2] <= point)
        is_drawn = (noise.unit_interval(last.dice) * last.total < up_to_verb) & (point < group.mass)
        order = where(is_drawn, group.orders >> 8 * lane & 255, order)
        game.choices[last.choice].order = order


@scalar
def _add_gradient(game: Game, count: int, tally: Span[F32]) -> None:
    """Adds the features of each order that was drawn, and takes away their expectation."""
    for i in range(count):
        group = game.groups[i]
        last = game.groups[group.last]
        choice, scale = game.choices[last.choice], _ONE / last.total
        kind, drawn = game.units[choice.slot].piece & 7, choice.order
        a, b = _residual(group, 0, drawn, scale), _residual(group, 1, drawn, scale)
        c, d = _residual(group, 2, drawn, scale), _residual(group, 3, drawn, scale)
        features = group.features
        while features:
            feature = lowest_bit(features)
            values, entry = group.values[feature], ENTRY_AT[kind, feature]
            if entry < WEIGHTS:
                low = a * np.float32(values & 255) + b * np.float32(values >> 8 & 255)
                high = c * np.float32(values >> 16 & 255) + d * np.float32(values >> 24 & 255)
                tally[entry] += low + high
            features &= features - 1


@inline
def _residual(group: OrderGroup, lane: int, drawn: int, scale: F32) -> F32:
    is_drawn = (group.orders >> 8 * lane & 255 == drawn) & (group.shares[lane] > 0)
    return np.float32(is_drawn) - group.shares[lane] * scale
