"""Noticing an engine that refuses every order to produce, as microRTS's launcher does.

In CLIENT and SERVER mode, `RemoteGame` gives the bots one unit table and `Game` makes another.
`SocketAI` looks up a product's name in the first, and `UnitAction.equals` compares products by
identity, so `issueSafe` finds no such order legal. No reply can name a type of the second table.
"""

from jaxrts.games.directions import STEPS
from jaxrts.games.microrts import Order, UnitTable, Verb
from jaxrts.games.microrts.order_rules import duration_of
from jaxrts.games.microrts.units import products_of
from jaxrts.interop.messages import StateMessage

NO_PRODUCTION = (
    "Warning: the engine turned a legal order to produce into a wait, so this game's result means "
    "little. Its launcher does that to every such order in CLIENT and SERVER mode, where it gives "
    "the bots another copy of the unit table than the game has. Use launch_mode=STANDALONE with "
    "AI1=ai.socket.SocketAI (which connects to port 9898), a tournament, or `jaxrts pack`."
)


class ProductionCheck:
    """Follows one game's orders to produce, until one has clearly been taken or refused."""

    def __init__(self) -> None:
        self._is_settled = False
        self._watched: tuple[int, int, int] | None = None
        """An order's unit, time of issue and duration."""

    def expect(
        self, table: UnitTable, message: StateMessage, player: int, orders: list[Order]
    ) -> None:
        """Notes a reply's order to produce, if it is legal and no other order can clash with it."""
        making = [] if self._is_settled else [o for o in orders if o.verb == Verb.PRODUCE]
        ids = {(message.units[n].x, message.units[n].y): n for n in message.idle(player)}
        if not making or (number := ids.get((making[0].x, making[0].y))) is None:
            return
        order, kind, position = making[0], message.units[number].kind, message.position
        x, y = order.x + STEPS[order.direction][0], order.y + STEPS[order.direction][1]
        rivals = {(u.x, u.y) for u in position.units if u.owner == 1 - player}
        rivals |= {(other.x, other.y) for other in making[1:]}
        if (
            order.product in products_of(table, kind)
            and sum(table[own.product].cost for own in making) <= position.banks[player]
            and 0 <= x < position.width
            and 0 <= y < position.height
            and (x, y) not in position.walls | {(unit.x, unit.y) for unit in position.units}
            and not any((x + dx, y + dy) in rivals for dx, dy in STEPS)
        ):
            self._watched = number, message.time, duration_of(table, kind, order)

    def was_refused(self, message: StateMessage) -> bool:
        """Whether the next state has, for that order, a wait as long. True at most once."""
        watched, self._watched = self._watched, None
        if watched is None or watched[0] not in message.pending:
            return False
        order, issued = message.pending[watched[0]]
        refused = order.verb == Verb.NONE and (issued, order.duration) == watched[1:]
        self._is_settled = refused or order.verb == Verb.PRODUCE
        return refused
