"""Direct tuning: Thompson sampling over a grid of weights, rewarded by games between searches.

The score is modelled as a sum of one effect for each map and one for each weight's value. Every
game draws effects from the posterior, and plays the policy that is best under them.
Axes: `N` games, `V` weights, `E` effects.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxrts.games.microrts import STUDY_MAPS, Linear, linear
from jaxrts.io.progress import progress_bar
from jaxrts.search import mcts
from jaxrts.store import Journal
from learning.common import PAPER, Purpose, save_weights, stage, study_arena

Grid = dict[str, tuple[float, ...]]
"""The values that each keyword of `linear` may take. The first is the default."""

GRID: Grid = {
    "move": (-6, -2),
    "harvest": (0.7, 5),
    "return_load": (0, 5),
    "produce": (-10,),
    "attack": (1.6, 5, 9),
    "make_worker": (0, 10, 14),
    "make_barracks": (0, 8),
    "make_ranged": (0, 13),
    "kills": (0, 3),
    "target_escapes": (0, -4, -12),
    "target_under_attack": (0, -3),
    "attack_base": (0, -3),
    "deliver": (0, 9),
    "fetch_near": (0, 8),
    "toward_enemy": (0, 4),
    "toward_near_enemy": (0, 5),
    "toward_weaker_enemy": (0, 6),
    "into_deadly_reach": (0, -5),
    "out_of_reach": (0, 7),
    "first_strike": (0, 7),
    "wait_in_ambush": (0, 3),
}
"""The defaults are close to the paper's policy, which never moves or produces."""

ROUND = 30
"""The games between two updates of the posterior."""
ITERATIONS, OPPONENT_ITERATIONS = 50, 80
"""Fewer than in scoring, to be cheap, and unequal, so that good policies still lose some games."""
_SCORE_DEVIATION = 0.42
_PRIOR_MEAN, _PRIOR_DEVIATION = -0.03, 0.08
"""Of a value's effect beside the default's. The mean keeps out features that only cost time."""


class Games(NamedTuple):
    """The games so far: the place of each weight's value in the grid, the map and the score."""

    choice: Int[np.ndarray, "N V"]
    map_index: Int[np.ndarray, " N"]
    score: Float[np.ndarray, " N"]


def alternatives(grid: Grid) -> list[tuple[int, int]]:
    """The weight and the place of every value that is not a default."""
    return [(v, place) for v, values in enumerate(grid.values()) for place in range(1, len(values))]


def posterior(grid: Grid, games: Games) -> tuple[Float[np.ndarray, " E"], Float[np.ndarray, "E E"]]:
    """The mean and covariance of the alternatives' effects, by Bayesian linear regression."""
    maps = len(STUDY_MAPS)
    columns = [games.map_index == index for index in range(maps)]
    columns += [games.choice[:, v] == place for v, place in alternatives(grid)]
    inputs, is_map = np.stack(columns, axis=1) / _SCORE_DEVIATION, np.arange(len(columns)) < maps
    prior_mean = np.where(is_map, 0.5, _PRIOR_MEAN)
    precision = np.where(is_map, 1, _PRIOR_DEVIATION**-2)
    covariance = np.linalg.inv(inputs.T @ inputs + np.diag(precision))
    mean = covariance @ (inputs.T @ games.score / _SCORE_DEVIATION + precision * prior_mean)
    return mean[maps:], covariance[maps:, maps:]


def best_choice(grid: Grid, effects: Float[np.ndarray, "*N E"]) -> Int[np.ndarray, "*N V"]:
    """The place of each weight's best value under these effects."""
    table = np.full((*effects.shape[:-1], len(grid), max(map(len, grid.values()))), -np.inf)
    weight, place = np.transpose(alternatives(grid))
    table[..., 0], table[..., weight, place] = 0, effects
    return table.argmax(axis=-1)


def policy_of(grid: Grid, choice: Int[np.ndarray, "*N V"]) -> Linear:
    """The policy, or one for each game, with the chosen values."""
    return linear(**{name: np.take(grid[name], choice[..., v]) for v, name in enumerate(grid)})


def tune(out: Path, rounds: int, seed: int, grid: Grid = GRID) -> None:
    """Plays the rounds that `out` lacks, and writes the weights that are best on average."""
    arena, opponent = study_arena(), mcts(OPPONENT_ITERATIONS, playout=PAPER)
    searches = ITERATIONS, OPPONENT_ITERATIONS
    with stage(out, "tuning", grid=grid, iterations=searches, rounds=rounds, seed=seed) as run:
        journal = Journal(run, "rounds")
        played = [Games(np.zeros((0, len(grid)), int), np.zeros(0, int), np.zeros(0))]
        played += [Games(**chunk) for chunk in journal.chunks()]
        with progress_bar(rounds * ROUND, "games", done=journal.chunk_count() * ROUND) as advance:
            for number in range(journal.chunk_count(), rounds):
                rng = np.random.default_rng([Purpose.CHOICES.seed(seed), number])
                belief = posterior(grid, _joined(played))
                choice = best_choice(
                    grid, rng.multivariate_normal(*belief, ROUND, method="cholesky")
                )
                agent = mcts(ITERATIONS, playout=policy_of(grid, choice))
                numbers = number * ROUND + np.arange(ROUND)
                map_index, seat = arena.rotation(numbers)
                outcomes = arena.play(
                    agent, opponent, Purpose.TUNING.seed(seed), numbers, map_index, seat, advance
                )
                played.append(Games(choice, map_index, outcomes.score))
                journal.append(played[-1]._asdict())
        games = _joined(played)
        save_weights(run, policy_of(grid, best_choice(grid, posterior(grid, games)[0])))
        curve = [(i * ROUND, round(own.score.mean(), 3)) for i, own in enumerate(played[1:], 1)]
        run.write_csv("curve.csv", ("games", "score"), curve)
        header = "weight", "default", "value", "games", "effect", "deviation"
        run.write_csv("effects.csv", header, _effects(grid, games))


def _joined(played: list[Games]) -> Games:
    return Games(*map(np.concatenate, zip(*played, strict=True)))


def _effects(grid: Grid, games: Games) -> list[tuple]:
    (mean, covariance), rows = posterior(grid, games), []
    for at, (v, place) in enumerate(alternatives(grid)):
        name, count = list(grid)[v], (games.choice[:, v] == place).sum()
        effect, deviation = round(mean[at], 3), round(covariance[at, at] ** 0.5, 3)
        rows.append((name, grid[name][0], grid[name][place], count, effect, deviation))
    return rows
