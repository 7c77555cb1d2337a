"""A race: both players step forward at once, and the first alone to reach the end wins."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrts import Ending, Orders, Policy, Status
from jaxrts.game import select, stack_on_host
from jaxrts.games.spec import GameSpec

TRACKS = {"short": 6, "long": 12}


class Track(NamedTuple):
    name: str
    length: int


class State(NamedTuple):
    left: jax.Array
    """`[2, *batch]`: each player's distance from the end."""
    time: jax.Array
    limit: jax.Array


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Race:
    def clock(self, state):
        return state.time

    def status(self, state):
        home = state.left <= 0
        ending = jnp.where(state.time >= state.limit, Ending.LIMIT, Ending.RUNNING)
        ending = jnp.where(home.any(axis=0), Ending.ELIMINATION, ending)
        winner = jnp.where(home[0] != home[1], home[1], -1)
        return Status(ending.astype(jnp.int8), winner.astype(jnp.int8))

    def turn(self, state, first, second, key, seat=0):
        a, b = first.act(self, state, seat, key), second.act(self, state, 1 - seat, key)
        steps = jnp.concatenate([a.order, b.order])
        left = state.left - jnp.where(seat == 0, steps, steps[::-1])
        return select(self.status(state).running, State(left, state.time + 1, state.limit), state)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Pace(Policy):
    plays = "race"
    steps: int = 1

    def act(self, game, state, player, key):
        return Orders(jnp.full_like(state.time, self.steps)[None])


def start_states(tracks, max_cycles):
    states = [
        State(np.int32([own.length] * 2), np.int32(0), np.int32(max_cycles)) for own in tracks
    ]
    return [(np.arange(len(tracks)), stack_on_host(states))]


SPEC = GameSpec(
    title="the race",
    rules=lambda engine: Race(),
    map_type=Track,
    builtin_maps=tuple(TRACKS),
    default_map="short",
    load_map=lambda name: Track(name, TRACKS[name]),
    map_id=lambda track: str(track.length),
    start_states=start_states,
    agents={"pace": Pace, "random": lambda: Pace(2)},
    describe=lambda policy: f"pace({policy.steps})",
)
