"""Searches in matches, sweeps and optimisation. A few games each, so that they compile once."""

import csv

import numpy as np
import pytest

from jaxrts.experiments import Arena, bench_search, describe, optimize, sweep, tournament
from jaxrts.experiments.policy_search.objectives import as_objective
from jaxrts.games.microrts import parse_map

DUEL = Arena(parse_map("banks 0 0\nR0 . . .\n. . . .\n. . . .\n. . . R1"), max_cycles=200)
WAITS = "weights(1,0,0,0,0,0)"


@pytest.mark.slow
def test_a_search_wins_a_tournament(tmp_path):
    result = tournament([WAITS, "mcts(iterations=60)"], DUEL, 8, out=tmp_path).to_json()
    assert result["wins"][0][1] == 0 and result["wins"][1][0] >= 6


def test_a_sweep_gives_each_search_its_own_playout_policy(tmp_path):
    """Only playouts that move and shoot can see a kill from afar in a search one order deep."""
    vectors, search = [[1, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 100]], "mcts(60, depth=1)"
    result = sweep(vectors, WAITS, DUEL, out=tmp_path, games=6, role="playout", search=search)
    with open(result.files["table"], newline="") as file:
        idle, keen = csv.DictReader(file)
    assert float(idle["mean_cycles"]) > 2 * float(keen["mean_cycles"])
    assert result.settings["search"].endswith("depth=1)")


def test_a_search_objective_is_optimised(tmp_path):
    result = optimize("playout", DUEL, rounds=2, games=2, iterations=5, out=tmp_path)
    assert result.agent.startswith("mcts(iterations=5, playout=")
    assert result.policy.playout.values.tolist() == list(result.best)


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("tree", [0, 1, 2, 3, 4, 5], "tree=weights(0,1,2,3,4,5)"),
        ("joint", [1] * 6 + [2] * 6, "playout=weights(2,2,2,2,2,2), tree=weights(1,1,1,1,1,1)"),
        (
            "search",
            [1] * 6 + [2] * 6 + [0.1, 0.5, 0.3, 0, 80, 10],
            "playout=weights(2,2,2,2,2,2), tree=weights(1,1,1,1,1,1), "
            "epsilon_0=0.1, epsilon_l=0.5, epsilon_g=0.3, evaluation=[0,80,10]",
        ),
    ],
)
def test_what_the_objectives_values_stand_for(name, values, options):
    objective = as_objective(name, 7)
    assert len(objective.sizes) == len(values)
    assert describe(objective.policy(np.array(values))) == f"mcts(iterations=7, {options})"
    assert objective.policy(np.tile(np.array(values)[:, None], 3)).population() == 3


def test_the_benchmark_counts_the_iterations_of_whole_searches():
    rate = bench_search(DUEL, iterations=7, start=10, seconds=1e-9, batch=3)
    assert (rate.count, rate.unit) == (21, "iterations")
