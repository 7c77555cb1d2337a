"""The states and orders of microRTS's socket protocol, in XML and in JSON."""

import json
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.games.microrts import Map, Order, State, Unit, UnitTable, Verb, codes
from jaxrts.games.microrts.formats import writing, xml_tree
from jaxrts.games.microrts.formats.fields import integer
from jaxrts.games.microrts.formats.traces import read_order
from jaxrts.games.microrts.formats.xml_map import read_position
from jaxrts.games.microrts.listing import code_of, duration_of
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.state import MAX_CYCLES


class Question(NamedTuple):
    """A state, as the engine sent it."""

    xml: bool
    time: int
    position: Map
    units: dict[int, Unit]
    """By id."""
    pending: dict[int, tuple[Order, int]]
    """By id and in order of issue, each order in progress and when it was issued."""

    def idle(self, player: int) -> list[int]:
        return [
            n for n, unit in self.units.items() if unit.owner == player and n not in self.pending
        ]

    def state(self, table: UnitTable, player: int) -> State:
        """The game, with no cycle limit. An opponent without units is taken to be in the fog."""
        state: Any = from_map(self.position, MAX_CYCLES)
        for rank, (number, (order, issued)) in enumerate(self.pending.items(), 1):
            unit = self.units[number]
            if unit.owner >= 0:
                at, left = (
                    (unit.y, unit.x),
                    issued + duration_of(table, unit.kind, order) - self.time,
                )
                state.order[at] = code_of(order, self.position.width, self.position.height)
                state.wait[at], state.rank[at] = max(left, 1), rank
        hidden = all(unit.owner != 1 - player for unit in self.position.units)
        return state._replace(
            time=np.asarray(self.time, np.int32),
            last_rank=np.asarray(len(self.pending), np.int32),
            unseen=np.asarray((codes.PLAYER_1, codes.PLAYER_0)[player] * hidden, np.uint8),
        )

    def answer(self, player: int, orders: list[Order]) -> str:
        """The engine makes an omitted unit wait 10 cycles, so one left idle is told to wait 1."""
        ids = {(self.units[n].x, self.units[n].y): n for n in self.idle(player)}
        given = [(ids.pop((o.x, o.y)), o) for o in orders if (o.x, o.y) in ids]
        given += [(number, Order(*cell, Verb.NONE, duration=1)) for cell, number in ids.items()]
        if self.xml:
            return writing.actions("PlayerAction", given)
        return json.dumps([{"unitID": n, "unitAction": writing.order_fields(o)} for n, o in given])


def read_question(text: str) -> Question:
    xml = xml_tree.is_xml(text)
    root = xml_tree.parse(text, xml_tree.STATE) if xml else _as_xml(files.parse_json(text))
    time = integer(root.attrib, "time", "the state")
    if not 0 <= time < MAX_CYCLES:
        raise InputError(f"the time is {time}: the range is 0 to {MAX_CYCLES - 1:,}")
    position, units = read_position(xml_tree.only(root, xml_tree.MAP))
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
    return Question(xml, time, position, units, pending)


def _as_xml(document: Any) -> Element:
    """The JSON form has the XML's names and numbers, so one reader checks both."""

    def member(owner: Any, name: str, kind: type) -> Any:
        if not isinstance(owner, dict) or not isinstance(owner.get(name), kind):
            raise InputError(f"not a game state: '{name}' is missing or of the wrong type")
        return owner[name]

    def add(parent: Element, tag: str, members: Any) -> Element:
        if not isinstance(members, dict):
            raise InputError(f"not a game state: found {files.quoted(members)} for an object")
        plain = {k: str(v) for k, v in members.items() if not isinstance(v, dict | list)}
        return SubElement(parent, tag, plain)

    root, board = add(Element(""), xml_tree.STATE, document), member(document, "pgs", dict)
    position = add(root, xml_tree.MAP, board)
    add(position, "terrain", {}).text = member(board, "terrain", str)
    for name, tag in (("players", "rts.Player"), ("units", "rts.units.Unit")):
        section = add(position, name, {})
        for item in member(board, name, list):
            add(section, tag, item)
    actions = add(root, "actions", {})
    for item in member(document, "actions", list):
        add(add(actions, "unitAction", item), "UnitAction", member(item, "action", dict))
    return root
