"""Stacking agents of one kind into one policy with parameters for each game, to share a batch.

Axes: `P` agents, `N` games.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from jaxrts.errors import InputError
from jaxrts.game import stack_on_host
from jaxrts.policy import Policy


def kinds(policies: Sequence[Policy]) -> Int[np.ndarray, " P"]:
    """Numbers the policies so that those which can be stacked have the same number."""
    found = [_kind(policy, agent) for agent, policy in enumerate(policies)]
    return np.array([found.index(kind) for kind in found])


def gathered(policies: Sequence[Policy], agents: Int[np.ndarray, " N"]) -> Policy:
    """The policy that is `policies[agents[i]]` in game i. They must be of one kind."""
    present, index = np.unique(agents, return_inverse=True)
    if len(present) == 1:
        return policies[present[0]]
    return stack_on_host([policies[agent] for agent in present]).take(index)


def grouped(
    policies: Sequence[Policy], agents: Int[np.ndarray, " N"]
) -> Iterator[tuple[Int[np.ndarray, " n"], Policy]]:
    """Splits the games by their kind of agent, and yields each part's indices and policy."""
    kind = kinds(policies)[agents]
    for own in np.unique(kind):
        games = np.flatnonzero(kind == own)
        yield games, gathered(policies, agents[games])


def _kind(policy: Policy, agent: int) -> Any:
    try:
        stacks = stack_on_host([policy, policy]).population() == 2
    except (InputError, TypeError):  # NumPy cannot stack random keys.
        stacks = False
    if not stacks:
        return agent
    return jax.tree.structure(policy), tuple(map(np.shape, jax.tree.leaves(policy)))
