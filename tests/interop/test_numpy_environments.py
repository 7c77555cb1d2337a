import numpy as np
import pytest
from gymnasium.spaces import MultiDiscrete
from pettingzoo.test import parallel_api_test, parallel_seed_test

from jaxrts import InputError
from jaxrts.experiments import Arena
from jaxrts.games.microrts import Verb, parse_map
from jaxrts.interop import microrts_ai
from jaxrts.interop.parallel_env import MicroRTSParallelEnv
from jaxrts.interop.vec_env import MicroRTSGridModeVecEnv

DUEL, FARM = parse_map("W0 W1 .\n. . ."), parse_map("W0 9 B1\n. . .")
ATTACK_RIGHT = Verb.ATTACK, 0, 0, 0, 0, 0, 25


@pytest.mark.slow
def test_the_vector_environment_has_microrts_pys_rows_and_fields():
    env = MicroRTSGridModeVecEnv(
        num_selfplay_envs=2,
        num_bot_envs=2,
        max_steps=7,
        render_theme=2,
        ai2s=[microrts_ai.passiveAI, "weights(0,0,0,0,0,1)"],
        map_paths=[DUEL, DUEL, FARM, DUEL],
        reward_weight=np.array([10.0, 1.0, 1.0, 0.2, 1.0, 4.0]),
    )
    first = env.reset()
    assert (first.shape, first.dtype) == ((4, *env.observation_space.shape), np.int32)
    assert isinstance(env.action_space, MultiDiscrete) and env.action_space.shape == (42,)
    assert env.action_plane_space.nvec.tolist() == [6, 4, 4, 4, 4, 7, 49]
    assert env.get_action_mask().shape == (4, 6, 78)
    assert env.source_unit_mask.argmax(axis=1).tolist() == [0, 1, 0, 0]
    actions = np.zeros((4, 6, 7), np.int64)
    actions[0, 0], actions[2, 0, :3] = ATTACK_RIGHT, (Verb.HARVEST, 0, 1)
    steps = [env.step(actions.reshape(4, -1)) for _ in range(7)]
    assert steps[0][1].tolist() == [1, 0, 1, 0]
    seen, rewards, dones, infos = steps[4]
    assert rewards.tolist() == [10, -10, 0, -10] and dones.tolist() == [True, True, False, True]
    assert (
        dict(zip(map(str, env.rfs), infos[1]["raw_rewards"], strict=True))["WinLossRewardFunction"]
        == -1
    )
    assert (
        np.array_equal(seen[0], first[0]) and infos[0]["terminal_observation"][..., 12].sum() == 0
    )
    assert steps[6][3][2]["TimeLimit.truncated"] and not infos[0]["TimeLimit.truncated"]
    assert env.render("rgb_array").shape == (640, 640, 3)
    for bad, message in (
        (actions[1:], "reshape to"),
        (actions + 0.5, "whole"),
        (actions + 9, "below"),
    ):
        with pytest.raises(InputError, match=message):
            env.step(bad)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_selfplay_envs": 3}, "must be even"),
        ({"num_bot_envs": 1}, "as many ai2s"),
        ({"map_paths": [DUEL] * 3}, "one map, or one for each"),
        ({"map_paths": [DUEL], "cycle_maps": [parse_map("W0 W1")]}, "one size, not 2x1 and 3x2"),
        ({"jvm_args": "-Xmx2g"}, "a list of options"),
    ],
)
def test_bad_vector_environments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        MicroRTSGridModeVecEnv(**{"num_selfplay_envs": 2, "num_bot_envs": 0, **arguments})


def test_the_default_map_needs_no_download():
    assert MicroRTSGridModeVecEnv(2, 0, partial_obs=True).observation_space.shape == (16, 16, 29)


def parallel_env():
    return MicroRTSParallelEnv(Arena([DUEL, FARM, DUEL], max_cycles=60))


@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_tests_pass():
    parallel_api_test(parallel_env(), num_cycles=200)
    parallel_seed_test(parallel_env, num_cycles=200)


def test_a_parallel_game_ends_by_termination():
    env = MicroRTSParallelEnv(Arena([DUEL] * 3), render_mode="rgb_array")
    _, infos = env.reset(seed=1)
    assert infos["player_0"]["mask"][0, Verb.ATTACK] and env.render().shape == (640, 640, 3)
    mask = infos["player_0"]["action_mask"]
    assert mask.dtype == np.int8 and np.array_equal(mask, infos["player_0"]["mask"])
    verbs = {env.action_space("player_0").sample(mask)[0] for _ in range(100)}
    assert verbs == set(np.flatnonzero(mask[0, :6]))
    while env.agents:
        actions = {"player_0": np.tile(ATTACK_RIGHT, 6), "player_1": np.zeros(42, int)}
        seen, rewards, terminated, truncated, _ = env.step(actions)
    assert rewards == {"player_0": 10, "player_1": -10} and seen["player_1"][..., 11].sum() == 0
    assert all(terminated.values()) and not any(truncated.values())
    with pytest.raises(InputError, match="call reset"):
        env.step(actions)
