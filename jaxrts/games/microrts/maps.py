"""Positions and orders as plain Python values, which files hold and people write."""

import dataclasses
import functools
from typing import NamedTuple

from jaxrts.errors import InputError
from jaxrts.games.microrts.units import MAX_AMOUNT, MAX_PILE, Kind, Verb

MAX_SIDE = 128
MAX_BANK = 1_000_000_000


class Unit(NamedTuple):
    """A unit of some `kind` at column `x` and row `y` of a map."""

    kind: Kind
    owner: int
    """0 or 1, and -1 for minerals."""
    x: int
    y: int
    hp: int
    load: int = 0
    """The resources that it carries, or what is left of minerals."""


class Order(NamedTuple):
    """An order for the unit at (x, y). Only the fields that its verb needs are read."""

    x: int
    y: int
    verb: Verb
    direction: int = 0
    """0 up, 1 right, 2 down, 3 left."""
    product: Kind = Kind.RESOURCE
    """What a PRODUCE makes."""
    target: tuple[int, int] = (0, 0)
    """The (x, y) cell that an attack aims at."""
    duration: int = 10
    """How long a NONE lasts."""


@dataclasses.dataclass(frozen=True)
class Map:
    """A position with no orders in progress. One that breaks a rule raises `InputError`.

    Examples:
        >>> workers = Unit(Kind.WORKER, 0, x=0, y=0, hp=1), Unit(Kind.WORKER, 1, x=2, y=1, hp=1)
        >>> Map(3, 2, workers, walls=frozenset({(1, 0)})).banks
        (5, 5)
    """

    width: int
    height: int
    units: tuple[Unit, ...]
    """Oldest first."""
    banks: tuple[int, int] = (5, 5)
    """Each player's resources."""
    walls: frozenset[tuple[int, int]] = frozenset()
    """The (x, y) cells that are walls."""
    name: str = dataclasses.field(default="", compare=False)

    def __post_init__(self) -> None:
        check_size(self.width, self.height)
        if len(self.banks) != 2:
            raise InputError(f"a map has two players, not {len(self.banks)}")
        for player, bank in enumerate(self.banks):
            if not 0 <= bank <= MAX_BANK:
                raise InputError(f"player {player}'s bank is {bank}: the range is 0 to {MAX_BANK}")
        object.__setattr__(self, "walls", frozenset(self.walls))
        _check_walls(self.walls, self.width, self.height)
        occupied: set[tuple[int, int]] = set()
        for unit in self.units:
            problem = self._problem(unit, occupied)
            if problem:
                raise InputError(f"the {Kind(unit.kind).label} at ({unit.x}, {unit.y}) {problem}")
            occupied.add((unit.x, unit.y))

    def _repr_png_(self) -> bytes:
        from jaxrts.games.microrts import picture  # Pillow is slow to import.

        return picture.png(picture.board(self))

    def _problem(self, unit: Unit, occupied: set[tuple[int, int]]) -> str | None:
        if not (0 <= unit.x < self.width and 0 <= unit.y < self.height):
            return f"is off the {self.width}x{self.height} board"
        if (unit.x, unit.y) in occupied:
            return "overlaps another unit"
        if (unit.x, unit.y) in self.walls:
            return "stands on a wall"
        if unit.kind == Kind.RESOURCE and unit.owner != -1:
            return f"has owner {unit.owner}: minerals have owner -1"
        if unit.kind != Kind.RESOURCE and unit.owner not in (0, 1):
            return f"has owner {unit.owner}: the players are 0 and 1"
        if not 1 <= unit.hp <= MAX_AMOUNT:
            return f"has {unit.hp} hit points: the range is 1 to {MAX_AMOUNT}"
        most = MAX_PILE if unit.kind == Kind.RESOURCE else MAX_AMOUNT
        if not 0 <= unit.load <= most:
            return f"holds {unit.load} resources: the range is 0 to {most}"
        return None


@functools.lru_cache(maxsize=8)  # Every entry of a trace has the same walls.
def _check_walls(walls: frozenset[tuple[int, int]], width: int, height: int) -> None:
    for x, y in walls:
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"the wall at ({x}, {y}) is off the board")


def check_size(width: int, height: int) -> None:
    """Refuses a board outside 1x1 to 128x128."""
    if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE):
        raise InputError(f"the map is {width}x{height}: sides must be from 1 to {MAX_SIDE}")
