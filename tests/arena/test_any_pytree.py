"""Anything with `act` is an agent, in every function that takes one."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError, Logits, Orders, experiments
from jaxrts.experiments import Arena, GameArena, Grid, Objective, load_policy, match, tournament
from jaxrts.games import microrts
from jaxrts.games.microrts import MicroRTS, parse_map
from jaxrts.games.microrts.gridnet import GridAgent
from jaxrts.interop import gridnet
from jaxrts.learners import playout_value
from jaxrts.search import Value, mcts, monte_carlo

BOARD = parse_map("banks 2 2\nB0 W0 . .\n. . W1 B1")
GAME, ARENA, KEY = MicroRTS(), Arena(BOARD, max_cycles=120), jax.random.key(0)
VALUES = np.float32([1, 2, 1, 1, 1, 9])
STOCK = microrts.weights(VALUES)


class Named(NamedTuple):
    values: Any
    label: str = "mine"

    def act(self, game, state, player, key):
        return microrts.weights(self.values).act(game, state, player, key)


class Plain:
    def __init__(self, values):
        self.values = values

    act = Named.act


@dataclasses.dataclass
class Subclass(jaxrts.Policy):
    values: Any
    act = Named.act


def scores(result):
    return result.wins, result.draws, result.losses, result.mean_cycles


def first_steps(agent):
    environment = gridnet(ARENA, agent)
    state, _ = environment.reset(jax.random.split(KEY, 2))
    return environment.step(state, jnp.zeros((2, 8, 7), jnp.int32))[1].observation


USES = {
    "play": lambda a, _: jaxrts.play(GAME, GAME.start(BOARD), a, STOCK, jax.random.split(KEY, 4)),
    "turn": lambda a, _: GAME.turn(GAME.start(BOARD), a, STOCK, KEY).order,
    "playout": lambda a, _: GAME.playout(GAME.start(BOARD), a, KEY).piece,
    "playout_value": lambda a, _: playout_value(GAME, a, GAME.start(BOARD), 0, KEY, 4),
    "record": lambda a, _: repr(*microrts.record(GAME, GAME.start(BOARD), a, STOCK, KEY[None])),
    "match": lambda a, out: scores(match(a, STOCK, ARENA, 6, out=out)),
    "exploit": lambda a, out: experiments.exploit(a, ARENA, grid=Grid([1]), games=4, out=out).score,
    "sweep": lambda a, out: experiments.sweep([[1] * 6], a, ARENA, out=out).top[0].record.score,
    "gridnet": lambda a, _: first_steps(a),
    "mcts": lambda a, _: mcts(4, playout=a).act(GAME, GAME.start(BOARD), 0, KEY).order,
    "monte_carlo": lambda a, _: (
        monte_carlo(1, playout=a).act(GAME, GAME.start(BOARD), 0, KEY).order
    ),
}
QUICK = "play", "turn", "playout", "match"


@pytest.mark.parametrize(
    "use", [pytest.param(use, marks=[] if use in QUICK else pytest.mark.slow) for use in USES]
)
def test_a_named_tuple_plays_as_the_policy_inside_it(use, tmp_path):
    own, stock = USES[use](Named(VALUES), tmp_path / "own"), USES[use](STOCK, tmp_path / "stock")
    jax.tree.map(np.testing.assert_array_equal, own, stock)


def test_a_tournament_takes_a_dict_of_any_objects_and_keeps_their_parameters(tmp_path):
    agents = {"tuple": Named(VALUES), "plain": Plain(VALUES), "stock": STOCK}
    result = tournament(agents, ARENA, 6, out=tmp_path)
    assert list(result.agents) == ["tuple", "plain", "stock"]
    assert result.table == tournament([STOCK] * 3, ARENA, 6).table
    assert sorted(path.name for path in (tmp_path / "agents").iterdir()) == ["0.npz", "1.npz"]
    loaded = load_policy(tmp_path / "agents" / "1.npz", like=Plain(np.zeros(6, np.float32)))
    np.testing.assert_array_equal(loaded.values, VALUES)
    with pytest.raises(InputError, match="other code or parameters"):
        tournament(agents | {"plain": Plain(VALUES + 1)}, ARENA, 6, out=tmp_path)


def test_a_subclass_that_is_no_pytree_plays():
    assert scores(match(Subclass(VALUES), STOCK, ARENA, 6)) == scores(match(STOCK, STOCK, ARENA, 6))


def test_it_plays_tron_too():
    class Default(NamedTuple):
        def act(self, game, state, player, key):
            return game.default_policy().act(game, state, player, key)

    arena = GameArena("tron")
    stock = arena.game.default_policy()
    assert scores(match(Default(), stock, arena, 4)) == scores(match(stock, stock, arena, 4))


def by_verb(params, state, player):
    return params[microrts.order_table(GAME).verb]


def test_optimize_saves_a_policy_of_ones_own_and_knows_its_code(tmp_path):
    def optimized(scale):
        def make(values):
            return Logits(by_verb, scale * jnp.float32(values), per_game=values.ndim > 1)

        objective = Objective("own", dict.fromkeys("abcdef", (0, 1)), make)
        return experiments.optimize(objective, ARENA, rounds=2, games=2, out=tmp_path)

    result = optimized(1)
    loaded = load_policy(result.files["policy"], like=Logits(by_verb, np.zeros(6)))
    assert tuple(loaded.params) == result.best
    with pytest.raises(InputError, match="other code or parameters"):
        optimized(2)


def lopsided(params, state, player):
    return jnp.float32(jnp.nan)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda *_: np.zeros(8, int), r"Own.act gave ndarray: expected jaxrts.Orders"),
        (lambda *_: Orders(jnp.zeros(3, int)), r"shape \(3,\): expected .* \[U, \*batch\]"),
        (lambda _, g, s, p, k: Orders(g.acting(s, p) * 99), "Own.act must give each unit"),
    ],
)
def test_bad_orders_name_their_source(act, cause):
    with pytest.raises(InputError, match=cause):
        match(type("Own", (), {"act": act})(), STOCK, ARENA, 2)


@pytest.mark.slow
def test_a_nan_from_a_value_names_its_function():
    with pytest.raises(InputError, match=r"lopsided must give a value of shape \(\)"):
        match(mcts(2, value=Value(lopsided), playout_cycles=0), STOCK, ARENA, 2)


@pytest.mark.parametrize("base", [Logits, Value, GridAgent])
def test_a_subclass_can_be_registered_as_a_dataclass(base):
    @jax.tree_util.register_dataclass
    @dataclasses.dataclass(frozen=True)
    class Own(base):
        pass

    assert jax.tree.leaves(Own(jnp.add, 3.0)) == [3.0]
