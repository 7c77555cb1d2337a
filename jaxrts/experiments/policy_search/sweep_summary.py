"""Summarising a sweep's results, a part at a time.

Axes: `n` vectors, `O` opponents, `M` maps, `B` bins.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64

from jaxrts.arena.scores import Tally
from jaxrts.experiments.policy_search.objectives import Number, plain
from jaxrts.experiments.policy_search.vector_csv import VERBS
from jaxrts.stats import score_interval

TOP = 10
_MOST_VALUES = 12
_SCORE_BINS = 21


class Part(NamedTuple):
    """The results of consecutive vectors."""

    vectors: Float64[np.ndarray, "n 6"]
    counts: Int64[np.ndarray, "3 n O M"]
    """Wins, draws and losses."""
    timeouts: Int64[np.ndarray, "n O M"]
    cycles: Int64[np.ndarray, "n O M"]
    """Summed over the games."""


class Ranked(NamedTuple):
    """One vector's results against all opponents on all maps."""

    vector: int
    """Its place in the sweep, from 0."""
    weights: tuple[Number, ...]
    record: Tally


class Effect(NamedTuple):
    """Results by one verb's weight, in bins if it has many values."""

    weight: Float64[np.ndarray, " B"]
    """The mean in each bin."""
    counts: Int64[np.ndarray, "3 B O"]


class Overview(NamedTuple):
    top: tuple[Ranked, ...]
    histogram: Int64[np.ndarray, " B"]
    """How many vectors score nearest to each of evenly spaced points from 0 to 1."""
    effects: dict[str, Effect]


def overview(parts: Callable[[], Iterable[Part]]) -> Overview:
    """Finds the best vectors, the spread of scores and each weight's effect, in two passes."""
    edges = _edges(parts())
    top: list[Ranked] = []
    histogram = np.zeros(_SCORE_BINS, np.int64)
    sizes, sums = np.zeros((2, len(VERBS), _MOST_VALUES))
    counts, first = None, 0
    for part in parts():
        totals, by_opponent = part.counts.sum((2, 3)), part.counts.sum(3)
        score = score_interval(*totals).value
        for row in np.argsort(-score, kind="stable")[:TOP].tolist():
            results = *totals[:, row], part.timeouts[row].sum(), part.cycles[row].sum()
            weights = tuple(map(plain, part.vectors[row].tolist()))
            top.append(Ranked(first + row, weights, Tally(*map(int, results))))
        top = sorted(top, key=lambda ranked: ranked.record.score or 0, reverse=True)[:TOP]
        first += len(part.vectors)
        np.add.at(histogram, np.rint(score * (_SCORE_BINS - 1)).astype(int), 1)
        if counts is None:
            counts = np.zeros((len(VERBS), 3, _MOST_VALUES, by_opponent.shape[-1]), np.int64)
        for verb, column in enumerate(part.vectors.T):
            bins = np.searchsorted(edges[verb], column, side="right") - 1
            np.add.at(sizes[verb], bins, 1)
            np.add.at(sums[verb], bins, column)
            np.add.at(counts[verb].swapaxes(0, 1), bins, by_opponent.swapaxes(0, 1))
    assert counts is not None
    effects = {
        verb: Effect(total[size > 0] / size[size > 0], results[:, size > 0])
        for verb, size, total, results in zip(VERBS, sizes, sums, counts, strict=True)
    }
    return Overview(tuple(top), histogram, effects)


def _edges(parts: Iterable[Part]) -> list[Float64[np.ndarray, " B"]]:
    """Where each verb's bins start: at each value if they are few, else at even steps."""
    kept: list[Float64[np.ndarray, " B"]] = [np.zeros(0)] * len(VERBS)
    for part in parts:
        merged = map(np.union1d, kept, part.vectors.T)
        kept = [np.union1d(values[:_MOST_VALUES], values[-1:]) for values in merged]
    return [
        values
        if len(values) <= _MOST_VALUES
        else np.linspace(values[0], values[-1], _MOST_VALUES, endpoint=False)
        for values in kept
    ]
