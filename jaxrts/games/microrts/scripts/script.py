"""The rush and defense bots: one script, whose parameters are data."""

import dataclasses
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int

from jaxrts import arguments, backend, files
from jaxrts.errors import InputError
from jaxrts.game import Orders, Player, check_player, select
from jaxrts.games.microrts import claims, codes
from jaxrts.games.microrts.grid import Bytes, Where, anywhere, beside, fence, total, union
from jaxrts.games.microrts.legal import affordable
from jaxrts.games.microrts.orders import to_orders
from jaxrts.games.microrts.scripts import behaviours
from jaxrts.games.microrts.scripts.behaviours import Number, Side
from jaxrts.games.microrts.scripts.places import NOWHERE, Place, lowest, mark, value_at
from jaxrts.games.microrts.state import MAX_AGE, State, acting
from jaxrts.games.microrts.units import MAKES, Kind, UnitTable
from jaxrts.noise import Keys
from jaxrts.policy import Policy

_BUILDINGS = MAKES[Kind.WORKER]
_FAR = 255
"""More than any distance on a board."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Script(Policy):
    """A scripted bot. Build one with `scripted`, which describes and checks the fields."""

    workers: Float32[Array, "*#batch"]
    harvesters: Float32[Array, "*#batch"]
    bases: Float32[Array, "*#batch"]
    barracks: Float32[Array, "*#batch"]
    army: Float32[Array, "*#batch"]
    guard: Float32[Array, "*#batch"]

    def act(self, game: Any, state: State, player: Player, key: Keys) -> Orders:
        check_player(player)
        if self.workers.shape not in ((), state.time.shape):
            raise InputError(
                f"a script for a batch of {self.workers.shape} cannot play {state.time.shape} games"
            )
        return _act(self, game, state, player)

    def population(self) -> int | None:
        return self.workers.shape[-1] if self.workers.ndim else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        index = index if self.population() else 0 * index
        return jax.tree.map(lambda field: field.reshape(-1)[index], self)


def scripted(
    workers: Float[ArrayLike, "*#batch"] = 1,
    harvesters: Float[ArrayLike, "*#batch"] = np.inf,
    bases: Float[ArrayLike, "*#batch"] = 1,
    barracks: Float[ArrayLike, "*#batch"] = 1,
    army: Int[ArrayLike, "*#batch"] | None = Kind.LIGHT,
    guard: Float[ArrayLike, "*#batch"] = np.inf,
) -> Script:
    """A bot, by default LightRush. Each parameter is one number, or one for each game.

    Args:
        workers: Bases train Workers while fewer than this live.
        harvesters: how many Workers harvest, the oldest first. The others fight.
        bases: the oldest Worker builds a Base while there are fewer.
        barracks: the next builds a Barracks while there are fewer.
        army: what Barracks train: Light, Heavy, Ranged, or None or 0 for nothing.
        guard: fighters engage only nearer than this share of the board's height, rounded down,
            to their enemy or their Base. If it is finite, harvesters never fight.
    """
    given = workers, harvesters, bases, barracks, 0 if army is None else army, guard
    if arguments.is_traced(given):
        return Script(*jnp.broadcast_arrays(*(jnp.asarray(v, jnp.float32) for v in given)))
    try:
        arrays = np.broadcast_arrays(*(np.asarray(value, np.float64) for value in given))
    except (TypeError, ValueError, OverflowError):
        raise InputError("a script's parameters are numbers, or arrays of one shape") from None
    for field, array in zip(dataclasses.fields(Script), arrays, strict=True):
        sound, what = (array >= 0) & (array == np.floor(array)), "a whole number from 0, or inf"
        if field.name == "army":
            sound, what = np.isin(array, (0, *MAKES[Kind.BARRACKS])), "light, heavy, ranged or none"
        elif field.name == "guard":
            sound, what = array >= 0, "a number from 0, or inf"
        if not sound.all():
            raise InputError(f"{field.name} is {array[~sound][0]:g}: it must be {what}")
    return Script(*(np.where(a > MAX_AGE, np.inf, a).astype(np.float32) for a in arrays))  # type: ignore[arg-type]


_ARMIES: dict[str, dict[str, Any]] = {
    "worker": {"workers": np.inf, "harvesters": 1, "barracks": 0, "army": None},
    **{kind.name.lower(): {"army": kind} for kind in MAKES[Kind.BARRACKS]},
}
_STANCES = {"rush": np.inf, "defense": 0.5}
BOTS = tuple(f"{army}_{stance}" for stance in _STANCES for army in _ARMIES)


def bot(name: str) -> Script:
    """One of `BOTS`, such as `worker_rush` or `light_defense`."""
    if name not in BOTS:
        raise InputError(f"{files.quoted(name)} is not one of {', '.join(BOTS)}")
    army, stance = name.split("_")
    return scripted(**_ARMIES[army], guard=_STANCES[stance])


class _Job(NamedTuple):
    """A building that a Worker is to put up."""

    builder: Place
    site: Place
    note: Number
    """The builder's age and the site, by which it keeps the site while it walks there."""


class _Queue(NamedTuple):
    waiting: Where
    order: Bytes
    free: Where


