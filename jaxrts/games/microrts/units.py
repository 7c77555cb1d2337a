"""Unit types, verbs and unit tables."""

import dataclasses
import enum
from collections.abc import Collection

from jaxrts.errors import InputError

MAX_AMOUNT = 32_767
"""Hit points, carried loads and durations are 16-bit."""
MAX_PILE = 2**31 - 1
"""The most that one cell of minerals holds."""
MAX_COST = 127
MAX_DAMAGE = 1_000
MAX_RANGE = 3
"""The longest attack range that the array engine and GridNet express."""
LONGEST_RANGE = 7
"""The longest attack range that a table may have."""
MAX_SIGHT = 255


class Kind(enum.IntEnum):
    """Unit types, with microRTS's ids."""

    RESOURCE = 0
    BASE = 1
    BARRACKS = 2
    WORKER = 3
    LIGHT = 4
    HEAVY = 5
    RANGED = 6

    @property
    def label(self) -> str:
        """The name as microRTS's files spell it."""
        return self.name.capitalize()


class Verb(enum.IntEnum):
    """What an order does, with microRTS's ids."""

    NONE = 0
    MOVE = 1
    HARVEST = 2
    RETURN = 3
    PRODUCE = 4
    ATTACK = 5


class Conflict(enum.IntEnum):
    """Which of two clashing orders of one cycle is cancelled."""

    CANCEL_BOTH = 1
    CANCEL_RANDOM = 2
    CANCEL_ALTERNATING = 3


MOBILE = (Kind.WORKER, Kind.LIGHT, Kind.HEAVY, Kind.RANGED)
"""The types that move and attack."""
MAKES = {
    Kind.BASE: (Kind.WORKER,),
    Kind.BARRACKS: (Kind.LIGHT, Kind.HEAVY, Kind.RANGED),
    Kind.WORKER: (Kind.BASE, Kind.BARRACKS),
}
PRODUCTS = tuple(kind for kind in Kind if kind != Kind.RESOURCE)


@dataclasses.dataclass(frozen=True)
class UnitType:
    """The cost, hit points, damage, durations in cycles and sight of one type of unit.

    Its role is fixed: what it may make, and whether it moves.
    """

    cost: int = 1
    hp: int = 1
    min_damage: int = 1
    max_damage: int = 1
    attack_range: int = 1
    build_time: int = 10
    move_time: int = 10
    attack_time: int = 10
    harvest_time: int = 10
    harvest_amount: int = 1
    sight: int = 0


@dataclasses.dataclass(frozen=True)
class UnitTable:
    """The numbers that the rules depend on. Invalid ones raise `InputError` with the reason."""

    types: tuple[UnitType, ...]
    """One for each `Kind`, which `table[kind]` looks up."""
    conflict: Conflict = Conflict.CANCEL_BOTH
    """How clashing orders are settled. 0 means 1, as in microRTS."""
    unavailable: frozenset[Kind] = frozenset()
    """The types that cannot be produced. Those on a map still play."""

    def __post_init__(self) -> None:
        if self.conflict not in (0, *Conflict):
            raise InputError(
                f"the conflict strategy must be 1, 2 or 3, not {self.conflict} (0 also means 1)"
            )
        if len(self.types) != len(Kind):
            raise InputError(f"a unit table has {len(Kind)} types, not {len(self.types)}")
        object.__setattr__(self, "types", tuple(self.types))
        object.__setattr__(self, "conflict", Conflict(self.conflict or Conflict.CANCEL_BOTH))
        object.__setattr__(self, "unavailable", _products(self.unavailable))
        for kind in Kind:
            _check_numbers(kind, self[kind])

    def __getitem__(self, kind: Kind) -> UnitType:
        return self.types[kind]

    @property
    def reach(self) -> int:
        """The longest attack range of the types that attack."""
        return max(self[kind].attack_range for kind in MOBILE)

    def replace(self, kind: Kind, **changes: int) -> "UnitTable":
        """Changes some numbers of one type.

        Args:
            kind: the type.
            changes: new values for fields of `UnitType`.

        Returns:
            A new table.
        """
        types = list(self.types)
        types[kind] = dataclasses.replace(types[kind], **changes)
        return dataclasses.replace(self, types=tuple(types))


def products_of(table: UnitTable, maker: Kind) -> tuple[Kind, ...]:
    """The types that `maker` can produce under the table."""
    return tuple(kind for kind in MAKES.get(maker, ()) if kind not in table.unavailable)


