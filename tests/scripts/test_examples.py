"""The scripts in scripts/examples run, and find what they should."""

import json
import runpy
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).resolve().parents[2] / "scripts" / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path)])
    return lambda name: runpy.run_path(str(EXAMPLES / name))["result"]


def test_the_sweep(run):
    top = run("sweep.py").top
    assert len(top) == 9 and top[0].weights[-1] > top[-1].weights[-1]


@pytest.mark.usefixtures("optimised")
def test_balancing_a_policy_of_ones_own(run):
    result = run("balance_own_policy.py")
    assert result.error_after < 0.7 * result.error_before
    assert result.weights is None and result.files["policy"].name == "policy.npz"


def test_an_objective_of_ones_own(run):
    assert run("own_objective.py").best[1] > 0


@pytest.mark.usefixtures("optimised")
def test_ppo_learns_and_its_checkpoint_is_an_agent(run):
    wins = run("ppo.py")
    assert wins["after"] >= 0.8 and wins["after"] > wins["before"] + 0.1


def test_the_learners_train_a_tron_policy(run):
    result = run("tron_playouts.py")
    assert result["score"] > 0.55 and result["errors"][1] < 0.7 * result["errors"][0]


@pytest.mark.parametrize("name", ["of_one_unit", "of_the_board", "constant"])
def test_an_untrained_network_loses_to_a_rush(command, name):
    agent = f"{EXAMPLES / 'networks.py'}:{name}"
    status, out, _ = command("match", agent, "worker_rush", "--games", 4, "--json")
    assert status == 0 and json.loads(out)["losses"] == 4
