"""Whole games through `play`, and their statistics against the Java engine's."""

import csv
import dataclasses

import jax
import numpy as np
import pytest

import jaxrts
from jaxrts import Ending, InputError, game_keys, play
from jaxrts.games import microrts
from jaxrts.games.microrts import STUDY_MAPS, MicroRTS, biased, load_map, weights
from jaxrts.games.microrts.state import MAX_AGE

pytestmark = pytest.mark.usefixtures("either_engine")
GAME = MicroRTS()


def study_maps(max_cycles=3000):
    """The three maps, walled out to one size so that they share a compilation."""

    def widened(position):
        walls = {(x, y) for x in range(position.width, 9) for y in range(8)}
        return dataclasses.replace(position, width=9, walls=walls)

    maps = [widened(load_map(name)) for name in STUDY_MAPS]
    return jaxrts.stack([GAME.start(position, max_cycles=max_cycles) for position in maps])


def agent(text):
    if text.startswith("weights"):
        return weights([int(value) for value in text[len("weights(") : -1].split(",")])
    return {"biased": biased, "random": microrts.random}[text]()


@pytest.mark.parametrize("either_engine", ["kernel"], indirect=True)
def test_outcomes_agree_with_the_java_engine_from_both_seats(shared_data):
    with open(shared_data / "java-outcomes.csv") as file:
        rows = [
            row for row in csv.DictReader(file) if "mcts" not in row["player0"] + row["player1"]
        ]
    assert len(rows) == 15
    games, scores = 1000, []
    for seed, row in enumerate(rows):
        first, second, theirs = agent(row["player0"]), agent(row["player1"]), int(row["games"])
        # Where it needs no further compilation, every other row is played from the second seat.
        seat = seed % 2 * (not second.redraw)
        outcomes = play(
            GAME,
            study_maps(int(row["max_cycles"])),
            *((second, first) if seat else (first, second)),
            game_keys(seed, range(games)),
            start=STUDY_MAPS.index(row["map"]),
            seat=seat,
        )
        spread = (1 / games + 1 / theirs) ** 0.5
        for winner, column in ((0, "wins0"), (1, "wins1"), (-1, "draws")):
            ours, java = (outcomes.winner == winner).sum(), int(row[column])
            pooled = (ours + java + 1) / (games + theirs + 2)
            scores.append((ours / games - java / theirs) / spread / (pooled * (1 - pooled)) ** 0.5)
        deviation = max(float(row["sd_cycles"]), outcomes.cycles.std())
        scores.append((outcomes.cycles.mean() - float(row["mean_cycles"])) / spread / deviation)
        assert np.abs(scores[-4:]).max() < 4, row
    assert np.mean(np.square(scores)) < 1.6


def population(games):
    return weights(np.random.default_rng(0).integers(0, 6, (6, games)))


@pytest.mark.usefixtures("optimised")
def test_a_games_outcome_depends_on_no_other_game():
    games, done = 700, []
    keys, first, seat = game_keys(1, range(games)), population(games), np.arange(games) // 3 % 2
    starts = study_maps(1200)
    whole = play(GAME, starts, first, biased(), keys, seat=seat, progress=done.append)
    assert sum(done) == games and set(whole.winner.tolist()) == {-1, 0, 1}
    assert ((whole.ending == Ending.LIMIT) <= (whole.cycles == 1200) & (whole.winner < 0)).all()
    assert (whole.score == np.where(whole.winner < 0, 0.5, whole.winner == seat)).all()
    for some in (np.array([699]), np.arange(games)[::-9]):
        rest = {"start": some % 3, "seat": seat[some]}
        part = play(GAME, starts, first.take(some), biased(), keys[some], **rest)
        np.testing.assert_array_equal(part, jaxrts.take(whole, some))


def test_new_weights_seeds_limits_and_numbers_of_games_compile_nothing(caplog):
    play(GAME, study_maps(50), biased(), biased(), game_keys(0, range(5)))
    starts = jaxrts.take(jax.device_get(study_maps(60)), [2, 0, 1])
    with jax.log_compiles():
        outcomes = play(
            GAME, starts, population(9), weights([1] * 6), game_keys(1, range(9)), seat=1
        )
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(0)
        assert "Compiling" in caplog.text
    assert outcomes.cycles.tolist() == [60] * 9


def test_a_game_without_a_result_raises():
    keys, starts = game_keys(0, range(4)), study_maps(500)
    full = starts._replace(last_age=np.array([9, MAX_AGE, 99], np.int32))
    with pytest.raises(InputError, match="game 1 made more units"):
        play(GAME, full, biased(), biased(), keys)
    logits = np.zeros((65, 4), np.float32)
    logits[:, 2] = np.nan
    policy = jaxrts.Logits(lambda params, state, player: params, logits, per_game=True)
    with pytest.raises(InputError, match=r"game 2 .*NaN logits.* at cycle 0"):
        play(GAME, GAME.start(microrts.parse_map("W0 . W1")), policy, biased(), keys)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"keys": jax.random.key(0)}, "one key for each game"),
        ({"first": population(3)}, "parameters for 3 games"),
        ({"second": "biased"}, "must be a Policy"),
        ({"seat": 2}, "seat must be"),
        ({"start": [0, 3]}, "start must be"),
    ],
)
def test_bad_matchups_are_refused(changes, cause):
    given = {"first": biased(), "second": biased(), "keys": game_keys(0, range(2))} | changes
    with pytest.raises(InputError, match=cause):
        play(GAME, study_maps(), **given)


def test_game_keys_depend_on_the_seed_and_the_number_alone():
    words = np.array([jax.random.key_data(game_keys(seed, range(1000))) for seed in range(3)])
    assert len(np.unique(words.reshape(-1, 2), axis=0)) == 3000
    assert (jax.random.key_data(game_keys(2, [999, 4])) == words[2, [999, 4]]).all()
    for seed, numbers in ((-1, [0]), (2**32, [0]), (0, [-1])):
        with pytest.raises(InputError):
            game_keys(seed, numbers)
