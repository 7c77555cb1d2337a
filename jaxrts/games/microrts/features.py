"""The library of features of a unit and one of its orders, and the arithmetic of a policy on them.

Both engines compute logits as 32-bit integers, and their exponentials from one table. So the order
of a sum, a fused multiply-add or another `exp` cannot change a draw.
"""

import enum
import itertools
import math

import numpy as np

from jaxrts.games.microrts.units import MAKES, MOBILE, PRODUCTS, Kind, Verb

NEAR = 4
"""The most steps to something that counts as near."""
MOST_COUNTED = 8
"""Where the features that count stop."""


class Feature(enum.IntEnum):
    """The features of an order, as positions on the axis `F` of `order_features`.

    `linear` takes their names in lower case, and docs/policies.md defines them. Each belongs to the
    verb that heads its run, and is 0 for the orders of other verbs.
    """

    NONE = 0
    WAIT_NEAR_ENEMY = enum.auto()
    WAIT_IN_REACH = enum.auto()
    WAIT_IN_AMBUSH = enum.auto()

    MOVE = enum.auto()
    MOVE_LOADED = enum.auto()
    MOVE_CLASHES = enum.auto()
    TOWARD_ENEMY = enum.auto()
    AWAY_FROM_ENEMY = enum.auto()
    TOWARD_NEAR_ENEMY = enum.auto()
    AWAY_FROM_NEAR_ENEMY = enum.auto()
    TOWARD_WEAKER_ENEMY = enum.auto()
    TOWARD_ENEMY_BUILDING = enum.auto()
    TOWARD_MINERALS = enum.auto()
    AWAY_FROM_MINERALS = enum.auto()
    TOWARD_BASE = enum.auto()
    AWAY_FROM_BASE = enum.auto()
    FETCH = enum.auto()
    FETCH_NEAR = enum.auto()
    FETCH_AS_OLDEST = enum.auto()
    DELIVER = enum.auto()
    INTO_REACH = enum.auto()
    INTO_DEADLY_REACH = enum.auto()
    OUT_OF_REACH = enum.auto()
    INTO_RANGE = enum.auto()
    FIRST_STRIKE = enum.auto()
    CROWDING = enum.auto()
    CRAMPED = enum.auto()

    HARVEST = enum.auto()
    HARVEST_NEAR_ENEMY = enum.auto()

    RETURN_LOAD = enum.auto()

    PRODUCE = enum.auto()
    MAKE_BASE = enum.auto()
    MAKE_BARRACKS = enum.auto()
    MAKE_WORKER = enum.auto()
    MAKE_LIGHT = enum.auto()
    MAKE_HEAVY = enum.auto()
    MAKE_RANGED = enum.auto()
    PRODUCT_COUNT = enum.auto()
    FIRST_PRODUCT = enum.auto()
    WORKERS_FOR_BARRACKS = enum.auto()
    SPARE_FUNDS = enum.auto()
    ENEMY_DISTANCE = enum.auto()
    PRODUCE_WHEN_WEAKER = enum.auto()
    PRODUCE_CLASHES = enum.auto()
    PLACE_TOWARD_ENEMY = enum.auto()
    PLACE_TOWARD_MINERALS = enum.auto()
    PLACE_CRAMPED = enum.auto()

    ATTACK = enum.auto()
    ATTACK_BASE = enum.auto()
    ATTACK_BARRACKS = enum.auto()
    ATTACK_WORKER = enum.auto()
    ATTACK_LIGHT = enum.auto()
    ATTACK_HEAVY = enum.auto()
    ATTACK_RANGED = enum.auto()
    KILLS = enum.auto()
    TARGET_WOUNDED = enum.auto()
    TARGET_ESCAPES = enum.auto()
    TARGET_THREATENS = enum.auto()
    TARGET_UNDER_ATTACK = enum.auto()


VERB_FEATURES = (
    Feature.NONE,
    Feature.MOVE,
    Feature.HARVEST,
    Feature.RETURN_LOAD,
    Feature.PRODUCE,
    Feature.ATTACK,
)
"""By `Verb`: the feature that is 1 for all of its orders."""
FEATURES_OF = {
    verb: tuple(map(Feature, range(first, end)))
    for verb, (first, end) in zip(
        Verb, itertools.pairwise([*VERB_FEATURES, len(Feature)]), strict=True
    )
}


def _types_by_feature() -> dict[Feature, tuple[Kind, ...]]:
    worker = (Kind.WORKER,)
    by_verb = PRODUCTS, MOBILE, worker, worker, tuple(sorted(MAKES)), MOBILE
    types = {feature: by_verb[verb] for verb in Verb for feature in FEATURES_OF[verb]}
    types[Feature.WAIT_IN_AMBUSH] = MOBILE
    types[Feature.MOVE_LOADED] = types[Feature.DELIVER] = worker
    types[Feature.FETCH] = types[Feature.FETCH_NEAR] = types[Feature.FETCH_AS_OLDEST] = worker
    types[Feature.WORKERS_FOR_BARRACKS] = worker
    for maker, products in MAKES.items():
        types |= {Feature(Feature.PRODUCE + product): (maker,) for product in products}
    return types


TYPES_OF = _types_by_feature()
"""The types of unit for which each feature can be other than 0."""
ENTRIES = tuple((feature, kind) for feature in Feature for kind in TYPES_OF[feature])
"""What each weight of a linear policy is for."""
ENTRY_AT = np.full((len(Kind), len(Feature)), len(ENTRIES), np.int32)
"""By kind and feature: the place in `ENTRIES`, or its length where there is none."""
for _place, (_feature, _kind) in enumerate(ENTRIES):
    ENTRY_AT[_kind, _feature] = _place

MAX_WEIGHT = 30
"""An order's features add up to 42 at most, so with such weights its logit fits 32 bits."""
FRACTION_BITS = 20
"""An integer logit is a logarithm to base 2, with this many bits after the point."""
SPARE_BITS = 4
TO_FIXED = np.float32(2 ** (FRACTION_BITS + SPARE_BITS) / math.log(2))
"""A weight times this is truncated, and then `SPARE_BITS` are rounded off."""
TO_BASE_2 = np.float32(2**FRACTION_BITS / math.log(2))
"""The same with no spare bits, for logits that come as floats."""
STEP_BITS = 10
REST_BITS = FRACTION_BITS - STEP_BITS
MANTISSAS = np.round((2 ** np.linspace(0, 1, 2**STEP_BITS + 1) - 1) * 2**23).astype(np.int32)
"""The mantissas of the floats 2 ** x, for x from 0 to 1 in equal steps, to interpolate between."""
RISES = np.diff(MANTISSAS)
LEAST_EXPONENT = -64
"""No legal order weighs less than about 2 to this power of its unit's best."""
