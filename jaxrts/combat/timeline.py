"""A fight unit by unit: each walks straight at its nearest enemy, and then strikes.

There is no board, so nothing is in anyone's way. Axes: 2 armies, `U` units, `K` types, the batch.
"""

import functools
import operator
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float32, Int32

from jaxrts.combat.armies import barrier, over_types
from jaxrts.combat.deployment import NOBODY, Deployment
from jaxrts.games import waves
from jaxrts.games.microrts import UnitTable
from jaxrts.games.microrts.units import MOBILE

over_units = over_types
"""Units lie on the same axis as types do in groups."""

MAX_FRAMES = 10_000
_NEVER = np.int32(2**31 - 1)
_DEAD = 1 << 30
_TAG_BITS = 22
"""A unit's tag is its slot and cell, in 8 and 14 bits. A blow misses if the tag has changed."""
_BLOW = 1 << _TAG_BITS

Whole = Int32[Array, "2 U *batch"]
Real = Float32[Array, "2 U *batch"]


class UnitStats(NamedTuple):
    """The numbers of each unit type that a fight depends on."""

    damage: Float32[ArrayLike, " K"]
    attack_time: Int32[ArrayLike, " K"]
    move_time: Int32[ArrayLike, " K"]
    reach: Int32[ArrayLike, " K"]


class Timeline(NamedTuple):
    """What became of each unit."""

    hp: Real
    lasted: Whole
    """The frame of its death, or of the fight's end."""
    steps: Whole
    blows: Whole
    frames: Int32[Array, "*batch"]


class _Fight(NamedTuple):
    kind: Whole
    hp: Real
    tag: Whole
    order: Whole
    """Its tag after its step; or `_BLOW` and its victim's tag."""
    due: Whole
    """When that lands; or `_DEAD` and the frame of its death."""
    tally: Whole
    """Its blows and its steps, in 16 bits each."""
    now: Int32[Array, "*batch"]
    last: Int32[Array, "*batch"]
    going: Bool[Array, "*batch"]


def unit_stats(table: UnitTable) -> UnitStats:
    types = [table[kind] for kind in MOBILE]
    damage = np.array([(own.min_damage + own.max_damage) / 2 for own in types], np.float32)
    whole = [(own.attack_time, own.move_time, own.attack_range) for own in types]
    return UnitStats(damage, *np.array(whole, np.int32).T)


def combat_timeline(types: UnitStats, units: Deployment, horizon: ArrayLike) -> Timeline:
    """Simulates a fight event by event, until an army is gone or the horizon."""
    kind, hp, x, y, wait, next_x, next_y, victim = map(jnp.asarray, units)
    slot, batch = lax.broadcasted_iota(jnp.int32, kind.shape, 1), kind.shape[2:]
    tag, next_tag = (slot << 14 | v << 7 | u for u, v in ((x, y), (next_x, next_y)))
    aimed = sum(jnp.where(other >> 14 == victim, other, 0) for other in _enemies(tag))
    order = jnp.where(victim == NOBODY, next_tag, _BLOW | aimed)
    last = jnp.broadcast_to(jnp.clip(horizon, 0, MAX_FRAMES).astype(jnp.int32), batch)
    clock = jnp.zeros(batch, jnp.int32), last, jnp.ones(batch, bool)
    f = barrier(_Fight(kind, hp.astype(jnp.float32), tag, order, wait, 0 * wait, *clock))

    def play(part: _Fight, _: Array, few: Array) -> tuple[_Fight, Array]:
        return (part := _advance(types, part, few)), part.going

    f = waves.in_waves(play, f, batch[0]) if waves.pays(f, batch) else _advance(types, f, 0)
    lasted = jnp.where(f.due < _DEAD, f.now, f.due - _DEAD)
    return Timeline(f.hp, lasted, f.tally & 0xFFFF, f.tally >> 16, f.now)


def _advance(types: UnitStats, start: _Fight, few: Array | int) -> _Fight:
    """Plays on until no more than `few` fights of the batch are unfinished."""
    damage, attack_time, move_time, reach = barrier([_of_kind(own, start.kind) for own in types])

    def decide(f: _Fight) -> _Fight:
        """Those who are free strike their nearest enemy, or step towards it."""
        x, y = _cell(f.tag)
        seen = barrier(jnp.where(f.hp > 0, f.tag, _NEVER))

        def by_distance(enemy: Whole) -> Whole:
            u, v = _cell(enemy)
            return (abs(u - x) + abs(v - y)) << _TAG_BITS | enemy

        nearest = functools.reduce(jnp.minimum, map(by_distance, _enemies(seen)))
        target = barrier(nearest & _BLOW - 1)
        dx, dy = _cell(target)[0] - x, _cell(target)[1] - y
        step = jnp.where(dx < 0, -1, jnp.where(dy > 0, 128, jnp.where(dx > 0, 1, -128)))
        order = jnp.where(dx * dx + dy * dy <= reach * reach, _BLOW | target, f.tag + step)
        order = barrier(jnp.where(f.due <= f.now, order, f.order))
        due = f.now + jnp.where(order >= _BLOW, attack_time, move_time)
        due = jnp.where(f.due <= f.now, due, f.due)
        due = jnp.where((f.hp <= 0) & (f.due < _DEAD), _DEAD + f.now, due)
        return f._replace(order=order, due=barrier(due))

    def land(f: _Fight) -> _Fight:
        first, second = barrier(over_units(f.due, jnp.minimum))
        soonest, contested = jnp.minimum(first, second), jnp.maximum(first, second) < _DEAD
        now = jnp.where(contested, jnp.minimum(soonest, f.last), f.now)
        now, going = barrier((now, contested & (soonest <= f.last)))
        landing = barrier(jnp.where(going & (f.due <= now), f.order, NOBODY))
        steps = (landing >= 0) & (landing < _BLOW)
        tag = barrier(jnp.where(steps, landing, f.tag))
        blows = zip(_enemies(landing), _enemies(damage), strict=True)
        hurt = sum(jnp.where(order == _BLOW | tag, amount, 0) for order, amount in blows)
        tally = f.tally + jnp.where(landing >= _BLOW, 1 << 16, steps)
        return barrier(f._replace(hp=f.hp - hurt, tag=tag, tally=tally, now=now, going=going))

    return lax.while_loop(
        lambda f: f.going.sum(dtype=jnp.int32) > few, lambda f: land(decide(f)), start
    )


def _of_kind(values: ArrayLike, kind: Whole) -> Array:
    each = (jnp.where(kind == own, value, 0) for own, value in enumerate(jnp.asarray(values)))
    return functools.reduce(operator.add, each)


def _cell(tag: Whole) -> tuple[Whole, Whole]:
    return tag & 127, tag >> 7 & 127


def _enemies(field: Array) -> list[Array]:
    """For every unit of an army, the other army's first entry, its second, and so on."""
    return [field[::-1, slot, None] for slot in range(field.shape[1])]
