"""A game is one folder, and each name of an agent is its game's own."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from jaxrts import InputError, games
from jaxrts.arena import registry
from jaxrts.arena.starts import map_starts
from jaxrts.experiments import (
    Arena,
    GameArena,
    TronArena,
    describe,
    load_policy,
    match,
    parse_agent,
    replay_game,
    save_policy,
)
from jaxrts.games import tron

MORE_GAMES = str(Path(__file__).with_name("more_games"))


@pytest.fixture
def race(monkeypatch):
    monkeypatch.setattr(games, "__path__", [*games.__path__, MORE_GAMES])
    registry.game_specs.cache_clear()
    yield
    registry.game_specs.cache_clear()


def test_a_new_folder_is_a_game_with_agents_maps_and_run_folders(race, tmp_path):
    save_policy(fast := tmp_path / "fast.json", parse_agent("Pace(steps=3)", "race"))
    arena = GameArena("race", ["short", "long"])
    result = match(fast, "random", arena, games=4, out=tmp_path / "run")
    assert [(own.wins, own.mean_cycles) for own in result.maps.values()] == [(2, 2), (2, 4)]
    config = json.loads((tmp_path / "run" / "run.json").read_text())["config"]
    assert (config["game"], config["maps"]) == ("race", ["6", "12"])
    assert config["agents"] == ["pace(3)", "pace(2)"]
    assert map_starts("race").config["maps"] == ["6"]
    with pytest.raises(InputError, match="plays race, and not tron"):
        parse_agent(str(fast), "tron")
    with pytest.raises(InputError, match="the race has no replays"):
        replay_game(fast, fast, arena, 0)


@pytest.mark.slow
def test_the_command_line_plays_a_new_folders_game_by_name(tmp_path):
    (tmp_path / "e.toml").write_text(
        'jaxrts_experiment = 1\ngame = "race"\ntask = "portfolio"\nmetrics = ["won"]\n'
        'setting.agents = ["pace(3)"]\nlearners.uniform = {}\nschedule = {train = 2, test = 2}'
    )
    code = f"import sys, jaxrts.games; jaxrts.games.__path__.append({MORE_GAMES!r})\n"
    code += "import jaxrts.cli\nfor line in sys.argv[1:]: jaxrts.cli.main(line.split())"
    lines = "tournament pace(3) pace(2) --game race --games 2 --json", "run e.toml --json"
    out = subprocess.check_output([sys.executable, "-c", code, *lines], text=True, cwd=tmp_path)
    tournament, experiment = map(json.loads, out.splitlines())
    assert tournament["score"] == [[None, 1], [0, None]]
    assert {row["mean"] for row in experiment["final"]} == {1}


@pytest.mark.parametrize("game", registry.game_specs())
def test_a_games_agents_play_it_and_their_texts_read_back(game, tmp_path):
    needs_arguments = {"weights", "network", "convnet", "encoder_decoder", "plan"}
    for name in registry.game_spec(game).agents.keys() - needs_arguments:
        policy = parse_agent(name, game)
        save_policy(tmp_path / "p.json", policy)
        again = load_policy(tmp_path / "p.json", game)
        assert (policy.plays, type(again), describe(again)) == (
            game,
            type(policy),
            describe(policy),
        )


def test_a_name_means_the_agent_of_the_game_in_hand():
    with pytest.raises(InputError, match=r"'scripted\(workers=3.* plays microrts, and not tron"):
        parse_agent("scripted(army=heavy, workers=3)", "tron")
    with pytest.raises(
        InputError, match="agents are random, steering, contestant, voronoi, alpha_beta, mcts, "
    ):
        parse_agent("rush", "tron")
    for role in "playout", "tree":
        with pytest.raises(InputError, match="plays tron, and not microrts"):
            parse_agent(f"mcts({role}=steering)")
    assert describe(parse_agent("mcts(5)", "a game of the user's own")) == "mcts(iterations=5)"


def test_an_arena_by_name_is_the_games_own():
    by_name = GameArena("microrts", table=2, conflict=3).config()
    assert by_name == Arena("basesWorkers8x8A", table=2, conflict=3).config()
    assert by_name != Arena("basesWorkers8x8A", table=2).config() and "game" not in by_name
    assert GameArena("tron").config() == TronArena().config() != TronArena("maze15").config()
    assert TronArena(max_cycles=7).config()["max_cycles"] == 7


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: GameArena("chess"), "the game is one of microrts, tron, not 'chess'"),
        (lambda: GameArena("tron", []), "there are 0 maps"),
        (lambda: GameArena("tron", engine="gpu"), "for Tron the engine is auto, kernel or arrays"),
        (lambda: Arena(tron.load_map("open9")), "is no microRTS map"),
    ],
)
def test_bad_arenas_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
