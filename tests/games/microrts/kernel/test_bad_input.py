"""Whatever the kernel is given, it gives a clear error or a result. It never ends the process.

`test_bounds.py` runs this file again with every index checked.
"""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrts
from jaxrts import NO_ORDER, Ending, InputError, Orders, game_keys, take
from jaxrts.game import BROKEN
from jaxrts.games.microrts import Kind, Map, MicroRTS, State, Unit, Weights, biased, bot, codes
from jaxrts.games.microrts.policies.plans.agent import Plan
from jaxrts.games.microrts.policies.scripts.script import Script
from jaxrts.games.microrts.state import MAX_AGE, MAX_RANK
from jaxrts.search import mcts, monte_carlo
from tests.games.microrts.kernel.cases import CASES, WHOLE_GAMES, WORK, assert_identical, moments

CASE = CASES["small"]
GAME = MicroRTS(CASE.table, "kernel")
(GAMES,) = CASE.batch
ROUNDS = 15
SEARCHES = {
    "tree": lambda game, m: mcts(12, playout=m.weights, tree=m.random, playout_cycles=20).act(
        game, m.state, m.player, m.key
    ),
    "scripted trees": lambda game, m: mcts(6, playout=m.script, trees=2, playout_cycles=20).act(
        game, m.state, m.player, m.key
    ),
    "flat": lambda game, m: monte_carlo(2, width=8, playout_cycles=20).act(
        game, m.state, m.player, m.key
    ),
}
TRACEABLE = {name: work for name, work in WORK.items() if name not in WHOLE_GAMES} | SEARCHES
ODD_NUMBERS = np.array([np.nan, np.inf, -np.inf, -1, 0, 1e-45, 0.5, 1, 3, 4, 7, 3e38], np.float32)


@pytest.fixture(scope="module")
def moment():
    return moments(CASE)[4]


@functools.cache
def traced(name):
    return jax.jit(functools.partial(TRACEABLE[name], GAME))


def garbage(rng, like):
    """Values from all over the type's range, and many at its ends and near 0."""
    if like.dtype.kind != "f" and like.dtype != bool:
        low, high = np.iinfo(like.dtype).min, np.iinfo(like.dtype).max
        ends = rng.choice([low, low + 1, high - 1, high, MAX_AGE, MAX_RANK], like.shape)
        kinds = [rng.integers(low, high, like.shape), ends, rng.integers(-3, 70, like.shape)]
        return np.choose(rng.integers(0, 3, like.shape), kinds).astype(like.dtype)
    return rng.choice([False, True] if like.dtype == bool else ODD_NUMBERS, like.shape)


def damaged(rng, tree, rate):
    """The arrays, with about this share of their entries replaced by garbage."""
    return jax.tree.map(
        lambda own: np.where(rng.random(own.shape) < rate, garbage(rng, own), own), tree
    )


def hand_made(rng):
    """Games with garbage in a few fields. Many of them pass for positions, and so are played."""
    moment = moments(CASE)[rng.integers(len(moments(CASE)))]
    state = moment.state
    if rng.random() < 0.3:
        state = state._replace(load=state.load.astype(np.int32))
    if rng.random() < 0.5:  # Orders in progress that no unit could have been given.
        chosen = codes.is_owned(state.piece) & (rng.random(state.piece.shape) < 0.5)
        order = rng.integers(codes.HARVEST, codes.NUM_ORDERS, chosen.shape, np.uint8)
        wait = rng.integers(1, 5, chosen.shape, np.int16)
        state = state._replace(
            order=np.where(chosen, order, state.order), wait=np.where(chosen, wait, state.wait)
        )
    for name in rng.choice(State._fields, rng.integers(1, 7)):
        field = damaged(rng, getattr(state, name), rng.choice([0.02, 0.1, 0.5]))
        state = state._replace(**{name: field})
    return moment._replace(state=state)


_observe = jax.jit(GAME.observe)


def problems_of(state):
    """Which games the kernel takes for impossible."""
    return np.asarray(_observe(state._replace(fault=np.zeros(GAMES, bool)), 0).fault)


