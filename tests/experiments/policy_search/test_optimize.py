import collections
import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jaxrts import InputError, Outcomes
from jaxrts.cli import main
from jaxrts.experiments import Arena, Objective, describe, load_policy, match, optimize
from jaxrts.experiments.policy_search.objectives import as_objective
from jaxrts.games.microrts import STUDY_MAPS, biased, linear, weights

MAPS = STUDY_MAPS[:2]
SIZES = {"rounds": 20, "parallel": 3, "games": 2}


class Judged(Arena):
    """Plays nothing: the higher ATTACK weight wins, and the games asked for are noted."""

    def __init__(self, maps):
        super().__init__(maps)
        self.games = []

    def one_size(self, most):
        return self

    def play(self, first, second, seed, numbers, map_index, seat, progress, journal):
        self.games += zip(numbers, map_index, seat, strict=True)
        lead = first.values[-1] - second.values[-1]
        winner = np.where(lead == 0, -1, np.where(lead > 0, seat, 1 - seat))
        return Outcomes(winner, 0 * seat, 0 * seat, seat)


def history(result):
    with open(result.files["history"], newline="") as file:
        return [[float(cell) for cell in row] for row in list(csv.reader(file))[1:]]


def test_every_game_is_new_and_maps_and_seats_are_balanced(tmp_path):
    arena = Judged(STUDY_MAPS)
    result = optimize(arena=arena, **SIZES | {"games": 3}, runs=2, out=tmp_path)
    assert sorted(number for number, *_ in arena.games) == list(range(120))
    assert list(collections.Counter(game[1:] for game in arena.games).values()) == [20] * 6
    pulls = np.array(history(result)).reshape(2, 20, 2, 10)
    attack, score = pulls[..., 8], pulls[..., 9]
    np.testing.assert_array_equal(score, (1 + np.sign(attack - attack[..., ::-1])) / 2)
    for answer, own in [*zip(result.runs, pulls, strict=True), (result, pulls)]:
        counts = collections.Counter(map(tuple, own[..., 3:9].reshape(-1, 6)))
        assert (answer.best, answer.pulls) == counts.most_common(1)[0]
    np.testing.assert_allclose(result.marginals[:, 5, 5], (attack == 5).mean((1, 2)), atol=1e-6)


def test_a_run_depends_on_neither_its_neighbours_nor_the_chunks(tmp_path, monkeypatch):
    two = history(optimize(arena=Arena(MAPS), **SIZES, runs=2, out=tmp_path / "two"))
    monkeypatch.setattr(Arena, "chunk_size", lambda *_: 7)
    three = history(optimize(arena=Arena(MAPS), **SIZES, runs=3, out=tmp_path / "three"))
    assert three[:80] == two
    assert [row[1:] for row in two[:40]] != [row[1:] for row in two[40:]]


def test_a_custom_objective_finds_the_player_that_moves_and_attacks(tmp_path):
    def policy(values):
        move, attack = values
        return weights([1 + 0 * move, move, 0 * move, 0 * move, 0 * move, attack])

    objective = Objective("raider $", {"=move $x^$": 2, "attack": [0, 7.5]}, policy)
    result = optimize(objective, Arena(MAPS), rounds=60, parallel=6, out=tmp_path)
    assert result.best[1] == 7.5
    assert describe(load_policy(result.files["policy"])) == result.agent
    assert result.files["history"].read_text().startswith("run,round,bandit,'=move $x^$,attack")
    assert match(result.policy, "weights(1,1,0,0,0,0)", Arena(MAPS), 40).score > 0.5


def test_a_feature_policy_is_tuned_from_its_start(command):
    words = "optimize --rounds 60 --parallel 6 --map basesWorkers8x8A --json"
    words += " --policy linear(harvest=3,kills=1)"
    features = "--feature attack,toward_enemy=-8,8 --feature kills=0.5"
    result = json.loads(command(*words.split(), *features.split())[1])
    assert result["variables"] == ["attack", "toward_enemy", "kills"]
    assert result["best"][0] == 8
    wanted = {"harvest": 3, "kills": 1.5, "attack": 8, "toward_enemy": result["best"][1]}
    assert load_policy(result["files"]["policy"]).named() == wanted
    status, _, errors = command(
        *words.replace("harvest=3", "harvest=2").split(),
        *features.split(),
        "--out",
        Path(result["files"]["policy"]).parent,
    )
    assert status == 2 and "start was" in errors


