"""`evolve` on a made-up fitness, so that no game is played or compiled."""

import jax
import numpy as np
import pytest

from jaxrts import Outcomes
from jaxrts.experiments import Arena, evolve, load_result, varied_starts
from jaxrts.experiments.strategy.evolve import _Evaluator
from jaxrts.games.microrts.policies.plans import lattice

STARTS = varied_starts(Arena("basesWorkers8x8A"), shift=0)
OPPONENTS = ["worker_rush", "light_rush", "heavy_rush", "ranged_rush"]
SIZES = {"population": 20, "candidates": 1000, "games": 1, "fresh_games": 2}


@pytest.fixture(scope="module", autouse=True)
def quick_compiles():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def batches(monkeypatch):
    """Makes fitness grow with a plan's harvesters, and lists the sizes of the batches of games."""

    def play(self, rivals, genes, games, testing):
        share = 0.5 + harvesters(genes).ravel().repeat(games) / 16
        sizes.append(len(share))
        all_won, all_reached = Outcomes.blank(len(share)), np.ones((len(share), 20), bool)
        return all_won, np.float32(share), all_reached

    sizes = []
    monkeypatch.setattr(_Evaluator, "play", play)
    return sizes


def harvesters(genes):
    """The mean over the stages. A new plan has 1 to 4 in each, and mutation allows up to 8."""
    return np.mean(genes[..., lattice.WORKERS], axis=-1)


@pytest.mark.slow
def test_evolution_finds_what_neither_new_plans_nor_drift_can(batches):
    """The mean is about 6.2. Without selection it is about 5, and with new plans alone below 4."""
    plans = evolve(OPPONENTS, STARTS, goal=1, **SIZES).plans
    found = np.array([harvesters(own.plan.genes) for own in plans])
    assert found.mean() > 5.6
    np.testing.assert_allclose([own.fitness for own in plans], 0.5 + found / 16, 1e-6)


def test_each_search_stops_at_the_goal_on_its_own(batches):
    plans = evolve(OPPONENTS, STARTS, goal=0.8, **SIZES).plans
    tried = [own.candidates for own in plans]
    assert all(own.fitness >= 0.8 for own in plans) and min(tried) < max(tried) < 1000
    assert sum(batches[:-1]) == sum(tried) and [own.wins for own in plans] == [2] * 4


@pytest.mark.slow
def test_an_interrupted_search_resumes_without_replaying(batches, tmp_path, monkeypatch):
    whole, play = evolve(OPPONENTS, STARTS, goal=1, **SIZES), _Evaluator.play
    expected = batches.copy()
    batches.clear()

    def interrupted(*args, **kwargs):
        if len(batches) == 5:
            raise KeyboardInterrupt
        return play(*args, **kwargs)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_Evaluator, "play", interrupted)
        evolve(OPPONENTS, STARTS, goal=1, out=tmp_path, **SIZES)
    for _ in range(2):
        resumed = evolve(OPPONENTS, STARTS, goal=1, out=tmp_path, **SIZES)
    assert batches == expected
    assert load_result(tmp_path) == resumed
    for own, other in zip(resumed.plans, whole.plans, strict=True):
        assert own.to_json() | {"file": None} == other.to_json()
