"""Many agents as few policies, whose parameters differ by game. Axes: `P` agents, `N` games."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from jaxrts.errors import InputError
from jaxrts.game import stack_on_host
from jaxrts.policy import Policy


def kinds(policies: Sequence[Policy]) -> Int[np.ndarray, " P"]:
    """A number for each policy, which it shares with those that it can be stacked with."""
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
    """The games of each kind of agent, and the policy that plays them."""
    kind = kinds(policies)[agents]
    for own in np.unique(kind):
        games = np.flatnonzero(kind == own)
        yield games, gathered(policies, agents[games])


def _kind(policy: Policy, agent: int) -> Any:
    try:
        stacks = stack_on_host([policy, policy]).population() == 2
    except InputError:
        stacks = False
    if not stacks:
        return agent
    return jax.tree.structure(policy), tuple(map(np.shape, jax.tree.leaves(policy)))
