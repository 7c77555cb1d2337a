"""Extracts from a trace the durations, costs and damage that can be seen without a unit table."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxrts.games.directions import STEPS
from jaxrts.games.microrts.formats.traces import Entry
from jaxrts.games.microrts.maps import Order, Unit
from jaxrts.games.microrts.units import Kind, Verb

UNKNOWN = -1


class Event(NamedTuple):
    """An order that was carried out. A number that the trace leaves ambiguous is `UNKNOWN`."""

    kind: int
    verb: int
    product: int
    cycles: int
    """Until the unit's next order."""
    square_distance: int
    """To the target of an attack."""
    amount: int
    """The load of a harvest, the price of a product, or the damage of a blow that did not kill."""
    health: int
    """A product's."""


class _Pending(NamedTuple):
    time: int
    unit: Unit
    order: Order


def events(entries: Sequence[Entry]) -> Iterator[Event]:
    """Yields the completed orders of a game in which idle units get orders at once."""
    pending: dict[int, _Pending] = {}
    for before, entry in zip([entries[0], *entries], entries, strict=False):
        old, new = ({(u.x, u.y): u for u in e.position.units} for e in (before, entry))
        ids = {(u.x, u.y): n for u, n in zip(entry.position.units, entry.ids, strict=True)}
        ordered = {ids[order.x, order.y]: order for order in entry.orders}
        alive = set(entry.ids)
        ended = {n: pending.pop(n) for n in list(pending) if n in ordered or n not in alive}
        blows = collections.Counter(
            p.order.target for p in ended.values() if p.order.verb == Verb.ATTACK
        )
        payments = collections.Counter(
            p.unit.owner for p in ended.values() if p.order.verb in (Verb.PRODUCE, Verb.RETURN)
        )
        for number, (began, unit, order) in ended.items():
            if number not in ordered:
                continue
            here = ordered[number].x, ordered[number].y
            dx, dy = STEPS[order.direction % 4]
            distance = amount = health = UNKNOWN
            if order.verb == Verb.ATTACK:
                at = order.target
                distance = (at[0] - unit.x) ** 2 + (at[1] - unit.y) ** 2
                if blows[at] == 1 and at in old and at in new and ids[at] in before.ids:
                    amount = old[at].hp - new[at].hp
            elif order.verb == Verb.PRODUCE:
                at = unit.x + dx, unit.y + dy
                if at not in new or ids[at] in before.ids or new[at].kind != order.product:
                    continue
                health = new[at].hp
                if payments[unit.owner] == 1:
                    amount = before.position.banks[unit.owner] - entry.position.banks[unit.owner]
            elif order.verb == Verb.HARVEST and new[here].load:
                amount = new[here].load
            elif order.verb != Verb.MOVE or here == (unit.x, unit.y):
                continue
            product = order.product if order.verb == Verb.PRODUCE else Kind.RESOURCE
            yield Event(
                unit.kind, order.verb, product, entry.time - began, distance, amount, health
            )
        pending |= {n: _Pending(entry.time, new[o.x, o.y], o) for n, o in ordered.items()}