@pytest.mark.parametrize("name", TRACEABLE)
@pytest.mark.slow
def test_hand_made_games_leave_their_neighbours_alone(name):
    rng, odd = np.random.default_rng(0), np.arange(GAMES) % 2 == 1
    for _ in range(ROUNDS):
        made = hand_made(rng)
        sound = moments(CASE)[4].state
        sound = sound._replace(load=sound.load.astype(made.state.load.dtype))
        mixed = jax.tree.map(functools.partial(np.where, odd), made.state, sound)
        found, expected = (
            jax.device_get(traced(name)(made._replace(state=state))) for state in (mixed, sound)
        )
        if name.startswith("playout value"):  # Its gradient is a sum over the games.
            found, expected = found[0], expected[0]
        assert_identical(take(found, ~odd), take(expected, ~odd))


def test_a_hand_made_game_is_a_fault_or_stays_a_position():
    rng, impossible = np.random.default_rng(1), 0
    for _ in range(ROUNDS):
        made = hand_made(rng)
        refused = problems_of(made.state)
        impossible += refused.sum()
        for name in ("step", "turn of a plan", "playout"):
            end = jax.device_get(traced(name)(made))
            assert (np.asarray(GAME.status(end).ending)[refused] == Ending.FAULT).all()
            np.testing.assert_array_equal(problems_of(end), refused)
    assert 0.1 < impossible / (ROUNDS * GAMES) < 0.9


@pytest.mark.parametrize("name", TRACEABLE)
@pytest.mark.slow
def test_garbage_arguments_leave_their_neighbours_alone(name, moment):
    rng, odd = np.random.default_rng(2), np.arange(GAMES) % 2 == 1
    expected = jax.device_get(traced(name)(moment))
    arguments = moment._replace(state=None, key=None, cycles=None)
    for _ in range(ROUNDS):
        bad = damaged(rng, arguments, rng.choice([0.05, 0.3, 1]) * odd)
        bad = bad._replace(state=moment.state, key=moment.key, cycles=moment.cycles)
        found = jax.device_get(traced(name)(bad))
        if isinstance(found, State):
            assert not problems_of(found).any()
        has_gradient = name.startswith("playout value")
        own, other = (found[0], expected[0]) if has_gradient else (found, expected)
        assert_identical(take(own, ~odd), take(other, ~odd))


def changed(state, name, value, cell=()):
    field = np.array(getattr(state, name))
    field[(*cell, 1)] = value
    return state._replace(**{name: field})


BASE, WORKER, PILE = (0, 0), (0, 1), (0, 3)
BOARD = Map(
    4,
    2,
    (
        Unit(Kind.BASE, 0, 0, 0, 5),
        Unit(Kind.WORKER, 0, 1, 0, 1),
        Unit(Kind.RESOURCE, -1, 3, 0, 1, 9),
        Unit(Kind.WORKER, 1, 3, 1, 1),
    ),
    (9, 9),
)
IMPOSSIBLE = {
    "no valid piece": [("piece", 0x33, BASE)],
    "no hit points": [("hp", 0, WORKER)],
    "load is negative": [("load", -1, PILE)],
    "no valid code": [("order", 200, WORKER), ("wait", 1, WORKER)],
    "belongs to minerals": [("order", codes.NONE, PILE), ("wait", 1, PILE)],
    "no cycles left": [("order", codes.NONE, WORKER)],
    "occupied or claimed twice": [("order", 0, WORKER), ("wait", 1, WORKER)],
    "is negative": [("time", -1)],
}
ENTRANCES = {
    "method": lambda state, keys: GAME.playout(state, biased(), keys),
    "play": lambda state, keys: jaxrts.play(GAME, state, biased(), biased(), keys),
    "tree": lambda state, keys: mcts(4).search(GAME, state, 0, keys),
    "flat": lambda state, keys: monte_carlo(1).act(GAME, state, 0, keys),
    "play by search": lambda state, keys: jaxrts.play(GAME, state, mcts(2), biased(), keys),
}


@pytest.mark.parametrize("entrance", ENTRANCES)
@pytest.mark.parametrize("cause", IMPOSSIBLE)
def test_an_impossible_state_is_named_outside_jit(cause, entrance):
    state = GAME.start(BOARD, 3, 50)
    for change in IMPOSSIBLE[cause]:
        state = changed(state, *change)
    with pytest.raises(InputError, match=f"state 1 of the batch is impossible: .*{cause}"):
        ENTRANCES[entrance](state, game_keys(0, range(3)))


