"""Agents: from whatever a user gives to a policy, with the name that results give it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from jaxrts.arena.agent_text import Parser, check_single
from jaxrts.arena.descriptions import identify as identify
from jaxrts.arena.descriptions import own_name, parts_of, shortened
from jaxrts.arena.descriptions import text_of as text_of
from jaxrts.arena.policy_files import keep_policy as keep_policy
from jaxrts.arena.policy_files import load_policy as load_policy
from jaxrts.arena.policy_files import save_policy as save_policy
from jaxrts.arena.registry import all_agents
from jaxrts.errors import InputError
from jaxrts.game import Orders
from jaxrts.io import files
from jaxrts.policy import Policy
from jaxrts.runner.adapter import has_act, unadapted


class Acting(Protocol):
    """Any object with a policy's `act`."""

    def act(self, game: Any, state: Any, player: Any, key: Any) -> Orders: ...


class NamedAgent(NamedTuple):
    """A policy, with the name that results give it."""

    name: str
    policy: Policy


Agent = Acting | NamedAgent | files.PathLike
"""A policy, its text, or the path of a saved one."""
Agents = Agent | Iterable[Agent] | Mapping[str, Agent]
"""One agent, several, or several by name."""


def parse_agent(text: str, game: str = "microrts") -> Policy:
    """Builds the policy that an agent's text names, or that a file holds.

    Args:
        text: A name or a call, in any letter case, or the path of a saved policy. Inside a call,
            a quoted string is such a path. A name comes before a file of that name.
            `FILE.py:NAME` and `MODULE:NAME` run that code, so give only text that you trust.
        game: The name of the game to play. Another game's agent is refused.

    Returns:
        One policy, whose parameters all games share.

    Examples:
        >>> describe(parse_agent("MCTS(50, playout=weights(1,1,5,5,1,5))"))
        'mcts(iterations=50, playout=biased)'
    """
    return read_text(text, game, Path())


def read_text(text: str, game: str, folder: Path | None) -> Policy:
    """`parse_agent`, with the user's code in `folder`. With None, no code may be named."""
    if text.strip().lower() not in all_agents(game) and os.path.lexists(text):
        return _check_game(load_policy(text, game), game)
    return _check_game(Parser(game, load_policy, folder).parse(text), game)


def as_policy(agent: Agent, game: str = "microrts") -> Policy:
    """The policy of an agent, which must be able to play the game with this name."""
    if isinstance(agent, NamedAgent):
        return _check_game(agent.policy, game)
    if isinstance(agent, str):
        return parse_agent(agent, game)
    return _check_game(load_policy(agent, game) if isinstance(agent, os.PathLike) else agent, game)


def resolve(agent: Agent, game: str = "microrts") -> NamedAgent:
    """Reads an agent once, so that it can be handed on with its name and never read again."""
    policy = as_policy(agent, game)
    return NamedAgent(label(agent), policy)


def resolve_all(agents: Agents, game: str = "microrts") -> list[NamedAgent]:
    """`resolve` for each agent. A mapping's keys are the names."""
    if has_act(agents) or isinstance(agents, str | NamedAgent) or not isinstance(agents, Iterable):
        return [resolve(agents, game)]  # type: ignore[arg-type]
    if isinstance(agents, Mapping):
        return [NamedAgent(str(name), as_policy(own, game)) for name, own in agents.items()]
    return [resolve(agent, game) for agent in agents]


def _check_game(given: Any, game: str) -> Policy:
    policy = check_single(given)
    for part in parts_of(policy):
        if part.plays not in ("", game):
            raise InputError(f"{files.quoted(label(part))} plays {part.plays}, and not {game}")
    return policy


def describe(policy: Policy) -> str:
    """Writes a policy as an agent's text.

    Args:
        policy: A built-in one. One with code of your own has no text, and is refused.

    Returns:
        The one text that `parse_agent` reads back as this policy, bit for bit.
    """
    policy = check_single(policy) if has_act(policy) else as_policy(policy)
    if text := text_of(policy):
        return text
    raise InputError(f"this {own_name(policy)} policy has no text form")


def label(agent: Agent) -> str:
    """What results call an agent: the user's own text or path, if there is one."""
    if isinstance(agent, NamedAgent):
        return agent.name
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent).strip()
    return shortened(text) if (text := text_of(agent)) else type(unadapted(agent)).__name__
