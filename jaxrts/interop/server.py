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

from jaxrts.arena.agents import Agent, as_policy
from jaxrts.compute.noise import Keys
from jaxrts.errors import InputError
from jaxrts.games.microrts import MicroRTS, decode_orders
from jaxrts.games.microrts.formats.tables import parse_unit_table
from jaxrts.games.microrts.state import NOTES
from jaxrts.interop.messages import StateMessage, parse_state
from jaxrts.io import files
from jaxrts.io.arguments import check_range, check_seed
from jaxrts.policy import Policy
from jaxrts.runner.play import game_keys

LOOPBACK = "127.0.0.1"
PORT = 9898
MAX_LINE_BYTES = 8 * files.MIB
MAX_CLIENTS = 64


class Server(socketserver.ThreadingTCPServer):
    """A TCP server through which an agent plays in the Java engine.

    It listens as soon as it is made, and answers during `serve_forever` or `in_background`.

    Args:
        agent: A policy, or an agent's text such as `"mcts(iterations=100)"`.
        host: The address to listen on.
        port: The port, or 0 for any free one.
        seed: With a game's number, it fixes the agent's random choices.
        first_game: The number of the first game. Games are numbered as they begin.
        log: Called with the reason whenever a client is refused or dropped.
        engine: `"auto"`, `"kernel"` or `"arrays"`.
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
        engine: str = "auto",
    ) -> None:
        self._engine = MicroRTS(engine=engine).engine  # Refused now, and not at the first game.
        self._policy, self._log = as_policy(agent), log
        seed = check_seed(seed)
        # Unlike a generator, `map` can be shared among threads.
        self._keys = map(functools.partial(game_keys, seed), itertools.count(first_game))
        self._free_slots = threading.BoundedSemaphore(MAX_CLIENTS)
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
        """The port that the server listens on."""
        return self.server_address[1]

    @contextlib.contextmanager
    def in_background(self) -> Iterator["Server"]:
        """Serves in a thread while the `with` block runs, and then closes the server."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Serves one client until it leaves or errs. `socketserver` calls this in a new thread."""
        if not self._free_slots.acquire(blocking=False):
            self._log(f"Refused {client_address[0]}: there are {MAX_CLIENTS} clients already")
            return
        try:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            request.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            with request.makefile("rb") as stream:
                connection = _Connection(self._policy, self._keys, stream, self._engine)
                for reply in connection.replies():
                    request.sendall(f"{reply}\n".encode())
        except (InputError, OSError) as error:
            self._log(f"Dropped {client_address[0]}: {error}")
        finally:
            self._free_slots.release()


class _Connection:
    """The protocol's state for one client, which may play many games in turn."""

    def __init__(
        self, policy: Policy, keys: Iterator[Keys], stream: IO[bytes], engine: str
    ) -> None:
        self._policy, self._keys, self._stream = policy, keys, stream
        self._engine = engine
        self._game: MicroRTS | None = None
        self._reset()

    def replies(self) -> Iterator[str]:
        """Reads the client's commands, and yields each line to send back."""
        yield "jaxrts: you are connected"
        while line := self._line():
            command, *arguments = line.split() or [""]
            if command == "getAction":
                if arguments not in (["0"], ["1"]):
                    raise InputError(f"{files.quoted(line)} does not name player 0 or 1")
                yield self._decide(parse_state(self._body()), int(arguments[0]))
            elif command == "end":
                return
            elif command:
                self._handle(command)
                yield "ack"

    def _handle(self, command: str) -> None:
        if command == "utt":
            self._game = MicroRTS(parse_unit_table(self._body()), self._engine)
            self._reset()
        elif command == "preGameAnalysis":
            # Deciding once compiles the agent before the clock starts.
            self._decide(parse_state(self._body()), 0)
            self._notes[:] = 0
        elif command == "gameOver":
            self._reset()
        elif command != "budget":
            raise InputError(f"unknown command {files.quoted(command)}")

    def _reset(self) -> None:
        self._key: Keys | None = None
        self._notes = np.zeros((2, NOTES), np.int32)

    def _decide(self, message: StateMessage, player: int) -> str:
        if self._game is None:
            raise InputError("a state came before the unit table")
        if self._key is None:
            self._key = next(self._keys)
        if self._policy.costly and not message.idle(player):
            return message.answer(player, [])
        state = message.state(self._game.table, player, self._game.engine_in_use == "kernel")
        state = state._replace(notes=self._notes)  # type: ignore[arg-type]
        orders = jax.device_get(self._policy.act(self._game, state, np.int32(player), self._key))
        if orders.notes is not None:
            self._notes[player] = orders.notes
        return message.answer(player, decode_orders(state, orders))

    def _line(self) -> str:
        line = self._stream.readline(MAX_LINE_BYTES + 1)
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {files.size_text(MAX_LINE_BYTES)}")
        return line.decode("utf-8-sig", errors="replace")

    def _body(self) -> str:
        if not (line := self._line()).endswith("\n"):
            raise InputError("it left in the middle of a message")
        return line