def test_a_feature_policy_takes_each_role_in_a_search():
    features = {"attack": [1, 2], "move": [3, 4]}
    for name, roles in (("playout", ["playout"]), ("joint", ["tree", "playout"])):
        objective = as_objective(name, 7, linear(kills=29), features | {"kills": [5]})
        agent = objective.policy(objective.values(np.array([0, 1, 0, 1, 0, 0][: 3 * len(roles)])))
        wanted = [{"attack": 1, "move": 4, "kills": 30}, {"attack": 2, "move": 3, "kills": 30}]
        assert [getattr(agent, role).named() for role in roles] == wanted[: len(roles)]


@pytest.mark.slow
def test_killed_and_restarted_it_gives_the_same_files(tmp_path, capsys):
    maps = [word for name in MAPS for word in ("--map", name)]
    command = ["optimize", "--rounds", "20", "--parallel", "3", "--games", "2", *maps, "--json"]
    script = """if True:
        import sys
        from jaxrts.cli import main
        from jaxrts.store import Run, journal

        def save_and_wait(*args, save=Run.save):
            save(*args)
            print("saved", flush=True)
            input()

        journal.SECONDS_BETWEEN_SAVES = 0
        Run.save = save_and_wait
        main(sys.argv[1:])
    """
    arguments = [sys.executable, "-c", script, *command, "--out", tmp_path / "killed"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().strip() == b"saved"
        finally:
            process.kill()
    assert not (tmp_path / "killed" / "result.json").exists()
    for folder in ("killed", "whole"):
        assert main([*command, "--out", str(tmp_path / folder)]) == 0
        printed = json.loads(capsys.readouterr().out)
    for name in ("history.csv", "policy.json", "result.json", "weights.png"):
        assert (tmp_path / "killed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    assert list(map(type, printed["best"])) == [int] * 6
    assert load_policy(printed["files"]["policy"]).values.tolist() == printed["best"]
    assert main([*command, "--seed", "1", "--out", str(tmp_path / "whole")]) == 2
    assert "seed was 0, is now 1" in capsys.readouterr().err


def test_a_finished_run_plays_nothing_again(tmp_path):
    first, second = Judged(MAPS), Judged(MAPS)
    results = [optimize(arena=arena, **SIZES, out=tmp_path).to_json() for arena in (first, second)]
    assert (len(first.games), len(second.games)) == (40, 0)
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--objective fun", "not one of gameplay"),
        ("--rounds 0", "rounds must be"),
        ("--rounds 1000000 --runs 8", "stays in memory"),
        ("--games 500000", "32-bit"),
        ("--parallel 0", "parallel must be"),
        ("--runs 257", "runs must be"),
        ("--epsilon-l 1.5", "epsilon_l must be"),
        ("--epsilon-0 nan", "epsilon_0 must be"),
        ("--feature attack", "give linear as the policy"),
        ("--policy biased", "only for one linear policy"),
        ("--policy linear --feature atack", "the nearest names are attack"),
        ("--policy linear --feature attack=1,x", "list of numbers"),
        ("--policy linear --feature attack=1,31", "attack is 31"),
        ("--policy linear --feature attack --feature attack=1", "attack twice"),
        ("--iterations 10", "objectives that search"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["optimize", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("variables", "policy", "cause"),
    [
        ({}, weights, "1 to 64 variables"),
        ({"a": 0}, weights, "1 to 256 values"),
        ({"a": ["x"]}, weights, "list of numbers"),
        ({"a": 2}, lambda values: biased(), "each of N games"),
    ],
)
def test_bad_objectives(variables, policy, cause):
    with pytest.raises(InputError, match=cause):
        optimize(Objective("mine", variables, policy))
