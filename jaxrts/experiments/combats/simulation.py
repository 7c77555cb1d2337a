"""The same fights in the full engine, for comparison. Axes: `K` unit types, `N` combats."""

import collections
import time
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int32

from jaxrts.combat.combats import Combat
from jaxrts.compute import backend
from jaxrts.compute.noise import Keys
from jaxrts.game import join, stack_on_host, take
from jaxrts.games.directions import STEPS
from jaxrts.games.microrts import Map, MicroRTS, State, Unit, UnitTable, bot, codes
from jaxrts.games.microrts.policies.plans.unit_counts import census
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.units import MAX_AMOUNT, MOBILE
from jaxrts.policy import Policy
from jaxrts.runner.lanes import last_event_by
from jaxrts.runner.play import game_keys

_MOST_CYCLES = 1000


def simulate(
    table: UnitTable, combats: Sequence[Combat], engine: str = "auto"
) -> tuple[Int32[np.ndarray, "2 K N"], float]:
    """The survivors if all units, from where they were, attack the nearest enemy; and the seconds.

    Only the compiled games are timed, in full batches on all cores. Attack ranges are up to 3.
    """
    width, height = np.max([c.board[:2] for c in combats if c.board], axis=0).tolist()
    states = stack_on_host([_start(combat, width, height) for combat in combats])
    lanes, game, rush = (
        backend.fitted(backend.lanes(states, len(combats)), len(combats)),
        MicroRTS(table, engine),
        bot("worker_rush"),
    )
    indices = np.resize(np.arange(len(combats)), (-(-len(combats) // lanes), lanes))
    batches = jax.device_put([(take(states, index), game_keys(0, index)) for index in indices])

    def fight(batch: tuple[State, Keys]) -> Any:
        return jax.device_get(_fight(game, rush, *batch))

    fight(batches[0])
    began = time.perf_counter()
    survivors = join(backend.spread(fight, batches))
    seconds = (time.perf_counter() - began) * len(combats) / indices.size
    return survivors[..., : len(combats)], seconds


def _start(combat: Combat, width: int, height: int) -> State:
    assert combat.board
    outside = {
        (x, y) for x, y in np.ndindex(width, height) if x >= combat.board[0] or y >= combat.board[1]
    }
    free = set(np.ndindex(width, height)) - outside - combat.board.blocked
    units = []
    for own in combat.fighters:
        # One who joined late may have stood on a cell that another had left.
        cell = own.x, own.y
        if cell not in free and free:
            cell = min(free, key=lambda c: (abs(c[0] - own.x) + abs(c[1] - own.y), c))
        free.discard(cell)
        units.append(Unit(MOBILE[own.kind], own.army, *cell, own.hp))
    position = Map(width, height, tuple(units), (0, 0), combat.board.blocked | outside)
    state = from_map(position, int(np.clip(combat.horizon, 1, _MOST_CYCLES)))
    order, wait, rank = map(np.array, (state.order, state.wait, state.rank))
    steps = collections.Counter(own.pending[:3] for own in combat.fighters if own.pending)
    for number, (own, unit) in enumerate(zip(combat.fighters, units, strict=True), 1):
        if not own.pending:
            continue
        blow, x, y, due = own.pending
        offsets, first = (codes.TARGETS, codes.ATTACK) if blow else (STEPS, codes.MOVE)
        at, offset = (unit.y, unit.x), (x - unit.x, y - unit.y)
        # Steps into one cell were cancelled.
        valid = offset in offsets and (blow or ((x, y) in free and steps[False, x, y] == 1))
        order[at] = first + offsets.index(offset) if valid else codes.NONE
        wait[at], rank[at] = np.clip(due - combat.start, 1, MAX_AMOUNT), number
    return state._replace(order=order, wait=wait, rank=rank)  # type: ignore[arg-type]


@backend.jit
def _fight(game: MicroRTS, policy: Policy, state: State, key: Keys) -> Int32[Array, "2 K N"]:
    return census(last_event_by(game, state, (policy, policy), key), 0)[:, -len(MOBILE) :]
