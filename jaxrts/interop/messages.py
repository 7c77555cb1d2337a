"""The states and orders of microRTS's socket protocol, in XML and in JSON."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from jaxrts.errors import InputError
from jaxrts.games.directions import STEPS
from jaxrts.games.microrts import Map, Order, State, Unit, UnitTable, Verb, codes
from jaxrts.games.microrts.formats import writing, xml_tree
from jaxrts.games.microrts.formats.fields import integer
from jaxrts.games.microrts.formats.terrain import parse_walls
from jaxrts.games.microrts.formats.traces import read_order
from jaxrts.games.microrts.formats.xml_map import read_position
from jaxrts.games.microrts.order_rules import code_of, duration_of
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.state import KEEPS_PLACES, MAX_CYCLES
from jaxrts.io import files
from jaxrts.io.documents import at, convert

_FOGGED_STATE = "rts.PartiallyObservableGameState"


class StateMessage(NamedTuple):
    """A game state that the Java engine sent, as XML or else as JSON."""

    xml: bool
    time: int
    position: Map
    units: dict[int, Unit]
    """By id."""
    pending: dict[int, tuple[Order, int]]
    """By id and in order of issue, each order in progress and when it was issued."""
    fogged: bool = False
    """Whether it is known to be one player's view through fog."""
    terrain: str = ""
    """As the engine writes it."""

    def lacks_opponent(self, player: int) -> bool:
        """Whether it has no unit of the opponent's, which in a running game only fog explains."""
        return all(unit.owner != 1 - player for unit in self.position.units)

    def idle(self, player: int) -> list[int]:
        """The ids of the player's units that have no order in progress."""
        return [
            n for n, unit in self.units.items() if unit.owner == player and n not in self.pending
        ]

    def state(self, table: UnitTable, player: int, on_kernel: bool = False) -> State:
        """Builds the `State`, with no cycle limit. Under fog, the opponent is `unseen`.

        Orders complete as they are listed. That is by time of issue unless a busy unit was given
        one, and only a state that is `on_kernel` can say otherwise.
        """
        state: Any = from_map(self.position, MAX_CYCLES)
        for rank, (unit, code, left) in enumerate(self._in_progress(table), 1):
            cell = unit.y, unit.x
            state.order[cell], state.wait[cell], state.rank[cell] = code, left, rank
        times = [issued for _, issued in self.pending.values()]
        last_rank = KEEPS_PLACES if on_kernel and times != sorted(times) else len(self.pending)
        hidden = self.fogged or self.lacks_opponent(player)
        return state._replace(
            time=np.asarray(self.time, np.int32),
            last_rank=np.asarray(last_rank, np.int32),
            unseen=np.asarray((codes.PLAYER_1, codes.PLAYER_0)[player] * hidden, np.uint8),
        )

    def _in_progress(self, table: UnitTable) -> Iterator[tuple[Unit, int, int]]:
        """Each busy unit, its order's code, and the cycles left.

        Java's `issue` checks no legality, so a claim may be on a cell that nobody could enter. Such
        an order is taken as a NONE.
        """
        width, height = self.position.width, self.position.height
        taken = {(unit.x, unit.y) for unit in self.position.units}
        for number, (order, issued) in self.pending.items():
            unit, code = self.units[number], code_of(table, order, width, height)
            if unit.owner < 0:
                continue
            if code < codes.HARVEST:
                dx, dy = STEPS[order.direction]
                x, y = cell = unit.x + dx, unit.y + dy
                is_open = 0 <= x < width and 0 <= y < height and cell not in self.position.walls
                code = code if is_open and cell not in taken else codes.NONE
                taken.add(cell)
            yield unit, code, max(issued + duration_of(table, unit.kind, order) - self.time, 1)

    def answer(self, player: int, orders: list[Order]) -> str:
        """The reply that gives these orders, in the message's own format.

        The engine makes an omitted unit wait 10 cycles, so one left idle is told to wait 1.
        """
        ids = {(self.units[n].x, self.units[n].y): n for n in self.idle(player)}
        given = [(ids.pop((o.x, o.y)), o) for o in orders if (o.x, o.y) in ids]
        given += [(number, Order(*cell, Verb.NONE, duration=1)) for cell, number in ids.items()]
        if self.xml:
            return writing.actions("PlayerAction", given)
        return json.dumps([{"unitID": n, "unitAction": writing.order_fields(o)} for n, o in given])


