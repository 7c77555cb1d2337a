"""The script that trains `learned` runs and resumes, and the shipped weights are its result."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from jaxrts.experiments import parse_agent
from jaxrts.games.microrts import learned

RESULTS = Path(__file__).parents[2] / "scripts" / "learning" / "results"


@pytest.fixture
def script(import_script):
    return import_script("train_learned")


def test_the_published_scores_are_those_of_the_shipped_weights(script):
    scoring, tuning = script.scoring, script.tuning
    with (RESULTS / "scores.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["policy"] == "tuning"]
    assert {row["weights"] for row in rows} == {scoring.fingerprint(parse_agent("learned"))}
    assert {row["test"] for row in rows} == set(scoring.TESTS)
    assert all(value in tuning.GRID[name] for name, value in learned().named().items())


def test_tuning_finds_the_values_that_score(script):
    tuning = script.tuning
    grid, rng = {"attack": (0, 1, 2), "move": (0, 1), "kills": (0, 1)}, np.random.default_rng(0)
    choice = rng.integers(0, [3, 2, 2], (3000, 3))
    chance = 0.4 + 0.2 * (choice[:, 0] == 2) - 0.2 * choice[:, 1] + 0.1 * choice[:, 2]
    games = tuning.Games(choice, np.arange(3000) % 3, (rng.random(3000) < chance) * 1.0)
    assert tuning.best_choice(grid, tuning.posterior(grid, games)[0]).tolist() == [2, 0, 1]


def test_imitation_recovers_known_weights(script):
    rng, known = np.random.default_rng(0), np.zeros(60)
    known[:3] = 0, 2, -1
    features = np.zeros((4000, 4, 60))
    features[..., 0], features[..., 1:3] = 1, rng.integers(0, 2, (4000, 4, 2))
    chosen = (features @ known + rng.gumbel(size=(4000, 4))).argmax(axis=1)
    np.testing.assert_allclose(script.fitting.most_likely(features, chosen), known, atol=0.15)


@pytest.mark.slow
def test_each_stage_runs_and_a_finished_one_gives_the_same_again(script, tmp_path, monkeypatch):
    scoring, tuning = script.scoring, script.tuning
    for module, name in (
        (tuning, "ITERATIONS"),
        (tuning, "OPPONENT_ITERATIONS"),
        (scoring, "ITERATIONS"),
    ):
        monkeypatch.setattr(module, name, 2)

    def run(words):
        script.run(script.parser().parse_args([str(tmp_path), *words.split()]))

    sizes = "--positions 20 --iterations 20"
    for words in ("tune --rounds 1", f"balance {sizes} --steps 2", f"imitate {sizes}") * 2:
        run(words)
    for name in ("tuning", "balancing", "imitation"):
        assert json.loads((tmp_path / name / "weights.json").read_text())["weights"]
    run(f"score {tmp_path}/imitation/weights.json --games 12")
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 5
