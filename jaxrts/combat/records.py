"""Combats that took place, and the file that holds them. Axes: `K` unit types, `N` combats."""

import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32

from jaxrts import files
from jaxrts.combat.armies import Armies
from jaxrts.combat.rosters import Roster, roster_from
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.games.microrts.maps import MAX_SIDE, Map
from jaxrts.games.microrts.units import MAX_AMOUNT, MOBILE

FORMAT = 1
MAX_BYTES = 128 * files.MIB
MAX_FRAME = 1_000_000_000
ENDINGS = DESTROYED, PEACE, REINFORCEMENT, GAME_END = (
    "ARMY_DESTROYED",
    "PEACE",
    "REINFORCEMENT",
    "GAME_END",
)
_FORMAT_KEY = "jaxrts_combats"


class Pending(NamedTuple):
    """A step or a blow that is under way."""

    blow: bool
    x: int
    y: int
    due: int
    """The frame at which it lands on that cell."""


class Fighter(NamedTuple):
    """A unit as it entered the combat."""

    army: int
    kind: int
    """Its index in the roster."""
    x: int
    y: int
    hp: int
    died: int | None
    """The frame."""
    pending: Pending | None = None
    """In microRTS."""


def fighters_on(position: Map) -> list[Fighter]:
    """Its units that can fight, oldest first."""
    mobile = (u for u in position.units if u.kind in MOBILE)
    return [Fighter(u.owner, MOBILE.index(u.kind), u.x, u.y, u.hp, None) for u in mobile]


class Board(NamedTuple):
    width: int
    height: int
    blocked: frozenset[tuple[int, int]]
    """Walls, minerals and buildings."""


class Combat(NamedTuple):
    game: str
    """The same for all combats of one game."""
    start: int
    end: int
    ending: str
    fighters: tuple[Fighter, ...]
    board: Board | None = None
    """In microRTS."""

    @property
    def mixed(self) -> bool:
        """Whether some army has more than one type."""
        return len({(unit.army, unit.kind) for unit in self.fighters}) > 2

    @property
    def horizon(self) -> float:
        """How long a model may let it last: for ever, unless something broke it off."""
        return np.inf if self.ending == DESTROYED else self.end - self.start


class Combats(NamedTuple):
    roster: Roster
    combats: Sequence[Combat]

    def arrays(self) -> tuple[Armies, Float32[np.ndarray, "2 K N"], Float32[np.ndarray, " N"]]:
        """The armies, their survivors and the horizons."""
        count, health, left = np.zeros(
            (3, 2, len(self.roster.names), len(self.combats)), np.float32
        )
        for index, combat in enumerate(self.combats):
            for unit in combat.fighters:
                at = unit.army, unit.kind, index
                count[at], health[at] = count[at] + 1, health[at] + unit.hp
                left[at] += unit.died is None
        horizon = np.array([combat.horizon for combat in self.combats], np.float32)
        return Armies(count, health / np.maximum(count, 1)), left, horizon


def save_combats(path: files.PathLike, found: Combats) -> None:
    """Writes a combat a line. It replaces only a sound file of combats."""
    if os.path.lexists(path):
        load_combats(path)
    lines = ",\n".join(json.dumps(to_json(combat, found.roster)) for combat in found.combats)
    head = f'"{_FORMAT_KEY}": {FORMAT}, "units": {json.dumps(found.roster.to_json())}'
    if len(data := f'{{{head}, "combats": [\n{lines}\n]}}\n'.encode()) > MAX_BYTES:
        raise InputError(f"{path} would be larger than {files.size_text(MAX_BYTES)}")
    files.write_bytes(path, data)


def load_combats(path: files.PathLike) -> Combats:
    with files.naming(path):
        document = Field(files.read_json(path, MAX_BYTES))
        document.check_version(_FORMAT_KEY, FORMAT)
        roster = roster_from(document.get("units"))
        return Combats(roster, [from_json(own, roster) for own in document.get("combats").items()])


def to_json(combat: Combat, roster: Roster) -> dict[str, Any]:
    fighters = [
        [u.army, roster.names[u.kind], *(u[2:] if u.pending else u[2:-1])] for u in combat.fighters
    ]
    board = combat.board and [*combat.board[:2], sorted(combat.board.blocked)]
    return combat._asdict() | {"fighters": fighters, "board": board}


def from_json(field: Field, roster: Roster) -> Combat:
    start = field.get("start").whole(0, MAX_FRAME)
    end, board = field.get("end").whole(start, MAX_FRAME), None
    if (given := field.get("board", None)).value is not None:
        width, height, cells = given.row(3)
        size = width.whole(1, MAX_SIDE), height.whole(1, MAX_SIDE)
        pairs = (cell.row(2) for cell in cells.items())
        board = Board(
            *size, frozenset((x.whole(0, size[0] - 1), y.whole(0, size[1] - 1)) for x, y in pairs)
        )

    def fighter(row: Field) -> Fighter:
        army, name, x, y, hp, died, *given = row.row(6 if len(row.items()) < 7 else 7)
        kind = roster.names.index(
            name.value if name.value in roster.names else name.choice(roster.names)
        )
        width, height = board[:2] if board else (2**16, 2**16)
        place = x.whole(0, width - 1), y.whole(0, height - 1)
        death = None if died.value is None else died.whole(start, end)
        pending = _pending(given[0], start) if given else None
        return Fighter(army.whole(0, 1), kind, *place, hp.whole(1, MAX_AMOUNT), death, pending)

    fighters = tuple(map(fighter, field.get("fighters").items()))
    if {unit.army for unit in fighters} != {0, 1}:
        raise field.get("fighters").refusal("units of both armies")
    return Combat(
        field.get("game").of(str), start, end, field.get("ending").choice(ENDINGS), fighters, board
    )


def _pending(field: Field, start: int) -> Pending:
    blow, x, y, due = field.row(len(Pending._fields))
    cell = x.whole(0, MAX_SIDE - 1), y.whole(0, MAX_SIDE - 1)
    return Pending(blow.of(bool), *cell, due.whole(start, MAX_FRAME + MAX_AMOUNT))
