"""The one-byte codes for what stands on a cell and for what it is doing.

A **piece** is a `Kind`, `EMPTY` or `WALL` in the low four bits, plus its owner's bit.

An **order** is `4 * group + direction`, or `NONE`:

| group | orders | meaning |
|---|---|---|
| 0 | 0-3 | MOVE |
| 1-6 | 4-27 | PRODUCE the `Kind` of that number |
| 7 | 28-31 | HARVEST |
| 8 | 32-35 | RETURN |
| 9-15 | 36-63 | ATTACK the cell at `TARGETS[order - ATTACK]` |
| | 64 | NONE |
| | 65-184 | ATTACK the cell at `LONG_TARGETS[order - LONG_ATTACK]`, if the table has such ranges |
"""

import functools

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int16

from jaxrts.games.directions import Offset
from jaxrts.games.grid import Bytes, Where, barrier, lookup, narrowest
from jaxrts.games.microrts.units import MOBILE, PRODUCTS, Kind, UnitTable, Verb

EMPTY, WALL = 7, 8
PLAYER_0, PLAYER_1 = 0x10, 0x20
OWNED = PLAYER_0 | PLAYER_1

MOVE, PRODUCE, HARVEST, RETURN, ATTACK, FAR_ATTACK, NONE = 0, 4, 28, 32, 36, 40, 64
FIRST_CODE = {Verb.MOVE: MOVE, Verb.HARVEST: HARVEST, Verb.RETURN: RETURN}
"""The first of the four codes of each verb that takes only a direction."""
NUM_ORDERS = 65
IDLE = 255
"""No order in progress."""
PAUSE = 10
"""How long a policy's NONE lasts."""

TARGETS: tuple[Offset, ...] = tuple(
    turned
    for dx, dy in [(0, -1), (1, -1), (0, -2), (1, -2), (2, -1), (2, -2), (0, -3)]
    for turned in [(dx, dy), (-dy, dx), (-dx, -dy), (dy, -dx)]
)
"""Every offset within range 3, nearest first; the first four are the directions."""

LONG_TARGETS: tuple[Offset, ...] = tuple(
    (dx, dy)
    for square, dy, dx in sorted((x * x + y * y, y, x) for x in range(-7, 8) for y in range(-7, 8))
    if 3**2 < square <= 7**2
)
"""The further offsets within range 7, nearest first."""
LONG_ATTACK = NUM_ORDERS
MOST_ORDERS = LONG_ATTACK + len(LONG_TARGETS)

ATTACKS = dict(
    zip(
        [*range(ATTACK, NONE), *range(LONG_ATTACK, MOST_ORDERS)],
        TARGETS + LONG_TARGETS,
        strict=True,
    )
)
"""The offset that each attack aims at."""

ALL_VERBS = np.repeat(
    [Verb.MOVE, Verb.PRODUCE, Verb.HARVEST, Verb.RETURN, Verb.ATTACK, Verb.NONE, Verb.ATTACK],
    np.diff([MOVE, PRODUCE, HARVEST, RETURN, ATTACK, NONE, LONG_ATTACK, MOST_ORDERS]),
).astype(np.int32)
"""The verb of each code."""
VERBS = ALL_VERBS[:NUM_ORDERS]
"""The verb of each order of a table without long ranges."""


@functools.lru_cache(maxsize=256)
def order_count(table: UnitTable) -> int:
    """How many order codes a game has: 65, and more only if some range is above 3."""
    return NUM_ORDERS + sum(dx * dx + dy * dy <= table.reach**2 for dx, dy in LONG_TARGETS)


def kind_of(piece: Bytes) -> Bytes:
    return piece & 0xF


def is_kind(piece: Bytes, kind: int) -> Where:
    return kind_of(piece) == int(kind)


def is_mobile(piece: Bytes) -> Where:
    return kind_of(piece) - int(Kind.WORKER) < len(MOBILE)


def is_owned(piece: Bytes) -> Where:
    return piece >= PLAYER_0


def owner_bit(player: ArrayLike) -> Array:
    return jnp.where(jnp.asarray(player) == 0, np.uint8(PLAYER_0), np.uint8(PLAYER_1))


def belongs(piece: Bytes, player: ArrayLike) -> Where:
    """Whether each piece is the player's."""
    return piece & owner_bit(player) != 0


def by_owner(piece: Bytes, values: Array | tuple[ArrayLike, ArrayLike]) -> Array:
    """At each unit, its owner's entry of a pair of per-game values."""
    return jnp.where(piece >= PLAYER_1, values[1], values[0])


def of_player(pair: Array, player: ArrayLike) -> Array:
    """In each game, the player's entry of a pair of per-game values."""
    return jnp.where(jnp.asarray(player) == 0, pair[0], pair[1])


def direction_of(order: Bytes) -> Bytes:
    return order & 3


def product_of(order: Bytes) -> Bytes:
    """The `Kind` that a PRODUCE makes."""
    return order >> 2


def is_verb(order: Bytes, first: int) -> Where:
    """Whether the order is one of the four from `first`: a MOVE, HARVEST or RETURN."""
    return order & 0xFC == first


def is_produce(order: Bytes) -> Where:
    return order - PRODUCE < HARVEST - PRODUCE


def is_attack(order: Bytes) -> Where:
    return order - ATTACK < NONE - ATTACK


def is_shot(order: Bytes) -> Where:
    """Whether it attacks beyond the four neighbours."""
    return order - FAR_ATTACK < NONE - FAR_ATTACK


def claims_cell(order: Bytes) -> Where:
    return order < HARVEST


def claims_towards(order: Bytes, direction: int) -> Where:
    return claims_cell(order) & (direction_of(order) == direction)


def cost_of(table: UnitTable, order: Bytes) -> Bytes:
    """What each order costs: 0 unless it is a PRODUCE."""
    return lookup({kind: table[kind].cost for kind in PRODUCTS}, product_of(order), np.uint8)


def top_cost(table: UnitTable) -> int:
    return max(table[kind].cost for kind in PRODUCTS)


def duration_of(table: UnitTable, piece: Bytes, order: Bytes) -> Int16[Array, "H W *batch"]:
    """How long each order lasts, legal or not. A NONE is taken to last `PAUSE`."""

    fields = "build_time", "move_time", "attack_time", "harvest_time"
    times = [getattr(table[kind], field) for kind in PRODUCTS for field in fields]
    dtype = narrowest(max(times))

    def own(field: str) -> Array:
        times = {kind: max(getattr(table[kind], field), 1) for kind in PRODUCTS}
        return lookup(times, kind_of(piece), dtype, times[Kind.WORKER])

    builds = {kind: table[kind].build_time for kind in PRODUCTS}
    cycles = lookup(builds, product_of(order), dtype, PAUSE)
    cycles = jnp.where(is_verb(order, MOVE) | is_verb(order, RETURN), own("move_time"), cycles)
    cycles = jnp.where(is_verb(order, HARVEST), own("harvest_time"), cycles)
    return barrier(jnp.where(is_attack(order), own("attack_time"), cycles)).astype(jnp.int16)
