"""Scoring combat models on games that they have not learned from."""

import dataclasses
import hashlib
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxrts.combat import deploy, fit, similarity
from jaxrts.combat.armies import Prediction, winner
from jaxrts.combat.combats import Combats
from jaxrts.combat.deployment import deployable
from jaxrts.combat.learning import MODELS, Fitted, hardcoded
from jaxrts.combat.spatial import predict
from jaxrts.combat.timeline import unit_stats
from jaxrts.compute import backend
from jaxrts.compute.engines import check_name
from jaxrts.errors import InputError
from jaxrts.experiments.combats.simulation import simulate
from jaxrts.game import take
from jaxrts.games.microrts.units import MAX_RANGE
from jaxrts.io.arguments import check_range
from jaxrts.io.frames import DataFrame, data_frame
from jaxrts.io.notebook import shown_as_table
from jaxrts.stats import mean_interval

MIN_UNITS = 6
_LANES = 2048
_SECONDS_TIMED = 0.3

Scores = dict[str, Any]


@shown_as_table
@dataclasses.dataclass(frozen=True)
class Evaluation:
    """The scores of the combat models. docs/combat.md describes the fields of a score.

    Attributes:
        combats: How many were scored.
        games: The number of games that they come from.
        mixed_share: The share of combats in which an army has several types.
        mean_units: The mean size of a combat.
        training_games: The number of games that the models learned from.
        models: The scores of each model and variant.
        baselines: The scores of two naive guesses.
        simulation: The scores of the full engine, if it can play these combats.
    """

    combats: int
    games: int
    mixed_share: float
    mean_units: float
    training_games: int
    models: dict[str, Scores]
    baselines: dict[str, Scores]
    simulation: Scores | None

    def to_pandas(self) -> DataFrame:
        """Returns a table with a row for each model and baseline, and one for any simulation."""
        simulation = {"simulation": self.simulation} if self.simulation else {}
        kinds = {"model": self.models, "baseline": self.baselines, "simulation": simulation}
        others = "mixed_similarity", "winner_accuracy", "combats_per_second", "speedup"
        rows = (
            [name, kind, own["similarity"], *own["interval"], *map(own.get, others)]
            for kind, methods in kinds.items()
            for name, own in methods.items()
        )
        header = "method", "kind", "similarity", "similarity_low", "similarity_high", *others
        return data_frame(header, rows).astype(dict.fromkeys(others, float))

    def to_json(self) -> dict[str, Any]:
        """Returns the fields as a dict."""
        return dataclasses.asdict(self)


def evaluate(
    found: Combats,
    fitted: Fitted | None = None,
    *,
    min_units: int = MIN_UNITS,
    seed: int = 0,
    engine: str = "auto",
) -> Evaluation:
    """Measures each combat model's accuracy and speed on games that it has not learned from.

    Args:
        found: The combats.
        fitted: What `combat.fit` returned. By default, about half of the games are learned from.
        min_units: Smaller combats are left out.
        seed: Fixes the split of the games, and the fitting.
        engine: The engine of the full simulation: `auto`, `arrays` or `kernel`.

    Returns:
        The scores of the models, the baselines and the simulation.
    """
    check_range("min_units", min_units, 2, 10_000)
    check_name(engine)
    large = [combat for combat in found.combats if len(combat.fighters) >= min_units]
    if not large:
        raise InputError(f"none of the {len(found.combats):,} combats has {min_units} units")
    if fitted is None:
        learning = [c for c in large if hashlib.sha256(f"{seed} {c.game}".encode()).digest()[0] & 1]
        fitted = (
            fit(found._replace(combats=learning), seed) if learning else hardcoded(found.roster)
        )
    if not fitted.roster.is_like(found.roster):
        raise InputError("the model was fitted to other units than these combats have")
    held_out = found._replace(combats=[c for c in large if c.game not in fitted.games])
    if not held_out.combats:
        raise InputError("all these combats are from games that the model has learned from")
    armies, actual, horizon = held_out.arrays()
    count, mixed = np.asarray(armies.units), np.array([combat.mixed for combat in held_out.combats])

    def scores(survivors: Any) -> Scores:
        each = np.asarray(similarity(count, survivors, actual), float)
        mean, low, high = map(float, mean_interval(each))
        return {
            "similarity": mean,
            "interval": [max(low, 0), min(high, 1)],
            "mixed_similarity": float(each[mixed].mean()) if mixed.any() else None,
            "winner_accuracy": float(np.mean(winner(survivors) == winner(actual))),
        }

    simulation, table = None, found.roster.table
    if table and table.reach <= MAX_RANGE and all(combat.board for combat in held_out.combats):
        survivors, seconds = simulate(table, held_out.combats, engine)
        simulation = scores(survivors) | {"combats_per_second": len(mixed) / seconds}
    runs: dict[str, Any] = {
        name: (MODELS[name.partition("_")[0]], (parameters,), (armies, horizon))
        for name, parameters in fitted.parameters.items()
    }
    if found.roster.table and deployable(held_out.combats):
        types, fights = unit_stats(found.roster.table), (deploy(held_out.combats), horizon)
        runs["decreased_spatial"] = predict, (types, None), fights
        if fitted.correction:
            tuned = types, fitted.correction
            runs["decreased_spatial_tuned"] = predict, tuned, fights
    models = {}
    for name, run in runs.items():
        survivors, rate = _timed(*run)
        speedup = simulation and rate / simulation["combats_per_second"]
        models[name] = scores(survivors) | {"combats_per_second": rate, "speedup": speedup}
    cost = np.einsum("pkn,k->pn", count, found.roster.score)
    costlier = np.stack([cost[0] >= cost[1], cost[0] < cost[1]])[:, None]
    guesses = {"nobody_dies": scores(count), "costlier_wins": scores(count * costlier)}
    games, units = len({combat.game for combat in held_out.combats}), count.sum() / len(mixed)
    sizes = len(mixed), games, float(mixed.mean()), float(units), len(fitted.games)
    return Evaluation(*sizes, models, guesses, simulation)


def _timed(
    model: Callable[..., Prediction], parameters: Any, fights: tuple[Any, Any]
) -> tuple[Any, float]:
    """The survivors, and the combats a second of the compiled model, in batches on all cores."""
    count = len(fights[1])
    indices = np.resize(np.arange(count), (-(-count // _LANES), _LANES))
    parameters, parts = jax.device_put((parameters, [take(fights, index) for index in indices]))

    def predictions() -> list[Any]:
        return [np.asarray(model(*parameters, *part).survivors) for part in parts]

    def rate(_: int) -> float:
        began, rounds = time.perf_counter(), 0
        while (spent := time.perf_counter() - began) < _SECONDS_TIMED:
            predictions()
            rounds += 1
        return rounds * indices.size / spent

    survivors = np.concatenate(predictions(), axis=-1)[..., :count]
    return survivors, sum(backend.spread(rate, range(backend.workers())))
