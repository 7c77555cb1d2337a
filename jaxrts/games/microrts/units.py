"""Unit types, verbs and unit tables."""

import dataclasses
import enum

from jaxrts.errors import InputError

MAX_AMOUNT = 32_767
"""Hit points, loads and durations are 16-bit."""
MAX_COST = 127
MAX_DAMAGE = 1_000
MAX_RANGE = 3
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
    """The numbers of one unit type. Its role (what it makes, whether it moves) is fixed."""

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
    """One `UnitType` per `Kind`, and the conflict strategy.

    A table that the engine could not play exactly raises `InputError` with the reason.
    """

    types: tuple[UnitType, ...]
    conflict: Conflict = Conflict.CANCEL_BOTH

    def __post_init__(self) -> None:
        if self.conflict not in tuple(Conflict):
            raise InputError(f"the conflict strategy must be 1, 2 or 3, not {self.conflict}")
        if len(self.types) != len(Kind):
            raise InputError(f"a unit table has {len(Kind)} types, not {len(self.types)}")
        object.__setattr__(self, "types", tuple(self.types))
        object.__setattr__(self, "conflict", Conflict(self.conflict))
        for kind in Kind:
            _check_numbers(kind, self[kind])
        _check_attacks_are_quickest(self)

    def __getitem__(self, kind: Kind) -> UnitType:
        return self.types[kind]

    def replace(self, kind: Kind, **changes: int) -> "UnitTable":
        """This table with some numbers of one type changed."""
        types = list(self.types)
        types[kind] = dataclasses.replace(types[kind], **changes)
        return UnitTable(tuple(types), self.conflict)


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
            "max_damage": (unit.min_damage, MAX_DAMAGE),
            "attack_range": (1, MAX_RANGE),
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


def _check_attacks_are_quickest(table: UnitTable) -> None:
    """A cycle completes its attacks last and together, which is exact only under this condition."""
    attacker = max(MOBILE, key=lambda kind: table[kind].attack_time)
    others = {f"{kind.label}'s move time": table[kind].move_time for kind in MOBILE}
    others |= {f"{kind.label}'s build time": table[kind].build_time for kind in PRODUCTS}
    others["Worker's harvest time"] = table[Kind.WORKER].harvest_time
    for name, cycles in others.items():
        if cycles <= table[attacker].attack_time:
            raise InputError(
                f"{attacker.label}'s attack time ({table[attacker].attack_time}) must be shorter "
                f"than {name} ({cycles}): attacks are played exactly only as the quickest orders"
            )


def unit_table(version: int = 1, conflict: int = Conflict.CANCEL_BOTH) -> UnitTable:
    """One of microRTS's three stock tables, with conflict strategy 1, 2 or 3."""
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