@backend.jit
def _act(script: Script, game: Any, state: State, player: Player) -> Orders:
    side, table = Side(state, player), game.table
    idle, age = acting(state, player), state.age.astype(jnp.int32)
    free = fence((state.piece == codes.EMPTY) & ~claims.claimed_cells(state.order))
    jobs, labour = _jobs(script, table, side)
    product = jnp.where(side.own(Kind.BARRACKS), script.army.astype(jnp.uint8), 0)
    short = _count(side.own(Kind.WORKER)) < script.workers
    product = fence(jnp.where(side.own(Kind.BASE) & short, np.uint8(Kind.WORKER), product))
    training = affordable(table, state.piece, state.bank) >> product & 1 != 0

    def give(q: _Queue, unit: Place, order: Number) -> _Queue:
        me, order = mark(unit, idle.shape), fence(order.astype(jnp.uint8))
        taken = mark(beside(unit, codes.direction_of(order)), idle.shape) & codes.claims_cell(order)
        return fence(_Queue(q.waiting & ~me, jnp.where(me, order, q.order), q.free & ~taken))

    def walk(q: _Queue) -> _Queue:
        unit = lowest(q.waiting, age)
        task = _task(script, table, side, unit, jobs, labour)
        return give(q, unit, behaviours.perform(task, unit, q.free))

    def train(q: _Queue) -> _Queue:
        unit = lowest(q.waiting, age)
        return give(q, unit, behaviours.train(side, unit, value_at(product, unit), free))

    def unfinished(q: _Queue) -> Bool[Array, ""]:
        return anywhere(q.waiting)

    waits = jnp.where(idle, np.uint8(codes.NONE), np.uint8(codes.IDLE))
    q = lax.while_loop(unfinished, walk, _Queue(idle & codes.is_mobile(state.piece), waits, free))
    q = lax.while_loop(unfinished, train, q._replace(waiting=idle & training))
    # Walkers come before buildings in the running total, while ages have room for that.
    late = jnp.where(codes.is_mobile(state.piece), np.uint16(0), state.last_age.astype(jnp.uint16))
    line = state._replace(age=state.age + jnp.where(state.last_age < MAX_AGE // 2, late, 0))
    order = claims.resolve(table, line, q.order, claims.free_funds(table, state), blind=False)
    return to_orders(order)._replace(notes=jnp.stack([job.note for job in jobs]))


def _count(where: Where) -> Number:
    return total(fence(where.astype(jnp.uint8)), 1)


def _jobs(script: Script, table: UnitTable, side: Side) -> tuple[list[_Job], Where]:
    """The Base and the Barracks to be built, if any, and the Workers that this leaves."""
    state = side.state
    funds, notes = (codes.of_player(pair, side.player) for pair in (state.bank, state.notes))
    labour, age, jobs = side.own(Kind.WORKER), state.age.astype(jnp.int32), []
    for kind, most, note in zip(_BUILDINGS, (script.bases, script.barracks), notes, strict=True):
        wanted = (_count(side.own(kind)) < most) & (funds >= table[kind].cost)

        def assign(labour: Where, wanted: Bool[Array, "*batch"], note: Number) -> _Job:
            builder, kept = lowest(labour & wanted, age), note & 0x3FFF
            who = value_at(age, builder)
            same = (note >> 14 == who) & union(mark(kept, age.shape) & (state.piece == codes.EMPTY))
            site = jnp.where(same, kept, behaviours.building_site(state, builder))
            busy = (builder != NOWHERE) & (site != NOWHERE)
            return _Job(builder, site, jnp.where(busy, who << 14 | site, 0))

        def nobody(labour: Where, wanted: Bool[Array, "*batch"], note: Number) -> _Job:
            return _Job(jnp.full_like(note, NOWHERE), jnp.full_like(note, NOWHERE), 0 * note)

        job = lax.cond(wanted.any(), assign, nobody, labour, wanted, note)
        funds -= jnp.where(job.builder != NOWHERE, table[kind].cost, 0)
        labour = fence(labour & ~mark(job.builder, age.shape))
        jobs.append(job)
    return jobs, labour


def _task(
    script: Script, table: UnitTable, side: Side, unit: Place, jobs: list[_Job], labour: Where
) -> behaviours.Task:
    state = side.state
    facts = value_at(codes.kind_of(state.piece) << 1 | (state.load > 0), unit)
    kind, loaded = facts >> 1, facts & 1 != 0
    seniors = _count(labour & (state.age < value_at(state.age, unit)))
    harvester = (kind == int(Kind.WORKER)) & (seniors < script.harvesters)
    radius = jnp.minimum(script.guard * len(state.piece), _FAR).astype(jnp.int32)
    task = behaviours.defend(side, unit, behaviours.attack(table, side, unit, kind), radius)
    chore = behaviours.harvest(side, unit, loaded)
    task = select(harvester & ((chore.target != NOWHERE) | (script.guard < np.inf)), chore, task)
    for building, job in zip(_BUILDINGS, jobs, strict=True):
        task = select(unit == job.builder, behaviours.build(job.site, building), task)
    return fence(task)
