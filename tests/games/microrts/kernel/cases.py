"""Seeded positions, and work to do on them, for comparing one engine's results with another's."""

import dataclasses
import functools
import math
import random
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxrts
from jaxrts import Orders
from jaxrts.games import microrts
from jaxrts.games.microrts import Kind, Map, MicroRTS, Unit, codes, staged_games, unit_table
from jaxrts.games.microrts.policies.plans import lattice
from jaxrts.games.microrts.policies.plans.agent import plan
from jaxrts.learners.playout_value import playout_value
from tests.games.microrts.lockstep import states_of
from tests.reference.scenarios import random_map, random_table

ROUNDS = 8


class Case(NamedTuple):
    table: microrts.UnitTable
    board: Any
    """Makes a `Map` from a random generator and a table."""
    batch: tuple[int, ...]


class Moment(NamedTuple):
    """Games, and every other argument that a method may need."""

    state: microrts.State
    key: Any
    player: np.ndarray
    cycles: np.ndarray
    draws: np.ndarray
    """Legal for `player`, though they may clash."""
    joint: Orders
    """What `commit` takes."""
    lists: tuple[Orders, Orders]
    """Of `player` and the other: mostly legal, with tied ranks and with notes."""
    pause: np.ndarray
    worth: np.ndarray
    weights: Any
    random: Any
    script: Any
    plan: Any
    linear: Any


def crowd(width, height):
    return lambda rng, table: random_map(rng, width, height, table)