def stored_production(table: UnitTable) -> dict[str, list[str]]:
    """The `unavailable` entry of a table's JSON form, left out if all types can be made."""
    names = [kind.label for kind in sorted(table.unavailable)]
    return {"unavailable": names} if names else {}


def check_reach(table: UnitTable, user: str) -> None:
    """Refuses a table with an attack range above `MAX_RANGE`, which `user` cannot express."""
    if table.reach > MAX_RANGE:
        raise InputError(
            f"{user} takes attack ranges up to {MAX_RANGE}, and the unit table has {table.reach}"
        )


def _products(kinds: Collection[Kind]) -> frozenset[Kind]:
    if not isinstance(kinds, Collection) or any(kind not in PRODUCTS for kind in kinds):
        raise InputError(f"unavailable must be a set of Kinds other than RESOURCE, not {kinds!r}")
    return frozenset(map(Kind, kinds))


def _check_numbers(kind: Kind, unit: UnitType) -> None:
    # Even the time of something that a type cannot do is used: an illegal order lasts that long.
    times = ("build_time", "move_time", "attack_time", "harvest_time")
    limits = dict.fromkeys(times, (-MAX_AMOUNT, MAX_AMOUNT))
    if kind in PRODUCTS:
        limits |= {
            "cost": (1, MAX_COST),
            "hp": (1, MAX_AMOUNT),
            "build_time": (1, MAX_AMOUNT),
            "sight": (0, MAX_SIGHT),
        }
    if kind in MOBILE:
        limits |= {
            "min_damage": (0, MAX_DAMAGE),
            "max_damage": (0, MAX_DAMAGE),
            "attack_range": (1, LONGEST_RANGE),
            "move_time": (1, MAX_AMOUNT),
            "attack_time": (1, MAX_AMOUNT),
        }
    if kind == Kind.WORKER:
        limits |= {"harvest_time": (1, MAX_AMOUNT), "harvest_amount": (1, MAX_DAMAGE)}
    for field, (low, high) in limits.items():
        value = getattr(unit, field)
        if not isinstance(value, int) or not low <= value <= high:
            raise InputError(
                f"{kind.label}'s {field.replace('_', ' ')} is {value}: "
                f"it must be a whole number from {low} to {high}"
            )
    if kind in MOBILE and unit.min_damage > unit.max_damage:
        raise InputError(
            f"{kind.label}'s max damage is {unit.max_damage}, below its min damage of "
            f"{unit.min_damage}: microRTS fails when a unit with inverted damage strikes"
        )


def unit_table(version: int = 1, conflict: int = Conflict.CANCEL_BOTH) -> UnitTable:
    """Makes one of microRTS's three stock unit tables.

    Args:
        version: 1 is the original, 2 is rebalanced, and 3 also has random damage.
        conflict: a `Conflict`, from 1 to 3.

    Returns:
        The table.

    Examples:
        >>> table = unit_table(2).replace(Kind.LIGHT, cost=3)
        >>> table[Kind.HEAVY].hp, table[Kind.LIGHT].cost
        (8, 3)
    """
    if version not in (1, 2, 3):
        raise InputError(f"the stock unit tables are versions 1, 2 and 3, not {version}")

    def fighter(damage: int, **numbers: int) -> UnitType:
        return UnitType(min_damage=damage, max_damage=damage, attack_time=5, **numbers)

    types = (
        UnitType(),
        UnitType(cost=10, hp=10, build_time=250, sight=5),
        UnitType(cost=5, hp=4, build_time=200, sight=3),
        fighter(1, build_time=50, harvest_time=20, sight=3),
        fighter(2, cost=2, hp=4, build_time=80, move_time=8, sight=2),
        fighter(4, cost=2, hp=4, build_time=120, move_time=12, sight=2),
        fighter(1, cost=2, attack_range=3, build_time=100, sight=3),
    )
    table = UnitTable(types, conflict)  # type: ignore[arg-type]
    if version >= 2:
        table = table.replace(Kind.BASE, build_time=200).replace(Kind.BARRACKS, build_time=100)
        table = table.replace(Kind.HEAVY, cost=3, hp=8, move_time=10)
    if version == 3:
        table = table.replace(Kind.BASE, build_time=10)
        for kind, (low, high) in zip(MOBILE, [(0, 2), (1, 3), (0, 6), (1, 2)], strict=True):
            table = table.replace(kind, min_damage=low, max_damage=high)
    return table
