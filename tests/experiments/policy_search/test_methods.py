"""NTBEA and CMA-ES, fixed opponents, and tuning an agent's lists."""

import csv
import json

import numpy as np
import pytest

from jaxrts import InputError, Outcomes
from jaxrts.experiments import Arena, load_policy, load_result, optimize
from jaxrts.experiments.policy_search import ntbea
from jaxrts.experiments.policy_search.cma import CMA
from jaxrts.experiments.policy_search.tuning import METHODS
from jaxrts.games.microrts import STUDY_MAPS, weights
from jaxrts.store import journal

TARGET = np.array([0, 4, 1, 5, 2, 0])
TINY = "jaxrts-map 1\nW0 . . W1\n"


class Noisy(Arena):
    """Plays nothing: the weights nearer to `TARGET` win more often."""

    def __init__(self, stop_after=None):
        super().__init__(STUDY_MAPS[:2])
        self.games, self.stop_after = [], stop_after

    def one_size(self, most):
        return self

    def play(self, first, second, seed, numbers, map_index, seat, progress, journal):
        if self.stop_after is not None and len(self.games) >= self.stop_after:
            raise KeyboardInterrupt
        ours, theirs = (np.broadcast_to(p.values.T, (len(seat), 6)) for p in (first, second))
        self.games += zip(numbers, map_index, seat, map(tuple, theirs), strict=True)
        lead = np.abs(theirs - TARGET).sum(axis=1) - np.abs(ours - TARGET).sum(axis=1)
        luck = np.random.default_rng(0).logistic(size=100_000)[numbers]
        return Outcomes(np.where(lead / 2 + luck > 0, seat, 1 - seat), 0 * seat, 0 * seat, seat)


@pytest.mark.parametrize("against", [None, "weights(1,3,2,4,2,1)"])
@pytest.mark.parametrize("method", ["ntbea", "cma"])
def test_a_method_finds_a_hidden_best_vector_through_noise(method, against):
    result = optimize(arena=Noisy(), method=method, against=against, rounds=800, games=2, runs=2)
    # A random vector is 13 away on average.
    assert all(np.abs(answer.best - TARGET).sum() <= 3 for answer in result.runs)
    assert result.best in [answer.best for answer in result.runs]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_interrupted_it_plays_no_game_twice_and_ends_the_same(tmp_path, monkeypatch, method):
    sizes = {"method": method, "rounds": 22, "parallel": 4, "games": 2, "against": "biased"}
    whole = optimize(arena=Noisy(), **sizes, runs=2, out=tmp_path / "whole")
    monkeypatch.setattr(journal, "SECONDS_BETWEEN_SAVES", 0)
    before, after = Noisy(stop_after=40), Noisy()
    with pytest.raises(KeyboardInterrupt):
        optimize(arena=before, **sizes, runs=2, out=tmp_path / "cut")
    resumed = optimize(arena=after, **sizes, runs=2, out=tmp_path / "cut")
    assert sorted(game[0] for game in before.games + after.games) == list(range(88))
    assert resumed.to_json() == whole.to_json()
    assert resumed.files["history"].read_bytes() == whole.files["history"].read_bytes()
    assert load_result(tmp_path / "cut") == resumed != whole
    assert optimize(arena=Noisy(), **sizes).runs[0] == whole.runs[0]
    assert resumed.to_pandas()["attack"].tolist() == [answer.best[5] for answer in whole.runs]


def test_each_opponent_is_met_in_both_seats_on_every_map():
    rivals, arena = [weights([1] * 6), weights([2] * 6)], Noisy()
    optimize(arena=arena, against=rivals, rounds=4, games=4)
    met = [(place, seat, theirs[0]) for _, place, seat, theirs in arena.games]
    assert sorted(met) == sorted([(m, s, w) for m in (0, 1) for s in (0, 1) for w in (1, 2)] * 2)