def maze(width, height):
    """Two towns at the ends of a board, with walls between them to find a way around."""

    def board(rng, table):
        cells = [(x, y) for x in range(width) for y in range(height)]
        kinds = Kind.BASE, Kind.BARRACKS, *[Kind.WORKER] * 3, Kind.LIGHT, Kind.RANGED
        units = []
        for owner in (0, 1):
            home = rng.sample(cells[-30:] if owner else cells[:30], len(kinds))
            units += [Unit(k, owner, *at, table[k].hp) for k, at in zip(kinds, home, strict=True)]
        rest = rng.sample(cells[30:-30], 3 + len(cells) // 9)
        units += [Unit(Kind.RESOURCE, -1, *at, 1, 9) for at in rest[:3]]
        rng.shuffle(units)
        return Map(width, height, tuple(units), (12, 7), frozenset(rest[3:]))

    return board


CASES = {
    "small": Case(random_table(random.Random(3), 3), crowd(6, 5), (70,)),
    "few": Case(random_table(random.Random(5), 1), crowd(5, 4), (12,)),
    "row": Case(unit_table(1, 1), crowd(9, 1), (3, 4)),
    "column": Case(unit_table(2, 3), crowd(1, 11), (16,)),
    "crowded": Case(unit_table(3, 2), crowd(19, 18), ()),
    "wide": Case(random_table(random.Random(4), 2), maze(70, 6), (4,)),
}


def random_plans(rng, batch):
    """Small forces, so that games get through several stages."""
    highest = lattice.highest(2, 2)[..., None]
    genes = rng.integers(0, highest + 1, (*highest.shape[:2], math.prod(batch)))
    build = genes[:, lattice.BUILD]
    build *= np.take_along_axis(lattice.successors(), build, axis=1) >= 0
    return plan(genes.reshape(*highest.shape[:2], *batch))


def random_scripts(rng, batch):
    counts = (rng.choice([0, 1, 1, 2, 3, np.inf], batch) for _ in range(4))
    army, guard = rng.choice([0, 4, 5, 6], batch), rng.choice([0, 0.3, 0.5, 2, np.inf], batch)
    return microrts.scripted(*counts, army, guard)


def random_linear(rng, batch):
    """In each game, few weights or all of them, and from tiny ones to the largest."""
    shape = len(microrts.Linear.names), *batch
    values = rng.normal(size=shape) * rng.choice([1e-3, 0.3, 0.3, 1, 1, 100], batch)
    return microrts.linear(
        values.clip(-30, 30) * (rng.random(shape) < rng.choice([0.03, 1], batch))
    )


def moment_of(game, state, rng):
    batch, state = state.time.shape, jax.device_get(state)
    cells = (math.prod(state.piece.shape[:2]), *batch)
    player = np.asarray(rng.integers(0, 2, batch), np.int32)

    def whole(low, high, shape):
        return np.asarray(rng.integers(low, high, shape), np.int32)

    def draws(player):
        legal = np.asarray(game.legal(state, player))
        drawn = (legal * (1 + rng.random(legal.shape))).argmax(axis=1)
        return np.where(legal.any(axis=1), drawn, jaxrts.NO_ORDER).astype(np.int32)

    def any_list(player):
        order = np.where(
            rng.random(cells) < 0.85, draws(player), whole(-1, codes.NUM_ORDERS, cells)
        )
        return Orders(order, whole(-3, 4, cells), whole(0, 20, state.notes.shape[1:]))

    own = draws(player)
    places = 1 + rng.random(cells).argsort(axis=0).astype(np.int32)
    weights = microrts.weights(rng.choice([0, 0.1, 1, 1, 2, 5], (6, *batch)))
    return Moment(
        state,
        jax.random.wrap_key_data(rng.integers(0, 2**32, (*batch, 2), np.uint32)),
        player,
        whole(0, 90, batch),
        own,
        Orders(np.asarray(game.resolve(state, player, own).order), places),
        (any_list(player), any_list(1 - player)),
        whole(-1, 80, cells),
        rng.choice([0, 0.3, 10, 40], (3, *batch)).astype(np.float32),
        weights,
        dataclasses.replace(weights, redraw=True),
        random_scripts(rng, batch),
        random_plans(rng, batch),
        random_linear(rng.spawn(1)[0], batch),
    )


@functools.cache
def moments(case, seed=0):
    """Games from their start onwards, some between the players' orders, and some through fog."""
    game, boards = MicroRTS(case.table, "kernel"), random.Random(seed)
    rng = np.random.default_rng(seed)
    starts = [case.board(boards, case.table) for _ in range(math.prod(case.batch))]
    state = jax.tree.map(
        lambda field: field.reshape(field.shape[:-1] + case.batch), states_of(starts, 400)
    )
    found = []
    for _ in range(ROUNDS):
        found.append(now := moment_of(game, state, rng))
        begun = game.issue(state, 1 - now.player, now.lists[1], now.key, now.pause)
        found.append(moment_of(game, begun, rng))
        found.append(moment_of(game, game.observe(begun, now.player), rng))
        state = game.step(state, now.lists, now.key, now.player)
        for _ in range(6):
            state = game.turn(state, now.script, now.weights, now.key, now.player)
    return found


def _unranked(orders):
    return Orders(orders.order)


def _played(game, m, fog=False):
    arguments = m.state, _exploring(m) if fog else m.script, m.weights, m.key
    return jaxrts.play(game, *arguments, start=np.arange(len(m.key))[::-1], seat=m.player, fog=fog)


def _exploring(m):
    return microrts.scripted(*jax.tree.leaves(m.script), explore=True)


def _staged_games(game, m):
    def choose(games, stages, description):
        return m.plan.genes[stages, :, games].T

    words = np.asarray(jax.random.key_data(m.key))
    return staged_games.play(game, m.state, m.script, m.player, words, choose)


def value_and_gradient(game, m, policy=None):
    def total(policy):
        values = playout_value(game, policy, m.state, m.player, m.key, 4, cycles=40)
        return values.sum(), values

    policy = policy or microrts.softmax(np.linspace(-1, 1, 6))
    gradient, values = jax.grad(total, has_aux=True)(policy)
    return values, jax.tree.leaves(gradient)[0]


def _layers(params, unit):
    seen = [unit.vector(), unit.order.ravel() / 64, unit.load.ravel() / 9, unit.bank / 9]
    return jax.numpy.tanh(jax.numpy.concatenate(seen) @ params[0]) @ params[1]


def perceptron(radius=2, features=False):
    """A `UnitLogits` that depends on all of a unit's view."""
    normal, inputs = (
        np.random.default_rng(0).normal,
        7 * (2 * radius + 1) ** 2 + 10 + 300 * features,
    )
    params = np.float32(normal(0, 0.2, (inputs, 8))), np.float32(normal(0, 0.5, (8, 65)))
    return microrts.UnitLogits(_layers, params, radius, features)


LINEAR = microrts.linear(np.random.default_rng(0).normal(0, 0.3, len(microrts.Linear.names)))
WORK = {
    "legal": lambda game, m: game.legal(m.state, m.player),
    "claims": lambda game, m: game.claims(m.state, m.player),
    "resolve": lambda game, m: game.resolve(m.state, m.player, m.draws),
    "commit": lambda game, m: game.commit(m.state, m.player, m.joint),
    "commit by age": lambda game, m: game.commit(m.state, m.player, _unranked(m.joint)),
    "issue": lambda game, m: game.issue(m.state, m.player, m.lists[0], m.key, m.pause),
    "issue by age": lambda game, m: game.issue(m.state, m.player, _unranked(m.lists[0]), m.key),
    "step": lambda game, m: game.step(m.state, m.lists, m.key, m.player),
    "cycle": lambda game, m: game.cycle(m.state, m.key, m.cycles),
    "advance": lambda game, m: game.advance(
        game.commit(m.state, m.player, m.joint),
        m.key,
    ),
    "evaluate": lambda game, m: game.evaluate(m.state, m.player, m.worth),
    "visible": lambda game, m: game.visible(m.state, m.player),
    "observe": lambda game, m: game.observe(m.state, m.player),
    "act by weights": lambda game, m: m.weights.act(game, m.state, m.player, m.key),
    "act at random": lambda game, m: m.random.act(game, m.state, m.player, m.key),
    "features": lambda game, m: microrts.order_features(game, m.state, m.player),
    "act by features": lambda game, m: m.linear.act(game, m.state, m.player, m.key),
    "act by script": lambda game, m: m.script.act(game, m.state, m.player, m.key),
    "explore": lambda game, m: _exploring(m).act(game, m.state, m.player, m.key),
    "act by plan": lambda game, m: m.plan.act(game, m.state, m.player, m.key),
    "turn": lambda game, m: game.turn(m.state, m.weights, m.random, m.key, m.player),
    "turn of a plan": lambda game, m: game.turn(m.state, m.plan, m.weights, m.key, m.player),
    "turn by features": lambda game, m: game.turn(m.state, m.linear, m.weights, m.key, m.player),
    "playout by features": lambda game, m: game.playout(m.state, m.linear, m.key, m.cycles),
    "act by units": lambda game, m: perceptron(7, True).act(game, m.state, m.player, m.key),
    "logits of units": lambda game, m: perceptron(1, True).logits(game, m.state, m.player),
    "playout by units": lambda game, m: game.playout(m.state, perceptron(), m.key, m.cycles),
    "playout": lambda game, m: game.playout(m.state, m.weights, m.key, m.cycles),
    "playout at random": lambda game, m: game.playout(m.state, m.random, m.key, m.cycles),
    "playout by script": lambda game, m: game.playout(m.state, m.script, m.key, m.cycles),
    "play": _played,
    "play in fog": functools.partial(_played, fog=True),
    "staged games": _staged_games,
    "playout value": value_and_gradient,
    "playout value by features": functools.partial(value_and_gradient, policy=LINEAR),
    "playout value by units": functools.partial(value_and_gradient, policy=perceptron(1)),
}
WHOLE_GAMES = "play", "play in fog", "staged games"
_LONG = *WHOLE_GAMES, "playout at random", "playout by script", "playout value"
_LONG += "playout by features", "playout value by features"
_LONG += "playout by units", "playout value by units"
_WORK_BY_CASE = {
    "small": [work for work in WORK if work not in (*_LONG, "explore")],
    "few": _LONG,
    "row": ["legal", "step", "playout"],
    "column": ["turn", "observe", "features"],
    "crowded": ["step", "playout", "evaluate", "act by features", "playout by units"],
    "wide": ["act by script", "explore", "visible", "features"],
}
PAIRS = [(name, work) for name, own in _WORK_BY_CASE.items() for work in own]
"""The array engine compiles each pair anew, so an odd board gets only the work that it bears on."""


def results(engine, case, work, seed=0):
    """What the work gives at each moment. Long work needs only a few."""
    game, chosen = MicroRTS(case.table, engine), moments(case, seed)
    chosen = chosen[:6:2] if work in _LONG else chosen
    return [jax.device_get(WORK[work](game, moment)) for moment in chosen]


def assert_identical(actual, expected):
    """Two pytrees have the same structure, dtypes and values."""
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    pairs = zip(jax.tree.leaves_with_path(actual), jax.tree.leaves(expected), strict=True)
    for (path, own), other in pairs:
        np.testing.assert_array_equal(own, other, err_msg=jax.tree_util.keystr(path), strict=True)


def everything():
    """The kernel's side of each comparison."""
    return {f"{name}: {work}": results("kernel", CASES[name], work) for name, work in PAIRS}
