"""The scripts in scripts/examples run, and find what they should."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[1] / "scripts" / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path)])
    return lambda name: runpy.run_path(str(EXAMPLES / name))["result"]


def test_the_sweep(run):
    top = run("sweep.py").top
    assert len(top) == 9 and top[0].weights[-1] > top[-1].weights[-1]


def test_balancing_a_policy_of_ones_own(run):
    result = run("balance_own_policy.py")
    assert result.error_after < 0.7 * result.error_before
    assert result.weights is None and "policy" not in result.files


def test_an_objective_of_ones_own(run):
    assert run("own_objective.py").best[1] > 0


def test_ppo_learns_and_its_checkpoint_is_an_agent(run):
    wins = run("ppo.py")
    assert wins["after"] >= 0.8 and wins["after"] > wins["before"] + 0.1


def test_the_learners_train_a_tron_policy(run):
    result = run("tron_playouts.py")
    assert result["score"] > 0.55 and result["errors"][1] < 0.7 * result["errors"][0]