def test_ntbea_sees_that_two_values_are_only_good_together():
    def best(optimizer):
        for _ in range(40):
            vectors = optimizer.ask()
            optimizer.tell(vectors, (vectors[:, 0, 0] + vectors[:, 0, 1] == 4) * 1.0)
        return optimizer.best()

    found = [best(ntbea.NTBEA([5, 5, 9, 9], 200, 5, [seed], 1)) for seed in range(5)]
    assert [a + b for a, b, *_ in found] == [4] * 5


def test_cma_learns_from_a_history_that_it_did_not_ask_for():
    optimizer = CMA([10], rounds=40, parallel=8, seed=[0], sides=1)
    for _ in range(5):
        optimizer.ask()
        optimizer.tell(np.array([2] * 4 + [7] * 4).reshape(8, 1, 1), np.repeat([1.0, 0.0], 4))
    assert optimizer.best().tolist() == [2]


def test_cma_starts_from_the_initial_values():
    sizes = {"method": "cma", "rounds": 40, "parallel": 40, "games": 1}
    shares = optimize(arena=Noisy(), initial=[0, "5", 0, 5, 0, 5.0], **sizes).marginals[0]
    assert (shares[::2, 0] > 0.5).all() and (shares[1::2, 5] > 0.5).all()


def test_the_command_tunes_lists_of_numbers_and_of_agents(command, tmp_path):
    (tmp_path / "tiny.txt").write_text(TINY)
    agent = "mcts(iterations=[1,8], playout_cycles=range(20,61,20), playout=[random, biased])"
    words = f"optimize --map {tmp_path}/tiny.txt --max-cycles 60 --rounds 12 --games 2 --json"
    status, printed, errors = command(*words.split(), "--agent", agent, "--method", "NTBEA")
    assert status == 0, errors
    result = json.loads(printed)
    assert result["variables"] == ["iterations", "playout_cycles", "playout"]
    assert result["values"] == [[1, 8], [20, 40, 60], ["random", "biased"]]
    tuned = load_policy(result["files"]["policy"])
    assert [tuned.iterations, tuned.playout_cycles] == result["best"][:2]
    with open(result["files"]["history"], newline="") as file:
        assert {row["playout"] for row in csv.DictReader(file)} == {"random", "biased"}


def test_a_function_is_tuned_in_real_games_between_kinds_of_agent():
    def agent(kind, attack):
        return weights([1, 0, 0, 0, 0, attack]) if kind == "still" else "worker_rush"

    axes = {"kind": ["still", "rush"], "attack": [0, 1]}
    arena = Arena(STUDY_MAPS[0])
    result = optimize(arena=arena, agent=agent, axes=axes, method="ntbea", rounds=30, games=2)
    assert (result.best[0], result.agent) == ("rush", "worker_rush")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "annealing"}, "not one of bandits, ntbea, cma"),
        ({"method": "cma", "rounds": 3}, "at least 4 rounds"),
        ({"method": "cma", "parallel": 2}, "parallel must be"),
        ({"method": "cma", "epsilons": (0.5, 0.3, 0)}, "the bandits'"),
        ({"initial": [0] * 6}, "for cma, and not for bandits"),
        ({"method": "cma", "initial": [0]}, "one initial value for each of none, move"),
        ({"method": "cma", "initial": [0, 0, 7, 0, 0, 0]}, "initial harvest is 7"),
        ({"agent": "biased"}, "nothing to tune"),
        ({"agent": "mcts(iteration=[1,2])"}, "iteration"),
        ({"agent": "mcts(epsilon_0=[])"}, "empty|no value"),
        ({"agent": "mcts(epsilon_0=[0.5,2])"}, "epsilon_0"),
        ({"agent": "mcts(depth=range(1,300))"}, "299 values to try: the most is 256"),
        ({"agent": "mcts(depth=[1,2])", "objective": "tree"}, "give no objective"),
        ({"axes": {"a": [1]}}, "give that as the agent"),
        ({"against": []}, "number of opponents"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        optimize(**options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
