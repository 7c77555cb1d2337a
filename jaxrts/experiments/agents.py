"""Agents as text, and the policy file that holds one.

An agent is written like the Python call that builds it. The text is parsed and never evaluated.
"""

import ast
import dataclasses
import functools
import inspect
import json
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxrts import files
from jaxrts.bots import contestant, voronoi
from jaxrts.bots.tron import TronBot
from jaxrts.errors import InputError
from jaxrts.experiments.store import Run
from jaxrts.games import tron
from jaxrts.games.microrts import (
    BOTS,
    Kind,
    Weights,
    biased,
    bot,
    network,
    plans,
    random,
    scripted,
    weights,
)
from jaxrts.games.microrts.gridnet import GridAgent, convnet, convolve
from jaxrts.games.microrts.network import Network
from jaxrts.games.microrts.plans import notation
from jaxrts.games.microrts.plans.agent import Plan
from jaxrts.games.microrts.scripts import Script
from jaxrts.games.tron.policies import Random, Steering
from jaxrts.policy import Policy
from jaxrts.search import MCTS, mcts, monte_carlo
from jaxrts.search.flat import MonteCarlo

Agent = Policy | files.PathLike
"""A policy, its text, or the path of a saved one."""

FORMAT = 1
MAX_LENGTH = 1_000_000
MAX_NESTING = 8
MAX_POLICY_BYTES = files.MIB

_LONGEST_LABEL = 300
_FORMAT_KEY = "jaxrts_policy"
_KINDS: dict[str, Callable[..., Policy]] = {
    "random": random,
    "biased": biased,
    "weights": weights,
    "mcts": mcts,
    "monte_carlo": monte_carlo,
    "network": network,
    "convnet": convnet,
    **{name: functools.partial(bot, name) for name in BOTS},
    "scripted": scripted,
    "plan": plans.plan,
    "steering": tron.steering,
    "contestant": contestant,
    "voronoi": voronoi,
}
_WORDS = {"true": True, "false": False, "none": None, "nan": np.nan, "inf": np.inf}
_WORDS |= {kind.name.lower(): kind for kind in (Kind.LIGHT, Kind.HEAVY, Kind.RANGED)}


class _Context(NamedTuple):
    game: str
    paths: bool
    """Whether the text may name files."""


def parse_agent(text: str, game: str = "microrts") -> Policy:
    """The policy that `biased`, `weights(0,0,1,1,0,1)` or the like names, or that a file holds.

    Names take any letter case. Inside a call, a quoted string is the path of a saved policy.
    """
    if text.strip().lower() not in _KINDS and os.path.lexists(text):
        return _fitting(load_policy(text, game), game)
    return _fitting(_from_text(text, _Context(game, paths=True)), game)


def as_policy(agent: Agent, game: str = "microrts") -> Policy:
    """One policy for all games of this name, from itself, its text or its file."""
    if isinstance(agent, str):
        return parse_agent(agent, game)
    return _fitting(load_policy(agent, game) if isinstance(agent, os.PathLike) else agent, game)


def _single(agent: Any) -> Policy:
    if not isinstance(agent, Policy):
        raise InputError(f"{files.quoted(agent)} is not a policy, an agent's text or a path")
    if agent.population() is not None:
        raise InputError(f"an agent is one policy, not a population of {agent.population()}")
    return agent


def _fitting(policy: Policy, game: str) -> Policy:
    for part in (_single(policy), getattr(policy, "playout", None), getattr(policy, "tree", None)):
        if isinstance(part, Policy) and part.plays not in ("", game):
            raise InputError(f"{files.quoted(label(part))} plays {part.plays}, and not {game}")
    return policy