def parse_state(text: str, earlier: StateMessage | None = None) -> StateMessage:
    """Parses and checks a game state in XML or JSON.

    One without a size and terrain has those of an `earlier` state of its game.
    """
    xml = xml_tree.is_xml(text)
    if fogged := text.lstrip().startswith(f"<{_FOGGED_STATE}"):
        text = text.replace(_FOGGED_STATE, xml_tree.STATE)
    root = xml_tree.parse(text, xml_tree.STATE) if xml else _as_xml(files.parse_json(text))
    fogged |= root.get("fog") == "True"  # Java's JSON has no such member, but a packed bot's has.
    time = integer(root.attrib, "time", "the state")
    if not 0 <= time < MAX_CYCLES:
        raise InputError(f"the time is {time}: the range is 0 to {MAX_CYCLES - 1:,}")
    # The build in gym-microrts 0.6.0 lets a bank go into debt, which buys as little as 0 does.
    for player in root.iter("rts.Player"):
        player.set("resources", str(max(integer(player.attrib, "resources", "a player"), 0)))
    terrain = _complete_terrain(board := xml_tree.only(root, xml_tree.MAP), earlier)
    position, units = read_position(board)
    pending = {}
    for action in xml_tree.members(root, "actions", "unitAction"):
        number, issued = (integer(action.attrib, name, "an action") for name in ("ID", "time"))
        if number not in units or number in pending:
            raise InputError(f"an action is for unit {number}, which is absent or has another")
        if issued > time:
            raise InputError(
                f"unit {number}'s action was issued at {issued}, after the state's time"
            )
        order = read_order(xml_tree.only(action, "UnitAction").attrib, number, units[number])
        pending[number] = order, issued
    return StateMessage(xml, time, position, units, pending, fogged, terrain)


def _complete_terrain(board: Element, earlier: StateMessage | None) -> str:
    """Gives a position what the engine left out of its size and terrain, and returns the latter."""
    if board.find("terrain") is None and not board.attrib.keys() & {"width", "height"}:
        if earlier is None:
            raise InputError("a state has no size or terrain, and no preGameAnalysis gave them")
        board.attrib |= {"width": str(earlier.position.width)}
        board.attrib |= {"height": str(earlier.position.height)}
        SubElement(board, "terrain").text = earlier.terrain
    terrain = xml_tree.only(board, "terrain")
    text = terrain.text or ""
    if last := text.rstrip("0123456789")[-1:]:  # Java drops the last run if it has only one cell.
        width, height = (integer(board.attrib, name, "the map") for name in ("width", "height"))
        with contextlib.suppress(InputError):
            parse_walls(longer := text + ("B" if last == "A" else "A"), width, height)
            terrain.text = longer
    return terrain.text or ""


def _as_xml(document: Any) -> Element:
    """Turns a JSON state into the XML form, which has the same names, so one reader checks both."""

    def add(parent: Element, tag: str, members: dict[str, Any]) -> Element:
        plain = {k: str(v) for k, v in members.items() if not isinstance(v, dict | list)}
        return SubElement(parent, tag, plain)

    with at("not a game state"):
        root = add(Element(""), xml_tree.STATE, convert(document, dict))
        board = convert(document.get("pgs"), dict, "pgs")
        position = add(root, xml_tree.MAP, board)
        if "terrain" in board:
            SubElement(position, "terrain").text = convert(board["terrain"], str, "pgs.terrain")
        for name, tag in (("players", "rts.Player"), ("units", "rts.units.Unit")):
            section = SubElement(position, name)
            for item in convert(board.get(name), list[dict], f"pgs.{name}"):
                add(section, tag, item)
        actions = SubElement(root, "actions")
        for i, item in enumerate(convert(document.get("actions"), list[dict], "actions")):
            order = convert(item.get("action"), dict, f"actions[{i}].action")
            add(add(actions, "unitAction", item), "UnitAction", order)
    return root
