"""Reading BWRepDump's `.rcd` files of StarCraft combats."""

import collections
import dataclasses
import re

from jaxrts.combat.combats import ENDINGS, MAX_FRAME, Combat, Fighter
from jaxrts.combat.rosters import Roster
from jaxrts.errors import InputError
from jaxrts.io import documents, files

MAX_BYTES = 64 * files.MIB
_HEADINGS = (
    "ARMY_START",
    "ARMY_END",
    "KILLS",
    "UNITS_NOT_PARTICIPATED",
    "ARMY_UPGRADES",
    "ARMY_TECHS",
)


@dataclasses.dataclass
class _Draft:
    """A combat as the file has it. A game's id is a hash of the `repr`, so keep these names."""

    line: int
    start: int
    end: int
    ending: str
    units: dict[int, tuple[int, str, int, int, int]] = dataclasses.field(default_factory=dict)
    """By id: the player, the type, x, y, and hit points with shields."""
    players: dict[str, set[int]] = dataclasses.field(
        default_factory=lambda: {"ARMY_START": set(), "ARMY_END": set()}
    )
    survivors: set[int] = dataclasses.field(default_factory=set)
    deaths: dict[int, int] = dataclasses.field(default_factory=dict)
    idle: set[int] = dataclasses.field(default_factory=set)


def read_rcd(path: files.PathLike, roster: Roster) -> tuple[list[Combat], collections.Counter[str]]:
    """Returns a file's usable combats, and how many were skipped for each reason."""
    with files.naming(path):
        text = files.read_text(path, MAX_BYTES, errors="replace")
        drafts = _drafts(text)
        game = files.digest(repr(drafts))
        found = [_combat(draft, roster, game) for draft in drafts]
    skipped = collections.Counter(own for own in found if isinstance(own, str))
    return [own for own in found if isinstance(own, Combat)], skipped


def _drafts(text: str) -> list[_Draft]:
    drafts: list[_Draft] = []
    section, player, rows = "", 0, 0
    for number, line in enumerate(text.splitlines(), 1):
        if not (cells := [own for cell in re.split(r"[,;\t]", line) if (own := cell.strip(' "'))]):
            continue
        rows += 1
        heading, *rest = re.split(r"[\s,]+", ",".join(cells).upper())
        with documents.at(f"line {number}"):
            if heading == "NEW_COMBAT":
                if len(rest) < 3 or rest[2] not in ENDINGS:
                    raise InputError(
                        f"expected NEW_COMBAT,start,end and one of {', '.join(ENDINGS)}"
                    )
                start, end = _numbers(rest[:2])
                if end < start:
                    raise InputError("the combat ends before it starts")
                drafts.append(_Draft(len(drafts) + 1, start, end, rest[2]))
                section = ""
            elif not drafts:
                if rows > 1 or len(cells) < 2:
                    raise InputError("not an .rcd file: expected PATH,HASH and then NEW_COMBAT")
            elif heading in _HEADINGS:
                section = heading
                if heading in drafts[-1].players:
                    (player,) = _numbers(rest[:1] or [""])
                    drafts[-1].players[heading].add(player)
            else:
                _add_row(drafts[-1], section, player, cells)
    if not rows:
        raise InputError("the file is empty")
    return drafts


def _add_row(draft: _Draft, section: str, player: int, cells: list[str]) -> None:
    if section in draft.players and len(cells) == 7:
        unit, x, y, hp, shields, _ = _numbers([cells[0], *cells[2:]])
        if section == "ARMY_END":
            draft.survivors.add(unit)
        elif unit in draft.units:
            raise InputError(f"unit {unit} is listed twice")
        else:
            draft.units[unit] = player, cells[1], x, y, hp + shields
    elif section == "KILLS" and len(cells) in (2, 3):
        unit, frame = _numbers(cells[:2])
        draft.deaths[unit] = frame
    elif section == "UNITS_NOT_PARTICIPATED":
        draft.idle.update(_numbers(cells))
    else:
        raise InputError(
            f"{files.quoted(','.join(cells))} is not a row of {section or 'a section'}"
        )


def _numbers(cells: list[str]) -> list[int]:
    for cell in cells:
        if not re.fullmatch(r"[0-9]{1,10}", cell) or int(cell) > MAX_FRAME:
            raise InputError(f"{files.quoted(cell)} is not a number from 0 to {MAX_FRAME:,}")
    return list(map(int, cells))


def _combat(draft: _Draft, roster: Roster, game: str) -> Combat | str:
    """The combat, or why it is skipped."""
    begun, ended = draft.players.values()
    if begun != ended:
        raise InputError(f"combat {draft.line} is cut short: an army has no ARMY_END")
    if any("spider" in unit[1].lower() for unit in draft.units.values()):
        return "mines"
    units = {n: unit for n, unit in draft.units.items() if n not in draft.idle}
    if len(players := sorted({unit[0] for unit in units.values()})) != 2:
        return "not two armies"
    fighters = []
    for number, (player, name, x, y, hp) in units.items():
        if (kind := roster.find(name)) is None:
            return f"unknown type {name}"
        if not 0 < hp <= 32_767 or max(x, y) >= 2**16:
            return "impossible hit points or place"
        died = min(max(draft.deaths.get(number, draft.end), draft.start), draft.end)
        if number not in draft.deaths and number not in draft.survivors:
            return "a unit neither died nor survived"
        death = died if number in draft.deaths else None
        fighters.append(Fighter(players.index(player), kind, x, y, hp, death))
    return Combat(game, draft.start, draft.end, draft.ending, tuple(fighters))