def describe(policy: Policy) -> str:
    """The one text that `parse_agent` reads back as this policy."""
    policy = _single(policy) if isinstance(policy, Policy) else as_policy(policy)
    if isinstance(policy, Random):
        return "random"
    if isinstance(policy, Steering):
        return f"steering({_numbers(policy.weights)[1:-1]})"
    if isinstance(policy, TronBot):
        return _search(policy, voronoi if policy.bias is None else contestant)
    if isinstance(policy, Weights):
        for name in ("random", "biased"):
            stock: Any = _KINDS[name]()
            if policy.redraw == stock.redraw and np.array_equal(policy.linear, stock.values):
                return name
        if not policy.redraw:
            return f"weights({_numbers(policy.linear)[1:-1]})"
    if isinstance(policy, Script):
        text = _script(policy)
        return next((name for name in BOTS if _script(bot(name)) == text), text)
    if isinstance(policy, Plan):
        return f"plan({_numbers(policy.genes)})"
    if isinstance(policy, Network):
        return f"network({_numbers(policy.hidden)}, {_numbers(policy.output)})"
    if isinstance(policy, GridAgent) and policy.function is convolve:
        flags = [f", {name}=True" for name in ("terrain", "fog") if name in policy.layout]
        return f"convnet([{','.join(map(_numbers, policy.params))}]{''.join(flags)})"
    if isinstance(policy, MCTS) and policy.value is None:
        return _search(policy, mcts)
    if isinstance(policy, MonteCarlo):
        return _search(policy, monte_carlo)
    raise InputError(
        f"this {type(policy).__name__} policy has no text form, so it cannot be saved or stored "
        "in a run folder"
    )


def text_of(policy: Policy) -> str | None:
    """`describe`, or None for a policy that has no text form."""
    try:
        return describe(policy)
    except InputError:
        return None


def identify(policy: Policy) -> str:
    """The policy's text or, if that is long, its beginning and its hash."""
    text = describe(policy)
    if len(text) <= _LONGEST_LABEL:
        return text
    return f"{text[:40]}... {files.digest(text)}"


def label(agent: Agent) -> str:
    """What results call an agent: the user's own text or path, if there is one."""
    if not isinstance(agent, Policy):
        return os.fspath(agent).strip()
    return type(agent).__name__ if text_of(agent) is None else identify(agent)


def save_policy(path: files.PathLike, policy: Policy) -> None:
    """Writes a policy file, which every command accepts as an agent."""
    files.write_json(path, _document(policy))


def keep_policy(run: Run, policy: Policy) -> Path:
    """Writes a run folder's policy file, whole or not at all, and gives its path."""
    return run.write_text("policy.json", json.dumps(_document(policy), indent=2) + "\n")


def _document(policy: Policy) -> dict[str, Any]:
    return {_FORMAT_KEY: FORMAT, "agent": describe(policy)}


def load_policy(path: files.PathLike, game: str = "microrts") -> Policy:
    """The policy in a file that `save_policy` or `save_plan` wrote."""
    with files.naming(path):
        document = files.read_json(path, MAX_POLICY_BYTES)
        if isinstance(document, dict) and notation.FORMAT_KEY in document:
            return notation.from_document(document)
        if not isinstance(document, dict) or _FORMAT_KEY not in document:
            raise InputError(f"not a policy file: it has no '{_FORMAT_KEY}' version")
        version = document[_FORMAT_KEY]
        if type(version) not in (int, float) or version < 1 or version % 1:
            raise InputError(f"'{_FORMAT_KEY}' is {files.quoted(version)}, not a format version")
        if version > FORMAT:
            raise InputError(f"format {version} is newer than {FORMAT}; upgrade microrts-jax")
        if not isinstance(document.get("agent"), str):
            raise InputError("'agent' must be an agent's text, such as \"weights(0,0,1,1,0,1)\"")
        return _from_text(document["agent"], _Context(game, paths=False))


