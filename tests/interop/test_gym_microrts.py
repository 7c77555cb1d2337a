"""What MicroRTS-Py's main branch has. Numbers marked as Java's were measured there, at b6bf191."""

import json

import numpy as np
import pytest
from pettingzoo.test import api_test
from scipy import stats

import jaxrts
from jaxrts import InputError
from jaxrts.arena import official_maps
from jaxrts.games.microrts import MicroRTS, Verb, decode_orders, parse_map, save_map
from jaxrts.games.microrts.formats import map_files
from jaxrts.games.microrts.formats.tables import parse_unit_table, table_document
from jaxrts.interop import map_paths, vec_env
from jaxrts.interop.advisor import JavaBot
from jaxrts.interop.gym_microrts import microrts_ai
from jaxrts.interop.gym_microrts.envs.vec_env import (
    MicroRTSBotVecEnv,
    MicroRTSGridModeSharedMemVecEnv,
    MicroRTSGridModeVecEnv,
)
from jaxrts.interop.gym_microrts.microrts_maps import ALL16x16_MAPS
from jaxrts.interop.gym_microrts.petting_zoo_api import (
    MicroRTSAECEnv,
    PettingZooMicroRTSGridModeSharedMemVecEnv,
)

BOARDS = [parse_map(f"W0 W1 .\n{row}") for row in (". . .", "# . .", ". # .", ". . #")]
DUEL, SMALL = BOARDS[0], "maps/8x8/basesWorkers8x8A.xml"
ATTACK_RIGHT = np.tile([Verb.ATTACK, 0, 0, 0, 0, 0, 25], 6)
WAIT = np.zeros(42, int)


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """No maps have been imported, and the working folder is empty."""
    for module in (map_files, official_maps):
        monkeypatch.setattr(module, "imported_folder", lambda: tmp_path / "imported")
    monkeypatch.chdir(tmp_path)


def first_games(env, most):
    """The cycles of each row's first game, up to `most`, and its raw rewards."""
    env.reset()
    cycles, paid = np.zeros(env.num_envs, int), np.zeros((env.num_envs, 6))
    going = np.ones(env.num_envs, bool)
    while going.any() and cycles.max() < most:
        _, _, dones, infos = env.step(np.zeros((env.num_envs, env.height * env.width, 7), int))
        cycles += going
        paid += going[:, None] * [info["raw_rewards"] for info in infos]
        going &= ~dones
    env.close()
    return cycles.tolist(), paid


@pytest.mark.parametrize(
    ("make", "partial_obs", "planes"),
    [
        (MicroRTSGridModeVecEnv, False, [2]),
        (MicroRTSGridModeVecEnv, True, [2, 1, 1]),
        (MicroRTSGridModeSharedMemVecEnv, False, [2]),
        (vec_env.MicroRTSGridModeVecEnv, False, []),
        (vec_env.MicroRTSGridModeVecEnv, True, [2]),
    ],
)
def test_each_import_path_has_its_versions_planes(make, partial_obs, planes):
    env = make(2, 0, partial_obs, map_paths=[DUEL], autobuild=False, jvm_args=["-Xmx1g"])
    assert env.num_planes == [5, 5, 3, 8, 6, *planes]
    assert env.observation_space.shape == (2, 3, sum(env.num_planes))


def test_the_unit_table_is_written_as_java_writes_it(shared_data):
    text = (shared_data / "unit-table.json").read_text()
    assert table_document(parse_unit_table(text)) == json.loads(text)
    utt = MicroRTSGridModeVecEnv(2, 0, map_paths=[DUEL]).utt
    assert parse_unit_table(json.dumps(utt)) == MicroRTS().table


@pytest.mark.slow
def test_the_default_map_and_the_listed_ones_are_imported_when_needed(java, imported):
    assert MicroRTSGridModeVecEnv(2, 0).observation_space.shape == (10, 10, 29)
    bots = [microrts_ai.passiveAI]
    assert MicroRTSBotVecEnv(bots, bots).map_paths == ["maps/10x10/basesTwoWorkers10x10.xml"]
    assert len({map_paths.find_map(path).name for path in ALL16x16_MAPS}) == 18


def test_a_map_that_the_archive_lacks_comes_from_a_checkout(imported, tmp_path, monkeypatch):
    monkeypatch.setattr(map_paths, "import_maps", lambda: pytest.fail("it fetched the archive"))
    path = "maps/barricades24x24.xml"
    with pytest.raises(InputError, match=r"only a checkout .* `jaxrts maps import FOLDER`"):
        MicroRTSGridModeVecEnv(2, 0, map_paths=[path])
    save_map(tmp_path / "gym_microrts" / "microrts" / path, DUEL)
    (tmp_path / "experiments").mkdir()
    monkeypatch.chdir("experiments")
    assert MicroRTSGridModeVecEnv(2, 0, map_paths=[path]).width == DUEL.width


@pytest.mark.slow
def test_finished_games_take_the_cycles_maps_in_the_order_of_their_rows():
    bots = [microrts_ai.passiveAI]
    env = MicroRTSGridModeVecEnv(4, 1, ai2s=bots, max_steps=6, map_paths=[DUEL], cycle_maps=BOARDS)

    def boards(seen):
        return (seen[:, 1, :, 28] @ [1, 2, 3]).tolist()

    for _ in range(2):
        assert boards(env.reset()) == [0] * 5
        seen = [env.step([WAIT, WAIT, ATTACK_RIGHT, WAIT, WAIT])[0] for _ in range(10)]
        assert boards(seen[4]) == [0, 0, 0, 0, 0]  # The second game was won, and took the first.
        assert boards(seen[5]) == [1, 1, 0, 0, 2]
        assert boards(seen[9]) == [1, 1, 3, 3, 2]
        env.seed(0)


