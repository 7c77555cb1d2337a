"""Compares the tests' reference engine with the Java engine, turn by turn, on seeded scenarios.

    python scripts/check_reference.py [--games N] [--seed S]

Both engines get the same orders and the same random numbers. The comparison covers the units, the
banks, the orders in progress, the legal orders, fog, the evaluation and RandomBiased's choices,
and checks that what Random and NaiveMCTS draw passes the reference's running total. Some games
have orders to busy units, and some have slow attacks and ranges up to 7.
"""

import argparse
import collections
import dataclasses
import json
import math
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from jaxrts import InputError
from jaxrts.games.microrts.maps import Order
from jaxrts.games.microrts.units import Kind, Verb, unit_table
from scripts import java_peer
from tests.reference.engine import Event, Game, Piece, neighbour
from tests.reference.scenarios import (
    random_map,
    random_orders,
    random_table,
    slow_table,
    unruly_orders,
)

BATCH = 36
FAVOURED = (Verb.ATTACK, Verb.HARVEST, Verb.RETURN)
Json = dict[str, Any]


class JarGame(Game):
    """The reference, with the two faults of the engine in gym-microrts 0.6.0 added.

    That build completes a production that the bank cannot pay for, which leaves a debt. And when
    a unit has taken the place of a vanished mineral, it harvests that unit, which usually kills it.
    """

    def _produce(self, piece: Piece, order: Order) -> None:
        credit = max(0, self.table[order.product].cost - self.banks[piece.owner])
        self.events[Event.UNPAID_PRODUCTION] += credit > 0
        self.banks[piece.owner] += credit
        super()._produce(piece, order)
        self.banks[piece.owner] -= credit

    def _harvest(self, piece: Piece, order: Order) -> None:
        victim = self.at(neighbour(order))
        if piece.load != 0:
            return
        if victim is None or victim.kind == Kind.RESOURCE:
            super()._harvest(piece, order)
            return
        self.events["harvest of a unit"] += 1
        piece.load = self.table[piece.kind].harvest_amount
        victim.load -= piece.load
        if victim.load <= 0:
            self._remove(victim)

    def _return(self, piece: Piece, order: Order) -> None:
        if piece.load > 0:
            super()._return(piece, order)


class Scenario:
    """One seeded game. Built twice from a seed, it plays the same both times."""

    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        self.version, conflict = 1 + seed % 3, 1 + seed // 3 % 3
        self.custom = seed // 9 % 2 == 1
        table = random_table(rng, conflict) if self.custom else unit_table(self.version, conflict)
        self.unruly = seed // 18 % 2 == 1
        if self.custom and seed // 36 % 2 == 1:
            table = slow_table(rng, conflict, reach=rng.randint(3, 7))
        position = random_map(rng, rng.randint(2, 7), rng.randint(1, 7), table)
        self.draws: list[tuple[int, int]] = []
        self.game = JarGame(
            position,
            table,
            coin=lambda new, old: self._draw(2) == 0,
            damage=lambda attacker, low, high: low + self._draw(high - low + 1),
        )

    def _draw(self, bound: int) -> int:
        self.draws.append((self.rng.randrange(bound), bound))
        return self.draws[-1][0]

    def turns(self) -> Iterator[tuple[int, Json]]:
        """Gives each turn before playing it; its random draws are filled in as it is played."""
        game, cycles = self.game, 60 if self.custom else 270
        while True:
            last = game.over or game.time == cycles
            for player in (0, 1):
                if self.unruly:
                    orders = unruly_orders(self.rng, game, player)
                else:
                    orders = random_orders(self.rng, game, player, stray=0)
                uniforms = [self.rng.random() for _ in game.idle(player)]
                self.draws = []
                json_orders = [order._asdict() for order in orders]
                yield player, {"orders": json_orders, "uniforms": uniforms, "draws": self.draws}
                game.issue(player, orders, interrupt=True)
            game.cycle()
            if last:
                return

    def script(self) -> Json:
        """The whole game as Replay.java reads it."""
        position, table = self.game.map, self.game.table
        return {
            "version": self.version,
            "conflict": table.conflict,
            "custom": [dataclasses.asdict(numbers) for numbers in table.types if self.custom],
            "map": dataclasses.asdict(position) | {"walls": sorted(position.walls)},
            "turns": [turn for _, turn in self.turns()],
        }


