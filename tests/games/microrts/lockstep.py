"""The engine and the reference, side by side. Tests share one shape, so that it compiles once."""

import random

import jax
import numpy as np

import jaxrts
from jaxrts.compute.noise import Purpose
from jaxrts.games.microrts import (
    MicroRTS,
    Verb,
    decode_orders,
    encode_orders,
    list_pending,
    to_map,
    unit_table,
    weights,
)
from jaxrts.games.microrts.positions import from_map
from tests.reference import Game
from tests.reference.engine import wait
from tests.reference.scenarios import random_map, random_orders, random_table

WIDTH, HEIGHT, GAMES = 6, 5, 64
TABLES = {
    "v1-both": unit_table(1, 1),
    "v2-alternating": unit_table(2, 3),
    "v3-coin": unit_table(3, 2),
    "custom-both": random_table(random.Random(1), 1),
    "custom-alternating": random_table(random.Random(2), 3),
}
STOCK = MicroRTS()
KEYS = jaxrts.game_keys(7, np.arange(GAMES))
SEATS = np.arange(GAMES, dtype=np.int32) % 2


def each(value):
    """The same whole number for each game."""
    return np.full(GAMES, value, np.int32)


def joined(trees):
    return jax.tree.map(lambda *fields: np.stack(fields, -1), *trees)


def split(tree):
    tree = jax.device_get(tree)
    return [jaxrts.take(tree, i) for i in range(jax.tree.leaves(tree)[0].shape[-1])]


def states_of(maps, max_cycles=3000):
    return joined([from_map(position, max_cycles) for position in maps])


def scenarios(seed, table=STOCK.table, width=WIDTH, height=HEIGHT):
    rng = random.Random(seed)
    return [random_map(rng, width, height, table) for _ in range(GAMES)]


def varied_weights(seed):
    """Different weights in each game, some of them 0."""
    return weights(np.random.default_rng(seed).choice([0, 1, 1, 2, 5], (6, GAMES)))


def assert_same(actual, expected):
    """The states are equal in every field."""
    for name, a, b in zip(actual._fields, actual, expected, strict=True):
        np.testing.assert_array_equal(a, b, err_msg=name, strict=True)


def assert_same_play(actual, expected):
    """The states are equal but for the numbering of ranks, whose order alone matters."""
    assert_same(
        actual._replace(rank=expected.rank, last_rank=expected.last_rank),
        expected,
    )


def _bits(seed, counter):
    x = (seed + counter * 0x9E3779B9) % 2**32
    x = (x ^ x >> 16) * 0x7FEB352D % 2**32
    x = (x ^ x >> 15) * 0x846CA68B % 2**32
    return x ^ x >> 16


def reference(position, table, words):
    """A reference game that throws the engine's dice for the key of these two words."""

    def noise(purpose, *cells):
        seed = _bits(_bits(words[0], game.time) ^ words[1], purpose)
        for x, y in cells:
            seed = _bits(seed, 128 * y + x)
        return seed

    def damage(cell, low, high):
        return low + ((noise(Purpose.DAMAGE, cell) >> 10) * (high - low + 1) >> 22)

    game = Game(position, table, lambda new, old: noise(Purpose.COIN, new, old) >> 31, damage)
    return game


class Lockstep:
    """A batch of games, and a reference game for each."""

    def __init__(self, table, maps):
        self.game = MicroRTS(table)
        self.state = states_of(maps)
        words = np.asarray(jax.random.key_data(KEYS)).tolist()
        self.references = [reference(m, table, w) for m, w in zip(maps, words, strict=True)]

    def pairs(self):
        return zip(split(self.state), self.references, strict=True)

    def encode(self, lists):
        pairs = zip(split(self.state), lists, strict=True)
        return joined([encode_orders(self.game, state, orders) for state, orders in pairs])

    def decode(self, orders):
        return [decode_orders(*pair) for pair in zip(split(self.state), split(orders), strict=True)]

    def coded(self, lists):
        """The lists as codes alone can say them: every NONE lasts 10 cycles."""
        return self.decode(self.encode(lists)[0])

    def tell(self, player, lists):
        """Issues each list in its reference game."""
        for game, orders in zip(self.references, lists, strict=True):
            if not game.over:
                game.issue(player, orders)

    def catch_up(self):
        """Takes the references to the engine's time, which must not pass an idle unit by."""
        for time, game in zip(np.asarray(self.state.time), self.references, strict=True):
            while game.time < time:
                assert not game.over
                game.cycle()
                assert game.time == time or not (game.idle(0) or game.idle(1))

    def play_at_random(self, rng):
        """One cycle of arbitrary lists, through `issue` and `cycle`."""
        for player in (0, 1):
            lists = [[] if g.over else random_orders(rng, g, player) for g in self.references]
            orders, pause = self.encode(lists)
            self.state = self.game.issue(self.state, player, orders, KEYS, pause)
            self.tell(player, lists)
        running = [not game.over for game in self.references]
        before = self.state.time
        self.state = self.game.cycle(self.state, KEYS, each(1))
        assert (self.state.time - before).tolist() == running
        self.catch_up()

    def check(self):
        """Units, ages, banks, orders in progress and results are the references'."""
        status = jax.device_get(self.game.status(self.state))
        for i, (state, game) in enumerate(self.pairs()):
            where = f"game {i}, cycle {game.time}"
            assert state.time == game.time, where
            assert to_map(state) == game.position(), where
            pending = [
                (wait(order.x, order.y, left) if order.verb == Verb.NONE else order, left)
                for order, left in game.pending()
            ]
            assert sorted(list_pending(state)) == sorted(pending), where
            ending = jaxrts.Ending.ELIMINATION if game.over else jaxrts.Ending.RUNNING
            assert status.ending[i] == ending, where
            assert status.winner[i] == (-1 if game.winner is None else game.winner), where
