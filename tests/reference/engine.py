"""microRTS one unit and one order at a time: units in age order, orders in issue order."""

import collections
import dataclasses
import enum
import math
import random

from jaxrts.games.microrts.maps import Order, Unit
from jaxrts.games.microrts.units import MAKES, MOBILE, Conflict, Kind, Verb

STEPS = ((0, -1), (1, 0), (0, 1), (-1, 0))
WAIT = 10


class Event(enum.StrEnum):
    """Rare things that `Game.events` counts, so that a test can show that it reached them."""

    IGNORED_ORDER = "ignored order"
    ILLEGAL_ORDER = "illegal order"
    CELL_CLASH = "cell clash"
    BANK_CLASH = "bank clash"
    CLASH_WITH_OPPONENT = "clash with opponent"
    CLASH_WITH_OLDER_ORDER = "clash with older order"
    CLASH_AFTER_CANCELLING = "clash after cancelling"
    BANK_OVERCLAIMED = "bank overclaimed"
    LAST_MINERAL = "last mineral"
    LAST_MINERAL_CONTESTED = "last mineral contested"
    VANISHED_MINERAL = "harvest of vanished mineral"
    RETURN_TO_DEAD_BASE = "return to dead base"
    UNPAID_PRODUCTION = "unpaid production"
    ATTACK_MISSED = "attack missed"
    KILLED_UNIT_COMPLETING = "killed unit completing"
    ORDER_LOST = "order lost with its unit"


class KernelEvent(enum.StrEnum):
    """More of them, which need orders to busy units, slow attacks or ranges above 3."""

    REPLACED_ORDER = "replaced order"
    SECOND_ORDER = "second order in a cycle"
    CLASH_WITH_OWN_ORDER = "clash with own order"
    COMPLETED_OUT_OF_TURN = "completed before an order issued earlier"
    KILLED_BEFORE_MOVING = "killed in the cycle of its move"
    HIT_NEWCOMER = "hit a unit that it was not aimed at"
    HIT_FRIEND = "hit a friend"
    LONG_SHOT = "shot beyond range 3"


@dataclasses.dataclass(eq=False)
class Piece:
    """A unit in play. Two pieces are equal only if they are the same one."""

    kind: Kind
    owner: int
    x: int
    y: int
    hp: int
    load: int = 0

    @property
    def cell(self):
        return self.x, self.y


@dataclasses.dataclass
class Job:
    """An order in progress."""

    order: Order
    issued: int
    aimed_at: Piece | None = None


def wait(x, y, duration=WAIT):
    return Order(x, y, Verb.NONE, duration=duration)


def plain(order):
    """The same order, with the fields that its verb does not read at their defaults."""
    x, y, verb = order.x, order.y, Verb(order.verb)
    if verb == Verb.NONE:
        return wait(x, y, order.duration)
    if verb == Verb.ATTACK:
        return Order(x, y, verb, target=tuple(order.target))
    if verb == Verb.PRODUCE:
        return Order(x, y, verb, order.direction, Kind(order.product))
    return Order(x, y, verb, order.direction)


def neighbour(order):
    dx, dy = STEPS[order.direction]
    return order.x + dx, order.y + dy


def claimed_cell(order):
    return neighbour(order) if order.verb in (Verb.MOVE, Verb.PRODUCE) else None


def within(a, b, reach):
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 <= reach**2


