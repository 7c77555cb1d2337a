"""Recorded games: a map and both players' moves."""

import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np
from jaxtyping import Array, Key

from jaxrts.errors import InputError
from jaxrts.games.tron.board import Cell, Map, beside, format_map, parse_map
from jaxrts.games.tron.game import Tron
from jaxrts.games.tron.state import from_maps
from jaxrts.io import arguments, documents, files
from jaxrts.policy import Policy
from jaxrts.runner.adapter import adapted
from jaxrts.runner.loop import steps_of
from jaxrts.runner.matchups import Matchups

FORMAT = 1
MAX_BYTES = files.MIB
_FORMAT_KEY = "jaxrts_tron"


class _ReplayFile(msgspec.Struct):
    map: list[str]
    moves: list[str]


class Replay(NamedTuple):
    """A recorded game of Tron."""

    board: Map
    moves: tuple[tuple[int, int], ...]
    """Each turn's directions, from 0 for north; -1 if the player gave none, which is a crash."""

    def trails(self) -> tuple[list[Cell], ...]:
        """Returns each player's cell at the start and after every turn."""
        trails = tuple([head] for head in self.board.heads)
        for turn in self.moves:
            for trail, move in zip(trails, turn, strict=True):
                trail.append(trail[-1] if move < 0 else beside(trail[-1], move))
        return trails

    def boards(self) -> Iterator[Map]:
        """Yields the board at the start, and after each turn that both players survive."""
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
    """Plays the game of Tron that `jaxrts.play` plays with this key, and records its moves.

    Args:
        board: The map.
        first, second: The policies.
        key: One random key, of shape `[]`.
        seat: Which player `first` is, 0 or 1.
        max_cycles: A game that lasts this many turns is a draw.

    Returns:
        The replay.
    """
    arguments.check_shape("a game has one key", key, ())
    game, start, one = Tron(), from_maps([board], max_cycles), np.zeros(1, int)
    first, second = (adapted(policy).take(one) for policy in (first, second))
    matchups = Matchups.checked(game, start, first, second, key[None], 0, seat)
    _, *later = steps_of(game, matchups)
    moves = [tuple(step.state.heading[:, 0].tolist()) for step in later]
    return Replay(board, tuple(moves))


def save_replay(path: files.PathLike, replay: Replay) -> None:
    """Writes a Tron replay as JSON.

    Args:
        path: The file to write.
        replay: The game, from `record`, `load_replay` or `referee_tron`.
    """
    moves = ["".join(str(turn[player] + 1) for turn in replay.moves) for player in (0, 1)]
    lines = format_map(replay.board).splitlines()
    files.write_json(path, {_FORMAT_KEY: FORMAT, "map": lines, "moves": moves})


def load_replay(path: files.PathLike) -> Replay:
    """Reads a Tron replay.

    Args:
        path: A file of at most 1 MiB that `save_replay` wrote.

    Returns:
        The replay. One whose moves go on after a crash is refused.
    """
    with files.naming(path):
        document = documents.load(path, _ReplayFile, MAX_BYTES, _FORMAT_KEY, FORMAT)
        with documents.at("map"):
            board = parse_map("\n".join(document.map))
        texts = document.moves
        if len(texts) != 2 or len(texts[0]) != len(texts[1]) or re.search("[^0-4]", "".join(texts)):
            raise documents.refusal("moves", "two equally long texts of the digits 0 to 4", texts)
        replay = Replay(board, tuple((int(a) - 1, int(b) - 1) for a, b in zip(*texts, strict=True)))
        if len(replay.moves) > (lasted := sum(1 for _ in replay.boards())):
            raise InputError(f"moves: they go on after the crash in turn {lasted}")
        return replay
