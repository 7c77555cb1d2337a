"""The study's results as tables, with the paper's figures beside ours."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxrts.experiments.record import COLUMNS, Record, total
from jaxrts.experiments.study import paper
from jaxrts.experiments.study.stages import Contest, Evidence
from jaxrts.experiments.vector_csv import VERBS
from jaxrts.stats import mean_interval, score_interval

ROLES = ("playing", "guiding")
"""A policy is the player itself, or the playout policy of a search."""


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Any]]


def tables(evidence: Evidence) -> dict[str, Table]:
    """By the names of their files."""
    contests, reply = evidence.contests, evidence.reply
    heads = contests["head-to-head"]
    return {
        "vectors": Table(
            "The vectors read from the paper",
            ["role", "policy", "opponent", *COLUMNS],
            [
                [role, *pair, *records[0].cells()]
                for role in ROLES
                for pair, records in contests[f"vectors-{role}"].items()
            ],
        ),
        "win_rates": Table(
            "Round robins: the share of games won",
            ["role", "policy", "paper", "win_rate", "win_rate_low", "win_rate_high", *COLUMNS],
            list(_win_rates(evidence)),
        ),
        "head_to_head": Table(
            "Head to head",
            ["search", "opponent", "paper", *COLUMNS],
            [[*pair, paper.HEAD_TO_HEAD.get(pair), *total(heads[pair]).cells()] for pair in heads],
        ),
        "balancing": Table(
            "Simulation balancing: means over the runs",
            ["method", "quantity", "paper", "mean", "low", "high"],
            list(_balancing(evidence)),
        ),
        "answers": Table(
            "The most pulled vectors",
            ["objective", "run", "vector", "pulls"],
            [
                [name, run, " ".join(map(str, answer.best)), answer.pulls]
                for name, result in evidence.optimised.items()
                for run, answer in [*enumerate(result.runs), ("pooled", result)]
            ],
        ),
        "best_reply": Table(
            "The best reply to the pooled gameplay answer",
            ["vector", *COLUMNS],
            [[" ".join(map(str, reply.best)), *reply.cells()]],
        ),
        "marginals": Table(
            "Each value's share of the pulls: means over the runs",
            ["objective", "variable", "value", "share", "low", "high"],
            list(_marginals(evidence)),
        ),
        "pairings": Table(
            "Every pairing",
            ["stage", "first", "second", "run", *COLUMNS],
            [
                [stage, *pair, run, *record.cells()]
                for stage, contest in contests.items()
                for pair, records in contest.items()
                for run, record in enumerate(records)
            ],
        ),
    }


def _overall(contest: Contest, name: str) -> Record:
    return total(
        record if first == name else record.opposite
        for (first, second), records in contest.items()
        if name in (first, second)
        for record in records
    )


def _win_rates(evidence: Evidence) -> Iterator[list[Any]]:
    for column, role in enumerate(ROLES):
        for name, rates in paper.WIN_RATES.items():
            own = _overall(evidence.contests[f"round-robin-{role}"], name)
            rate = map(float, score_interval(own.wins, 0, own.games - own.wins))
            yield [role, name, rates[column], *rate, *own.cells()]


def _balancing(evidence: Evidence) -> Iterator[list[Any]]:
    quantities = [*VERBS, "error_before", "error_after"]
    for method in ("paper", "minibatch"):
        runs = [own for name, own in evidence.balanced.methods.items() if name.startswith(method)]
        samples = [[*(own.weights or ()), own.error_before, own.error_after] for own in runs]
        printed = [*paper.BALANCED, None, None]
        for row in zip(quantities, printed, *_shares(samples), strict=True):
            yield [method, *row]


def _marginals(evidence: Evidence) -> Iterator[list[Any]]:
    for name, result in evidence.optimised.items():
        settings = result.settings
        for index, variable in enumerate(settings["variables"]):
            shares = _shares(result.marginals[:, index])
            for row in zip(settings["values"][index], *shares, strict=False):
                yield [name, variable, *row]


def _shares(samples: Any) -> list[list[float]]:
    mean, low, high = mean_interval(samples)
    return [mean.tolist(), np.clip(low, 0, 1).tolist(), np.clip(high, 0, 1).tolist()]
