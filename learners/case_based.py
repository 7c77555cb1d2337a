"""CaT (Aha, Molineaux and Ponsen, 2005): choosing one state's tactic from similar cases.

Axes: `C` places for cases, `F` features, `A` tactics.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32

__all__ = ["Cases", "Constants", "choose", "init", "update"]

_LEAST_DISTANCE = 1e-6


class Constants(NamedTuple):
    neighbours: int = 3
    """The k of the paper."""
    explore: int = 3
    """Its e: the uses of each tactic before cases are consulted."""
    global_share: float = 0.5
    """How much the whole game counts in a performance. Unverified."""


class Cases(NamedTuple):
    """A place without uses is empty."""

    description: Float32[Array, "C F"]
    tactic: Int32[Array, " C"]
    performance: Float32[Array, " C"]
    uses: Int32[Array, " C"]


def init(room: int, features: int) -> Cases:
    counts = jnp.zeros(room, jnp.int32)
    return Cases(jnp.zeros((room, features), jnp.float32), counts, counts * 0.0, counts)


def choose(
    cases: Cases,
    allowed: Bool[Array, " A"],
    description: Float[Array, " F"],
    dice: Float[ArrayLike, ""],
    constants: Constants = Constants(),
) -> Int32[Array, ""]:
    """At first the least used tactic, with ties by `dice`; later the best of the nearest cases."""
    counted = jnp.where(allowed[cases.tactic], cases.uses, 0)
    uses = jnp.zeros(len(allowed), jnp.int32).at[cases.tactic].add(counted)
    rarest = allowed & (uses == jnp.where(allowed, uses, uses.max()).min())
    untried = (jnp.cumsum(rarest) > dice * rarest.sum()).argmax()
    distance = jnp.linalg.norm(cases.description - description, axis=1)
    distance = jnp.maximum(distance, _LEAST_DISTANCE)
    similarity = jnp.where(counted > 0, cases.performance / distance - distance, -jnp.inf)
    similarity, ranked = lax.top_k(similarity, len(similarity))
    kept = (jnp.arange(len(ranked)) < constants.neighbours) & (similarity > -jnp.inf)
    best = ranked[jnp.where(kept, cases.performance[ranked], -jnp.inf).argmax()]
    exploring = (uses.sum() < constants.explore * allowed.sum()) | ~kept.any()
    return jnp.where(exploring, untried, cases.tactic[best])


def update(
    cases: Cases,
    description: Float[Array, " F"],
    tactic: Int[ArrayLike, ""],
    score: Float[ArrayLike, ""],
    local: Float[ArrayLike, ""],
    constants: Constants = Constants(),
) -> tuple[Cases, Bool[Array, ""]]:
    """Averages into the identical case, or adds one. Also says whether there was room for that.

    `score` is the player's share of the game's score, and `local` of the score in this state.
    """
    same = (cases.description == description).all(axis=1) & (cases.tactic == tactic)
    same &= cases.uses > 0
    places = jnp.where(same.any(), same, cases.uses == 0)
    at = jnp.where(places.any(), places.argmax(), len(places))
    performance = constants.global_share * score + (1 - constants.global_share) * local
    uses = cases.uses[at] + 1
    mean = cases.performance[at] + (performance - cases.performance[at]) / uses
    case = description, tactic, mean, uses
    fields = (kept.at[at].set(new, mode="drop") for kept, new in zip(cases, case, strict=True))
    return Cases(*fields), places.any()
