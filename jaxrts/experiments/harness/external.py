"""Learners from outside the package: a program that speaks JSON lines, or a user's Python class."""

import contextlib
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from jaxrts.errors import InputError
from jaxrts.experiments.harness.protocols import Brief, Experience, Questions
from jaxrts.io import documents, files, own_code, programs

PROTOCOL = 1
MAX_LINE_BYTES = 64 * files.MIB
SECONDS = 60


class _Status(Struct):
    error: Any = None


class _Answers(Struct):
    answers: list[Annotated[float, Meta(ge=-1e30, le=1e30)]]


class Program:
    """A learner in another program: a `command` to start in `folder`, or a TCP `address`."""

    def __init__(
        self,
        command: Sequence[str] = (),
        address: str = "",
        seconds: float = SECONDS,
        folder: files.PathLike | None = None,
    ) -> None:
        if bool(command) == bool(address):
            raise InputError("a program has either a command or an address")
        self.config = {"command": list(command)}
        self._seconds, self._stack = seconds, contextlib.ExitStack()
        self._opening = (
            programs.started(command, folder) if command else programs.connected(address, seconds)
        )

    def begin(self, brief: Brief) -> None:
        self._channel = self._stack.enter_context(self._opening)
        self._call("begin", {"protocol": PROTOCOL, **brief._asdict()})

    def act(self, questions: Questions) -> list[float]:
        return documents.convert(self._call("act", questions._asdict()), _Answers, "reply").answers

    def learn(self, experience: Experience) -> None:
        self._call("learn", experience._asdict())

    def close(self) -> None:
        self._stack.close()

    def _call(self, kind: str, fields: Mapping[str, Any]) -> Any:
        message = json.dumps({"type": kind, **fields}, default=lambda a: np.asarray(a).tolist())
        line = self._channel.ask(f"{message}\n", self._seconds, MAX_LINE_BYTES)
        try:
            reply = files.parse_json(line)
        except InputError:
            raise InputError(f"it answered {files.quoted(line)}, which is not JSON") from None
        if (error := documents.convert(reply, _Status, "reply").error) is not None:
            raise InputError(f"it reports {files.quoted(error)}")
        return reply


class Imported:
    """Makes learners by calling `FILE.py:NAME` or `MODULE:NAME` with some options."""

    def __init__(self, reference: str, folder: Path, options: Mapping[str, Any]) -> None:
        self._reference, self._options = reference, options
        where, _, name = reference.rpartition(":")
        if not where or not name.isidentifier():
            raise InputError(f"{files.quoted(reference)} is not FILE.py:NAME or MODULE:NAME")
        self._config = {"python": reference, "options": json.dumps(options, default=str)}
        if where.endswith(".py"):
            source = files.read_bytes(folder / where, own_code.MAX_BYTES)
            self._config["file"] = files.digest(source)
        self._make: Callable[..., Any] = own_code.load(where, name, folder)

    def __call__(self) -> Any:
        try:
            inspect.signature(self._make).bind(**self._options)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self._reference}: {error}") from None
        return _Configured(self._make(**self._options), self._config)


class _Configured:
    """A learner with more in its `config`, so that a run folder notices a changed file."""

    def __init__(self, inner: Any, config: Mapping[str, Any]) -> None:
        self._inner, self.config = inner, {**getattr(inner, "config", {}), **config}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)
