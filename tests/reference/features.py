"""The features of one order, by brute force from their definitions in docs/policies.md."""

from typing import NamedTuple

import numpy as np

from jaxrts.games.microrts import Feature, Kind, Verb, list_pending, to_map
from jaxrts.games.microrts.units import MOBILE
from tests.reference.engine import STEPS


class Seen(NamedTuple):
    kind: Kind
    owner: int
    cell: tuple[int, int]
    hp: int
    load: int
    age: int
    order: object
    """The `Order` in progress, or None."""
    wait: int

    def does(self, verb):
        return self.order is not None and self.order.verb == verb

    @property
    def destination(self):
        return aim(self.order) if self.does(Verb.MOVE) else self.cell


def aim(order):
    if order.verb in (Verb.NONE, Verb.ATTACK):
        return (order.x, order.y) if order.verb == Verb.NONE else tuple(order.target)
    return step((order.x, order.y), order.direction)


def step(cell, direction):
    return cell[0] + STEPS[direction][0], cell[1] + STEPS[direction][1]


def distance(cell, units):
    places = [unit.destination for unit in units]
    return min((abs(x - cell[0]) + abs(y - cell[1]) for x, y in places), default=999)


class Position:
    def __init__(self, table, state):
        self.table, self.map, ages = table, to_map(state), np.asarray(state.age)
        busy = {(order.x, order.y): (order, wait) for order, wait in list_pending(state)}
        self.units = {
            (u.x, u.y): Seen(
                u.kind,
                u.owner,
                (u.x, u.y),
                u.hp,
                int(state.load[u.y, u.x]),
                ages[u.y, u.x],
                *busy.get((u.x, u.y), (None, 0)),
            )
            for u in self.map.units
        }
        self.banks = np.asarray(state.bank).tolist()

    def of(self, owner, *kinds):
        return [
            u for u in self.units.values() if u.owner == owner and u.kind in (kinds or list(Kind))
        ]

    def is_free(self, cell):
        inside = 0 <= cell[0] < self.map.width and 0 <= cell[1] < self.map.height
        return inside and cell not in self.units and cell not in self.map.walls

    def is_claimed(self, cell):
        claiming = (u for u in self.units.values() if u.does(Verb.MOVE) or u.does(Verb.PRODUCE))
        return any(aim(u.order) == cell for u in claiming)

    def strikes(self, unit, source, cell):
        square = (source[0] - cell[0]) ** 2 + (source[1] - cell[1]) ** 2
        return unit.kind in MOBILE and square <= self.table[unit.kind].attack_range ** 2

    def kills(self, unit, victim):
        return (
            self.table[unit.kind].min_damage + self.table[unit.kind].max_damage
        ) / 2 >= victim.hp

    def army(self, owner):
        return sum(self.table[u.kind].cost for u in self.of(owner, *MOBILE))

    def features(self, order):
        """A row of `order_features`."""
        row = np.zeros(len(Feature), np.uint8)
        for name, value in self._named(self.units[order.x, order.y], order).items():
            row[Feature[name.upper()]] = value
        return row

    def _named(self, me, order):
        here, there, enemies = me.cell, aim(order), self.of(1 - me.owner)
        minerals, bases = self.of(-1), self.of(me.owner, Kind.BASE)
        is_near, workers = distance(here, enemies) <= 4, self.of(me.owner, Kind.WORKER)
        beside = [cell for way in range(4) if (cell := step(there, way)) != here]
        cramped = sum(not self.is_free(cell) for cell in beside)
        lead = self.army(me.owner) - self.army(1 - me.owner)

        def toward(units):
            return distance(there, units) < distance(here, units)

        def away(units):
            behind = step(here, order.direction ^ 2)
            return distance(behind, units) < distance(here, units) and not toward(units)

        def threats(cell):
            return [u for u in enemies if self.strikes(u, u.destination, cell)]

        targets = [u for u in enemies if self.strikes(me, there, u.destination)]
        if order.verb == Verb.NONE:
            return {
                "none": 1,
                "wait_near_enemy": is_near,
                "wait_in_reach": bool(threats(here)),
                "wait_in_ambush": any(u.does(Verb.MOVE) for u in targets),
            }
        if order.verb == Verb.MOVE:
            is_loaded = me.kind == Kind.WORKER and me.load > 0
            fetch = me.kind == Kind.WORKER and not is_loaded and toward(minerals)
            return {
                "move": 1,
                "move_loaded": is_loaded,
                "move_clashes": self.is_claimed(there),
                "toward_enemy": toward(enemies),
                "away_from_enemy": away(enemies),
                "toward_near_enemy": toward(enemies) and is_near,
                "away_from_near_enemy": away(enemies) and is_near,
                "toward_weaker_enemy": toward(enemies) and lead > 0,
                "toward_enemy_building": toward(self.of(1 - me.owner, Kind.BASE, Kind.BARRACKS)),
                "toward_minerals": toward(minerals),
                "away_from_minerals": away(minerals),
                "toward_base": toward(bases),
                "away_from_base": away(bases),
                "fetch": fetch,
                "fetch_near": fetch and distance(here, minerals) <= 4,
                "fetch_as_oldest": fetch and me.age == min(u.age for u in workers),
                "deliver": is_loaded and toward(bases),
                "into_reach": bool(threats(there)),
                "into_deadly_reach": any(self.kills(u, me) for u in threats(there)),
                "out_of_reach": bool(threats(here)) and not threats(there),
                "into_range": bool(targets),
                "first_strike": any(
                    u.kind in MOBILE and u.wait not in (0, self.table[me.kind].move_time)
                    for u in targets
                ),
                "crowding": sum(u.cell in beside for u in self.of(me.owner)),
                "cramped": cramped,
            }
        if order.verb == Verb.HARVEST:
            return {"harvest": 1, "harvest_near_enemy": is_near}
        if order.verb == Verb.RETURN:
            return {"return_load": 1}
        if order.verb == Verb.PRODUCE:
            ordered = [u.order.product for u in self.of(me.owner) if u.does(Verb.PRODUCE)]
            count = len(self.of(me.owner, order.product)) + ordered.count(order.product)
            spare = self.banks[me.owner] - sum(
                self.table[k].cost for k in [*ordered, order.product]
            )
            return {
                "produce": 1,
                f"make_{order.product.name}": 1,
                "product_count": min(count, 8),
                "first_product": count == 0,
                "workers_for_barracks": min(len(workers), 8) * (order.product == Kind.BARRACKS),
                "spare_funds": min(max(spare, 0), 8),
                "enemy_distance": min(distance(here, enemies) // 4, 8),
                "produce_when_weaker": lead < 0,
                "produce_clashes": spare < 0 or self.is_claimed(there),
                "place_toward_enemy": toward(enemies),
                "place_toward_minerals": toward(minerals),
                "place_cramped": cramped,
            }
        victim = self.units[there]
        return {
            "attack": 1,
            f"attack_{Kind(victim.kind).name}": 1,
            "kills": self.kills(me, victim),
            "target_wounded": victim.hp < self.table[victim.kind].hp,
            "target_escapes": victim.does(Verb.MOVE)
            and victim.wait <= self.table[me.kind].attack_time,
            "target_threatens": self.strikes(victim, there, here),
            "target_under_attack": any(
                u.does(Verb.ATTACK) and aim(u.order) == there for u in self.of(me.owner)
            ),
        }
