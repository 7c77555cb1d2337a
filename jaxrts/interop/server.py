"""Serving an agent to the Java engine, over its socket protocol."""

import contextlib
import functools
import itertools
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any

import jax
import numpy as np

from jaxrts import files
from jaxrts.arguments import check_range, check_seed
from jaxrts.errors import InputError
from jaxrts.experiments.agents import Agent, as_policy
from jaxrts.games.microrts import MicroRTS, decode_orders
from jaxrts.games.microrts.formats.tables import parse_unit_table
from jaxrts.games.microrts.state import NOTES
from jaxrts.interop.messages import Question, read_question
from jaxrts.noise import Keys
from jaxrts.policy import Policy
from jaxrts.runner import game_keys

LOOPBACK = "127.0.0.1"
PORT = 9898
MAX_LINE_BYTES = 8 * files.MIB
MAX_CLIENTS = 64


class Server(socketserver.ThreadingTCPServer):
    """Listens at once, and answers during `serve_forever`. Port 0 takes any free one.

    Games are numbered from `first_game` as they begin, and get the keys of those numbers. A client
    that sends nonsense is dropped, and `log` is told why.
    """

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"

    def __init__(
        self,
        agent: Agent,
        host: str = LOOPBACK,
        port: int = PORT,
        *,
        seed: int = 0,
        first_game: int = 0,
        log: Callable[[str], object] = lambda text: print(text, file=sys.stderr, flush=True),
    ) -> None:
        self._policy, self._log = as_policy(agent), log
        seed = check_seed(seed)
        # Unlike a generator, `map` can be shared among threads.
        self._keys = map(functools.partial(game_keys, seed), itertools.count(first_game))
        self._places = threading.BoundedSemaphore(MAX_CLIENTS)
        check_range("the port", port, 0, 65_535)
        if not host.strip():
            raise InputError("the host is empty: to listen on every interface, give 0.0.0.0")
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), socketserver.BaseRequestHandler)
        except (OSError, TypeError) as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error}") from None

    @property
    def port(self) -> int:
        return self.server_address[1]

    @contextlib.contextmanager
    def in_background(self) -> Iterator["Server"]:
        """Answers while the block runs, and then closes."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        if not self._places.acquire(blocking=False):
            self._log(f"Refused {client_address[0]}: there are {MAX_CLIENTS} clients already")
            return
        try:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            request.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            with request.makefile("rb") as stream:
                for reply in _Conversation(self._policy, self._keys, stream).replies():
                    request.sendall(f"{reply}\n".encode())
        except (InputError, OSError) as error:
            self._log(f"Dropped {client_address[0]}: {error}")
        finally:
            self._places.release()


class _Conversation:
    """One engine's games."""

    def __init__(self, policy: Policy, keys: Iterator[Keys], stream: IO[bytes]) -> None:
        self._policy, self._keys, self._stream = policy, keys, stream
        self._game: MicroRTS | None = None
        self._forget()

    def replies(self) -> Iterator[str]:
        yield "jaxrts: you are connected"
        while line := self._line():
            command, *words = line.split() or [""]
            if command == "getAction":
                if words not in (["0"], ["1"]):
                    raise InputError(f"{files.quoted(line)} does not name player 0 or 1")
                yield self._decide(read_question(self._body()), int(words[0]))
            elif command == "end":
                return
            elif command:
                self._obey(command)
                yield "ack"

    def _obey(self, command: str) -> None:
        if command == "utt":
            self._game = MicroRTS(parse_unit_table(self._body()))
            self._forget()
        elif command == "preGameAnalysis":
            # Deciding once compiles the agent before the clock starts.
            self._decide(read_question(self._body()), 0)
            self._notes[:] = 0
        elif command == "gameOver":
            self._forget()
        elif command != "budget":
            raise InputError(f"unknown command {files.quoted(command)}")

    def _forget(self) -> None:
        self._key: Keys | None = None
        self._notes = np.zeros((2, NOTES), np.int32)

    def _decide(self, question: Question, player: int) -> str:
        if self._game is None:
            raise InputError("a state came before the unit table")
        if self._key is None:
            self._key = next(self._keys)
        if self._policy.costly and not question.idle(player):
            return question.answer(player, [])
        state = question.state(self._game.table, player)._replace(notes=self._notes)  # type: ignore[arg-type]
        orders = jax.device_get(self._policy.act(self._game, state, np.int32(player), self._key))
        if orders.notes is not None:
            self._notes[player] = orders.notes
        return question.answer(player, decode_orders(state, orders))

    def _line(self) -> str:
        line = self._stream.readline(MAX_LINE_BYTES + 1)
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {files.size_text(MAX_LINE_BYTES)}")
        return line.decode("utf-8-sig", errors="replace")

    def _body(self) -> str:
        if not (line := self._line()).endswith("\n"):
            raise InputError("it left in the middle of a message")
        return line
