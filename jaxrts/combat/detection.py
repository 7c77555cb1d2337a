"""Finding the combats in a game of microRTS."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from jaxrts.combat.combats import DESTROYED, GAME_END, PEACE, REINFORCEMENT, Board, Combat, Fighter

RADIUS = 5
"""Members are within two hops of this many cells from the unit that strikes first."""
JOINING_CYCLES = 12
"""So many cycles after the start, an arrival still counts as a member."""
PEACE_CYCLES = 144
"""A combat ends after so many cycles without a blow."""


class Frame(NamedTuple):
    """One moment of a game. Units are keyed by a number that they keep."""

    time: int
    units: Mapping[int, Fighter]
    """Those that can fight."""
    attacks: Mapping[int, int | None]
    """The units that are ordered to attack, and their targets, unless those are buildings."""
    board: Callable[[], Board]


@dataclasses.dataclass
class _OpenCombat:
    start: int
    board: Board
    members: dict[int, Fighter]
    last_blow: int
    engaged: set[int] = dataclasses.field(default_factory=set)
    """Those who have struck another member, or been struck."""


def detect(frames: Iterable[Frame], game: str) -> Iterator[Combat]:
    """Yields a game's combats: from a first blow to a wipe-out, an arrival, peace or the end."""
    fights: list[_OpenCombat] = []
    time = 0
    for frame in frames:
        time, going = frame.time, []
        for fight in fights:
            if ending := _ending(fight, frame):
                yield from _closed(fight, game, time, ending)
            else:
                going.append(fight)
        fights = going
        for striker, target in frame.attacks.items():
            if target is None:
                continue
            if joined := [own for n in (striker, target) for own in fights if n in own.members]:
                fight = joined[0]
            else:
                taken = {number for own in fights for number in own.members}
                free = {n: unit for n, unit in frame.units.items() if n not in taken}
                near = _near(free, _near(free, {striker: free[striker]}))
                fights.append(fight := _OpenCombat(time, frame.board(), near, time))
            for number in (striker, target):
                fight.members.setdefault(number, frame.units[number])
            fight.engaged |= {striker, target}
            fight.last_blow = time
    for fight in fights:
        yield from _closed(fight, game, time, GAME_END)


def _ending(fight: _OpenCombat, frame: Frame) -> str | None:
    """Notes the members' deaths, and returns why the combat ends at this frame, if it does."""
    for number, unit in fight.members.items():
        if unit.died is None and number not in frame.units:
            fight.members[number] = unit._replace(died=frame.time)
    if len({unit.army for unit in fight.members.values() if unit.died is None}) < 2:
        return DESTROYED
    if frame.time - fight.last_blow > PEACE_CYCLES:
        return PEACE
    arrival = any(
        target is not None and (striker in fight.members) != (target in fight.members)
        for striker, target in frame.attacks.items()
    )
    return REINFORCEMENT if arrival and frame.time - fight.start > JOINING_CYCLES else None


def _near(units: Mapping[int, Fighter], centres: Mapping[int, Fighter]) -> dict[int, Fighter]:
    return {
        number: unit
        for number, unit in units.items()
        if any((unit.x - c.x) ** 2 + (unit.y - c.y) ** 2 <= RADIUS**2 for c in centres.values())
    }


def _closed(fight: _OpenCombat, game: str, end: int, ending: str) -> Iterator[Combat]:
    """The combat without those who took no part, unless that leaves one army."""
    kept = [u for n, u in sorted(fight.members.items()) if n in fight.engaged or u.died is not None]
    if {unit.army for unit in kept} == {0, 1}:
        yield Combat(game, fight.start, end, ending, tuple(kept), fight.board)
