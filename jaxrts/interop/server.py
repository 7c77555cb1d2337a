"""Serving an agent to the Java engine over TCP, whichever side connects."""

import contextlib
import functools
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any

from jaxrts.arena.agents import Agent
from jaxrts.errors import InputError
from jaxrts.interop.clients import Clients
from jaxrts.interop.conversation import Conversation, Log
from jaxrts.interop.served_agent import Maps, ServedAgent
from jaxrts.io import files, programs
from jaxrts.io.arguments import check_range
from jaxrts.io.progress import progress_bar

LOOPBACK = "127.0.0.1"
PORT = 9898
MAX_LINE_BYTES = 8 * files.MIB
MAX_CLIENTS = 64
MAX_GAMES = 1_000_000
_SECONDS_TO_CONNECT = 10


def _to_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Server(socketserver.ThreadingTCPServer):
    """A TCP server through which an agent plays in the Java engine.

    It listens as soon as it is made, and answers during `serve_forever` or `in_background`.

    Args:
        agent: A policy, or an agent's text such as `"mcts(iterations=100)"`.
        host: The address to listen on.
        port: The port, or 0 for any free one.
        seed: With a game's number, it fixes the agent's random choices.
        first_game: The number of the first game. Games are numbered as they begin.
        log: Called with the reason whenever a client is refused or dropped, and with each warning.
        engine: `"auto"`, `"kernel"` or `"arrays"`.
        obey_budget: Whether a search takes the time and iterations that the engine announces, in
            place of its own.
        maps: Those to compile for as soon as the unit table arrives, before any clock runs. By
            default that is an 8×8 board.
    """

    daemon_threads = True
    request_queue_size = MAX_CLIENTS
    allow_reuse_address = sys.platform != "win32"

    def __init__(
        self,
        agent: Agent,
        host: str = LOOPBACK,
        port: int = PORT,
        *,
        seed: int = 0,
        first_game: int = 0,
        log: Callable[[str], object] = _to_stderr,
        engine: str = "auto",
        obey_budget: bool = False,
        maps: Maps = (),
    ) -> None:
        self._agent = ServedAgent(agent, seed, first_game, engine, obey_budget, maps)
        self._clients, self._log = Clients(MAX_CLIENTS), log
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

    def server_close(self) -> None:
        """Stops listening."""
        super().server_close()
        self._agent.close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Serves one client until it leaves or errs. `socketserver` calls this in a new thread."""
        try:
            with self._clients.admitted(request) as client:
                for winner in _converse(self._agent, request, self._log, client.asked):
                    client.answered(ended_game=winner is not None)
        except (InputError, OSError) as error:
            self._log(f"Dropped {client_address[0]}: {error}")


def connect(
    agent: Agent,
    address: str,
    games: int = 1,
    *,
    seed: int = 0,
    log: Callable[[str], object] = _to_stderr,
    engine: str = "auto",
    obey_budget: bool = False,
    progress: bool = False,
) -> list[int]:
    """Plays an agent in a Java engine that listens, as its launcher does in SERVER mode.

    Args:
        agent, seed, engine, obey_budget: As for `Server`.
        address: The engine's `HOST:PORT`.
        games: How many to play. It connects again for each.
        log: Called with each warning.
        progress: Whether to show a progress bar on stderr.

    Returns:
        Each game's winner: 0, 1, or -1 for a draw. The launcher makes the agent player 0.
    """
    where = programs.host_and_port("the address", address)
    check_range("the number of games", games, 1, MAX_GAMES)
    served, winners = ServedAgent(agent, seed, 0, engine, obey_budget, ()), []
    with contextlib.closing(served), progress_bar(games, "games", progress) as report:
        for _ in range(games):
            try:
                engine_end = socket.create_connection(where, _SECONDS_TO_CONNECT)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot connect to {address}: {error}") from None
            with engine_end, files.explained(f"lost {address}"):
                engine_end.settimeout(None)
                winners.append(_one_game(served, engine_end, log))
            report(1)
    return winners


def _one_game(agent: ServedAgent, connection: socket.socket, log: Log) -> int:
    for winner in _converse(agent, connection, log):
        if winner is not None:
            return winner
    raise InputError("the engine left before the game was over: see its own output")


def _converse(
    agent: ServedAgent,
    connection: socket.socket,
    log: Log,
    on_message: Callable[[], object] = lambda: None,
) -> Iterator[int | None]:
    """Answers the engine. After each reply it yields the winner, if a game has just ended."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    with connection.makefile("rb") as stream:
        conversation = Conversation(agent, functools.partial(_read_line, connection, stream), log)
        for reply in conversation.replies(on_message):
            connection.sendall(f"{reply}\n".encode())
            yield conversation.winner


def _read_line(connection: socket.socket, stream: IO[bytes]) -> str:
    # Java writes a long state in parts, and holds back the second until the first is acknowledged.
    # Linux would delay that by 40 ms, on the engine's clock, and forgets this option once it sends.
    if sys.platform == "linux":
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)
    line = stream.readline(MAX_LINE_BYTES + 1)
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"a line is longer than {files.size_text(MAX_LINE_BYTES)}")
    return line.decode("utf-8-sig", errors="replace")
