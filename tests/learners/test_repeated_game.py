import re
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrts.errors import InputError
from jaxrts.learners import Epsilons, naive_sampling, repeated_game

KEY = jax.random.key(0)


def play(sizes, rounds, parallel, chance, runs, over=jax.vmap):
    """Independent runs, in which a round is ten games that the first vector wins by `chance`."""

    def run(key):
        ask_key, game_key = jax.random.split(key)

        def step(state, _):
            batch = repeated_game.ask(state, ask_key, parallel)
            p = chance(batch.vectors[:, 0], batch.vectors[:, 1])
            noise = jax.random.uniform(jax.random.fold_in(game_key, state.played), (10, parallel))
            return repeated_game.tell(state, batch, (noise < p).sum(0) / 10), None

        state = repeated_game.init(sizes, rounds)
        state, _ = jax.lax.scan(step, state, length=-(-rounds // parallel))
        return repeated_game.best(state), repeated_game.marginals(state)

    return jax.device_get(jax.jit(over(run))(jax.random.split(KEY, runs)))


@pytest.mark.parametrize(
    ("matrix", "equilibrium"),
    [
        # Value 0 has the best average, yet only value 1 never loses.
        ([[0.5, 0.3, 1.0], [0.7, 0.5, 0.6], [0.0, 0.4, 0.5]], [0, 1, 0]),
        # Rock, paper, scissors, and a fourth value that loses to all three.
        (
            [[0.5, 0, 1, 0.9], [1, 0.5, 0, 0.9], [0, 1, 0.5, 0.9], [0.1, 0.1, 0.1, 0.5]],
            [1 / 3, 1 / 3, 1 / 3, 0],
        ),
    ],
)
@pytest.mark.slow
def test_matrix_games(matrix, equilibrium):
    size = len(matrix)
    best, marginals = play([size], 300, 1, lambda a, b: jnp.array(matrix)[a[:, 0], b[:, 0]], 64)
    uniform = 0.4 * 0.3
    expected = (1 - uniform) * np.array(equilibrium) + uniform / size
    np.testing.assert_allclose(marginals.mean(0)[0], expected, atol=0.06)
    assert np.array(equilibrium)[best].all()


@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_rounds_in_flight_find_as_good_an_answer():
    def loss(vectors):
        return abs(vectors - np.array([0, 0, 2, 4, 0, 1])) @ np.array([5, 6, 1, 1, 4, 2]) / 10

    def chance(first, second):
        return jax.nn.sigmoid(loss(second) - loss(first))

    def in_turn(run):
        return lambda keys: jax.lax.map(run, keys)

    one, many = (loss(play([6] * 6, 2000, k, chance, 12, in_turn)[0]).mean() for k in (1, 40))
    assert one < 0.4  # A random vector loses 4.4.
    assert many < one + 0.15  # About two standard errors.


def told(rounds, parallel, key=KEY):
    state, batches = repeated_game.init([2, 3], rounds), []
    while not repeated_game.finished(state):
        batches.append(repeated_game.ask(state, key, parallel))
        scores = np.where(batches[-1].live, batches[-1].rounds / 10, np.nan)
        state = repeated_game.tell(state, batches[-1], scores)
    return state, batches


def test_history_with_a_partial_last_batch():
    state, batches = told(10, 4)
    assert batches[-1].live.tolist() == [True, True, False, False]
    np.testing.assert_array_equal(state.vectors, np.concatenate([b.vectors for b in batches])[:10])
    np.testing.assert_allclose(state.scores, np.arange(10) / 10, atol=1e-6)
    table = state.bandits.table
    assert table.pulls.sum(1).tolist() == [10, 10]
    np.testing.assert_allclose((table.pulls * table.means).sum(1), [4.5, 5.5], atol=1e-5)
    pulled = np.asarray(state.vectors).reshape(20, 2)
    shares = [np.bincount(values, minlength=3) / 20 for values in pulled.T]
    np.testing.assert_allclose(repeated_game.marginals(state), shares, atol=1e-6)

    beyond = repeated_game.ask(state, KEY, 4)
    chex.assert_trees_all_equal(repeated_game.tell(state, beyond, np.ones(4)), state)


def test_the_key_fixes_the_run():
    state = told(10, 4)[0]
    chex.assert_trees_all_equal(state, told(10, 4)[0])
    assert (state.vectors != told(10, 4, jax.random.key(1))[0].vectors).any()
    assert (state.vectors[:, 0] != state.vectors[:, 1]).any()


def test_best_counts_both_bandits_and_takes_the_first_on_ties():
    state = repeated_game.init([2, 3], 10)
    assert repeated_game.best(state).tolist() == [-1, -1]
    pairs = [[[1, 0], [1, 2]], [[1, 2], [0, 0]], [[0, 1], [0, 0]], [[0, 1], [1, 1]]]
    batch = repeated_game.ask(state, KEY, 4)._replace(vectors=jnp.array(pairs))
    assert repeated_game.best(repeated_game.tell(state, batch, np.ones(4))).tolist() == [1, 2]


def test_epsilons_keys_and_rounds_do_not_recompile(monkeypatch):
    traces = []

    def counted(name):
        function = getattr(naive_sampling, name)
        return lambda *args, **kwargs: (traces.append(name), function(*args, **kwargs))[1]

    for name in ("sample", "update"):
        monkeypatch.setattr(naive_sampling, name, counted(name))
    state = repeated_game.init([7], 11)
    for seed, epsilon in enumerate([0.4, 1, np.float64(0.2), jnp.float32(0.1)]):
        batch = repeated_game.ask(state, jax.random.key(seed), 3, Epsilons(*[epsilon] * 3))
        state = repeated_game.tell(state, batch, [0, 0.5, 1])
    assert state.played == 11
    assert traces == ["sample", "update"]


def test_a_loop_of_batches_needs_no_second_copy_of_a_table():
    def step(state, _):
        return repeated_game.tell(state, repeated_game.ask(state, KEY, 4), jnp.ones(4)), None

    rounds = 1_000_000
    loop = jax.jit(lambda state: jax.lax.scan(step, state, length=3)[0], donate_argnums=0)
    compiled = loop.lower(jax.eval_shape(lambda: repeated_game.init([6] * 6, rounds))).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < rounds


def test_bad_input():
    state = repeated_game.init([2, 3], 10)
    batch = repeated_game.ask(state, KEY, 4)
    for scores, cause in [([0, 0, 2, 0], "0 and 1"), ([np.nan] * 4, "0 and 1"), ([0], "shape")]:
        with pytest.raises(InputError, match=cause):
            repeated_game.tell(state, batch, scores)
    with pytest.raises(InputError, match="twice"):
        repeated_game.tell(repeated_game.tell(state, batch, np.ones(4)), batch, np.ones(4))
    with pytest.raises(InputError, match="rounds"):
        repeated_game.init([2], 0)
    with pytest.raises(InputError, match="parallel"):
        repeated_game.ask(state, KEY, -1)


def test_the_manual_runs(capsys):
    page = (Path(__file__).parents[2] / "docs" / "learners.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*# (.*)", page)
