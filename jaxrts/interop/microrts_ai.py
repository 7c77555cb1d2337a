"""MicroRTS-Py's opponents under its own names, as `ai2s` for `MicroRTSGridModeVecEnv`.

Each is a function that takes a unit table, which it ignores, and returns a `Policy`.
"""

from collections.abc import Callable
from typing import Any

from jaxrts.arena.agents import parse_agent
from jaxrts.errors import InputError
from jaxrts.policy import Policy

__all__ = ["coacAI", "lightRushAI", "naiveMCTSAI", "passiveAI", "randomBiasedAI", "workerRushAI"]


def _factory(agent: str) -> Callable[[Any], Policy]:
    def make(table: Any = None) -> Policy:
        return parse_agent(agent)

    make.__doc__ = f"""Makes the agent `{agent}`.

    Args:
        table: Ignored. MicroRTS-Py passes its unit table here.

    Returns:
        The `Policy`.
    """
    return make


randomBiasedAI = _factory("biased")
passiveAI = _factory("weights(1,0,0,0,0,0)")
workerRushAI = _factory("worker_rush")
lightRushAI = _factory("light_rush")
naiveMCTSAI = _factory("mcts(iterations=100)")


def coacAI(table: Any = None) -> Policy:
    """Refuses to make Coac, a Java program that cannot run in this environment.

    Args:
        table: Ignored.

    Returns:
        Nothing: it always raises `InputError`.
    """
    raise InputError(
        "Coac is a Java program, and cannot run inside this environment: "
        "train against another agent, and meet Coac with `jaxrts versus`"
    )
