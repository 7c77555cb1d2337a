"""Sampling positions from RandomBiased games, and playing them out. `L` is the batch's size."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float32, Int32, Key

from jaxrts.arena.microrts import Arena
from jaxrts.compute import backend, noise
from jaxrts.errors import InputError
from jaxrts.game import Ending, join, take
from jaxrts.games.microrts import MicroRTS, State, biased
from jaxrts.policy import Policy
from jaxrts.runner.play import game_keys

_MIN_POSITIONS = 64
_MAX_BATCHES = 64
_GIVE_UP_AFTER = 1024
"""Sampling stops if this many games give no position at all."""


class Playouts(NamedTuple):
    """The result of `play_out`."""

    last: State
    """The states at the end of the last round."""
    running: Bool[Array, " L"]
    """Whether each of those games is unfinished."""
    to_act: Bool[Array, " L"]
    """Whether player 0 can act in each."""
    finished: Int32[Array, ""]
    """How many playouts of all rounds ran their whole length, or until a player was out."""
    cycles: Float32[Array, ""]
    """Their total length."""


def play_out(
    game: MicroRTS,
    state: State,
    keys: Key[Array, " L"],
    cycles: ArrayLike,
    first: int = 0,
    rounds: int = 1,
    policy: Policy | None = None,
) -> Playouts:
    """Runs `rounds` playouts from each state, RandomBiased by default, each with new noise."""
    cycles = np.broadcast_to(cycles, keys.shape).astype(np.int32)
    return _play_out(game, state, policy or biased(), keys, cycles, first % 2**30, rounds)


@backend.jit
def _play_out(
    game: MicroRTS,
    state: State,
    policy: Policy,
    keys: Key[Array, " L"],
    cycles: Int32[ArrayLike, " L"],
    first: int,
    rounds: int,
) -> Playouts:
    def play_round(
        number: Int32[Array, ""], carry: tuple[State, Array, Array]
    ) -> tuple[State, Array, Array]:
        _, count, total_cycles = carry
        end = game.playout(state, policy, noise.derive(keys, number), cycles)
        length, status = end.time - state.time, game.status(end)
        finished = status.running & (length == cycles) | (status.ending == int(Ending.ELIMINATION))
        played = jnp.where(finished, length, 0).sum(dtype=jnp.float32)
        return end, count + finished.sum(dtype=jnp.int32), total_cycles + played

    initial = state, jnp.int32(0), jnp.float32(0)
    last, finished, played = lax.fori_loop(first, first + rounds, play_round, initial)
    to_act = game.acting(last, 0).any(axis=0)
    return Playouts(last, game.status(last).running, to_act, finished, played)


def start_batch(arena: Arena) -> State:
    """Games at time 0 on the arena's first map, as many as the device steps together."""
    lanes = backend.lanes(arena.game.start(arena.maps[0]))
    return jax.device_get(arena.game.start(arena.maps[0], lanes, arena.max_cycles))


def sample_positions(arena: Arena, count: int, cycle: int, seed: int) -> State:
    """Samples up to `count` positions from RandomBiased games that last until `cycle`.

    Each is the first from that cycle on in which player 0 can act. Their cycle limit is removed, so
    that it cuts no playout short.
    """
    game, start = arena.game, start_batch(arena)
    lanes = len(start.time)
    parts, found, games = [], 0, 0
    while found < count and games < max(_MAX_BATCHES * lanes, 2 * count):
        keys = game_keys(seed, games + np.arange(lanes))
        played = play_out(game, start, keys, cycle)
        while (waiting := np.asarray(played.running) & ~np.asarray(played.to_act)).any():
            played = play_out(game, played.last, keys, waiting)
        parts.append(take(jax.device_get(played.last), np.asarray(played.running)))
        found, games = found + len(parts[-1].time), games + lanes
        if not found and games >= _GIVE_UP_AFTER:
            break
    if found < min(count, _MIN_POSITIONS):
        raise InputError(
            f"{found or 'none'} of {games:,} RandomBiased games on {arena.names[0]} lasted until "
            f"cycle {cycle}, and {_MIN_POSITIONS} are needed: choose an earlier start"
        )
    state = take(join(parts), slice(count))
    return jax.device_get(game.without_limit(state))