def test_the_shared_arrays_are_overwritten():
    shared, plain = (
        make(2, 0, map_paths=[DUEL])
        for make in (MicroRTSGridModeSharedMemVecEnv, MicroRTSGridModeVecEnv)
    )
    seen, mask, first = shared.reset(), shared.get_action_mask(), plain.reset()
    assert shared.step([ATTACK_RIGHT, WAIT])[0] is seen and shared.get_action_mask() is mask
    assert np.array_equal(seen, plain.step([ATTACK_RIGHT, WAIT])[0]) and (seen != first).any()
    assert np.array_equal(mask, plain.get_action_mask())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_agents_in_turn_pass_pettingzoos_own_test():
    api_test(MicroRTSAECEnv(4, 0, max_steps=20, map_paths=[DUEL]), num_cycles=50)


def test_the_older_pettingzoo_interface_ends_a_game_with_done():
    env = PettingZooMicroRTSGridModeSharedMemVecEnv(2, 0, map_paths=[DUEL], reward_weight=[1] * 6)
    env.reset()
    returns = dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter(100):
        seen, reward, done, _ = env.last()
        assert np.array_equal(seen["action_masks"], seen["action_mask"])
        returns[agent] += reward
        env.step(None if done else ATTACK_RIGHT if agent == "player_0" else WAIT)
    assert returns == {"player_0": 2, "player_1": -1} and not env.agents


def test_the_list_of_opponents_is_microrts_pys():
    names = "randomBiased", "random", "passive", "workerRush", "lightRush", "coac", "naiveMCTS"
    assert [getattr(microrts_ai, f"{name}AI") for name in names] == microrts_ai.ALL_AIS


@pytest.mark.slow
def test_the_rushes_that_explore_win_when_javas_do():
    bots = [
        getattr(microrts_ai, f"PO{army}Rush") for army in ("Worker", "Light", "Heavy", "Ranged")
    ]
    env = MicroRTSGridModeVecEnv(0, 4, partial_obs=True, ai2s=bots, map_paths=[SMALL])
    assert first_games(env, 600)[0] == [205, 478, 532, 515]


@pytest.mark.slow
def test_random_ai_moves_one_unit_and_earns_what_javas_does():
    game = MicroRTS()
    state = game.start(parse_map("W0 . W0 . W0 . W1\n. . . . . . ."))
    movers, act = set(), jaxrts.jit(lambda key: microrts_ai.randomAI().act(game, state, 0, key))
    for key in jaxrts.game_keys(0, range(24)):
        orders = decode_orders(state, act(key))
        movers.add(tuple(order.x for order in orders if order.verb != Verb.NONE))
    assert movers == {(), (0,), (2,), (4,)}
    bots = [microrts_ai.randomAI] * 32, [microrts_ai.randomBiasedAI] * 32
    _, paid = first_games(MicroRTSBotVecEnv(*bots, map_paths=["FourBasesWorkers8x8"]), 400)
    javas, errors = np.array([[10.01, 6.75, 0.25, 1.99], [0.27, 0.21, 0.04, 0.14]])
    ours = paid[:, 1:5]
    assert (abs(ours.mean(axis=0) - javas) < 3 * np.hypot(errors, stats.sem(ours))).all()


@pytest.mark.slow
def test_our_bots_and_real_java_ones_play_javas_game(java):
    real = JavaBot("ai.abstraction.WorkerRush"), JavaBot("ai.abstraction.LightRush")
    bots = zip((microrts_ai.workerRushAI, microrts_ai.lightRushAI), real, strict=True)
    env = MicroRTSBotVecEnv(*bots, map_paths=[SMALL])
    for _ in range(2):  # The second time, after `close`.
        cycles, paid = first_games(env, 300)
        assert cycles == [205, 205] and paid.tolist() == [[1, 8, 5, 0, 11, 0]] * 2


@pytest.mark.slow
def test_coac_plays_and_its_failures_are_named(java):
    coac = {"ai2s": [microrts_ai.coacAI], "map_paths": [SMALL]}
    assert first_games(MicroRTSGridModeVecEnv(0, 1, **coac), 1000)[1][0, 0] == -1
    with pytest.raises(InputError, match=r"CoacAI failed: java\.lang\.NullPointerException"):
        first_games(MicroRTSGridModeVecEnv(0, 1, partial_obs=True, **coac), 1)
    with pytest.raises(InputError, match="Unrecognized option: -Xnothing"):
        MicroRTSGridModeVecEnv(0, 1, jvm_args=["-Xnothing"], **coac)


def test_a_java_bot_is_refused_elsewhere():
    game = MicroRTS()
    with pytest.raises(InputError, match="CoacAI is a Java program"):
        microrts_ai.coacAI().act(game, game.start(DUEL), 0, jaxrts.game_keys(0, 0))


def test_bots_come_in_pairs():
    with pytest.raises(InputError, match="not 1 and 0"):
        MicroRTSBotVecEnv([microrts_ai.passiveAI])


@pytest.mark.slow
def test_bots_play_alike_on_both_engines():
    bots, board = [microrts_ai.randomAI] * 8, parse_map("banks 2 2\nW0 9 W1\nB0 . W0")
    (cycles, paid), (other_cycles, other_paid) = (
        first_games(MicroRTSBotVecEnv(bots, bots, map_paths=[board], engine=engine), 60)
        for engine in ("kernel", "arrays")
    )
    assert cycles == other_cycles and np.array_equal(paid, other_paid) and paid[:, 1].any()
