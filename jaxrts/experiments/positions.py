"""Positions from the middle of RandomBiased games, and playouts from them. Axes: `L` lanes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float32, Int32, Key

from jaxrts import backend, noise
from jaxrts.errors import InputError
from jaxrts.experiments.arena import Arena
from jaxrts.game import Ending, join, take
from jaxrts.games.microrts import MicroRTS, State, Weights, biased
from jaxrts.runner import game_keys

_FEWEST = 64
_MOST_BATCHES = 64
_FEWEST_GAMES = 1024
"""How many games must end too soon before it is taken that all do."""


class Playouts(NamedTuple):
    """What came of playing out each lane some number of times."""

    last: State
    running: Bool[Array, " L"]
    to_act: Bool[Array, " L"]
    """Whether player 0 can act at the end of the last playout."""
    finished: Int32[Array, ""]
    """The playouts that ran all their cycles, or until a player was out."""
    cycles: Float32[Array, ""]
    """Their total length."""


def play_out(
    game: MicroRTS,
    state: State,
    keys: Key[Array, " L"],
    cycles: ArrayLike,
    first: int = 0,
    repeats: int = 1,
) -> Playouts:
    """RandomBiased playouts numbered from `first`, each number having noise of its own."""
    cycles = np.broadcast_to(cycles, keys.shape).astype(np.int32)
    return _play_out(game, state, biased(), keys, cycles, first % 2**30, repeats)


@backend.jit
def _play_out(
    game: MicroRTS,
    state: State,
    policy: Weights,
    keys: Key[Array, " L"],
    cycles: Int32[ArrayLike, " L"],
    first: int,
    repeats: int,
) -> Playouts:
    def again(
        number: Int32[Array, ""], sums: tuple[State, Array, Array]
    ) -> tuple[State, Array, Array]:
        end = game.playout(state, policy, noise.derive(keys, number), cycles)
        length, status = end.time - state.time, game.status(end)
        finished = status.running & (length == cycles) | (status.ending == int(Ending.ELIMINATION))
        played = jnp.where(finished, length, 0).sum(dtype=jnp.float32)
        return end, sums[1] + finished.sum(dtype=jnp.int32), sums[2] + played

    nothing = state, jnp.int32(0), jnp.float32(0)
    last, finished, played = lax.fori_loop(first, first + repeats, again, nothing)
    to_act = game.acting(last, 0).any(axis=0)
    return Playouts(last, game.status(last).running, to_act, finished, played)


def opening(arena: Arena) -> State:
    """A full batch of games at time 0 on the arena's first map."""
    lanes = backend.lanes(arena.game.start(arena.maps[0]))
    return jax.device_get(arena.game.start(arena.maps[0], lanes, arena.max_cycles))


def sample_positions(arena: Arena, count: int, cycle: int, seed: int) -> State:
    """Up to `count` unfinished games, each where player 0 can first act from `cycle` on.

    They have no cycle limit, so nothing cuts short a playout from them.
    """
    game, start = arena.game, opening(arena)
    lanes = len(start.time)
    parts, found, games = [], 0, 0
    while found < count and games < max(_MOST_BATCHES * lanes, 2 * count):
        keys = game_keys(seed, games + np.arange(lanes))
        played = play_out(game, start, keys, cycle)
        while (waiting := np.asarray(played.running) & ~np.asarray(played.to_act)).any():
            played = play_out(game, played.last, keys, waiting)
        parts.append(take(jax.device_get(played.last), np.asarray(played.running)))
        found, games = found + len(parts[-1].time), games + lanes
        if not found and games >= _FEWEST_GAMES:
            break
    if found < min(count, _FEWEST):
        raise InputError(
            f"{found or 'none'} of {games:,} RandomBiased games on {arena.names[0]} lasted until "
            f"cycle {cycle}, and {_FEWEST} are needed: choose an earlier start"
        )
    state = take(join(parts), slice(count))
    return jax.device_get(game.without_limit(state))
