"""GridNet on the kernel against the array engine. All games share one shape, to compile less."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError
from jaxrts.compute import engines
from jaxrts.experiments import Arena, parse_agent
from jaxrts.games.microrts import Kind, MicroRTS, Verb, parse_map, unit_table
from jaxrts.games.microrts.gridnet import SIZES, action_mask, convnet, observation, sample_actions
from jaxrts.games.microrts.policies.weights import Weights
from jaxrts.interop import gridnet

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(engines.kernel_obstacle()), reason="the kernel cannot run here"),
]
BOARDS = [
    "banks 9 6\n3 W0 . . . . R1\nB0 . . # . W1 .\nW0 K0 . . K1 . B1\nR0 . . # . W1 2",
    "banks 2 12\nW0 W0 . W1 W1 . 9\nW0 . W0 . W1 B1 W1\nB0 W0 . W1 . . .\n1 W0 L0 . H1 K1 #",
    "banks 30 30\n5 W0 . . . . .\nB0 . . . . . .\n. . . . . . B1\n. . . . . W1 5",
]
MAPS = list(map(parse_map, BOARDS))
GAMES, CELLS = 66, 28
KEYS, SEATS = jaxrts.game_keys(0, range(GAMES)), np.arange(GAMES) % 2


def quick(table):
    """The table with short sight and quick builds, so that fog and production matter."""
    for kind, cycles in zip(list(Kind)[1:], (20, 15, 11, 13, 14, 12), strict=True):
        table = table.replace(kind, build_time=cycles, sight=int(kind) % 3)
    return table.replace(Kind.RESOURCE, cost=3, build_time=4)


TABLE = quick(unit_table(3, 2))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class InJax(jaxrts.Policy):
    """Any policy, as one that the kernel does not have."""

    inner: jaxrts.Policy

    def act(self, game, state, player, key):
        return self.inner.act(game, state, player, key)


def environment(engine, opponent, table=TABLE, maps=MAPS, **options):
    return gridnet(Arena(maps, table=table, max_cycles=90), opponent, engine=engine, **options)


def choices(mask, dice):
    """Mostly legal choices. Some ignore the mask, and a few are out of range."""
    mask = np.asarray(mask)
    score = dice.random(mask.shape) + mask * (dice.random((*mask.shape[:-1], 1)) > 0.25)
    parts = np.split(score, np.cumsum(SIZES)[:-1], axis=-1)
    actions = np.stack([part.argmax(axis=-1) for part in parts], axis=-1).astype(np.int32)
    wrong = dice.choice([-(2**31), -1, 4, 6, 7, 49, 256, 2**31 - 1], actions.shape)
    return np.where(dice.random(actions.shape) < 0.004, wrong, actions).astype(np.int32)


def assert_same(ours, theirs, note=""):
    for (path, a), b in zip(jax.tree.leaves_with_path(ours), jax.tree.leaves(theirs), strict=True):
        if jnp.issubdtype(a.dtype, jax.dtypes.prng_key):
            a, b = map(jax.random.key_data, (a, b))
        np.testing.assert_array_equal(a, b, f"{jax.tree_util.keystr(path)} {note}", strict=True)


def play_alike(*envs, steps=120):
    """Steps the environments with the same actions, and compares all that they give."""
    dice, results, raw = np.random.default_rng(0), [env.reset(KEYS, SEATS) for env in envs], []
    for number in range(steps):
        for other in results[1:]:
            assert_same(other, results[0], f"after {number} steps")
        raw.append(results[0][1].info.raw_rewards)
        actions = choices(results[0][1].mask, dice)
        results = [env.step(own[0], actions) for env, own in zip(envs, results, strict=True)]
    raw = np.reshape(raw, (-1, 6))
    assert np.isnan(raw).any() and (np.nansum(abs(raw[:, 1:]), axis=0) > 0).all()


@pytest.mark.parametrize(
    ("opponent", "layout", "skip_busy", "table"),
    [
        (None, "terrain_fog_both", False, TABLE),
        (None, "plain", True, quick(unit_table(1, 3))),
        ("biased", "terrain", False, quick(unit_table(2, 1))),
        ("light_rush", "fog", True, TABLE),
        ("linear(toward_enemy=2, move_clashes=2, into_reach=-1, crowding=1)", "fog", True, TABLE),
    ],
)
def test_the_engines_play_the_same_games(opponent, layout, skip_busy, table):
    make = functools.partial(environment, table=table, layout=layout, skip_busy=skip_busy)
    envs = [make("arrays", opponent), make("kernel", opponent)]
    play_alike(*envs, *([make("kernel", InJax(parse_agent(opponent)))] if opponent else []))


@pytest.mark.parametrize(("opponent", "layout"), [("biased", "fog"), ("worker_defense", "plain")])
def test_one_call_is_like_many_under_the_kernels_own_rules(opponent, layout):
    table = TABLE.replace(Kind.WORKER, attack_time=13)
    table = dataclasses.replace(table, unavailable={Kind.BARRACKS, Kind.LIGHT})
    maps = [parse_map(board.replace("\n5 ", "\n1000000 ")) for board in BOARDS]
    make = functools.partial(environment, "kernel", table=table, maps=maps, layout=layout)
    env = make(opponent, skip_busy=True)
    play_alike(env, make(InJax(env.opponent), skip_busy=True))
    state, step = env.reset(KEYS, maps=2)
    assert state.games.load.dtype == np.int32 and step.observation[:, 0, 0, 9].all()
    assert np.flatnonzero(step.mask[0, :, 22:29].any(axis=0)).tolist() == [Kind.BASE, Kind.WORKER]


def test_each_game_has_its_own_opponent_and_unusable_weights_give_no_result():
    values = np.random.default_rng(0).random((6, GAMES), np.float32)
    values[0, 5] = np.nan
    env = environment("kernel", Weights(values))
    play_alike(env, dataclasses.replace(env, opponent=InJax(env.opponent)), steps=40)
    _, step = env.step(env.reset(KEYS)[0], np.zeros((GAMES, CELLS, 7), np.int32))
    assert np.flatnonzero(np.isnan(step.reward)).tolist() == [5]


def test_planes_masks_and_a_network_do_not_depend_on_the_engine():
    dice, env = np.random.default_rng(0), environment("kernel", "biased")
    agent = convnet([dice.normal(size=(32, 78))], terrain=True, fog=True)
    broken = dataclasses.replace(agent, params=(agent.params[0] * np.nan,))
    state, step = env.reset(KEYS)
    for _ in range(30):
        state, step = env.step(state, choices(step.mask, dice))
        results = [
            [own.act(game, state.games, SEATS, KEYS) for own in (agent, broken)]
            + [show(game, state.games, SEATS, "fog") for show in (observation, action_mask)]
            for game in (MicroRTS(TABLE, "arrays"), MicroRTS(TABLE, "kernel"))
        ]
        assert_same(*results)


@pytest.mark.parametrize("opponent", [None, "worker_rush"])
def test_a_scan_under_vmap_is_the_batch(opponent):
    env = environment("kernel", opponent, layout="fog")

    def rollout(key, seat):
        def act(carry, _):
            state, step = carry
            keys = state.key if opponent else jnp.stack([state.key] * 2, axis=-1)
            chosen = sample_actions(jnp.zeros(step.mask.shape), step.mask, keys)
            return env.step(state, chosen), None

        return jax.lax.scan(act, env.reset(key, seat), length=100)[0][1]

    assert_same(jaxrts.jit(jax.vmap(rollout))(KEYS, SEATS), jaxrts.jit(rollout)(KEYS, SEATS))


@pytest.mark.parametrize("opponent", [None, "worker_rush"])
def test_any_state_and_any_actions_are_safe(opponent):
    dice, env = np.random.default_rng(0), environment("kernel", opponent, layout="fog")
    start, step = env.reset(KEYS)

    def damaged(field):
        field = np.asarray(field)
        junk = dice.integers(-(2**31), 2**31, field.shape) >> dice.integers(0, 32, field.shape)
        return np.where(dice.random(field.shape) < 0.02, junk.astype(field.dtype), field)

    for _ in range(100):
        state = start._replace(games=jax.tree.map(damaged, start.games), seat=damaged(start.seat))
        for _ in range(3):
            state, step = env.step(state, damaged(choices(step.mask, dice)))
            assert (np.asarray(step.observation).sum(axis=-1) == 6).all()


def test_an_impossible_state_is_refused_or_has_no_result():
    env = environment("kernel", "biased")
    state, _ = env.reset(KEYS)
    games = state.games._replace(hp=state.games.hp.at[..., 7].set(0))
    with pytest.raises(InputError, match="state 7 of the batch is impossible"):
        observation(env.game, games, 0)
    waits = np.full((GAMES, CELLS, 7), Verb.NONE, np.int32)
    _, step = env.step(state._replace(games=games), waits)
    assert np.flatnonzero(np.isnan(step.reward)).tolist() == [7] and step.done[7]


def test_a_long_range_is_refused_in_a_step():
    env = environment("kernel", None)
    far = dataclasses.replace(env, game=MicroRTS(TABLE.replace(Kind.RANGED, attack_range=4)))
    with pytest.raises(InputError, match="attack ranges up to 3"):
        far.step(env.reset(KEYS)[0], np.zeros((GAMES, 2, CELLS, 7), np.int32))
