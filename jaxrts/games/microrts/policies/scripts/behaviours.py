"""The behaviours of scripted bots: harvest, build, train, attack, defend and explore.

Each behaviour decides for one unit of every game. Walking ones give a `Task`, which `perform`
turns into an order.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int32

from jaxrts.game import Player
from jaxrts.games.directions import DIRECTIONS
from jaxrts.games.grid import Where, barrier, beside, cell_numbers, least
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.orders import NOBODY
from jaxrts.games.microrts.policies.scripts.paths import NO_WAY, first_step
from jaxrts.games.microrts.policies.scripts.places import (
    NOWHERE,
    Place,
    difference,
    lowest,
    manhattan,
    mark,
    nearest,
    within,
)
from jaxrts.games.microrts.state import MAX_AGE, State
from jaxrts.games.microrts.units import MAX_RANGE, Kind, UnitTable

Number = Int32[Array, "*batch"]

_TARGET_AT = np.zeros((2 * MAX_RANGE + 1,) * 2, np.int32)
for _index, (_dx, _dy) in enumerate(codes.TARGETS):
    _TARGET_AT[_dy + MAX_RANGE, _dx + MAX_RANGE] = _index


class Side(NamedTuple):
    """The games from one player's point of view."""

    state: State
    player: Player

    def own(self, kind: Kind) -> Where:
        return self.state.piece == codes.owner_bit(self.player) | int(kind)

    @property
    def enemies(self) -> Where:
        return codes.belongs(self.state.piece, 1 - jnp.asarray(self.player))

    @property
    def minerals(self) -> Where:
        return self.state.piece == int(Kind.RESOURCE)


class Task(NamedTuple):
    """Walk to within `reach` of `target`, and then act on it. With no target, wait."""

    target: Place
    reach: Number
    verb: Number
    """The first of that action's order codes."""


def attack(table: UnitTable, side: Side, unit: Place, kind: Number) -> Task:
    """The task of attacking the nearest enemy, buildings included."""
    reach = (
        jnp.asarray([own.attack_range for own in table.types], jnp.int32).at[kind].get(mode="clip")
    )
    enemy = nearest(side.enemies, unit, side.state.age)
    return Task(enemy, reach, jnp.full_like(unit, codes.ATTACK))


def defend(side: Side, unit: Place, fight: Task, radius: Number) -> Task:
    """Keeps a `fight` only if the unit is within `radius` of its enemy or newest Base, if any."""
    home = lowest(side.own(Kind.BASE), MAX_AGE - side.state.age.astype(jnp.int32))
    near = jnp.minimum(manhattan(fight.target, unit), manhattan(home, unit)) < radius
    return fight._replace(target=jnp.where(near | (home == NOWHERE), fight.target, NOWHERE))


def explore(unit: Place, hidden: Where) -> Task:
    """The task of walking onto the `hidden` cell that is nearest as the crow flies, wall or not."""
    dx, dy = difference(cell_numbers(hidden.shape), unit)
    return Task(lowest(hidden, dx * dx + dy * dy), jnp.zeros_like(unit), jnp.zeros_like(unit))


def harvest(side: Side, unit: Place, loaded: Bool[Array, "*batch"]) -> Task:
    """The task of carrying from the nearest minerals to the nearest Base. Both need a Base."""
    base = nearest(side.own(Kind.BASE), unit, side.state.age)
    minerals = nearest(side.minerals, unit, side.state.age)
    target = jnp.where(loaded | (base == NOWHERE), base, minerals)
    return Task(target, jnp.ones_like(unit), jnp.where(loaded, codes.RETURN, codes.HARVEST))


def build(site: Place, kind: Kind) -> Task:
    """The task of building a `kind` at `site`."""
    return Task(site, jnp.ones_like(site), jnp.full_like(site, 4 * kind))


def building_site(state: State, unit: Place) -> Place:
    """The first empty cell of growing square rings: top, right, bottom, then left side."""
    dx, dy = difference(cell_numbers(state.piece.shape), unit)
    ring = jnp.maximum(abs(dx), abs(dy))
    edge = jnp.where(dy == -ring, 0, jnp.where(dx == ring, 1, jnp.where(dy == ring, 2, 3)))
    return lowest(state.piece == codes.EMPTY, ring * 4 + edge)


def perform(task: Task, unit: Place, free: Where) -> Number:
    """The task's next order, or NONE if there is no way through the `free` cells."""
    given = (task.target != NOWHERE) & (unit != NOWHERE)
    arrived = given & within(task.target, unit, task.reach)
    step = first_step(free, unit, task.target, task.reach, given & ~arrived)
    dx, dy = difference(task.target, unit)
    aim = jnp.asarray(_TARGET_AT).at[dy + MAX_RANGE, dx + MAX_RANGE].get(mode="clip")
    return jnp.where(arrived, task.verb + aim, jnp.where(step == NO_WAY, codes.NONE, step))


def train(side: Side, unit: Place, kind: Number, free: Where) -> Number:
    """Produces into the free neighbour nearest to minerals (a Worker) or to an enemy."""
    lure = barrier(jnp.where(kind == int(Kind.WORKER), side.minerals, side.enemies))
    cells, best = cell_numbers(free.shape), jnp.full_like(unit, NOBODY)
    for d in DIRECTIONS:
        door = beside(unit, jnp.full_like(unit, d))
        # The distance shows a door that has wrapped round the edge of the widest board.
        usable = free & mark(door, free.shape) & (manhattan(cells, unit) == 1)
        distance = jnp.where(lure, manhattan(cells, door), 255).astype(jnp.uint8)
        entry = least(barrier(distance)).astype(jnp.int32) << 2 | d
        best = jnp.where(least(barrier(~usable)), best, jnp.minimum(best, entry))
    return jnp.where(best == NOBODY, codes.NONE, 4 * kind + (best & 3))