def _search(search: Policy, kind: Callable[..., Policy]) -> str:
    """The call with the budget, and every other setting that is not the default."""

    def text(value: Any) -> str:
        if isinstance(value, Policy):
            return describe(value)
        if value is None or isinstance(value, int):
            return str(value)
        return repr(value) if isinstance(value, float) else _numbers(value)

    usual, options = kind(), []
    for place, name in enumerate(inspect.signature(kind).parameters):
        value = getattr(search, name)
        if value is not None and (place == 0 or text(value) != text(getattr(usual, name))):
            options.append(f"{name}={text(value)}")
    return f"{kind.__name__}({', '.join(options)})"


def _script(script: Script) -> str:
    values = {name: _numbers(value) for name, value in dataclasses.asdict(script).items()}
    values["army"] = Kind(int(script.army)).name.lower() if script.army else "none"
    return f"scripted({', '.join(f'{name}={value}' for name, value in values.items())})"


def _numbers(value: Any) -> str:
    """The shortest text that reads back as the same 32-bit floats."""
    if np.ndim(value):
        return f"[{','.join(map(_numbers, np.asarray(value)))}]"
    return str(np.float32(value) + np.float32(0)).removesuffix(".0")  # Adding 0 unsigns a zero.


def _from_text(text: str, context: _Context) -> Policy:
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise InputError(f"the agent {files.quoted(text)} is longer than {MAX_LENGTH:,} characters")
    if text.lower() not in _KINDS and not re.match(r"\w+\s*\(", text):
        raise _unknown(text, ", nor is it a file" if context.paths else "")
    try:
        return _value(_tree(text), context, depth=0)
    except InputError as error:
        raise InputError(f"agent {files.quoted(text)}: {error}") from None


def _tree(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval").body
    except SyntaxError as error:
        raise InputError(f"not a well-formed call: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError("not a well-formed call") from None
    if not isinstance(tree, ast.Name | ast.Call):
        raise InputError("expected one name or one call")
    return tree


def _value(node: ast.expr, context: _Context, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise InputError(f"nested more than {MAX_NESTING} deep")

    def inner(child: ast.expr) -> Any:
        return _value(child, context, depth + 1)

    match node:
        case ast.Constant(value=int() | float() | None as value):
            return value
        case ast.Constant(value=str(path)):
            if not context.paths:
                raise InputError("a policy file cannot refer to another file")
            return load_policy(path, context.game)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            if type(number := inner(operand)) in (int, float):
                return -number if isinstance(sign, ast.USub) else number
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(inner, items))
        case ast.Name(id=name):
            return _WORDS[name.lower()] if name.lower() in _WORDS else _build(name, [], {}, context)
        case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
            _kind(name)
            named = {k.arg.lower(): inner(k.value) for k in keywords if k.arg}
            if len(named) != len(keywords):
                raise InputError("each keyword must be named, and given once")
            return _build(name, list(map(inner, args)), named, context)
    raise InputError("arguments must be plain numbers, lists of numbers, agents or quoted paths")


def _build(name: str, args: list[Any], named: dict[str, Any], context: _Context) -> Policy:
    kind = tron.random if (context.game, name.lower()) == ("tron", "random") else _kind(name)
    signature = inspect.signature(kind)
    try:
        signature.bind(*args, **named)
    except TypeError as error:
        options = [p.name for p in signature.parameters.values() if p.kind != p.VAR_POSITIONAL]
        hint = f" (its options are {', '.join(options)})" if options else ""
        raise InputError(f"{name}: {error}{hint}") from None
    policy = _single(kind(*args, **named))
    if (evaluation := getattr(policy, "evaluation", None)) is not None and len(evaluation) != 3:
        raise InputError("the evaluation has three weights: bank, carried and unit")
    return policy


def _kind(name: str) -> Callable[..., Policy]:
    if name.lower() not in _KINDS:
        raise _unknown(name)
    return _KINDS[name.lower()]


def _unknown(name: str, remark: str = "") -> InputError:
    return InputError(
        f"{name!r} is not a known agent{remark}: the agents are {', '.join(_KINDS)}, "
        "or the path of a saved policy"
    )
