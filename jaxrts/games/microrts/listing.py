"""Converts between lists of `Order` values and the engine's arrays, for one game, outside `jit`."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Int32

from jaxrts.errors import InputError
from jaxrts.game import NO_ORDER, Orders
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.game import MicroRTS
from jaxrts.games.microrts.maps import Order
from jaxrts.games.microrts.order_rules import check_order, code_of, duration_of
from jaxrts.games.microrts.orders import on_board
from jaxrts.games.microrts.state import State, check_single, units_of
from jaxrts.games.microrts.units import Kind, Verb


def encode_orders(
    game: MicroRTS, state: State, orders: Iterable[Order]
) -> tuple[Orders, Int32[np.ndarray, " U"]]:
    """Converts a list of `Order` values to the arrays that `MicroRTS.issue` takes.

    An order that has no code, such as an attack beyond every range, is illegal, and so becomes
    a NONE of the same duration. Of several orders for one cell, the first counts: to
    follow Java, issue the later ones in further calls with `interrupt`.

    Args:
        game: the rules.
        state: one game.
        orders: in the order in which to issue them.

    Returns:
        The `orders` and the `pause` for `issue`, each over the `H * W` cells.

    Examples:
        >>> game = MicroRTS()
        >>> state = game.start("basesWorkers8x8A")
        >>> down = Order(1, 1, Verb.MOVE, direction=2)
        >>> orders, pause = encode_orders(game, state, [down])
        >>> decode_orders(state, orders) == [down]
        True
    """
    check_single(state)
    piece = np.asarray(state.piece)
    height, width = piece.shape
    code, rank, pause = (np.full(piece.size, fill, np.int32) for fill in (NO_ORDER, 0, codes.PAUSE))
    for place, order in enumerate(orders, 1):
        check_order(order, width, height)
        cell, kind = order.y * width + order.x, int(piece[order.y, order.x]) & 0xF
        if code[cell] == NO_ORDER and kind < codes.EMPTY:
            code[cell], rank[cell] = code_of(game.table, order, width, height), place
            pause[cell] = max(duration_of(game.table, Kind(kind), order), 1)
    return Orders(code, rank), pause  # type: ignore[arg-type]


def decode_orders(state: State, orders: Orders) -> list[Order]:
    """Converts a policy's orders to a list of `Order` values.

    Args:
        state: the one game that they were chosen in.
        orders: over its `H * W` cells.

    Returns:
        The orders, in the order in which they would be issued.
    """
    check_single(state)
    code = np.asarray(on_board(state, orders.order))
    units = [unit for unit in units_of(state) if code[unit.y, unit.x] != NO_ORDER]
    if orders.rank is not None:
        rank = np.asarray(on_board(state, orders.rank))
        units.sort(key=lambda unit: rank[unit.y, unit.x])
    return [_order(unit.x, unit.y, int(code[unit.y, unit.x])) for unit in units]


def list_legal(game: MicroRTS, state: State, player: int) -> list[Order]:
    """Lists the legal orders of a player's idle units.

    Args:
        game: the rules.
        state: one game.
        player: 0 or 1.

    Returns:
        The orders, the oldest unit's first, and then by code.
    """
    check_single(state)
    legal = np.asarray(game.legal(state, player)).reshape(*state.piece.shape, -1)
    return [
        _order(unit.x, unit.y, code)
        for unit in units_of(state)
        for code in np.flatnonzero(legal[unit.y, unit.x]).tolist()
    ]


def list_pending(state: State) -> list[tuple[Order, int]]:
    """Lists the orders in progress.

    Args:
        state: one game.

    Returns:
        Each order with the cycles until it completes, the oldest unit's first. The `duration` of
        a NONE is what is left of it.
    """
    check_single(state)
    code, wait = np.asarray(state.order), np.asarray(state.wait)
    jobs = ((u.x, u.y, int(code[u.y, u.x]), int(wait[u.y, u.x])) for u in units_of(state))
    return [(_order(x, y, job, left), left) for x, y, job, left in jobs if job != codes.IDLE]


def _order(x: int, y: int, code: int, pause: int = codes.PAUSE) -> Order:
    if not 0 <= code < codes.MOST_ORDERS:
        raise InputError(
            f"the order for ({x}, {y}) is {code}: the range is 0 to {codes.NONE}, "
            f"and to {codes.MOST_ORDERS - 1} with attack ranges above 3"
        )
    verb = Verb(codes.ALL_VERBS[code])
    if verb == Verb.NONE:
        return Order(x, y, verb, duration=pause)
    if verb == Verb.ATTACK:
        dx, dy = codes.ATTACKS[code]
        return Order(x, y, verb, target=(x + dx, y + dy))
    return Order(x, y, verb, code % 4, Kind(code // 4) if verb == Verb.PRODUCE else Kind.RESOURCE)
