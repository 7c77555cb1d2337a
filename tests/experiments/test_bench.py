"""What the benchmarks count. How fast they go is no test's business."""

import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.experiments import Arena, bench_games, bench_playouts
from jaxrts.experiments.positions import play_out, sample_positions
from jaxrts.games.microrts import parse_map
from jaxrts.runner import game_keys

SKIRMISH = Arena(parse_map("banks 0 0\nW0 . .\n. . W1"))
WALLED = Arena(parse_map("banks 0 0\nW0 # .\n. # W1"), max_cycles=60)


def test_positions_are_varied_unfinished_and_player_0s_to_act():
    positions = sample_positions(SKIRMISH, 300, 25, seed=0)
    assert positions.time.shape == (300,)
    assert ((positions.time >= 25) & (positions.time <= 35)).all()
    assert ((positions.owner == 0) & (positions.wait == 0)).any(axis=(0, 1)).all()
    assert (positions.owner == 1).any(axis=(0, 1)).all()
    assert np.unique(positions.piece, axis=-1).shape[-1] > 5


def test_each_playout_has_its_own_noise_and_only_whole_ones_count():
    game, state = WALLED.game, WALLED.game.start(WALLED.maps[0], 256, max_cycles=60)
    keys = game_keys(0, np.arange(256))
    one, other = (play_out(game, state, keys, 50, first, repeats=2) for first in (0, 2))
    assert (one.finished, one.cycles) == (512, 512 * 50)
    assert (one.last.piece != other.last.piece).any()
    assert play_out(game, state, keys, 61).finished == 0


def test_playouts_run_their_whole_length_past_the_cycle_limit():
    rate = bench_playouts(WALLED, cycles=70, start=30, seconds=0.01).to_json()
    assert rate["mean_cycles"] == 70
    assert rate["count"] >= rate["batch"] * rate["threads"]
    assert rate["per_second"] == rate["count"] / rate["seconds"]


def test_games_are_counted_whole():
    rate = bench_games(WALLED, seconds=1e-9, batch=10)
    assert (rate.count, rate.details["mean_cycles"]) == (10, 60)


def test_a_start_that_no_game_reaches_is_refused():
    with pytest.raises(InputError, match="games on map lasted until cycle 2900"):
        bench_playouts(SKIRMISH, start=2900)