def read_order(fields: Json) -> Order:
    order = Order(**fields)
    return order._replace(target=tuple(order.target))


def biased_draw(legal: list[Order], uniform: float) -> Order:
    tickets = [order for order in legal for _ in range(5 if order.verb in FAVOURED else 1)]
    return tickets[int(uniform * len(tickets))]


def differences(game: Game, player: int, uniforms: list[float], java: Json) -> Iterator[str]:
    """Whatever the Java engine's report of a turn says that the reference does not."""
    if "failure" in java:
        yield java["failure"]
        return
    legal = [game.legal(*cell) for cell in game.idle(player)]
    draws = [biased_draw(*pair) for pair in zip(legal, uniforms, strict=True)]
    seen = game.visible(player)
    cells = [(x, y) for y in range(game.map.height) for x in range(game.map.width)]
    pairs = {
        "time": (game.time, java["time"]),
        "banks": (game.banks, java["banks"]),
        "units": ([list(unit) for unit in game.units()], java["units"]),
        "pending": (game.pending(), [(read_order(order), left) for order, left in java["pending"]]),
        "legal": ([o for orders in legal for o in orders], list(map(read_order, java["legal"]))),
        "visible": ("".join("01"[cell in seen] for cell in cells), java["visible"]),
        "over": (game.over, java["over"]),
        "winner": (-1 if game.winner is None else game.winner, java["winner"]),
        "RandomBiased": (game.resolve(player, draws), list(map(read_order, java["biased"]))),
    }
    for name, (ours, theirs) in pairs.items():
        if ours != theirs:
            yield f"{name}: {ours} here, {theirs} in Java"
    if not math.isclose(game.evaluate(player), java["value"], rel_tol=1e-4, abs_tol=1e-5):
        yield f"value: {game.evaluate(player)} here, {java['value']} in Java"
    for agent, sample in java["samples"].items():
        orders = list(map(read_order, sample))
        if not all(game.fits(player, orders[:i], order) for i, order in enumerate(orders)):
            yield f"{agent} drew {orders}, which clash here"
        if game.overclaimed() and any(order.verb != Verb.NONE for order in orders):
            game.events[f"{agent} acting under an overclaimed bank"] += 1


def check(seed: int, reports: list[Json], counts: collections.Counter[str]) -> str | None:
    """The first difference in one game."""
    scenario = Scenario(seed)
    for (player, turn), report in zip(scenario.turns(), reports, strict=True):
        for difference in differences(scenario.game, player, turn["uniforms"], report):
            return f"seed {seed}, cycle {scenario.game.time}, player {player}: {difference}"
        counts["turns"] += 1
        counts["orders"] += len(turn["orders"])
    counts.update(scenario.game.events)
    return None


def replay(seeds: range) -> list[list[Json]]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "scripts.json"
        path.write_text(json.dumps([Scenario(seed).script() for seed in seeds]))
        return java_peer.run("replay", path)["games"]


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare the reference engine with Java's.")
    parser.add_argument("--games", type=int, default=180)
    parser.add_argument("--seed", type=int, default=0, help="the first game's seed")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.games)
    counts: collections.Counter[str] = collections.Counter()
    matched = 0
    for start in range(0, len(seeds), BATCH):
        batch = seeds[start : start + BATCH]
        for seed, reports in zip(batch, replay(batch), strict=True):
            if difference := check(seed, reports, counts):
                print(difference)
            else:
                matched += 1
    for name, count in counts.most_common():
        print(f"{count:>9,}  {name}")
    print(f"{matched} of {len(seeds)} games match")
    return 0 if matched == len(seeds) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
