"""Asking another program for one line at a time, over its standard streams or TCP."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from jaxrts.errors import InputError
from jaxrts.io import files

_SECONDS_TO_EXIT = 1
_children: weakref.WeakValueDictionary[int, subprocess.Popen[bytes]] = weakref.WeakValueDictionary()


class NoAnswer(InputError):
    """The other program ended, was late, or said too much. It cannot be asked again."""


class Channel:
    """A line-based connection to another program, made by `started` or `connected`."""

    def __init__(self, send: Callable[[bytes], object], replies: IO[bytes]) -> None:
        self._send, self._replies = send, replies

    def ask(self, text: str, seconds: float, limit: int) -> str:
        """Sends `text` and waits `seconds` for the reply: one line of at most `limit` bytes."""
        lines: list[bytes] = []

        def exchange() -> None:
            # A program may answer and leave without reading, so a failed write is not the end.
            with contextlib.suppress(OSError, ValueError):
                self._send(text.encode())
            with contextlib.suppress(OSError, ValueError):
                lines.append(self._replies.readline(limit + 1))

        waiter = threading.Thread(target=exchange, daemon=True)
        waiter.start()
        waiter.join(seconds)
        if waiter.is_alive():
            raise NoAnswer(f"it gave no answer within {seconds:g} s")
        if not any(lines):
            raise NoAnswer("it ended without an answer")
        if len(lines[0]) > limit:
            raise NoAnswer(f"its answer is longer than {files.size_text(limit)}")
        return lines[0].decode("utf-8-sig", errors="replace").rstrip("\r\n")


def spawn(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Calls `subprocess.Popen`, and registers the process for `kill_children`."""
    process = subprocess.Popen(command, **options)
    _children[process.pid] = process
    return process


def kill_children() -> None:
    """Kills every process from `spawn` that is still running."""
    for reference in _children.valuerefs():
        if (process := reference()) and process.poll() is None:
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kills the process, and its group if it leads one."""
    with contextlib.suppress(OSError, AttributeError):  # Windows has no process groups.
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()


@contextlib.contextmanager
def started(command: Sequence[str], folder: files.PathLike | None = None) -> Iterator[Channel]:
    """Runs a command without a shell. Afterwards its input is closed, and then it is killed."""
    if not command:
        raise InputError("the command is empty")
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    try:
        process = spawn(command, cwd=folder, start_new_session=True, **pipes)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot run {files.quoted(command[0])}: {cause}") from None
    assert process.stdin and process.stdout
    pipe = process.stdin

    def send(data: bytes) -> None:
        while data:
            data = data[pipe.write(data) :]

    try:
        yield Channel(send, open(os.dup(process.stdout.fileno()), "rb"))  # noqa: SIM115
    finally:
        pipe.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_EXIT)
        _kill(process)
        process.wait()
        process.stdout.close()


def host_and_port(name: str, address: str) -> tuple[str, int]:
    """Splits `HOST:PORT`. `name` is what an error calls the address."""
    host, _, port = address.rpartition(":")
    if not (host and re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        raise InputError(f"{name} {files.quoted(address)} is not HOST:PORT")
    return host.strip("[]"), int(port)


@contextlib.contextmanager
def connected(address: str, seconds: float) -> Iterator[Channel]:
    """Opens a TCP connection to `HOST:PORT`, waiting at most `seconds`."""
    where = host_and_port("the address", address)
    try:
        connection = socket.create_connection(where, seconds)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot connect to {address}: {error}") from None
    with connection:
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        try:
            yield Channel(connection.sendall, connection.makefile("rb"))
        finally:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
