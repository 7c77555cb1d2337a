import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError
from jaxrts.experiments import Arena, load_result, parse_agent, record_match, replay_game
from jaxrts.games.microrts import load_trace, record, save_trace
from jaxrts.games.summary import GameInfo
from scripts import java_peer

ARENA, GAMES = Arena(["basesWorkers8x8A", "FourBasesWorkers8x8"], max_cycles=600), 10
AGENTS = "ranged_rush", "biased"


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return record_match(*AGENTS, ARENA, GAMES, tmp_path_factory.mktemp("traces"), seed=3)


@pytest.fixture(scope="module")
def outcomes():
    numbers = np.arange(GAMES)
    return ARENA.play(*map(parse_agent, AGENTS), 3, numbers, *ARENA.rotation(numbers))


def test_the_folder_loads_as_its_files(paths):
    assert load_result(paths[0].parent) == paths


def ending(trace):
    owners = {unit.owner for unit in trace.entries[-1].position.units} - {-1}
    return trace.entries[-1].time, owners.pop() if len(owners) == 1 else -1


def test_the_traces_are_the_matchs_games(paths, outcomes):
    endings = [ending(load_trace(path)) for path in paths]
    assert endings == list(zip(outcomes.cycles, outcomes.winner, strict=True))
    assert {winner for _, winner in endings} >= {-1, 0}


def test_each_trace_names_its_map_its_agents_and_the_matchs_result(paths, outcomes):
    for number, path in enumerate(paths):
        said = load_trace(path).summary().to_json()
        assert said["map"] == ARENA.names[number // 2 % 2]
        assert (said["blue"], said["red"]) == (AGENTS[::-1] if number % 2 else AGENTS)
        assert said["ending"] == jaxrts.Ending(outcomes.ending[number]).name.lower()
        winner = {1: AGENTS[0], 0: AGENTS[1], 0.5: None}[outcomes.score[number]]
        assert said.get(said["winner"]) == winner


def test_a_truncated_recording_without_names_is_completed(paths, tmp_path):
    folder = shutil.copytree(paths[0].parent, tmp_path / "old")
    save_trace(old := folder / paths[0].name, load_trace(old).with_info(GameInfo()))
    old.write_bytes(old.read_bytes()[:500])
    record_match(*AGENTS, ARENA, GAMES, folder, seed=3)
    assert old.read_bytes() == paths[0].read_bytes()


def test_one_game_is_played_again_from_its_seed_and_index(paths, tmp_path):
    trace = replay_game(*AGENTS, ARENA, 7, seed=3)
    save_trace(tmp_path / "game.xml", trace)
    assert trace == load_trace(paths[7]) == load_trace(tmp_path / "game.xml")
    assert trace.entries[-1].ids == load_trace(paths[7]).entries[-1].ids


@pytest.mark.slow
def test_java_replays_them_and_would_notice_a_difference(java, paths, tmp_path):
    trace = load_trace(paths[0])
    mute = dataclasses.replace(trace.entries[0], orders=())
    save_trace(tmp_path / "bad.zip", dataclasses.replace(trace, entries=(mute, *trace.entries[1:])))
    *good, bad = java_peer.run("traces", *paths, tmp_path / "bad.zip")["differences"]
    assert good == [-1] * GAMES and bad > 0


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Slow(jaxrts.Policy):
    """RandomBiased, asked as a search is."""

    costly = True

    def act(self, game, state, player, key):
        games = len(player)
        index = np.resize(np.arange(games), 16)
        orders = parse_agent("biased").act(
            game, jaxrts.take(state, index), player[index], key[index]
        )
        return jaxrts.Orders(np.asarray(orders.order)[:, :games])


@pytest.mark.slow
def test_games_against_a_costly_policy_keep_the_scripts_notes_and_are_recorded(paths, outcomes):
    numbers, bot = np.arange(GAMES), parse_agent(AGENTS[0])
    played = ARENA.play(bot, Slow(), 3, numbers, *ARENA.rotation(numbers))
    assert np.array_equal(played.cycles, outcomes.cycles)
    keys = jaxrts.game_keys(3, [1])
    (trace,) = record(ARENA.game, ARENA.starts(), bot, Slow(), keys, start=0, seat=1)
    assert trace == load_trace(paths[1])


def test_match_records_and_resumes(command, tmp_path):
    args = "match", *AGENTS, "--games", 2, "--max-cycles", 50, "--record", "games"
    assert command(*args)[0] == 0
    before = (tmp_path / "games" / "game-00001.zip").read_bytes()
    (tmp_path / "games" / "game-00001.zip").unlink()
    assert command(*args)[0] == 0 and (tmp_path / "games" / "game-00001.zip").read_bytes() == before
    assert "seed was 0" in command(*args, "--seed", 1)[2]
    out = command("replay", *AGENTS, "--index", 1, "--max-cycles", 50, "--save", "a.zip", "--json")[
        1
    ]
    assert json.loads(out)["cycles"] == 50 and (tmp_path / "a.zip").read_bytes() == before


@pytest.mark.parametrize(
    "game", [(*AGENTS, "--max-cycles", 50), ("random", "random", "--game=tron")]
)
def test_resuming_completes_a_truncated_recording_and_refuses_other_damage(command, tmp_path, game):
    args = "match", *game, "--games", 2, "--record", "games"
    assert command(*args)[0] == 0
    first, second = sorted(tmp_path.glob("games/game-*"))
    whole = second.read_bytes()
    first.write_bytes(whole)  # A user's own choice, which is readable.
    for size in (0, len(whole) // 2, len(whole) - 3):
        second.write_bytes(whole[:size])
        assert command(*args)[0] == 0
        assert first.read_bytes() == second.read_bytes() == whole
    second.write_bytes(damaged := whole[:60] + b"\xff" * 8 + whole[68:])
    status, _, errors = command(*args)
    assert status == 2 and second.name in errors and second.read_bytes() == damaged


def test_a_search_by_the_clock_cannot_be_played_again():
    with pytest.raises(InputError, match="never plays the same game twice"):
        replay_game("mcts(seconds=0.1)", "biased", ARENA, 0)
