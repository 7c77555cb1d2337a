"""What an acting unit sees, as `UnitLogits` gives it to a user's function.

Axes: `n` units, `S` the side of the square around each, `F` features.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float32, Int16, Int32, UInt8

from jaxrts.games.microrts import codes
from jaxrts.games.microrts.units import PRODUCTS, Kind

ROWS = 256
"""How many units a CPU evaluates at once. With one shape, a unit's logits round alike anywhere."""
MAX_RADIUS = 7
FIELDS = 4
FEATURE_ROWS = 5
MOST_LOAD = 2**15 - 1
LEAST_POWER = -25
"""An order that weighs 2 to this power of its unit's best is never drawn."""


class UnitView(NamedTuple):
    """What one acting unit sees. It is at the centre of each `[S, S]` array, `S = 2 * radius + 1`.

    Attributes:
        kind: `[S, S]`, the `Kind` on each cell, or -1.
        side: `[S, S]`, 1 at its player's units, -1 at the opponent's, and otherwise 0.
        wall: `[S, S]`, true at walls and off the board.
        hp: `[S, S]`, hit points.
        load: `[S, S]`, what a unit carries, or what is left of minerals, up to 32,767.
        order: `[S, S]`, the code of the order in progress, or -1.
        bank: `[2]`, its player's resources, and then the opponent's.
        features: `[5, F]`, or None unless the policy asks for them. Rows 0 to 3 hold the greatest
            value of each `Feature` among its legal orders up, right, down and left, and row 4 that
            among NONE and attacks from afar.
    """

    kind: Int32[Array, "S S"]
    side: Int32[Array, "S S"]
    wall: Bool[Array, "S S"]
    hp: Int32[Array, "S S"]
    load: Int32[Array, "S S"]
    order: Int32[Array, "S S"]
    bank: Int32[Array, " 2"]
    features: Float32[Array, "5 F"] | None

    def vector(self) -> Float32[Array, " 5*S*S+8+5*F"]:
        """Returns an input for a network, of length `5 * S * S + 8`, and 300 more with features.

        For each cell it has whether that is free or minerals, its side, its hit points over 10, and
        whether it is a building; then the unit's type, whether it is loaded, and the bank over 10.
        """
        centre = (len(self.kind) // 2,) * 2
        planes = [
            (self.kind < 0) & ~self.wall,
            self.kind == int(Kind.RESOURCE),
            self.side,
            self.hp / 10,
            (self.kind == int(Kind.BASE)) | (self.kind == int(Kind.BARRACKS)),
        ]
        own = [
            self.kind[centre] == np.array(PRODUCTS, np.int32),
            self.load[centre] > 0,
            self.bank[0] / 10,
        ]
        parts = [*planes, *own, *([] if self.features is None else [self.features])]
        return jnp.concatenate([jnp.ravel(part).astype(jnp.float32) for part in parts])


class Rows(NamedTuple):
    """The views of `n` units as the engines write them."""

    around: Int16[Array, "n 4 S S"]
    """The fields `piece`, `hp`, `load` and `order` of `State`."""
    bank: Int32[Array, "n 2"]
    features: UInt8[Array, "n 5 F"]
    """Of size 0 if they are not wanted."""


def view_of(row: Rows) -> UnitView:
    """Decodes one unit's row."""
    piece, hp, load, order = row.around.astype(jnp.int32)
    kind, owner, radius = codes.kind_of(piece), piece & codes.OWNED, len(piece) // 2
    return UnitView(
        jnp.where(kind < codes.EMPTY, kind, -1),
        (owner != 0) * jnp.where(owner == owner[radius, radius], jnp.int32(1), jnp.int32(-1)),
        piece == codes.WALL,
        hp,
        load,
        jnp.where(order == codes.IDLE, -1, order),
        row.bank,
        row.features.astype(jnp.float32) if row.features.size else None,
    )
