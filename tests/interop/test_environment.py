import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError
from jaxrts.experiments import Arena, describe, load_policy, parse_agent, save_policy
from jaxrts.games.microrts import MicroRTS, Verb, parse_map
from jaxrts.games.microrts.gridnet import (
    SIZES,
    action_mask,
    convnet,
    log_probability,
    observation,
    sample_actions,
)
from jaxrts.interop import gridnet

GAME = MicroRTS()
DUEL, SIEGE = parse_map("banks 3 1\nW0 W1 .\n. # ."), parse_map("banks 0 0\nW0 . B1\n. . .")
KEYS = jaxrts.game_keys(0, range(16))
WAITS = "weights(1,0,0,0,0,0)"


@pytest.fixture(scope="module")
def env():
    return gridnet(Arena([DUEL, SIEGE], max_cycles=12), WAITS, skip_busy=True)


def actions(cell=0, *choices):
    chosen = np.zeros((len(KEYS), 6, len(SIZES)), np.int32)
    chosen[:, cell, : len(choices)] = choices
    return chosen


@pytest.mark.slow
def test_planes_masks_and_rewards_are_those_of_the_java_environment(java):
    script = Path(__file__).resolve().parents[2] / "scripts" / "compare_gridnet.py"
    command = [sys.executable, script, "check", "--layout=fog", "--steps=320", "--max-steps=300"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["endings"] and min(result["rewards"][1:]) > 0


@pytest.mark.parametrize("seat", [0, 1])
def test_a_win_is_paid_and_the_next_game_begins(env, seat):
    state, first = env.reset(KEYS, seat, maps=0)
    state, step = env.step(state, actions(seat, Verb.ATTACK, 0, 0, 0, 0, 0, 25 - 2 * seat))
    assert step.done.all() and not step.info.truncated.any()
    assert step.info.raw_rewards[0].tolist() == [1, 0, 0, 0, 1, 0] and step.reward[0] == 11
    assert step.info.banks[0].tolist() == [[3, 1], [1, 3]][seat] and step.info.cycles[0] == 5
    assert np.array_equal(step.observation, first.observation)
    enemies = step.info.final_observation[..., 12], step.observation[..., 12]
    assert [int(plane[0].sum()) for plane in enemies] == [0, 1]


def test_games_are_truncated_onto_any_map_without_compiling(env, caplog):
    state, _ = env.reset(KEYS)
    maps, done = [state.map], []
    state, _ = env.step(state, actions())
    other = dataclasses.replace(env, starts=Arena([SIEGE, DUEL], max_cycles=12).starts())
    with jax.log_compiles():
        for _ in range(11):
            state, step = jax.device_put(other).step(state, actions())
            done.append(np.asarray(step.done).all())
    assert "Compiling" not in caplog.text
    assert done == [False] * 10 + [True]
    assert step.info.truncated.all() and not step.reward.any()
    assert set(state.map.tolist()) == {0, 1} and (state.map != maps[0]).any()
    assert np.array_equal(state.games.bank[0], 3 * state.map)


def test_a_choice_out_of_range_gives_no_result(env):
    state, _ = env.reset(KEYS, maps=0)
    assert np.isnan(env.step(state, actions(0, Verb.MOVE, 4))[1].reward).all()
    assert not env.step(state, actions(2, 99))[1].done.any()
    with pytest.raises(InputError, match="actions are integers of shape"):
        env.step(state, actions()[:, :5])


def test_a_game_does_not_depend_on_its_batch(env):
    env = dataclasses.replace(env, opponent=parse_agent("biased"))

    def timeline(keys, step):
        state, seen = env.reset(keys)[0], []
        for _ in range(30):
            state, now = step(state, actions()[0] if keys.ndim == 0 else actions())
            seen.append(now.observation)
        return np.stack(seen)

    together = timeline(KEYS, env.step)
    assert np.array_equal(timeline(KEYS[3], env.step), together[:, 3])
    assert not np.array_equal(together[:, 2], together[:, 3])


def test_a_search_can_be_the_opponent():
    env = gridnet(DUEL, "mcts(iterations=40, playout_cycles=10)", layout="fog")
    state, _ = env.reset(KEYS)
    for _ in range(5):
        state, step = env.step(state, actions())
    assert (step.reward == -10).sum() >= 12


def test_layouts_and_unseen_enemies():
    boards = ["W0 # . . . . W1 .", "W0 # . . H1:2 9 . B1", "W0 # . W1 . . . ."]
    state = jaxrts.stack([GAME.start(parse_map(board)) for board in boards])
    seen = observation(GAME, state, 0, "terrain_fog")
    assert seen.shape == (3, 1, 8, 31)
    assert np.flatnonzero(seen[0, 0, 0]).tolist() == [1, 5, 11, 17, 21, 27, 30]
    assert np.flatnonzero(seen[0, 0, 1]).tolist() == [0, 5, 10, 13, 21, 28, 30]
    assert np.flatnonzero(seen[0, 0, 6]).tolist() == [0, 5, 10, 13, 21, 27, 29]
    assert np.array_equal(seen[0], seen[1]) and not np.array_equal(seen[0], seen[2])
    assert np.array_equal(observation(GAME, state, 0, "fog"), np.delete(seen, [27, 28], axis=-1))
    clear = observation(GAME, state, 0, "terrain")
    assert np.array_equal(clear[:, :, :4], seen[:, :, :4, :29]) and clear[0, 0, 6, 12] == 1


@pytest.mark.parametrize("engine", ["kernel", "arrays"])
def test_the_sight_of_enemies_is_shown_only_for_those_in_view(engine):
    game, boards = MicroRTS(engine=engine), ["W0 # . W1 . . . . L1", "W0 # . . W1 . . . ."]
    state = jaxrts.stack([game.start(parse_map(board)) for board in boards])
    seen = observation(game, state, 0, "terrain_fog_both")
    assert np.array_equal(seen[..., :29], observation(game, state, 0, "terrain_fog")[..., :29])
    assert seen[:, 0, :, 29].tolist() == [[1] * 4 + [0] * 5] * 2
    assert seen[:, 0, :, 30].tolist() == [[1] * 7 + [0] * 2, [0] * 9]


def test_an_all_busy_mask_gives_finite_numbers():
    logits, mask = jax.random.normal(KEYS[0], (16, 6, 78)), np.zeros((16, 6, 78), bool)
    chosen = jax.jit(sample_actions)(logits, mask, KEYS)

    def both(logits):
        return jnp.stack(log_probability(logits, mask, chosen)).sum()

    value, gradient = jax.jit(jax.value_and_grad(both))(logits)
    assert value == 0 and not chosen.any() and not gradient.any()


def test_samples_follow_their_log_probabilities():
    state, games = GAME.start(parse_map("banks 5 0\nW0 W1 .\n. . .")), 20_000
    mask = np.broadcast_to(action_mask(GAME, state, 0), (games, 6, 78))
    logits = jnp.broadcast_to(jax.random.normal(KEYS[1], (78,)), mask.shape)
    chosen = jax.jit(sample_actions)(logits, mask, jaxrts.game_keys(1, range(games)))
    logs, entropy = jax.jit(log_probability)(logits, mask, chosen)
    verbs, first, counts = np.unique(chosen[:, 0, 0], return_index=True, return_counts=True)
    assert verbs.tolist() == [Verb.NONE, Verb.MOVE, Verb.PRODUCE, Verb.ATTACK]
    assert counts / games == pytest.approx(np.exp(logs[first]), abs=0.01)
    assert abs(entropy[0] + logs.mean()) < 0.02
    broken = jax.jit(sample_actions)(logits * np.nan, mask, jaxrts.game_keys(1, range(games)))
    assert (broken[:, 0, 0] == -1).all()


def test_a_convnet_survives_its_file(tmp_path):
    dice = np.random.default_rng(0)
    agent = convnet([dice.normal(size=(9 * 29 + 1, 3)), dice.normal(size=(4, 78))], fog=True)
    save_policy(tmp_path / "policy.json", agent)
    loaded = load_policy(tmp_path / "policy.json")
    assert loaded.layout == "fog" and all(map(np.array_equal, loaded.params, agent.params))
    assert describe(loaded).endswith("fog=True)")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gridnet(DUEL, layout="29"), "not one of plain, fog"),
        (lambda: gridnet(DUEL, reward_weights=[1, 2]), "six finite reward weights"),
        (lambda: gridnet([DUEL, "basesWorkers8x8A"]), "different sizes"),
        (lambda: gridnet(parse_map("W0 .")), "over before it starts"),
        (lambda: gridnet(DUEL).reset(KEYS, maps=1), "numbered from 0 to 0"),
        (lambda: gridnet(DUEL).reset(KEYS, seat=2), "players are 0 and 1"),
        (
            lambda: log_probability(*np.ones((2, 4, 78)), np.zeros((1, 7), int)),
            "actions do not fit",
        ),
        (lambda: log_probability(np.ones((1, 78)), np.ones((4, 78)), np.ones((4, 7))), "logits do"),
        (lambda: convnet([np.zeros((27, 78))]), "needs 28 or 244 rows"),
        (lambda: convnet([np.zeros((28, 7))]), "7 outputs, not 78"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
