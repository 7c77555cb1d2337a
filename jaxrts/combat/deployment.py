"""Armies unit by unit, with where they stand. Axes: 2 armies, `U` units, and the batch last."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Int32

from jaxrts.combat.combats import Combat, Fighter, fighters_on
from jaxrts.errors import InputError
from jaxrts.game import take
from jaxrts.games.microrts import Map

MAX_ARMY = 256
NOBODY = -1

Numbers = Int32[ArrayLike, "2 U *batch"]


class Deployment(NamedTuple):
    """The units of both armies, each with its type, hit points, cell and order in progress."""

    kind: Numbers
    hp: Numbers
    """0 where the army has no more units."""
    x: Numbers
    y: Numbers
    wait: Numbers
    """The frames until its order in progress lands, or 0."""
    next_x: Numbers
    next_y: Numbers
    """Where it stands then."""
    victim: Numbers
    """The enemy that it strikes then, or -1."""


def deployable(combats: Sequence[Combat]) -> bool:
    """Whether `deploy` takes them: all are from microRTS, and no army is too large."""
    sizes = (sum(u.army == army for u in own.fighters) for own in combats for army in (0, 1))
    return all(own.board for own in combats) and max(sizes, default=0) <= MAX_ARMY


def deploy(fights: Map | Sequence[Combat]) -> Deployment:
    """Lists the fighting units of microRTS positions as the arrays that `spatial` takes.

    Args:
        fights: One map, or `N` combats as they began. An army may have up to 256 units.

    Returns:
        A `Deployment` of arrays `[2, U]`, or `[2, U, N]`, where `U` is the largest army's size.
    """
    if isinstance(fights, Map):
        return take(_batch([(0, fighters_on(fights))]), 0)
    if not all(combat.board for combat in fights):
        raise InputError("only combats of microRTS can be deployed")
    return _batch([(combat.start, combat.fighters) for combat in fights])


def _batch(fights: Sequence[tuple[int, Sequence[Fighter]]]) -> Deployment:
    armies = [[[u for u in units if u.army == army] for army in (0, 1)] for _, units in fights]
    most = max([1, *(len(army) for pair in armies for army in pair)])
    if most > MAX_ARMY:
        raise InputError(f"an army has {most:,} units: the limit for positions is {MAX_ARMY}")
    table = np.zeros((len(Deployment._fields), 2, most, len(fights)), np.int32)
    for index, ((start, _), pair) in enumerate(zip(fights, armies, strict=True)):
        for army, units in enumerate(pair):
            enemies = {(u.x, u.y): slot for slot, u in enumerate(pair[1 - army])}
            for slot, u in enumerate(units):
                order = 0, u.x, u.y, NOBODY
                if u.pending:
                    cell, wait = (u.pending.x, u.pending.y), max(u.pending.due - start, 0)
                    blow = wait, u.x, u.y, enemies.get(cell, NOBODY)
                    order = blow if u.pending.blow else (wait, *cell, NOBODY)
                table[:, army, slot, index] = u.kind, u.hp, u.x, u.y, *order
    return Deployment(*table)
