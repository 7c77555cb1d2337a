"""Positions from games between two searches, and what a deep search finds in them."""

from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float32, Int32

from jaxrts import game_keys, take
from jaxrts.game import join
from jaxrts.games.microrts import State
from jaxrts.io.progress import progress_bar
from jaxrts.search import mcts
from jaxrts.store import Journal
from learning.common import PAPER, Purpose, stage, study_arena

_POSITIONS_PER_GAME = 40
_SELF_PLAY_ITERATIONS = 40
_CHUNK = 60


class Lessons(NamedTuple):
    """`S` positions, with a deep search's value and orders for a `player` who can act."""

    state: State
    player: Int32[np.ndarray, " S"]
    value: Float32[np.ndarray, " S"]
    order: Int32[np.ndarray, "U S"]


def self_play(count: int, seed: int) -> tuple[State, Int32[np.ndarray, " S"]]:
    """Draws decisions, equally from each map, from games of the six-weight search with itself."""
    arena, agent = study_arena().one_size(), mcts(_SELF_PLAY_ITERATIONS, playout=PAPER)
    game, maps = arena.game, len(arena.maps)
    numbers = np.arange(maps * -(-count // (maps * _POSITIONS_PER_GAME)))
    state, keys = take(arena.starts(), numbers % maps), game_keys(seed, numbers)
    history, choosing = [], []
    with progress_bar(None, "turns") as advance:
        while (running := np.asarray(game.status(state).running)).any():
            legal = np.stack([game.legal(state, player) for player in (0, 1)])
            history.append(jax.device_get(state))
            choosing.append(running & (legal.sum(axis=2) > 1).any(axis=1))
            state = game.turn(state, agent, agent, keys)
            advance(1)
    turn, player, number = np.nonzero(choosing)
    chance = 1 / np.bincount(number % maps)[number % maps] / maps
    drawn = np.random.default_rng(seed).choice(len(turn), count, replace=False, p=chance)
    place = turn[drawn] * len(numbers) + number[drawn]
    return take(join(history), place), player[drawn].astype(np.int32)


def lessons(out: Path, count: int, iterations: int, seed: int) -> Lessons:
    """Searches `count` positions deeply, or reads them from `out`."""
    game, teacher = study_arena().game, mcts(iterations, playout=PAPER)
    with stage(out, "lessons", positions=count, iterations=iterations, seed=seed) as run:
        journal = Journal(run, "lessons")
        if (done := journal.chunk_count() * _CHUNK) < count:
            states, players = self_play(count, Purpose.SELF_PLAY.seed(seed))
            with progress_bar(count, "deep searches", done=done) as advance:
                for first in range(done, count, _CHUNK):
                    numbers = np.arange(first, min(first + _CHUNK, count))
                    state, player = take(states, numbers), players[numbers]
                    keys = game_keys(Purpose.DEEP_SEARCH.seed(seed), numbers)
                    found = teacher.search(game, state, player, keys, children=False)
                    answers = {"player": player, "value": found.value, "order": found.orders.order}
                    journal.append(answers | {f"state.{k}": v for k, v in state._asdict().items()})
                    advance(len(numbers))
        return join(map(_restored, journal.chunks()))


def _restored(chunk: dict[str, np.ndarray]) -> Lessons:
    state = State(*(chunk[f"state.{name}"] for name in State._fields))
    return Lessons(state, chunk["player"], chunk["value"], chunk["order"])
