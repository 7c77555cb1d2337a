"""Plays a wide batch on a CPU as a series of narrow ones, or waves, which fit its cache.

A batch lasts as long as its slowest game. So each stops once few of its games still run, and those
stragglers then finish together. Axes: `N` games, `L` lanes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts.compute import backend
from jaxrts.game import take

_ONE_IN = 4
"""A wave stops when at most one game in this many still runs."""
_CACHE_BYTES = 512 * 1024

Play = Callable[[Any, Int32[Array, " L"], Int32[Array, ""]], tuple[Any, Bool[Array, " L"]]]
"""`play(games, their indices, how many may be left running)` gives the games and which run on."""


def best_width(state: Any, lanes: int) -> int:
    """The fastest batch size for games like these, given the `lanes` of one wave."""
    small = sum(field.nbytes for field in jax.tree.leaves(state)) <= _CACHE_BYTES
    return lanes * _ONE_IN if small and backend.on_cpu() else lanes


def pays(state: Any, batch: tuple[int, ...]) -> bool:
    """Whether the batch is wide enough for waves to be faster."""
    if len(batch) != 1 or not batch[0] or not backend.on_cpu():
        return False
    return batch[0] >= _ONE_IN * backend.lanes(state, batch[0])


class _Progress(NamedTuple):
    state: Any
    running: Bool[Array, " N"]
    wave: Int32[Array, ""]


def in_waves(play: Play, state: Any, games: int) -> Any:
    """Applies `play` to all the games in waves. It must be able to resume a game that it left."""
    lanes = backend.lanes(state, games)

    def run(p: _Progress) -> _Progress:
        """First come runs of neighbouring games, which are cheap to fetch; the last may overlap."""
        first_time, start = p.wave * lanes < games, jnp.minimum(p.wave * lanes, games - lanes)

        def neighbours() -> tuple[Any, Array]:
            part = jax.tree.map(lambda f: lax.dynamic_slice_in_dim(f, start, lanes, -1), p.state)
            return part, start + jnp.arange(lanes, dtype=jnp.int32)

        def stragglers() -> tuple[Any, Array]:
            place = jnp.where(p.running, jnp.cumsum(p.running, dtype=jnp.int32) - 1, lanes)
            numbers = jnp.arange(games, dtype=jnp.int32)
            index = jnp.zeros(lanes, jnp.int32).at[place].set(numbers, mode="drop")
            return take(p.state, index), index

        part, index = lax.cond(first_time, neighbours, stragglers)
        played = play(part, index, jnp.where(first_time, lanes // _ONE_IN, 0))

        def back(put: Callable[[Array, Array], Array]) -> Callable[[Any], Any]:
            return lambda whole: jax.tree.map(put, whole, played)

        state, running = lax.cond(
            first_time,
            back(lambda whole, new: lax.dynamic_update_slice_in_dim(whole, new, start, -1)),
            back(lambda whole, new: whole.at[..., index].set(new)),
            (p.state, p.running),
        )
        return _Progress(state, running, p.wave + 1)

    begun = _Progress(state, jnp.ones(games, bool), jnp.int32(0))
    return lax.while_loop(lambda p: p.running.any(), run, begun).state
