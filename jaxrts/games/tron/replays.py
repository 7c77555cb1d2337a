"""Recorded games: a map and both players' moves."""

import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Key

from jaxrts import files, schedule
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.game import Ending, take
from jaxrts.games.tron.game import Tron
from jaxrts.games.tron.state import from_maps
from jaxrts.games.tron_board import Cell, Map, beside, format_map, parse_map
from jaxrts.policy import Policy

FORMAT = 1
MAX_BYTES = files.MIB
_FORMAT_KEY = "jaxrts_tron"


class Replay(NamedTuple):
    board: Map
    moves: tuple[tuple[int, int], ...]
    """Each turn's directions, from 0 for north; -1 if the player gave none, which is a crash."""

    def trails(self) -> tuple[list[Cell], ...]:
        """Each player's cell at the start and after every turn."""
        trails = tuple([head] for head in self.board.heads)
        for turn in self.moves:
            for trail, move in zip(trails, turn, strict=True):
                trail.append(trail[-1] if move < 0 else beside(trail[-1], move))
        return trails

    def boards(self) -> Iterator[Map]:
        """The board at the start, and after each turn that both players survive."""
        board = self.board
        yield board
        for heads in list(zip(*self.trails(), strict=True))[1:]:
            if heads[0] == heads[1] or not all(map(board.is_free, heads)):
                return
            board = dataclasses.replace(board, walls=board.walls | set(board.heads), heads=heads)
            yield board


def record(
    board: Map,
    first: Policy,
    second: Policy,
    key: Key[Array, ""],
    seat: int = 0,
    max_cycles: int = 3000,
) -> Replay:
    """The game that `jaxrts.play` plays with this key, in which `first` is player `seat`."""
    game, state, moves, keys = Tron(), from_maps([board], max_cycles), [], key[None]
    seats = np.full(1, seat, np.int32)
    while (ending := int(game.status(state).ending[0])) == Ending.RUNNING:
        orders = [
            schedule.orders_of(game, policy.take(np.zeros(1, int)), state, seats ^ side, keys)
            for side, policy in enumerate((first, second))
        ]
        state = jax.device_get(game.step(state, (orders[0], orders[1]), keys, seats))
        moves.append((int(take(state.heading, 0)[0]), int(take(state.heading, 0)[1])))
    if ending == Ending.FAULT:
        raise InputError("a policy gave no valid move, so the game has no replay")
    return Replay(board, tuple(moves))


def save_replay(path: files.PathLike, replay: Replay) -> None:
    moves = ["".join(str(turn[player] + 1) for turn in replay.moves) for player in (0, 1)]
    lines = format_map(replay.board).splitlines()
    files.write_json(path, {_FORMAT_KEY: FORMAT, "map": lines, "moves": moves})


def load_replay(path: files.PathLike) -> Replay:
    with files.naming(path):
        document = Field(files.read_json(path, MAX_BYTES))
        document.check_version(_FORMAT_KEY, FORMAT)
        lines = [line.of(str) for line in document.get("map").items()]
        with document.get("map").blamed():
            board = parse_map("\n".join(lines))
        texts = [own.of(str) for own in document.get("moves").items()]
        if len(texts) != 2 or len(texts[0]) != len(texts[1]) or re.search("[^0-4]", "".join(texts)):
            raise document.get("moves").refusal("two equally long texts of the digits 0 to 4")
        replay = Replay(board, tuple((int(a) - 1, int(b) - 1) for a, b in zip(*texts, strict=True)))
        if len(replay.moves) > (lasted := sum(1 for _ in replay.boards())):
            raise InputError(f"moves: they go on after the crash in turn {lasted}")
        return replay