class Game:
    """A game from a map.

    `coin(new_cell, old_cell)` settles a clash under strategy 2: True cancels the new order.
    `damage(attacker_cell, low, high)` is asked when an attack with low < high hits a unit.
    """

    def __init__(self, map, table, coin=None, damage=None):
        rng = random.Random(0)
        self.map = map
        self.table = table
        self.coin = coin or (lambda new, old: rng.random() < 0.5)
        self.damage = damage or (lambda attacker, low, high: rng.randint(low, high))
        self.time = 0
        self.banks = list(map.banks)
        self.pieces = [Piece(*unit) for unit in map.units]
        self.jobs = {}
        self.alternations = 0
        self.events = collections.Counter()

    # Reading the state

    def units(self):
        """Every unit, oldest first."""
        return tuple(Unit(p.kind, p.owner, p.x, p.y, p.hp, p.load) for p in self.pieces)

    def position(self):
        return dataclasses.replace(self.map, units=self.units(), banks=tuple(self.banks))

    def pending(self):
        """(order, cycles until it completes) in issue order. A cancelled order is a NONE."""
        return [
            (job.order, max(1, self._due(piece, job) - self.time))
            for piece, job in self.jobs.items()
        ]

    def idle(self, player):
        """The cells of the player's units that have no order, oldest first."""
        return [p.cell for p in self.pieces if p.owner == player and p not in self.jobs]

    def at(self, cell):
        return next((piece for piece in self.pieces if piece.cell == cell), None)

    @property
    def over(self):
        return len(self._survivors()) < 2

    @property
    def winner(self):
        """The only player with units, else None."""
        survivors = self._survivors()
        return survivors[0] if len(survivors) == 1 else None

    def visible(self, player):
        """The cells within sight of the player's units."""
        eyes = [(p.cell, self.table[p.kind].sight) for p in self.pieces if p.owner == player]
        return {
            (x, y)
            for x in range(self.map.width)
            for y in range(self.map.height)
            if any(within((x, y), cell, sight) for cell, sight in eyes)
        }

    def evaluate(self, player):
        own, other = self._score(player), self._score(1 - player)
        return 0.5 if own + other == 0 else 2 * own / (own + other) - 1

    def _survivors(self):
        return [player for player in (0, 1) if any(p.owner == player for p in self.pieces)]

    def _score(self, player):
        if player not in self._survivors():
            return 0
        score = 20 * self.banks[player]
        for piece in self.pieces:
            if piece.owner == player:
                numbers = self.table[piece.kind]
                score += 10 * piece.load + 40 * numbers.cost * math.sqrt(piece.hp // numbers.hp)
        return score

    # Legality

    def legal(self, x, y):
        """Attacks, harvests, returns, productions, moves and NONE, whatever is claimed."""
        piece = self.at((x, y))
        around = [(x + dx, y + dy) for dx, dy in STEPS]
        beside = [(d, self.at(cell)) for d, cell in enumerate(around) if self.at(cell)]
        free = [d for d, cell in enumerate(around) if self._is_free(cell)]
        orders = []
        if piece.kind in MOBILE:
            reach = self.table[piece.kind].attack_range
            for other in [p for _, p in beside] if reach == 1 else self.pieces:
                if other.owner == 1 - piece.owner and within(piece.cell, other.cell, reach):
                    orders.append(Order(x, y, Verb.ATTACK, target=other.cell))
        if piece.kind == Kind.WORKER:
            for direction, other in beside:
                if piece.load == 0 and other.kind == Kind.RESOURCE:
                    orders.append(Order(x, y, Verb.HARVEST, direction))
                if piece.load > 0 and other.kind == Kind.BASE and other.owner == piece.owner:
                    orders.append(Order(x, y, Verb.RETURN, direction))
        for product in MAKES.get(piece.kind, ()):
            affordable = self.banks[piece.owner] >= self.table[product].cost
            if affordable and product not in self.table.unavailable:
                orders += [Order(x, y, Verb.PRODUCE, direction, product) for direction in free]
        if piece.kind in MOBILE:
            orders += [Order(x, y, Verb.MOVE, direction) for direction in free]
        return [*orders, wait(x, y)]

    def _is_free(self, cell):
        inside = 0 <= cell[0] < self.map.width and 0 <= cell[1] < self.map.height
        return inside and cell not in self.map.walls and self.at(cell) is None

    def _cost(self, order):
        return self.table[order.product].cost if order.verb == Verb.PRODUCE else 0

    def _duration(self, piece, order):
        numbers = self.table[piece.kind]
        return {
            Verb.NONE: order.duration,
            Verb.MOVE: numbers.move_time,
            Verb.HARVEST: numbers.harvest_time,
            Verb.RETURN: numbers.move_time,
            Verb.PRODUCE: self.table[order.product].build_time,
            Verb.ATTACK: numbers.attack_time,
        }[order.verb]

    def _due(self, piece, job):
        return job.issued + self._duration(piece, job.order)

    # The running total of the stock policies

    def fits(self, player, chosen, order):
        """The test of Random and NaiveMCTS, against the orders in progress and those `chosen`.

        The order's cell must be unclaimed, and if it has a cost the bank must cover the total.
        """
        cell, cost = claimed_cell(order), self._cost(order)
        others = [job.order for job in self.jobs.values()] + list(chosen)
        if cell is not None and any(claimed_cell(other) == cell for other in others):
            return False
        total = self._claimed(player) + sum(self._cost(other) for other in chosen)
        return cost == 0 or total + cost <= self.banks[player]

    def resolve(self, player, draws):
        """What RandomBiased makes of legal draws: those that clash become NONE(10).

        While either player's bank is overclaimed every draw clashes, even a costless one.
        """
        chosen = []
        for order in draws:
            fits = not self.overclaimed() and self.fits(player, chosen, order)
            chosen.append(order if fits else wait(order.x, order.y))
        return chosen

    def overclaimed(self):
        """Whether the productions in progress of either player cost more than its bank."""
        return any(self._claimed(player) > max(self.banks[player], 0) for player in (0, 1))

    def _claimed(self, player):
        return sum(self._cost(job.order) for p, job in self.jobs.items() if p.owner == player)

    # Issuing

    def issue(self, player, orders, interrupt=False):
        """Issues the orders in list order. Those not for a unit of the player are ignored.

        So are those for busy units, unless `interrupt`: then the order takes the old one's place.
        """
        for order in map(plain, orders):
            piece = self.at((order.x, order.y))
            if piece is None or piece.owner != player or (piece in self.jobs and not interrupt):
                self.events[Event.IGNORED_ORDER] += 1
                continue
            if order.verb != Verb.NONE and order not in self.legal(*piece.cell):
                self.events[Event.ILLEGAL_ORDER] += 1
                order = wait(*piece.cell, self._duration(piece, order))
            if piece in self.jobs:
                self.events[KernelEvent.REPLACED_ORDER] += 1
                self.events[KernelEvent.SECOND_ORDER] += self.jobs[piece].issued == self.time
            order = self._settle_clashes(piece, order)
            aimed_at = self.at(order.target) if order.verb == Verb.ATTACK else None
            self.jobs[piece] = Job(order, self.time, aimed_at)  # A dict keeps an old key's place.
        if orders and self.overclaimed():
            self.events[Event.BANK_OVERCLAIMED] += 1

    def _settle_clashes(self, piece, original):
        """Cancels the orders in progress that lose to this one, and gives what it becomes."""
        order = original
        for other, job in self.jobs.items():
            clash = self._clash(piece, original, other, job.order)
            if clash is None:
                continue
            self.events[clash] += 1
            if other is piece:
                self.events[KernelEvent.CLASH_WITH_OWN_ORDER] += 1
            if other.owner != piece.owner:
                self.events[Event.CLASH_WITH_OPPONENT] += 1
            if order != original:
                self.events[Event.CLASH_AFTER_CANCELLING] += 1
            if job.issued < self.time:
                self.events[Event.CLASH_WITH_OLDER_ORDER] += 1
                order = wait(*piece.cell, -1)
                continue
            shorter = min(self._duration(piece, order), self._duration(other, job.order))
            cancel_new, cancel_old = self._losers(piece, other)
            if cancel_new:
                order = wait(*piece.cell, shorter)
            if cancel_old:
                job.order = wait(*other.cell, shorter)
        return order

    def _clash(self, piece, new, other, old):
        if claimed_cell(new) is not None and claimed_cell(new) == claimed_cell(old):
            return Event.CELL_CLASH
        old_cost = self._cost(old) if other.owner == piece.owner else 0
        if self._cost(new) > 0 and self._cost(new) + old_cost > self.banks[piece.owner]:
            return Event.BANK_CLASH
        return None

    def _losers(self, new, old):
        if self.table.conflict == Conflict.CANCEL_BOTH:
            return True, True
        if self.table.conflict == Conflict.CANCEL_RANDOM:
            cancel_new = bool(self.coin(new.cell, old.cell))
        else:
            cancel_new = self.alternations % 2 == 0
            self.alternations += 1
        return cancel_new, not cancel_new

    # A cycle

    def cycle(self):
        """Advances time by one and completes the orders that are due, even in a finished game."""
        self.time += 1
        due = [(p, job) for p, job in self.jobs.items() if self._due(p, job) <= self.time]
        for piece, _ in due:
            del self.jobs[piece]
        self._count_contested_minerals([job.order for _, job in due])
        times = [job.issued for _, job in due if job.order.verb != Verb.NONE]
        if times != sorted(times):
            self.events[KernelEvent.COMPLETED_OUT_OF_TURN] += 1
        for piece, job in due:
            if job.order.verb == Verb.NONE:
                continue
            self._count_completion(piece, job)
            complete = {
                Verb.MOVE: self._move,
                Verb.HARVEST: self._harvest,
                Verb.RETURN: self._return,
                Verb.PRODUCE: self._produce,
                Verb.ATTACK: self._attack,
            }[job.order.verb]
            complete(piece, job.order)

    def _count_completion(self, piece, job):
        order = job.order
        victim = self.at(order.target) if order.verb == Verb.ATTACK else None
        happened = {
            Event.KILLED_UNIT_COMPLETING: piece not in self.pieces,
            KernelEvent.KILLED_BEFORE_MOVING: piece not in self.pieces and order.verb == Verb.MOVE,
            KernelEvent.HIT_NEWCOMER: victim and victim is not job.aimed_at,
            KernelEvent.HIT_FRIEND: victim and victim.owner == piece.owner,
            KernelEvent.LONG_SHOT: victim and not within(piece.cell, victim.cell, 3),
        }
        self.events.update(event for event, has in happened.items() if has)

    def _count_contested_minerals(self, orders):
        """Counts minerals that run out before all of this cycle's harvesters are served."""
        amount = self.table[Kind.WORKER].harvest_amount
        harvests = collections.Counter(neighbour(o) for o in orders if o.verb == Verb.HARVEST)
        for cell, count in harvests.items():
            mine = self.at(cell)
            contested = mine and mine.kind == Kind.RESOURCE and count > 1
            if contested and mine.load <= (count - 1) * amount:
                self.events[Event.LAST_MINERAL_CONTESTED] += 1

    def _move(self, piece, order):
        piece.x, piece.y = neighbour(order)

    def _harvest(self, piece, order):
        mine = self.at(neighbour(order))
        if mine is None or mine.kind != Kind.RESOURCE:
            self.events[Event.VANISHED_MINERAL] += 1
            return
        piece.load = self.table[piece.kind].harvest_amount
        mine.load -= piece.load
        if mine.load <= 0:
            self.events[Event.LAST_MINERAL] += 1
            self._remove(mine)

    def _return(self, piece, order):
        base = self.at(neighbour(order))
        if base is None or base.kind != Kind.BASE:
            self.events[Event.RETURN_TO_DEAD_BASE] += 1
            return
        self.banks[piece.owner] += piece.load
        piece.load = 0

    def _produce(self, piece, order):
        numbers = self.table[order.product]
        if self.banks[piece.owner] < numbers.cost:
            self.events[Event.UNPAID_PRODUCTION] += 1
            return
        self.banks[piece.owner] -= numbers.cost
        self.pieces.append(Piece(order.product, piece.owner, *neighbour(order), numbers.hp))

    def _attack(self, piece, order):
        victim = self.at(order.target)
        if victim is None:
            self.events[Event.ATTACK_MISSED] += 1
            return
        low, high = self.table[piece.kind].min_damage, self.table[piece.kind].max_damage
        victim.hp -= low if low == high else int(self.damage(piece.cell, low, high))
        if victim.hp <= 0:
            self._remove(victim)

    def _remove(self, piece):
        self.pieces.remove(piece)
        if self.jobs.pop(piece, None):
            self.events[Event.ORDER_LOST] += 1
