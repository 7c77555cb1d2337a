import csv
import json

import numpy as np
import optax
import pytest

from jaxrts import InputError
from jaxrts.experiments import Arena, Method, balance, load_policy, load_result
from jaxrts.games.microrts import Linear, linear, parse_map
from jaxrts.learners import balancing
from jaxrts.learners.balancing import Estimator

SKIRMISH = "banks 0 0\nR0 W0 . .\nW0 . . L1\n. . W1 W1"
ESTIMATOR = Estimator(8, 8, cycles=30)
ADAM = {"adam": Method(optax.adam(0.1), ESTIMATOR)}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    arena, folder = Arena(parse_map(SKIRMISH), max_cycles=200), tmp_path_factory.mktemp("positions")

    def run(policy, methods=ADAM, steps=40, **options):
        sizes = {"playouts": steps * ESTIMATOR.cost, "states": 200, "iterations": 100}
        return balance(policy, arena, train=methods, training=folder, **sizes, **options)

    return run


def test_a_feature_policy_learns_and_its_curve_and_weights_are_written(train, tmp_path):
    result = train(linear(), out=tmp_path)
    assert result.error_after < result.error_before / 2
    assert load_result(tmp_path) == result
    np.testing.assert_array_equal(load_policy(result.files["policy"]).values, result.policy.values)
    with result.files["curve"].open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["step"]) for row in rows] == list(range(0, 41, 4))
    assert [int(row["playouts"]) for row in rows] == list(range(0, 5121, 512))
    held_out, training = (
        [float(row[name]) for row in rows] for name in ("held_out_error", "training_error")
    )
    assert (held_out[0], held_out[-1]) == (result.error_before, result.error_after)
    assert training[-1] < 0.7 * training[0]
    assert result.files["plot"].read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("optimizer", [optax.adamw(0.1, weight_decay=0.1), optax.lbfgs()])
def test_only_the_chosen_features_move_and_all_types_alike(train, optimizer):
    start = linear(harvest=2, ranged_attack=1)
    methods = {"own": Method(optimizer, ESTIMATOR)}
    end = train(start, methods, features=["attack", "worker_attack", "light_move"]).policy
    moved = dict(zip(Linear.names, end.values - start.values, strict=True))
    tied = ["light_attack", "heavy_attack", "ranged_attack"]
    assert {name for name in moved if moved[name]} == {*tied, "worker_attack", "light_move"}
    np.testing.assert_allclose([moved[name] for name in tied], moved[tied[0]], atol=1e-5)
    assert moved["worker_attack"] != moved["light_attack"]


def test_steps_beyond_the_limit_of_a_weight_are_clipped(train):
    result = train(linear(), {"wild": Method(optax.adam(100), ESTIMATOR)}, steps=3)
    assert abs(result.policy.values).max() == Linear.limit


def test_the_playouts_of_a_line_search_count(train, monkeypatch):
    tried, update = [], balancing.update

    def counting(*given):
        state, error = update(*given)
        tried.append(int(optax.tree_utils.tree_get(state.optimizer, "num_linesearch_steps")))
        return state, error

    monkeypatch.setattr(balancing, "update", counting)
    result = train(linear(), {"lbfgs": Method(optax.lbfgs(), ESTIMATOR)})
    assert result.steps == len(tried) <= 20
    assert result.playouts == (len(tried) + sum(tried)) * ESTIMATOR.cost
    assert len(tried[:-1]) + sum(tried[:-1]) < 40 <= len(tried) + sum(tried)


def test_interrupted_and_resumed_it_gives_the_same_files(train, tmp_path, monkeypatch):
    update = balancing.update

    def failing(game, state, *others):
        if state.steps == 18:
            raise InterruptedError
        return update(game, state, *others)

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(balancing, "update", failing)
        train(linear(), features=["attack", "move"], out=tmp_path / "killed")
    for name in ("killed", "whole"):
        train(linear(), features=["attack", "move"], out=tmp_path / name)
    for name in ("result.json", "curve.csv", "curve.png", "policy.json"):
        assert (tmp_path / "killed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    with pytest.raises(InputError, match="features was"):
        train(linear(), features=["attack"], out=tmp_path / "whole")


def test_the_command_trains_a_feature_policy_and_then_trains_it_further(command, tmp_path):
    (tmp_path / "skirmish.txt").write_text(f"jaxrts-map 1\n{SKIRMISH}")
    words = (
        "balance --map skirmish.txt --states 40 --iterations 8 --playouts 4096 --cycles 30 --json"
    )
    _, printed, _ = command(*words.split(), "--policy", "linear", "--feature", "attack,move")
    first = json.loads(printed)["files"]["policy"]
    assert load_policy(first).named().keys() == {"attack", "move"}
    _, printed, _ = command(*words.split(), "--policy", first, "--feature", "kills")
    further = load_policy(json.loads(printed)["files"]["policy"]).named()
    assert further.pop("kills") != 0 and further == load_policy(first).named()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--policy netwrok", "not softmax or network"),
        ("--policy worker_rush", "draws its orders"),
        ("--policy weights(1,0,1,1,1,1)", "a weight of 0"),
        ("--feature attack", "only for one linear policy"),
        ("--policy linear --feature atack", "the nearest names are attack"),
        ("--policy linear --feature attack,attack", "only once"),
        ("--policy linear --feature harvest,worker_harvest", "harvest would have no effect"),
    ],
)
def test_bad_input_writes_nothing(command, tmp_path, arguments, cause):
    status, _, errors = command("balance", *arguments.split())
    assert status == 2 and cause in errors
    assert not list(tmp_path.iterdir())
