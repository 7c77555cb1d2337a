"""Two ways to fit a policy to a deep search: balancing to its values, and imitating its orders."""

from pathlib import Path

import jax
import numpy as np
import optax
from jaxtyping import Float, Int
from scipy import optimize, special

from jaxrts import take
from jaxrts.games.microrts import Feature, Linear, linear, order_features
from jaxrts.io.progress import progress_bar
from jaxrts.learners import balancing
from jaxrts.store import Journal
from learning.common import PAPER, Purpose, save_weights, stage, study_arena
from learning.positions import Lessons, lessons

_LEARNING_RATE = 0.2
_PRIOR_DEVIATION = 3.0
_HELD_OUT = 5
"""One position in this many measures the fit, and is not trained on."""


def split(found: Lessons) -> tuple[Lessons, Lessons]:
    """The positions to train on, and the others."""
    held = np.arange(len(found.value)) % _HELD_OUT == 0
    return take(found, ~held), take(found, held)


def balance(out: Path, positions: int, iterations: int, steps: int, seed: int) -> None:
    """Simulation balancing of all the weights, from zero."""
    training, held_out = (
        balancing.Examples(own.state, own.player, own.value)
        for own in split(lessons(out, positions, iterations, seed))
    )
    game, key = study_arena().game, jax.random.key(Purpose.BALANCING.seed(seed))
    optimizer = optax.adam(optax.cosine_decay_schedule(_LEARNING_RATE, steps, alpha=0.1))
    settings = {"positions": positions, "iterations": iterations, "steps": steps, "seed": seed}
    with stage(out, "balancing", **settings) as run, Journal(run, "state") as journal:
        state = journal.restore(balancing.init(linear(), optimizer))
        with progress_bar(steps, "steps", done=int(state.steps)) as advance:
            for _ in range(int(state.steps), steps):
                state, _ = balancing.update(game, state, training, key, optimizer)
                journal.checkpoint(state)
                advance(1)
        save_weights(run, state.policy)
        errors = [
            (name, float(balancing.squared_errors(game, policy, held_out, key).mean()))
            for name, policy in (("zero", linear()), ("paper", PAPER), ("trained", state.policy))
        ]
        print(run.write_csv("fit.csv", ("policy", "squared_error"), errors).read_text())


def imitate(out: Path, positions: int, iterations: int, seed: int) -> None:
    """Maximum likelihood of the deep search's orders, with one weight for each feature."""
    training, held_out = map(decisions, split(lessons(out, positions, iterations, seed)))
    with stage(out, "imitation", positions=positions, iterations=iterations, seed=seed) as run:
        values = most_likely(*training)
        save_weights(run, _within_limit(values))
        losses = [
            (name, log_loss(own, *held_out)[0] / len(held_out[1]))
            for name, own in (("zero", 0 * values), ("trained", values))
        ]
        print(run.write_csv("fit.csv", ("policy", "cross_entropy"), losses).read_text())


def decisions(found: Lessons) -> tuple[Float[np.ndarray, "D A F"], Int[np.ndarray, " D"]]:
    """The features of each unit that had a choice, and the order that the deep search gave it."""
    game = study_arena().game
    choosing = np.asarray(game.legal(found.state, found.player)).sum(axis=1) > 1
    units = np.argsort(~choosing, axis=0, kind="stable")[: choosing.sum(axis=0).max()]
    features = np.asarray(order_features(game, found.state, found.player, units))
    slot, position = np.take_along_axis(choosing, units, axis=0).nonzero()
    chosen = found.order[units[slot, position], position]
    return features[slot, :, :, position].astype(float), chosen


def log_loss(
    values: Float[np.ndarray, " F"], features: Float[np.ndarray, "D A F"], chosen: np.ndarray
) -> tuple[float, Float[np.ndarray, " F"]]:
    """The negative log-likelihood of the chosen orders, and its gradient."""
    logs = special.log_softmax(np.where(features.any(axis=2), features @ values, -np.inf), axis=1)
    rows = np.arange(len(chosen))
    expected = np.tensordot(np.exp(logs), features, 2)
    return -logs[rows, chosen].sum(), expected - features[rows, chosen].sum(axis=0)


def most_likely(features: Float[np.ndarray, "D A F"], chosen: np.ndarray) -> np.ndarray:
    """The weights that best explain the chosen orders, under a normal prior."""

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = log_loss(values, features, chosen)
        pull = values / _PRIOR_DEVIATION**2
        advance(1)
        return total + pull @ values / 2, gradient + pull

    with progress_bar(None, "passes") as advance:
        start = np.zeros(len(Feature))
        return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-6).x


def _within_limit(values: np.ndarray) -> Linear:
    return linear(np.clip(values, -Linear.limit, Linear.limit))
