"""Inputs for users' own models: the features of orders as arrays, and what each order means."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int, Int32, UInt8

from jaxrts.compute import backend
from jaxrts.errors import InputError
from jaxrts.game import Player, check_player, kernel_of
from jaxrts.games.directions import STEPS
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays import features
from jaxrts.games.microrts.game import MicroRTS
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import Verb


class OrderTable(NamedTuple):
    """What each of the `A` order codes means. Index a field with orders to decode them.

    Attributes:
        verb: `[A]`, the `Verb`.
        direction: `[A]`, 0 to 3 for up, right, down and left; -1 for NONE and for attacks on cells
            that are not adjacent.
        product: `[A]`, the `Kind` that a PRODUCE makes; otherwise -1.
        target: `[A, 2]`, the x and y of the cell that the order aims at, less the unit's.
    """

    verb: Int32[np.ndarray, " A"]
    direction: Int32[np.ndarray, " A"]
    product: Int32[np.ndarray, " A"]
    target: Int32[np.ndarray, "A 2"]


def order_table(game: MicroRTS) -> OrderTable:
    """Tables that decode an order into its verb, direction, product and target.

    Args:
        game: its unit table decides `A`, which is 65 unless an attack range is above 3.

    Returns:
        NumPy arrays. Under `jit`, index them as `jnp.asarray(table.verb)[orders]`.

    Examples:
        >>> table = order_table(MicroRTS())
        >>> Verb(table.verb[13]).name, int(table.product[13]), table.target[13].tolist()
        ('PRODUCE', 3, [1, 0])
    """
    order = np.arange(codes.order_count(game.table))
    verb, is_adjacent = codes.ALL_VERBS[order], order < codes.FAR_ATTACK
    target = [
        STEPS[own & 3] if own < codes.ATTACK else codes.ATTACKS.get(own, (0, 0)) for own in order
    ]
    direction = np.where(is_adjacent, order & 3, -1)
    product = np.where(verb == Verb.PRODUCE, order >> 2, -1)
    return OrderTable(*(np.array(own, np.int32) for own in (verb, direction, product, target)))


def order_features(
    game: MicroRTS, state: State, player: Player, units: Int[ArrayLike, "K *batch"] | None = None
) -> UInt8[Array, "K A F *batch"]:
    """The features that `linear` weighs, for each legal order of the player's idle units.

    Args:
        game: the rules. On the kernel, the cost follows `K` and the number of units, not the area.
        state: games of any batch shape.
        player: 0 or 1, for all games or for each.
        units: `[K, *batch]`, the cells `y * W + x` to describe in each game, with -1 as padding. By
            default all `U` cells, which takes 3,900 bytes for each.

    Returns:
        `[K, A, F, *batch]`, whole numbers from 0 to 8, with `F` in the order of `Feature`. All are
        0 for an order that is not legal, and a legal one has 1 for its verb.

    Examples:
        >>> game = MicroRTS()
        >>> order_features(game, game.start("basesWorkers8x8A"), 0, [9, -1]).shape
        (2, 65, 60)
    """
    check_player(player)
    (height, width), batch = np.shape(state.piece)[:2], np.shape(state.piece)[2:]
    if units is None:
        cells = np.arange(height * width, dtype=np.int32).reshape(-1, *[1] * len(batch))
        units = np.broadcast_to(cells, (len(cells), *batch))
    chosen = _checked(units, height * width, batch)
    if kernel := kernel_of(game):
        return kernel.features(state, player, chosen)
    return _on_arrays(game, state, player, chosen)


def _checked(units: ArrayLike, cells: int, batch: tuple[int, ...]) -> Int32[Array, "K *batch"]:
    traced = isinstance(units, jax.core.Tracer)
    array = jnp.asarray(units) if traced else np.asarray(units)
    if array.ndim == 0 or array.shape[1:] != batch or not np.issubdtype(array.dtype, np.integer):
        raise InputError(
            f"units are integers of shape (K, {', '.join(map(str, batch))}), "
            f"not {array.dtype} of shape {array.shape}"
        )
    if not traced and (bad := (array < -1) | (array >= cells)).any():
        raise InputError(f"a unit's cell is {array[bad][0]}: the range is -1 to {cells - 1}")
    return array.astype(np.int32)  # type: ignore[return-value]


@backend.jit
def _on_arrays(game: MicroRTS, state: State, player: Player, units: Array) -> Array:
    return features.of_units(game.table, state, game.legal(state, player), units)
