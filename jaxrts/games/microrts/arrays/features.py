"""The features of every unit's orders, as planes. Only those of legal orders mean anything.

A feature's array has the axes of its verb's orders first, as `orders_of` gives them, or broadcasts
to that shape. Each cell's features are for the player that owns it. An enemy that is moving counts
where it is going, except as the target of an attack.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int16, Shaped

from jaxrts.games.directions import DIRECTIONS, STEPS, Offset
from jaxrts.games.grid import Bytes, Plane, Where, barrier, either, lookup, opposite
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays import claims
from jaxrts.games.microrts.features import FEATURES_OF, MOST_COUNTED, NEAR, Feature
from jaxrts.games.microrts.orders import NEVER
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import MOBILE, PRODUCTS, Kind, UnitTable, Verb

Features = dict[Feature, Array]
Ways = Bool[Array, "4 H W *batch"]

_NOBODY = 1000
"""More steps than any board has."""


class _Nearest(NamedTuple):
    steps: Int16[Array, "H W *batch"]
    toward: Ways

    @property
    def away(self) -> Ways:
        return jnp.roll(self.toward, 2, axis=0) & ~self.toward

    @property
    def is_near(self) -> Where:
        return self.steps <= NEAR


class _Exposure(NamedTuple):
    """For the four next cells and then the unit's own."""

    reach: Bool[Array, "5 H W *batch"]
    deadly: Bool[Array, "5 H W *batch"]
    in_range: Bool[Array, "5 H W *batch"]
    out_of_step: Bool[Array, "5 H W *batch"]
    arriving: Bool[Array, "5 H W *batch"]


def orders_of(table: UnitTable, verb: Verb) -> np.ndarray:
    """The codes of a verb's orders, in the shape that its features have before `H`."""
    found = np.flatnonzero(codes.ALL_VERBS[: codes.order_count(table)] == verb)
    return found.reshape(-1, len(STEPS)) if verb == Verb.PRODUCE else found


