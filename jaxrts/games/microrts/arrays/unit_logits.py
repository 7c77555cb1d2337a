"""A `UnitLogits` on arrays: the acting units' views, and draws in the kernel's arithmetic.

Axes: `K` units of each game, `B` games.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32, UInt8

from jaxrts.compute import backend, noise
from jaxrts.game import BROKEN, NO_ORDER
from jaxrts.games.grid import barrier, cell_numbers
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays.linear import mantissas
from jaxrts.games.microrts.features import FRACTION_BITS, TO_BASE_2
from jaxrts.games.microrts.orders import flat
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.unit_views import FEATURE_ROWS, LEAST_POWER, MOST_LOAD, ROWS, Rows

_UNITS_AT_ONCE = 8


def logits(
    state: State,
    legal: Bool[Array, "U A B"],
    radius: int,
    features_at: Callable[[Int32[Array, "K B"]], UInt8[Array, "K A F B"]] | None,
    evaluate: Callable[[Rows], Float32[Array, "n A"]],
) -> Float32[Array, "U A B"]:
    """Evaluates the units that have a choice, a few of each game at a time, until none is left."""
    cells, orders, games = legal.shape
    if not games:
        return jnp.zeros(legal.shape, jnp.float32)
    choosing = legal.sum(axis=1, dtype=jnp.int32) > 1
    place = jnp.where(choosing, jnp.cumsum(choosing, axis=0, dtype=jnp.int32) - 1, -1)
    padded, last = _padded(state, radius), place.max()

    def block(places: Int32[Array, " K"]) -> Float32[Array, "K A B"]:
        found = place == places[:, None, None]
        units, real = found.argmax(axis=1).astype(jnp.int32), found.any(axis=1).ravel()
        rows = _rows(state, padded, radius, units, features_at(units) if features_at else None)
        # A spare row repeats a real one, since the function may give NaN for any other.
        source = jnp.where(real, jnp.arange(real.size), real.argmax())
        return _by_rows(evaluate, rows, source).reshape(len(places), games, orders).swapaxes(1, 2)

    def if_needed(places: Int32[Array, " K"]) -> Float32[Array, "K A B"]:
        nothing = jnp.zeros((len(places), orders, games), jnp.float32)
        return lax.cond(places[0] <= last, block, lambda _: nothing, places)

    places = np.arange(cells + -cells % _UNITS_AT_ONCE, dtype=np.int32).reshape(-1, _UNITS_AT_ONCE)
    listed = lax.map(jax.checkpoint(if_needed), places).reshape(-1, orders, games)
    return jnp.where(choosing[:, None], jnp.take_along_axis(listed, place.clip(0)[:, None], 0), 0)


def _by_rows(
    evaluate: Callable[[Rows], Float32[Array, "n A"]], rows: Rows, source: Int32[Array, " n"]
) -> Float32[Array, "n A"]:
    size = ROWS if backend.on_cpu() else len(source)
    parts = jnp.pad(source, (0, -len(source) % size), mode="edge").reshape(-1, size)
    found = lax.map(lambda own: evaluate(jax.tree.map(lambda field: field[own], rows)), parts)
    return found.reshape(parts.size, -1)[: len(source)]


def _padded(state: State, radius: int) -> Array:
    """The fields of `Rows.around`, `[4, H + 2 * radius, W + 2 * radius, B]`, among walls."""
    fields = state.piece, state.hp, jnp.minimum(state.load, MOST_LOAD), state.order
    margins = (radius, radius), (radius, radius), (0, 0)
    return jnp.stack(
        [
            jnp.pad(field.astype(jnp.int16), margins, constant_values=outside)
            for field, outside in zip(fields, (codes.WALL, 0, 0, codes.IDLE), strict=True)
        ]
    )


def _rows(
    state: State, padded: Array, radius: int, units: Int32[Array, "K B"], features: Array | None
) -> Rows:
    y, x = jnp.divmod(units.ravel(), state.piece.shape[1])
    game, side = jnp.arange(units.size) % units.shape[1], np.arange(2 * radius + 1)
    around = padded[
        :, y[:, None, None] + side[:, None], x[:, None, None] + side, game[:, None, None]
    ]
    player = (state.piece[y, x, game] >= codes.PLAYER_1).astype(jnp.int32)
    bank = jnp.stack([state.bank[player, game], state.bank[1 - player, game]], axis=1)
    if features is None:
        return Rows(around.swapaxes(0, 1), bank, jnp.zeros((units.size, FEATURE_ROWS, 0), np.uint8))
    order = np.arange(features.shape[1])
    row = np.where(order < codes.FAR_ATTACK, order & 3, FEATURE_ROWS - 1)
    most = jnp.stack([features[:, row == own].max(axis=1) for own in range(FEATURE_ROWS)], axis=1)
    return Rows(around.swapaxes(0, 1), bank, jnp.moveaxis(most, 3, 1).reshape(-1, *most.shape[1:3]))


def draw(
    state: State,
    logits: Float32[Array, "U A *batch"],
    legal: Bool[Array, "U A *batch"],
    listing: Int32[np.ndarray, " A"],
    key: noise.Keys,
) -> Int32[Array, "U *batch"]:
    """An order for each unit that has any, or `BROKEN`. Shares are integers, so sums are exact."""
    logits, legal = lax.stop_gradient(logits)[:, listing], legal[:, listing]
    top = barrier(jnp.where(legal, logits, -jnp.inf).max(axis=1, keepdims=True))
    gap = barrier(jnp.where(top == -jnp.inf, 0, logits - top))
    fixed = jnp.maximum(gap * TO_BASE_2, LEAST_POWER << FRACTION_BITS).astype(jnp.int32)
    shares = jnp.where(legal, (1 << 23) + mantissas(fixed) >> -(fixed >> FRACTION_BITS), 0)
    ends = jnp.cumsum(barrier(shares), axis=1)
    seed = noise.seed(key, noise.Purpose.DRAW, state.time)
    dice = noise.unit_interval(noise.bits(seed, flat(cell_numbers(state.piece.shape))))
    total = ends[:, -1]
    point = jnp.minimum((barrier(dice) * total.astype(jnp.float32)).astype(jnp.int32), total - 1)
    order = jnp.asarray(listing)[(ends <= point[:, None]).sum(axis=1)]
    order = jnp.where((legal & ~(logits < jnp.inf)).any(axis=1), BROKEN, order)
    return jnp.where(legal.any(axis=1), order, NO_ORDER)
