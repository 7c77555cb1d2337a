"""Fresh games between searches that differ only in their playout policy."""

import csv
import math
import time
from pathlib import Path

from jaxrts import Policy, game_keys
from jaxrts.arena.scores import COLUMNS
from jaxrts.experiments import Arena, describe, match
from jaxrts.games.microrts import random_map
from jaxrts.io import files
from jaxrts.search import mcts
from jaxrts.store.tables import write_csv
from learning.common import PAPER, Purpose, stage, study_arena
from learning.positions import self_play

ITERATIONS = 100
TESTS = "study", "equal-time", "other-maps"
_HEADER = "policy", "weights", "test", "opponent_iterations", "seed", "map", *COLUMNS
_TIMED_POSITIONS, _TIMED_REPEATS = 360, 5


def other_maps() -> Arena:
    """Maps that no method trains on."""
    generated = [random_map(side, side, seed=1) for side in (8, 10, 12)]
    return Arena([*generated, "basesWorkers16x16A"], engine="kernel")


def fingerprint(policy: Policy) -> str:
    """A hash of the weights, which ties a result to the policy that earned it."""
    return files.digest(describe(policy))


def cost_ratio(policy: Policy, seed: int) -> float:
    """The CPU time of a decision with this playout policy, over that with the paper's."""
    game, (state, player) = study_arena().game, self_play(_TIMED_POSITIONS, seed)
    keys = game_keys(seed, range(_TIMED_POSITIONS))

    def seconds(playout: Policy) -> float:
        start = time.process_time()
        mcts(ITERATIONS, playout=playout).search(game, state, player, keys, children=False)
        return time.process_time() - start

    _warm_up, *pairs = [(seconds(policy), seconds(PAPER)) for _ in range(1 + _TIMED_REPEATS)]
    ours, theirs = map(sum, zip(*pairs, strict=True))
    return ours / theirs


def score(out: Path, name: str, policy: Policy, test: str, games: int, seed: int) -> None:
    """Plays one match against the paper's playout policy, and gathers all matches' rows."""
    weights, theirs = fingerprint(policy), ITERATIONS
    with stage(out / "scores", f"{name}-{test}", weights=weights, games=games, seed=seed) as run:
        if test == "equal-time":
            ratio = run.read_json("ratio.json") or cost_ratio(policy, Purpose.TIMING.seed(seed))
            run.write_json("ratio.json", ratio)
            theirs = math.ceil(ITERATIONS * ratio)
        result = match(
            mcts(ITERATIONS, playout=policy),
            mcts(theirs, playout=PAPER),
            other_maps() if test == "other-maps" else study_arena(),
            games,
            seed=Purpose.SCORING.seed(seed),
            out=run.subfolder("match"),
            progress=True,
        )
        tallies = {"all": result, **result.maps}
        rows = [
            [name, weights, test, theirs, seed, where, *map(_rounded, tally.cells())]
            for where, tally in tallies.items()
        ]
        print(run.write_csv("rows.csv", _HEADER, rows).read_text())
    tables = (path.read_text().splitlines() for path in sorted(out.glob("scores/*/rows.csv")))
    write_csv(out / "scores.csv", _HEADER, (row for own in tables for row in csv.reader(own[1:])))


def _rounded(cell: float | None) -> float | None:
    return None if cell is None else round(cell, 4)