@pytest.mark.parametrize("entrance", ENTRANCES)
@pytest.mark.parametrize("name", State._fields)
def test_a_field_of_the_wrong_shape_is_refused(name, entrance):
    state = jax.device_get(GAME.start(BOARD, 3, 50))
    field = getattr(state, name)
    for wrong in (field[..., :2], field[None], field[..., 0]):
        with pytest.raises(InputError, match="shape"):
            ENTRANCES[entrance](state._replace(**{name: wrong}), game_keys(0, range(3)))


@pytest.mark.parametrize("entrance", ENTRANCES)
@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32])
def test_fields_of_other_dtypes_are_converted(dtype, entrance):
    state, keys = jax.device_get(GAME.start(BOARD, 3, 50)), game_keys(0, range(3))
    state = state._replace(load=state.load.astype(np.int32))
    other = jax.tree.map(lambda field: field.astype(dtype), state)
    assert_identical(ENTRANCES[entrance](other, keys), ENTRANCES[entrance](state, keys))


@pytest.mark.parametrize("entrance", ENTRANCES)
@pytest.mark.parametrize("hp", [np.int32(2**16 + 1), np.float32(1.5)])
def test_a_value_that_does_not_fit_its_field_is_refused(hp, entrance):
    state = jax.device_get(GAME.start(BOARD, 3, 50))
    with pytest.raises(InputError, match="does not fit its field's type"):
        ENTRANCES[entrance](state._replace(hp=hp * (state.hp > 0)), game_keys(0, range(3)))


@pytest.mark.parametrize("shape", [(129, 1), (1, 129), (0, 4)])
def test_a_board_of_no_valid_size_is_refused(shape):
    state = GAME.start(BOARD)
    planes = {n: np.zeros(shape, f.dtype) for n, f in state._asdict().items() if f.shape == (2, 4)}
    with pytest.raises(InputError, match="128"):
        GAME.cycle(state._replace(**planes), jax.random.key(0))


MISFITS = {
    "weights": lambda m: GAME.playout(m.state, m.weights.take(np.arange(3)), m.key),
    "five weights": lambda m: GAME.playout(m.state, Weights(np.ones(5, np.float32)), m.key),
    "scripts": lambda m: GAME.playout(m.state, m.script.take(np.arange(3)), m.key),
    "genes": lambda m: GAME.playout(m.state, Plan(m.plan.genes[:5]), m.key),
    "keys": lambda m: GAME.playout(m.state, biased(), m.key[:3]),
    "orders": lambda m: GAME.issue(m.state, 0, Orders(m.draws[:3]), m.key),
    "ranks": lambda m: GAME.issue(m.state, 0, Orders(m.draws, m.draws[:3]), m.key),
    "notes": lambda m: GAME.issue(m.state, 0, Orders(m.draws, None, m.draws[:2]), m.key),
    "pauses": lambda m: GAME.issue(m.state, 0, Orders(m.draws), m.key, m.pause[:3]),
    "no factors": lambda m: GAME.playout_gradient(m.state, biased(), m.key, 9, np.ones((GAMES, 0))),
    "evaluation": lambda m: mcts(2, evaluation=[1, 2]).act(GAME, m.state, 0, m.key),
}


@pytest.mark.parametrize("name", MISFITS)
def test_an_argument_of_the_wrong_shape_is_refused(name, moment):
    with pytest.raises(InputError, match="shape"):
        MISFITS[name](moment)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1])
def test_unusable_weights_are_a_fault(bad):
    state, keys = GAME.start(BOARD, 3, 50), game_keys(0, range(3))
    policy, faults = Weights(np.ones((6, 3), np.float32)), [False, True, False]
    policy.values[3, 1] = bad
    assert GAME.playout(state, policy, keys).fault.tolist() == faults
    assert GAME.turn(state, biased(), policy, keys).fault.tolist() == faults
    assert GAME.turn(state, bot("light_rush"), policy, keys).fault.tolist() == faults
    assert (policy.act(GAME, state, 0, keys).order == BROKEN).all(axis=0).tolist() == faults
    with pytest.raises(InputError, match="game 1 had a policy that gave no valid order"):
        jaxrts.play(GAME, state, policy, biased(), keys)
    for agent in (mcts(8, playout=policy), mcts(8, tree=policy)):
        with pytest.raises(InputError, match="not a number"):
            agent.search(GAME, state, 0, keys)
        with pytest.raises(InputError, match="not a number"):
            jaxrts.play(GAME, state, agent, biased(), keys)
        order = jax.jit(lambda agent: agent.act(GAME, state, 0, keys).order)(agent)
        assert (order == BROKEN).all(axis=0).tolist() == faults


