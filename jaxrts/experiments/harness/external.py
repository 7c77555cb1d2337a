"""Learners that are another program, which speaks JSON lines, or the user's Python file."""

import contextlib
import hashlib
import importlib
import importlib.util
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxrts import files, programs
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.experiments.harness.protocols import Brief, Experience, Questions

PROTOCOL = 1
MAX_LINE_BYTES = 64 * files.MIB
SECONDS = 60


class Program:
    """A `command` to start in `folder`, or the `address` of a program that is listening."""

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
        self._say("begin", {"protocol": PROTOCOL, **brief._asdict()})

    def act(self, questions: Questions) -> list[float]:
        answers = self._say("act", questions._asdict()).get("answers")
        return [item.number(-1e30, 1e30) for item in answers.items()]

    def learn(self, experience: Experience) -> None:
        self._say("learn", experience._asdict())

    def close(self) -> None:
        self._stack.close()

    def _say(self, kind: str, fields: Mapping[str, Any]) -> Field:
        message = json.dumps({"type": kind, **fields}, default=lambda a: np.asarray(a).tolist())
        line = self._channel.ask(f"{message}\n", self._seconds, MAX_LINE_BYTES)
        try:
            reply = Field(files.parse_json(line), "reply")
        except InputError:
            raise InputError(f"it answered {files.quoted(line)}, which is not JSON") from None
        if (error := reply.get("error", None).value) is not None:
            raise InputError(f"it reports {files.quoted(error)}")
        return reply


class Imported:
    """What `FILE.py:NAME` or `MODULE:NAME` makes of some options. Its file counts as a setting."""

    def __init__(self, reference: str, folder: Path, options: Mapping[str, Any]) -> None:
        self._reference, self._options = reference, options
        where, _, name = reference.rpartition(":")
        if not where or not name.isidentifier():
            raise InputError(f"{files.quoted(reference)} is not FILE.py:NAME or MODULE:NAME")
        self._config = {"python": reference, "options": json.dumps(options, default=str)}
        with self._explained():
            if where.endswith(".py"):
                digest = hashlib.sha256(
                    files.read_bytes(folder / where, 16 * files.MIB)
                ).hexdigest()
                module, self._config["file"] = _load(folder / where, digest), digest[:16]
            else:
                module = importlib.import_module(where)
            self._make: Callable[..., Any] = getattr(module, name)

    def __call__(self) -> Any:
        with self._explained():
            return _Configured(self._make(**self._options), self._config)

    @contextlib.contextmanager
    def _explained(self) -> Any:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # The user's code can raise anything.
            raise InputError(f"{self._reference}: {type(error).__name__}: {error}") from error


class _Configured:
    def __init__(self, inner: Any, config: Mapping[str, Any]) -> None:
        self._inner, self.config = inner, {**getattr(inner, "config", {}), **config}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


def _load(path: Path, digest: str) -> Any:
    spec = importlib.util.spec_from_file_location(f"jaxrts_learner_{digest[:16]}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
