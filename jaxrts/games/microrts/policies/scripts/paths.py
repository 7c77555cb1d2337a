"""Shortest paths, by flooding from the goal with a bit for each cell."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int32

from jaxrts.compute import loops
from jaxrts.games.bitrows import Rows, rows, stepped
from jaxrts.games.directions import DIRECTIONS
from jaxrts.games.grid import Where, barrier, bit_mask, cell_numbers, either, has_bit, union
from jaxrts.games.microrts.policies.scripts.places import Place, difference, mark, within

NO_WAY = -1


class _Flood(NamedTuple):
    reached: Rows
    going: Bool[Array, "*batch"]


def first_step(
    free: Where, origin: Place, target: Place, reach: Array, wanted: Bool[Array, "*batch"]
) -> Int32[Array, "*batch"]:
    """The direction in which a shortest path to within `reach` of `target` begins, or `NO_WAY`.

    Among equal paths it prefers, as Java's A* mostly does, a step towards the target, and then
    left, down, right and up.
    """
    goal = free & within(cell_numbers(free.shape), target, reach) & wanted
    passable, steps = rows(free), stepped(rows(mark(origin, free.shape)))
    doorstep = barrier(either(steps))

    def flood(before: Rows, reached: Rows) -> _Flood:
        progress = union(bit_mask([reached != before, reached & doorstep != 0]))
        return _Flood(reached, progress == 1)

    def widen(f: _Flood) -> _Flood:
        more = jnp.where(f.going, either(stepped(f.reached)) & passable, 0)
        return flood(f.reached, barrier(f.reached | more))

    start = flood(jnp.zeros_like(passable), rows(goal))
    reached = loops.while_any(
        lambda f: f.going, widen, start, passes=3 * max(free.shape[:2])
    ).reached
    ways = union(barrier(bit_mask(reached & step != 0 for step in steps)))
    dx, dy = difference(target, origin)
    towards = ways & bit_mask([dy < 0, dx > 0, dy > 0, dx < 0])
    ways, direction = jnp.where(towards != 0, towards, ways), jnp.full_like(origin, NO_WAY)
    for d in DIRECTIONS:
        direction = jnp.where(has_bit(ways, d), d, direction)
    return direction
