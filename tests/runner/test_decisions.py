"""Matches of costly policies: a stock policy stands in, so the plain runner is the oracle."""

import dataclasses

import jax
import numpy as np
import pytest

from jaxrts import Orders, Policy, game_keys, play
from jaxrts.compute import backend
from jaxrts.experiments import Arena
from jaxrts.games.microrts import MicroRTS, biased, parse_map, weights
from jaxrts.runner.decisions import _served
from jaxrts.store import journal, open_run

pytestmark = pytest.mark.usefixtures("either_engine")
GAME = MicroRTS()
BOARD = parse_map("banks 2 2\n2 W0 . .\nB0:2 . . B1:2\n. . W1 2")
START = GAME.start(BOARD, max_cycles=300)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Slow(Policy):
    costly = True
    inner: Policy
    asked: list = dataclasses.field(default_factory=list, metadata={"static": True})

    def act(self, game, state, player, key):
        games = len(state.time)
        index = np.resize(np.arange(games), 768)
        state, player = jax.tree.map(lambda field: field[..., index], (state, player))
        assert (np.asarray(game.legal(state, player)).sum(axis=1).max(axis=0) > 1).all()
        self.asked.append(games)
        key = np.asarray(jax.random.key_data(key))[index]
        order = self.inner.take(index).act(game, state, player, key).order
        return Orders(np.asarray(order)[:, :games])

    def population(self):
        return self.inner.population()

    def take(self, index):
        return Slow(self.inner.take(index), self.asked)


@pytest.fixture(autouse=True)
def two_workers(monkeypatch):
    monkeypatch.setattr(backend, "workers", lambda: 2)


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.slow
@pytest.mark.parametrize("either_engine", ["kernel"], indirect=True)
@pytest.mark.usefixtures("optimised")
def test_only_real_decisions_are_asked_for_and_in_full_batches(both):
    games = 1500
    first = weights(np.random.default_rng(0).integers(1, 6, (6, games)))
    keys, seat, slow = game_keys(0, range(games)), np.arange(games) % 2, Slow(first)
    outcomes = play(GAME, START, slow, Slow(biased()) if both else biased(), keys, seat=seat)
    expected = play(GAME, START, first, biased(), keys, seat=seat)
    jax.tree.map(np.testing.assert_array_equal, outcomes, expected)
    assert len(set(expected.cycles)) > 20
    asked = np.array(slow.asked)
    assert asked.sum() / (-(-asked // 128) * 128).sum() > 0.8


@pytest.mark.parametrize(
    ("waiting", "served"),
    [
        ([300, 0], [256, 0]),
        ([200, 0], [200, 0]),
        ([200, 100], [128, 100]),
        ([140, 130], [128, 128]),
        ([5, 3], [5, 3]),
    ],
)
def test_a_short_batch_goes_only_to_an_idle_worker(waiting, served):
    assert _served(waiting, size=128, workers=2) == served


def test_a_kill_loses_no_finished_game(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "SECONDS_BETWEEN_SAVES", 0)
    arena, numbers, reports = Arena(BOARD, max_cycles=300), 1000 + np.arange(100), []

    def played(progress):
        with open_run(tmp_path, "test", {}) as run:
            kept = journal.Journal(run, "job")
            return arena.play(Slow(biased()), biased(), 0, numbers, 0, numbers % 2, progress, kept)

    def killed(games):
        reports.append(games)
        if sum(reports) > 30:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        played(killed)
    resumed = []
    outcomes = played(resumed.append)
    assert 30 < resumed[0] == sum(reports) < sum(resumed) == 100
    expected = arena.play(biased(), biased(), 0, numbers, 0, numbers % 2)
    jax.tree.map(np.testing.assert_array_equal, outcomes, expected)
