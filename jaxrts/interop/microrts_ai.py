"""Stands in for MicroRTS-Py's module of opponents, under its names."""

from collections.abc import Callable
from typing import Any

from jaxrts.errors import InputError
from jaxrts.experiments.agents import parse_agent
from jaxrts.policy import Policy

__all__ = [
    "coacAI",
    "lightRushAI",
    "naiveMCTSAI",
    "passiveAI",
    "randomBiasedAI",
    "workerRushAI",
]


def _factory(agent: str) -> Callable[[Any], Policy]:
    return lambda table=None: parse_agent(agent)  # type: ignore[misc]


randomBiasedAI = _factory("biased")
passiveAI = _factory("weights(1,0,0,0,0,0)")
workerRushAI = _factory("worker_rush")
lightRushAI = _factory("light_rush")
naiveMCTSAI = _factory("mcts(iterations=100)")


def coacAI(table: Any = None) -> Policy:
    raise InputError(
        "Coac is a Java program, and cannot run inside this environment: "
        "train against another agent, and meet Coac with `jaxrts versus`"
    )
