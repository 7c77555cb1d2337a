"""Tuning a model's parameters for the similarity of its predictions.

Tuned parameters absorb what the models leave out, such as range and overkill.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Array, Float32

from jaxrts.combat.armies import Armies, Model, Parameters, similarity, target_ranks
from jaxrts.combat.combats import Combats
from jaxrts.compute import backend

_MOST_COMBATS = 2048
_ROUNDS, _CANDIDATES, _ELITE = 24, 32, 6
_FIRST_SPREAD, _MEMORY = 0.6, 0.7


def tune(model: Model, starts: Sequence[Parameters], found: Combats, seed: int) -> Parameters:
    """Improves the best of `starts` by the cross-entropy method, on log damage and priority."""
    rng = np.random.default_rng(seed)
    sample = np.resize(rng.permutation(len(found.combats)), _MOST_COMBATS)
    data = found._replace(combats=[found.combats[index] for index in sample.tolist()]).arrays()
    present: Any = np.asarray(data[0].units).any(axis=(0, 2))

    def score(p: Parameters) -> float:
        return float(_mean_similarity(model, p, *data))

    best = start = max(starts, key=score)
    order, kinds = np.asarray(target_ranks(start)), len(present)
    free = np.concatenate([np.outer(present, present), np.tile(present, (len(order), 1))])

    def moved(step: Any) -> Parameters:
        dpf, priority = start.dpf * np.exp(step[:kinds]), 3 * step[kinds:] - order
        return start._replace(dpf=dpf.astype(np.float32), priority=priority.astype(np.float32))

    mean, spread, top = np.zeros(free.shape), _FIRST_SPREAD * free, score(best)
    for _ in range(_ROUNDS):
        steps = mean + spread * rng.standard_normal((_CANDIDATES, *free.shape))
        scores = np.array(list(backend.spread(score, map(moved, steps))))
        elite = steps[np.argsort(-scores, kind="stable")[:_ELITE]]
        if scores.max() > top:
            best, top = moved(elite[0]), scores.max()
        spread = _MEMORY * spread + (1 - _MEMORY) * np.sqrt(((elite - mean) ** 2).mean(axis=0))
        mean = elite.mean(axis=0)
    return best


@functools.partial(backend.jit, static_argnames="model")
def _mean_similarity(
    model: Model, p: Parameters, armies: Armies, actual: Any, horizon: Any
) -> Float32[Array, ""]:
    return similarity(armies.units, model(p, armies, horizon).survivors, actual).mean()