def test_a_script_of_nans_still_gives_legal_orders():
    state = GAME.start(BOARD)
    order = Script(*np.full(6, np.nan, np.float32)).act(GAME, state, 0, jax.random.key(0)).order
    assert GAME.legal(state, 0)[np.arange(2), order[:2]].all()


@pytest.mark.parametrize("name", [name for name in WORK if name not in WHOLE_GAMES])
def test_an_empty_batch_gives_empty_results(name, moment):
    found = WORK[name](GAME, take(moment, slice(0)))
    if name.startswith("playout value"):
        found, gradient = found
        assert set(gradient.ravel().tolist()) == {0}
    assert {leaf.shape[-1] for leaf in jax.tree.leaves(found)} == {0}


@pytest.mark.parametrize("agent", [mcts(2), monte_carlo(1)], ids=["tree", "flat"])
def test_a_search_refuses_an_empty_batch(agent, moment):
    with pytest.raises(InputError, match="no game to search"):
        agent.act(GAME, take(moment.state, slice(0)), 0, moment.key[:0])


def full_board(kind):
    """128 by 128 units, the players' alternating."""
    cells = [(x, y) for y in range(128) for x in range(128)]
    return Map(128, 128, tuple(Unit(kind, (x + y) % 2, x, y, 1) for x, y in cells), (999, 999))


def test_a_board_full_of_units_is_played():
    game, key = MicroRTS(engine="kernel"), jax.random.key(0)
    state = game.start(full_board(Kind.WORKER))
    assert game.legal(state, 0).any(axis=1).sum() == 128 * 64
    assert game.visible(state, 1).all()
    assert game.evaluate(state, 0) == 0
    attacks = Orders(np.full(128 * 128, codes.ATTACK + 1), np.arange(128 * 128)[::-1])
    ends = (
        game.playout(state, biased(), key, 5),
        game.playout(state, bot("worker_rush"), key, 5),
        game.turn(state, biased(), biased(), key),
        game.step(state, (attacks, attacks), key),
    )
    for end in ends:
        assert end.time == 5
        assert (end.owner >= 0).sum() < 128 * 128 / 2
    for agent in (mcts(3, playout_cycles=5), monte_carlo(1, width=8, playout_cycles=5)):
        assert (agent.act(game, state, 0, key).order >= 0).sum() == 128 * 64
    outcome = jaxrts.play(game, state._replace(limit=np.int32(30)), biased(), biased(), key[None])
    assert outcome.cycles.tolist() == [30]


@pytest.mark.slow
def test_a_game_that_runs_out_of_ages_overflows():
    """Bases make Workers that kill each other, for as long as they can be numbered."""
    table = MicroRTS().table.replace(Kind.WORKER, build_time=1, attack_time=1)
    game, keys = MicroRTS(table, "kernel"), game_keys(0, [0])
    rows = [(owner, x, y) for owner, y in ((0, 0), (1, 3)) for x in range(4)]
    board = Map(4, 4, tuple(Unit(Kind.BASE, *row, 30_000) for row in rows), (30_000, 30_000))
    state, policy = game.start(board, 1, 100_000), bot("worker_rush")
    policy = dataclasses.replace(policy, harvesters=np.float32(0), bases=np.float32(0))
    end = game.playout(state, policy, keys, 100_000)
    assert game.status(end).ending == Ending.OVERFLOW
    assert end.last_age > MAX_AGE
    assert np.isnan(game.evaluate(end, 0))
    assert (policy.act(game, end, 0, keys).order == NO_ORDER).all()
    with pytest.raises(InputError, match="more units than the state can number"):
        jaxrts.play(game, state, policy, policy, keys)


def test_a_playout_of_any_length_ends_at_the_limit():
    state, key = GAME.start(BOARD, (), 50), jax.random.key(0)
    for cycles, time in ((-(2**31), 0), (2**31 - 1, 50), (jnp.inf, 50)):
        assert GAME.cycle(state, key, cycles).time == time
