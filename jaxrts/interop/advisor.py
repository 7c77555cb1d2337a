"""Java bots as opponents in our own games: a Java process is shown each position, and answers."""

import contextlib
import dataclasses
import json
import os
import subprocess
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import numpy as np

from jaxrts.compute.noise import Keys
from jaxrts.compute.parameters import STATIC
from jaxrts.errors import InputError
from jaxrts.game import NO_ORDER, Orders, Player, kernel_of, stack_on_host
from jaxrts.games.microrts import Kind, Map, MicroRTS, Order, State, Verb, codes, encode_orders
from jaxrts.games.microrts.formats import load_map
from jaxrts.games.microrts.listing import list_pending
from jaxrts.games.microrts.state import units_of
from jaxrts.games.microrts.units import MAX_AMOUNT
from jaxrts.interop import distribution
from jaxrts.interop.environment import EnvState, GivenOrders
from jaxrts.io import programs
from jaxrts.policy import Policy


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class JavaBot(Policy):
    """The class of a bot in the jars of gym-microrts 0.6.0. Only a vector environment plays it."""

    plays = "microrts"

    name: str = dataclasses.field(metadata=STATIC)

    def act(self, game: Any, state: State, player: Player, key: Keys) -> Orders:
        """Refuses, since compiled code cannot wait for Java."""
        raise InputError(
            f"{self.name} is a Java program: it plays only in MicroRTS-Py's vector environments, "
            "and in `jaxrts versus`"
        )


class Advisor:
    """A Java process that holds a bot for each seat in each game. It ends with this object."""

    def __init__(self, maps: Sequence[Map], jvm_args: Sequence[str] = ()) -> None:
        java = distribution.jdk_program("java")
        self._files = list(map(_official_file, maps))
        paths = [distribution.own_program("Advisor.java"), *distribution.jars()]
        classpath = os.pathsep.join(map(str, paths))
        command = [java, "-Djava.awt.headless=true", *jvm_args, "-cp", classpath, "Advisor"]
        stack = contextlib.ExitStack()
        self.close = weakref.finalize(self, stack.close)
        folder = stack.enter_context(tempfile.TemporaryDirectory())  # Some bots write files.
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = programs.spawn(
            command, cwd=folder, stderr=subprocess.STDOUT, start_new_session=True, **pipes
        )
        stack.enter_context(contextlib.suppress(BrokenPipeError))
        self._process = stack.enter_context(process)
        stack.callback(process.kill)
        self._is_waiting = False
        self._ask({"games": []}, "Java")

    @property
    def is_ready(self) -> bool:
        """Whether it can be asked: it runs, and no question was cut short, as by Ctrl-C."""
        return self._process.poll() is None and not self._is_waiting

    def orders(
        self, bot: JavaBot, game: MicroRTS, state: EnvState, player: int, rows: Any, fog: bool
    ) -> GivenOrders:
        """A bot's orders in a batch of games, which are asked about in every cycle from 0.

        `rows`, `[n]`, tells these games from all others that the process is asked about.
        """
        games, maps = jax.device_get((state.games, state.map))
        boards = [State._make(field[..., i] for field in games) for i in range(len(rows))]
        shown = [
            {"seat": 2 * int(row) + player, "file": self._files[index], **_position(board)}
            for row, index, board in zip(rows, maps, boards, strict=True)
        ]
        size = games.piece.shape[1::-1]
        question = {"bot": bot.name, "player": player, "fog": fog, "size": size, "games": shown}
        lists = self._ask(question, f"the Java bot {bot.name}")
        encoded = [
            encode_orders(game, board, _orders(own))
            for board, own in zip(boards, lists, strict=True)
        ]
        orders, pause = stack_on_host(encoded)
        is_busy = games.order.reshape(orders.order.shape) != codes.IDLE
        if not kernel_of(game) and (is_busy & (orders.order != NO_ORDER)).any():
            raise InputError(f"{bot.name} gave an order to a busy unit, which needs the kernel")
        return GivenOrders(orders, pause)  # type: ignore[arg-type]

    def _ask(self, question: dict[str, Any], who: str) -> list[list[list[int]]]:
        if not self.is_ready:
            raise InputError("the Java bots were stopped or interrupted: call reset")
        assert self._process.stdin and self._process.stdout
        self._is_waiting, printed = True, b""
        with contextlib.suppress(OSError):
            self._process.stdin.write(f"{json.dumps(question)}\n".encode())
            self._process.stdin.flush()
        for line in self._process.stdout:
            if line.startswith((b'{"orders"', b'{"error"')):
                if "error" in (answer := json.loads(line)):
                    raise InputError(f"{who} failed: {answer['error']}")
                self._is_waiting = False
                return answer["orders"]
            printed = (printed + line)[-1000:]  # The Java machine's own messages.
        raise InputError(f"{who} ended: {printed.decode(errors='replace').strip()}")


def _official_file(position: Map) -> str:
    """The path of the engine's own file of this map, or an empty string."""
    named = (p for p in distribution.engine().glob("maps/**/*.xml") if p.stem == position.name)
    return next((str(path) for path in named if load_map(path) == position), "")


def _position(board: State) -> dict[str, Any]:
    """One game, as `Advisor.java` reads it. Units go by their ages, and terrain begins a game."""
    pending = sorted(list_pending(board), key=lambda job: int(board.rank[job[0].y, job[0].x]))
    position = {
        "time": int(board.time),
        "banks": board.bank.tolist(),
        "units": [
            [int(board.age[u.y, u.x]), u.kind, u.owner, u.x, u.y, u.hp, u.load]
            for u in units_of(board)
        ],
        "pending": [
            [int(board.age[o.y, o.x]), left, o.verb, o.direction, o.product, *o.target]
            for o, left in pending
        ],
    }
    if board.time == 0:
        position["terrain"] = np.ravel(board.piece == codes.WALL).astype(int).tolist()
    return position


def _orders(numbers: Iterable[list[int]]) -> Iterable[Order]:
    """A bot's answer. Of several orders for one unit, the last takes the first one's place."""
    return {
        (x, y): Order(x, y, Verb(verb), way, Kind(product), (tx, ty), min(way, MAX_AMOUNT))
        for x, y, verb, way, product, tx, ty in numbers
    }.values()
