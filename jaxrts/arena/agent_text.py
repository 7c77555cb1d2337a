"""Reading an agent's text, such as `mcts(100, playout=agents.py:mine)`.

The text is written like the Python call that builds the agent. It is parsed and never evaluated.
"""

import ast
import dataclasses
import inspect
import math
import os
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jaxrts.arena import registry
from jaxrts.errors import InputError
from jaxrts.io import files, own_code
from jaxrts.policy import Policy
from jaxrts.runner.adapter import adapted, has_act, unadapted
from jaxrts.search import Value

MAX_LENGTH = 1_000_000
MAX_NESTING = 8
_CONSTANTS = {"true": True, "false": False, "none": None, "nan": math.nan, "inf": math.inf}
_QUOTED = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?"""
_BARE = r"""(?:[A-Za-z]:(?=[\\/]))?[^\s()\[\],=:'"]++"""
_TOKEN = re.compile(rf"(?P<where>{_QUOTED}|{_BARE})(?::(?P<name>[^\W\d]\w*))?", re.DOTALL)
"""A string or a word, and the `:NAME` after it if it names a user's code."""


def check_single(agent: Any) -> Policy:
    """Returns `agent` as a `Policy`, if it has `act` and parameters that all games share."""
    if not hasattr(agent, "act"):
        raise InputError(f"{files.quoted(agent)} is not a policy, an agent's text or a path")
    if (policy := adapted(agent)).population() is not None:
        raise InputError(f"an agent is one policy, not a population of {policy.population()}")
    return policy


@dataclasses.dataclass(frozen=True)
class Parser:
    """Builds policies from text, with the registry's names."""

    game: str
    """The game that a name such as `random` is for."""
    load: Callable[..., Any] | None = None
    """`load(path, game, like=...)` reads a policy file. Without it, the text may name no file."""
    folder: Path | None = None
    """Where the user's code, and what `saved` names, is. Without it, the text may name no code."""
    arrays: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Arrays that the text may give by name."""
    _own: Mapping[str, tuple[str, str]] = dataclasses.field(default_factory=dict)
    """The file or module, and the name in it, that each placeholder stands for."""

    def parse(self, text: str) -> Policy:
        text = text.strip()
        if len(text) > MAX_LENGTH:
            raise InputError(
                f"the agent {files.quoted(text)} is longer than {MAX_LENGTH:,} characters"
            )
        python, own = _with_placeholders(text, self.folder)
        if not own and not re.match(r"\w+\s*\(", text):
            self._find(text, ", nor is it a file" if self.load else "")
        try:
            if own and self.folder is None:
                raise InputError("a policy file cannot name code to run")
            found = dataclasses.replace(self, _own=own)._value(_syntax_tree(python), depth=0)
            if isinstance(found, Value):
                raise InputError("a Value is no agent: give it to a search, as in mcts(value=...)")
            return found
        except InputError as error:
            raise InputError(f"agent {files.quoted(text)}: {error}") from None

    def _value(self, node: ast.expr, depth: int, strings: bool = False) -> Any:
        """With `strings`, quoted text is itself, and not the path of a policy file."""
        if depth > MAX_NESTING:
            raise InputError(f"nested more than {MAX_NESTING} deep")
        match node:
            case ast.Constant(value=int() | float() | None as value):
                return value
            case ast.Constant(value=str(text)):
                return text if strings else self._load(text)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                if type(number := self._value(operand, depth + 1)) in (int, float):
                    return -number if isinstance(sign, ast.USub) else number
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(self._value(item, depth + 1, strings) for item in items)
            case ast.Name(id=name):
                constants = {**_CONSTANTS, **registry.all_constants(self.game), **self.arrays}
                if depth and name.lower() in constants:
                    return constants[name.lower()]
                return self._call(name, [], [], depth)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                return self._call(name, args, keywords, depth)
        raise InputError(
            "arguments must be plain numbers, lists of numbers, agents or quoted paths"
        )

    def _call(
        self, name: str, args: list[ast.expr], keywords: list[ast.keyword], depth: int
    ) -> Any:
        is_own, is_saved = name in self._own, name.lower() == "saved"
        # An unknown name is reported before its arguments are read.
        if is_own:
            make = own_code.load(*self._own[name], self.folder or "")
            name = ":".join(self._own[name])
        else:
            make = self._saved if is_saved else self._find(name)

        def argument(node: ast.expr) -> Any:
            value = self._value(node, depth + 1, strings=is_own or is_saved)
            return unadapted(value) if is_own else value

        named = {k.arg if is_own else k.arg.lower(): argument(k.value) for k in keywords if k.arg}
        if len(named) != len(keywords):
            raise InputError("each keyword must be named, and given once")
        made = _made(name, make, list(map(argument, args)), named)
        if isinstance(made, Value):
            return made
        policy = check_single(made)
        if not is_own and (spec := registry.game_specs().get(self.game)):
            spec.check_agent(policy)
        return policy

    def _saved(self, path: Any, like: Any = None) -> Any:
        if not isinstance(path, str) or not (like is None or _is_made(like)):
            raise InputError('saved takes a path and an agent: saved("policy.npz", agents.py:mine)')
        return self._load(Path(self.folder or "", Path(path).expanduser()), like)

    def _load(self, path: files.PathLike, like: Any = None) -> Any:
        if not self.load:
            raise InputError("a policy file cannot refer to another file")
        return self.load(path, self.game, like=like)

    def _find(self, name: str, remark: str = "") -> Callable[..., Policy]:
        if make := registry.all_agents(self.game).get(name.lower()):
            return make
        raise InputError(
            f"{name!r} is not a known agent{remark}: the agents are "
            f"{', '.join(registry.agents_of(self.game))}, your own as FILE.py:NAME, "
            "or the path of a saved policy"
        )


def _is_made(thing: Any) -> bool:
    return has_act(thing) or isinstance(thing, Value)


def _made(name: str, make: Any, args: list[Any], named: dict[str, Any]) -> Any:
    """The policy or `Value` that `make` is, or that it gives for these arguments."""
    if _is_made(make):
        if args or named:
            raise InputError(f"{name} is already an agent, so it takes no arguments")
        return make
    try:
        signature = inspect.signature(make)
    except (TypeError, ValueError):
        raise InputError(f"{name} is neither an agent nor a function that makes one") from None
    try:
        signature.bind(*args, **named)
    except TypeError as error:
        options = [p.name for p in signature.parameters.values() if p.kind != p.VAR_POSITIONAL]
        hint = f" (its options are {', '.join(options)})" if options else ""
        raise InputError(f"{name}: {error}{hint}") from None
    if not _is_made(made := make(*args, **named)):
        raise InputError(f"{name} gave {files.quoted(made)}, which has no act method")
    return made


def _with_placeholders(text: str, folder: Path | None) -> tuple[str, dict[str, tuple[str, str]]]:
    """The text with a Python name in place of each `WHERE:NAME`, and what each stands for."""
    own: dict[str, tuple[str, str]] = {}

    def replaced(token: re.Match[str]) -> str:
        if not token["name"]:
            return token[0]
        own[placeholder := f"_own_{len(own)}"] = token["where"].strip("'\""), token["name"]
        return placeholder

    path, colon, rest = text.partition(".py:")
    if colon and folder and os.path.isfile(folder / f"{path}.py"):
        text = f'"{path}.py":{rest}'  # The shell has taken the quotes off a name with spaces.
    return _TOKEN.sub(replaced, text) if ":" in text else text, own


def _syntax_tree(text: str) -> ast.expr:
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