def describe(table: UnitTable, state: State) -> Features:
    """Every feature of every cell's orders."""
    piece, always = state.piece, jnp.ones(state.piece.shape, bool)
    enemy, building, base, minerals = _nearest(state)
    exposed, (crowding, cramped) = _exposure(table, state), _room(piece)
    claimed = _shifts(claims.claimed_cells(state.order), STEPS)
    is_worker = codes.is_kind(piece, Kind.WORKER)
    is_loaded, fetch = is_worker & (state.load > 0), minerals.toward & is_worker & (state.load == 0)

    products = _column(PRODUCTS, piece.ndim)
    costs = _column([table[kind].cost for kind in PRODUCTS], piece.ndim)
    alive, rivals = _count(piece, codes.kind_of(piece) == products)
    ordered, _ = _count(piece, codes.product_of(state.order) == products)
    lead = jnp.where(products >= int(Kind.WORKER), costs * (alive - rivals), 0).sum(axis=0)
    workers = _capped(alive[PRODUCTS.index(Kind.WORKER)])
    spare = (codes.by_owner(piece, claims.free_funds(table, state)) - costs)[:, None]
    count, products = (alive + ordered)[:, None], products[:, None]
    found = {
        Feature.NONE: always,
        Feature.WAIT_NEAR_ENEMY: enemy.is_near,
        Feature.WAIT_IN_REACH: exposed.reach[4],
        Feature.WAIT_IN_AMBUSH: exposed.arriving[4],
        Feature.MOVE: always,
        Feature.MOVE_LOADED: is_loaded,
        Feature.MOVE_CLASHES: claimed,
        Feature.TOWARD_ENEMY: enemy.toward,
        Feature.AWAY_FROM_ENEMY: enemy.away,
        Feature.TOWARD_NEAR_ENEMY: enemy.toward & enemy.is_near,
        Feature.AWAY_FROM_NEAR_ENEMY: enemy.away & enemy.is_near,
        Feature.TOWARD_WEAKER_ENEMY: enemy.toward & (lead > 0),
        Feature.TOWARD_ENEMY_BUILDING: building.toward,
        Feature.TOWARD_MINERALS: minerals.toward,
        Feature.AWAY_FROM_MINERALS: minerals.away,
        Feature.TOWARD_BASE: base.toward,
        Feature.AWAY_FROM_BASE: base.away,
        Feature.FETCH: fetch,
        Feature.FETCH_NEAR: fetch & minerals.is_near,
        Feature.FETCH_AS_OLDEST: fetch & _is_oldest(state, is_worker),
        Feature.DELIVER: base.toward & is_loaded,
        Feature.INTO_REACH: exposed.reach[:4],
        Feature.INTO_DEADLY_REACH: exposed.deadly[:4],
        Feature.OUT_OF_REACH: exposed.reach[4] & ~exposed.reach[:4],
        Feature.INTO_RANGE: exposed.in_range[:4],
        Feature.FIRST_STRIKE: exposed.out_of_step[:4],
        Feature.CROWDING: crowding,
        Feature.CRAMPED: cramped,
        Feature.HARVEST: always,
        Feature.HARVEST_NEAR_ENEMY: enemy.is_near,
        Feature.RETURN_LOAD: always,
        Feature.PRODUCE: always,
        **{Feature(Feature.PRODUCE + kind): products == int(kind) for kind in PRODUCTS},
        Feature.PRODUCT_COUNT: _capped(count),
        Feature.FIRST_PRODUCT: count == 0,
        Feature.WORKERS_FOR_BARRACKS: workers * (products == int(Kind.BARRACKS)),
        Feature.SPARE_FUNDS: _capped(spare),
        Feature.ENEMY_DISTANCE: _capped(enemy.steps // NEAR),
        Feature.PRODUCE_WHEN_WEAKER: lead < 0,
        Feature.PRODUCE_CLASHES: (spare < 0) | claimed,
        Feature.PLACE_TOWARD_ENEMY: enemy.toward,
        Feature.PLACE_TOWARD_MINERALS: minerals.toward,
        Feature.PLACE_CRAMPED: cramped,
        Feature.ATTACK: always,
        **_targets(table, state),
    }
    return {feature: jnp.asarray(value, jnp.uint8) for feature, value in found.items()}


def by_order(
    table: UnitTable, state: State, verb: Verb, value: Array
) -> Shaped[Array, "orders U *batch"]:
    """An array in the shape of the verb's features, with one axis of orders and one of cells."""
    orders, (height, width, *batch) = orders_of(table, verb), state.piece.shape
    whole = jnp.broadcast_to(value, orders.shape + state.piece.shape)
    return whole.reshape(orders.size, height * width, *batch)


def in_code_order(parts: dict[Verb, Array]) -> Shaped[Array, "A ..."]:
    """Each verb's array, whose first axis is its orders, joined along the axis `A`."""
    short = codes.NONE - codes.ATTACK
    others = [parts[verb] for verb in (Verb.MOVE, Verb.PRODUCE, Verb.HARVEST, Verb.RETURN)]
    attacks = parts[Verb.ATTACK]
    return jnp.concatenate([*others, attacks[:short], parts[Verb.NONE], attacks[short:]])


def of_units(
    table: UnitTable, state: State, legal: Bool[Array, "U A *batch"], units: Array
) -> Shaped[Array, "K A F *batch"]:
    """The features of the legal orders at these cells, and 0 for all else."""
    features, parts = describe(table, state), {}
    inside, units = (units >= 0) & (units < len(legal)), jnp.clip(units, 0, len(legal) - 1)
    for verb, own in FEATURES_OF.items():
        whole = (by_order(table, state, verb, features[feature]) for feature in own)
        chosen = jnp.stack([jnp.take_along_axis(one, units[None], 1) for one in whole], axis=1)
        margins = [(0, 0), (own[0], len(Feature) - 1 - own[-1])] + [(0, 0)] * units.ndim
        parts[verb] = jnp.pad(chosen, margins)
    allowed = jnp.take_along_axis(legal, units[:, None], 0) & inside[:, None]
    return jnp.where(allowed[:, :, None], jnp.moveaxis(in_code_order(parts), 2, 0), 0)


def _column(values: Sequence[int] | np.ndarray, axes: int) -> np.ndarray:
    """Numbers on a first axis, before so many that broadcast."""
    return np.array(values, np.int32).reshape(-1, *[1] * axes)


def _capped(count: Array) -> Array:
    return jnp.clip(count, 0, MOST_COUNTED)


def _shifts(plane: Plane, offsets: Sequence[Offset], outside: int = 0) -> Array:
    """At each cell, the value of the cell each offset away, with the offsets on a first axis."""
    (height, width, *rest), margin = plane.shape, int(np.abs(offsets).max())
    widths = [(margin, margin, 0)] * 2 + [(0, 0, 0)] * len(rest)
    framed = barrier(lax.pad(plane, np.asarray(outside, plane.dtype), widths))
    cuts = [framed[margin + dy :, margin + dx :][:height, :width] for dx, dy in offsets]
    return barrier(jnp.stack(cuts))


def _count(piece: Bytes, marked: Bool[Array, "n H W *batch"]) -> tuple[Array, Array]:
    """At each cell, how many marked units its owner has, and how many the other player has."""
    zero, one = (
        (marked & codes.belongs(piece, player)).sum(axis=(1, 2), dtype=jnp.int32, keepdims=True)
        for player in (0, 1)
    )
    zero, one = barrier((zero, one))
    return codes.by_owner(piece, (zero, one)), codes.by_owner(piece, (one, zero))


def _is_oldest(state: State, among: Where) -> Where:
    zero, one = (
        jnp.where(among & codes.belongs(state.piece, player), state.age, NEVER).min((0, 1))
        for player in (0, 1)
    )
    return state.age == codes.by_owner(state.piece, barrier((zero, one)))


def _after_moves(state: State, plane: Plane) -> Plane:
    """The units' values, each at the cell that its unit is moving to, if any; elsewhere 0."""
    inward = _column([opposite(way) for way in DIRECTIONS], plane.ndim)
    comes = _shifts(state.order, STEPS, codes.IDLE) == inward
    stays = codes.is_owned(state.piece) & ~codes.is_verb(state.order, codes.MOVE)
    return jnp.where(stays, plane, 0) | either(jnp.where(comes, _shifts(plane, STEPS), 0))


def _nearest(state: State) -> tuple[_Nearest, _Nearest, _Nearest, _Nearest]:
    """The nearest enemy, enemy building, own Base and minerals, by steps that ignore obstacles."""
    piece, ahead = state.piece, _after_moves(state, state.piece)
    sides = [codes.belongs(ahead, player) for player in (0, 1)]
    buildings = [side & ~codes.is_mobile(ahead) for side in sides]
    bases = [side & codes.is_kind(ahead, Kind.BASE) for side in sides]
    goals = jnp.stack([*sides, *buildings, *bases, piece == int(Kind.RESOURCE)], axis=2)
    steps = jnp.where(goals, np.int16(0), np.int16(_NOBODY))
    for axis in (0, 1):
        place = lax.broadcasted_iota(jnp.int16, steps.shape, axis)
        behind = lax.cummin(steps - place, axis) + place
        steps = barrier(jnp.minimum(behind, lax.cummin(steps + place, axis, reverse=True) - place))
    toward = _shifts(steps, STEPS, _NOBODY) < steps

    def of(for_0: int, for_1: int) -> _Nearest:
        return _Nearest(
            codes.by_owner(piece, (steps[:, :, for_0], steps[:, :, for_1])),
            codes.by_owner(piece, (toward[:, :, :, for_0], toward[:, :, :, for_1])),
        )

    return barrier((of(1, 0), of(3, 2), of(4, 5), of(6, 6)))


def _room(piece: Bytes) -> tuple[Array, Array]:
    """For each next cell, how many of its other neighbours are the owner's, and are not free."""
    offsets = [
        (dx + STEPS[turn][0], dy + STEPS[turn][1])
        for way, (dx, dy) in enumerate(STEPS)
        for turn in DIRECTIONS
        if turn != opposite(way)
    ]
    others = _shifts(piece, offsets, codes.WALL).reshape(len(STEPS), -1, *piece.shape)
    marked = others & piece & codes.OWNED != 0, others != codes.EMPTY
    return barrier(tuple(own.sum(axis=1, dtype=jnp.uint8) for own in marked))


def _by_type(tests: Sequence[Array | bool]) -> Array:
    """A bit for each of the `MOBILE` types, set where its test holds."""
    return either(jnp.where(test, np.uint32(1 << i), np.uint32(0)) for i, test in enumerate(tests))


def _own_bit(piece: Bytes) -> Array:
    return _by_type([codes.is_kind(piece, kind) for kind in MOBILE])


def _killers(table: UnitTable, state: State) -> Array:
    """The types whose blow of average damage kills the unit."""
    blows = [(table[kind].min_damage + table[kind].max_damage) // 2 for kind in MOBILE]
    return _by_type([state.hp <= blow for blow in blows])


def _in_range(table: UnitTable, offsets: Sequence[Offset], axes: int) -> np.ndarray:
    """For each offset, the types that can strike so far."""
    ranges = [table[kind].attack_range for kind in MOBILE]
    bits = [sum((math.hypot(*at) <= own) << i for i, own in enumerate(ranges)) for at in offsets]
    return _column(bits, axes).astype(np.uint32)


def _attack_offsets(table: UnitTable) -> list[Offset]:
    return [codes.ATTACKS[order] for order in orders_of(table, Verb.ATTACK)]


def _exposure(table: UnitTable, state: State) -> _Exposure:
    """Spreads four sets of types from each unit, each type as far as its range, in one word."""
    piece, moves = state.piece, codes.is_verb(state.order, codes.MOVE)
    is_busy = codes.is_mobile(piece) & (state.order != codes.IDLE)
    out_of_step = _by_type([is_busy & (state.wait != table[kind].move_time) for kind in MOBILE])
    marks = _own_bit(piece) | 0xF0 | out_of_step << 8 | moves.astype(jnp.uint32) * 0xF000
    marks = _after_moves(state, codes.by_owner(piece, (marks, marks << 16)))
    offsets = [(0, 0), *_attack_offsets(table)]
    masks = _in_range(table, offsets, piece.ndim) * np.uint32(0x11111111)
    covered = _shifts(either(_shifts(marks, offsets) & masks), [*STEPS, (0, 0)])
    enemy, own = codes.by_owner(piece, (covered >> 16, covered)), _own_bit(piece)
    sets = np.uint32(0xF), _killers(table, state), own << 4, own << 8, own << 12
    return barrier(_Exposure(*(enemy & wanted != 0 for wanted in sets)))


def _targets(table: UnitTable, state: State) -> Features:
    """The features of attacks, from one word about each cell's unit as a target."""
    piece, offsets, orders = state.piece, _attack_offsets(table), orders_of(table, Verb.ATTACK)
    kind, moves = codes.kind_of(piece), codes.is_verb(state.order, codes.MOVE)
    aimed = (piece & codes.OWNED).astype(jnp.uint16) << 8
    aimed = _shifts(aimed | state.order, [(-dx, -dy) for dx, dy in offsets])
    rival = (piece & codes.OWNED ^ codes.OWNED).astype(jnp.int32) << 8
    is_attacked = (aimed == rival | _column(orders, piece.ndim)).any(axis=0)
    is_wounded = state.hp < lookup({own: table[own].hp for own in PRODUCTS}, kind, np.int16)
    escapes = _by_type([moves & (state.wait <= table[own].attack_time) for own in MOBILE])
    word = kind | _killers(table, state) << 4 | escapes << 8 | _own_bit(piece) << 12
    word |= _by_type([is_wounded, is_attacked]) << 16
    target, own = _shifts(word, offsets), _own_bit(piece)
    return {
        **{Feature(Feature.ATTACK + kind): target & 0xF == int(kind) for kind in PRODUCTS},
        Feature.KILLS: target >> 4 & own != 0,
        Feature.TARGET_ESCAPES: target >> 8 & own != 0,
        Feature.TARGET_THREATENS: target >> 12 & _in_range(table, offsets, piece.ndim) != 0,
        Feature.TARGET_WOUNDED: target >> 16 & 1 != 0,
        Feature.TARGET_UNDER_ATTACK: target >> 17 & 1 != 0,
    }
