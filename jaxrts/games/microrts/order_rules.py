"""The rules of one `Order` value, in plain Python: its target, duration, legality and code."""

from collections.abc import Mapping

from jaxrts.errors import InputError
from jaxrts.games.directions import DIRECTIONS, STEPS
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.maps import Map, Order, Unit
from jaxrts.games.microrts.units import MAX_AMOUNT, MOBILE, Kind, UnitTable, Verb, products_of

Cell = tuple[int, int]
_ATTACK_CODE = {offset: code for code, offset in codes.ATTACKS.items()}


def duration_of(table: UnitTable, kind: Kind, order: Order) -> int:
    """How many cycles the order takes a unit of this kind, legal or not."""
    if order.verb == Verb.NONE:
        return order.duration
    if order.verb == Verb.PRODUCE:
        return table[order.product].build_time
    if order.verb == Verb.ATTACK:
        return table[kind].attack_time
    return table[kind].harvest_time if order.verb == Verb.HARVEST else table[kind].move_time


def target_of(order: Order) -> Cell:
    """The cell that the order acts on, which is the unit's own if it names no other."""
    if order.verb == Verb.ATTACK:
        return order.target
    directed = order.verb != Verb.NONE and order.direction in DIRECTIONS
    dx, dy = STEPS[order.direction] if directed else (0, 0)
    return order.x + dx, order.y + dy


def is_legal(table: UnitTable, position: Map, units: Mapping[Cell, Unit], order: Order) -> bool:
    """Whether the order is legal in the position, whose `units` are given by cell."""
    unit, (x, y) = units[order.x, order.y], target_of(order)
    other = units.get((x, y))
    inside = 0 <= x < position.width and 0 <= y < position.height
    free = inside and other is None and (x, y) not in position.walls
    if order.verb == Verb.NONE:
        return True
    if order.verb == Verb.MOVE:
        return free and unit.kind in MOBILE
    if order.verb == Verb.PRODUCE:
        paid = table[order.product].cost <= position.banks[unit.owner]
        return free and paid and order.product in products_of(table, unit.kind)
    if other is None:
        return False
    if order.verb == Verb.ATTACK:
        near = (x - unit.x) ** 2 + (y - unit.y) ** 2 <= table[unit.kind].attack_range ** 2
        return near and unit.kind in MOBILE and other.owner == 1 - unit.owner
    if order.verb == Verb.HARVEST:
        return unit.kind == Kind.WORKER and not unit.load and other.kind == Kind.RESOURCE
    at_own_base = other.kind == Kind.BASE and other.owner == unit.owner
    return unit.kind == Kind.WORKER and unit.load > 0 and at_own_base


def check_order(order: Order, width: int, height: int) -> None:
    """Refuses an order that is malformed, rather than merely illegal."""
    if not (0 <= order.x < width and 0 <= order.y < height):
        problem = f"is off the {width}x{height} board"
    elif not 0 <= order.verb < len(Verb):
        problem = f"has verb {order.verb}: the range is 0 to {len(Verb) - 1}"
    elif order.verb == Verb.PRODUCE and not 0 <= order.product < len(Kind):
        problem = f"has product {order.product}: the range is 0 to {len(Kind) - 1}"
    elif order.verb == Verb.NONE and order.duration > MAX_AMOUNT:
        problem = f"lasts {order.duration} cycles: the limit is {MAX_AMOUNT}"
    else:
        return
    raise InputError(f"the order for ({order.x}, {order.y}) {problem}")


def code_of(table: UnitTable, order: Order, width: int, height: int) -> int:
    """The order's code, or NONE's if it has none."""
    if order.verb == Verb.ATTACK:
        x, y = order.target
        on_the_board = 0 <= x < width and 0 <= y < height
        code = _ATTACK_CODE.get((x - order.x, y - order.y), codes.NONE)
        return code if on_the_board and code < codes.order_count(table) else codes.NONE
    if order.verb == Verb.NONE or order.direction not in DIRECTIONS:
        return codes.NONE
    if order.verb == Verb.PRODUCE:
        return codes.NONE if order.product == Kind.RESOURCE else 4 * order.product + order.direction
    return codes.FIRST_CODE[order.verb] + order.direction
