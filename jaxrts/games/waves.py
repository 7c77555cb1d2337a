"""Playing a wide batch on a CPU as narrow ones, which stay in its cache.

A batch lasts as long as its slowest game. So each stops once few of its games still run, and those
stragglers then finish together. Axes: `N` games, `L` lanes.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts import backend
from jaxrts.game import take

_ONE_IN = 4
"""At most one game in so many is left as a straggler."""
_USUAL_WAVES = 8

Play = Callable[[Any, Int32[Array, " L"], Int32[Array, ""]], tuple[Any, Bool[Array, " L"]]]
"""Takes some games, their places in the batch, and how many may be left running; and says which."""


def best_width(lanes: int) -> int:
    return lanes * _USUAL_WAVES if backend.on_cpu() else lanes


def pays(state: Any, batch: tuple[int, ...]) -> bool:
    if len(batch) != 1 or not batch[0] or not backend.on_cpu():
        return False
    return batch[0] >= _ONE_IN * backend.lanes(state, batch[0])


def in_waves(play: Play, state: Any, games: int) -> Any:
    """The games after `play`, which must be able to go on from wherever it stopped."""
    lanes = backend.lanes(state, games)
    waves = -(-games // lanes)
    room = (waves + -(-waves // _ONE_IN)) * lanes

    def window(tree: Any, wave: Array) -> Any:
        return jax.tree.map(lambda f: lax.dynamic_slice_in_dim(f, wave * lanes, lanes, -1), tree)

    def written(tree: Any, part: Any, wave: Array) -> Any:
        return jax.tree.map(
            lambda f, new: lax.dynamic_update_slice_in_dim(f, new, wave * lanes, -1), tree, part
        )

    def run(carry: tuple[Any, Array, Array, Array]) -> tuple[Any, Array, Array, Array]:
        """`places` says which game each lane holds: first all in turn, and then the stragglers."""
        held, places, used, wave = carry
        index, first_time = window(places, wave), wave < waves
        real = jnp.minimum(index, games - 1)
        part = lax.cond(first_time, lambda: window(held, wave), lambda: take(held, real))
        part, running = play(part, real, jnp.where(first_time, lanes // _ONE_IN, 0))
        running &= index < games
        queue = jnp.where(running, used + jnp.cumsum(running, dtype=jnp.int32) - 1, room)
        places = places.at[queue].set(index, mode="drop")
        return written(held, part, wave), places, used + running.sum(dtype=jnp.int32), wave + 1

    def put_back(wave: Array, whole: Any) -> Any:
        index = window(places, wave)
        return jax.tree.map(
            lambda f, new: f.at[..., index].set(new, mode="drop"), whole, window(held, wave)
        )

    # A board of zeros has no players, so the padding is never played.
    held = jax.tree.map(lambda f: jnp.pad(f, [(0, 0)] * (f.ndim - 1) + [(0, room - games)]), state)
    start = held, jnp.arange(room, dtype=jnp.int32), jnp.int32(waves * lanes), jnp.int32(0)
    held, places, _, last = lax.while_loop(lambda c: c[3] * lanes < c[2], run, start)
    return lax.fori_loop(waves, last, put_back, take(held, slice(games)))
