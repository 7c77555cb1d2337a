"""Playing a `UnitLogits` on the kernel: a loop that takes turns between it and the function."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float32, Int32, UInt8

from jaxrts.compute import noise
from jaxrts.compute.calls import Operation, call_in_xla
from jaxrts.compute.noise import Keys
from jaxrts.compute.parameters import added, zeroed
from jaxrts.game import Orders, Player
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.features import Feature
from jaxrts.games.microrts.kernel.host import encoding
from jaxrts.games.microrts.kernel.host.methods import Table, clipped_cycles, on_kernel
from jaxrts.games.microrts.kernel.interface import QUEUE_BYTES, UNIT_ROUNDS, Job
from jaxrts.games.microrts.policies.unit_logits import UnitLogits
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.unit_views import FEATURE_ROWS, FIELDS, ROWS, Rows
from jaxrts.games.microrts.units import UnitTable

_ROOM_BYTES, _ROOM_BYTES_PER_CELL = 1024, 40
"""Enough for a playout on a full board. Only what is touched takes memory."""


class _Round(NamedTuple):
    """The kernel's outputs. It changes those from `memory` on in place."""

    asked: Int32[Array, ""]
    around: Array
    bank: Array
    features: Array
    residuals: Float32[Array, "n A"]
    memory: UInt8[Array, " bytes"]
    problems: UInt8[Array, " games"]
    found: Array
    played: Array
    state: State | None


def act(table: UnitTable, state: State, policy: UnitLogits, player: Player, key: Keys) -> Orders:
    last, _ = _run(table, Job.ACT, state, policy, key, 1, player=player)
    return Orders(last.found)


def playout(
    table: UnitTable, state: State, policy: UnitLogits, key: Keys, cycles: ArrayLike
) -> State:
    return _run(table, Job.PLAYOUT, state, policy, key, cycles)[0].state


def values(
    table: UnitTable,
    state: State,
    policy: UnitLogits,
    player: Player,
    key: Keys,
    cycles: ArrayLike,
    playouts: int,
) -> tuple[Float32[Array, "*batch playouts"], Int32[Array, "*batch playouts"]]:
    last, _ = _run(table, Job.VALUES, state, policy, key, cycles, player=player, each=playouts)
    return last.found, last.played


def gradient(
    table: UnitTable, state: State, policy: UnitLogits, key: Keys, cycles: ArrayLike, factors: Array
) -> UnitLogits:
    """`playout_gradient`; or, with a further axis of factors, that of the playouts of `values`."""
    each = np.shape(factors)[-1] if np.ndim(factors) > state.time.ndim else 0
    return _run(table, Job.GRADIENT, state, policy, key, cycles, factors=factors, each=each)[1]


def _run(table: UnitTable, job: Job, state: State, *given: Any, **options: Any) -> Any:
    return _compiled(table, state, *given, job=job, orders=codes.order_count(table), **options)


def _rounds(
    table: Table,
    state: State,
    policy: UnitLogits,
    key: Keys,
    cycles: ArrayLike,
    *,
    job: Job,
    orders: int,
    player: Player = 0,
    factors: Array | None = None,
    each: int = 0,
) -> Any:
    """The problems; and the last round's results with, for a gradient, its sum."""
    games, batch = encoding.encode_games(table, state), np.shape(state.piece)[2:]
    cells, side = math.prod(state.piece.shape[:2]), 2 * policy.radius + 1
    playouts = (*batch, each) if each else batch
    room = _ROOM_BYTES + _ROOM_BYTES_PER_CELL * cells
    inputs = [
        np.array([policy.radius, each, room], np.int32),
        noise.key_data_of(key, batch),
        jnp.broadcast_to(player, batch).astype(jnp.int32),
        jnp.broadcast_to(clipped_cycles(cycles), batch).astype(jnp.int32),
        jnp.zeros(0) if factors is None else jnp.broadcast_to(factors, playouts).astype(np.float32),
    ]
    written = [
        ((), np.int32),
        ((ROWS, FIELDS, side, side), np.int16),
        ((ROWS, 2), np.int32),
        ((ROWS, FEATURE_ROWS, len(Feature) if policy.features else 0), np.uint8),
        ((ROWS if job == Job.GRADIENT else 0, orders), np.float32),
    ]
    results = playouts if job == Job.VALUES else (0,)
    kept = [
        ((QUEUE_BYTES + room * min(math.prod(playouts), ROWS),), np.uint8),
        ((math.prod(batch),), np.uint8),
        ((cells, *batch), np.int32) if job == Job.ACT else (results, np.float32),
        (results, np.int32),
    ]

    def next_round(logits: Array, last: _Round | None) -> _Round:
        carried = [] if last is None else list(last[len(written) : -1])
        own = [*games[:2], *last.state] if last and last.state else games
        given = [*inputs, logits, *carried, *own]
        updated = [len(inputs) + 1 + i for i in range(len(carried))]
        updated += range(len(given) - len(state), len(given)) if job == Job.PLAYOUT else []
        outputs = written if carried else written + kept
        found = call_in_xla(Operation(UNIT_ROUNDS, job), given, outputs, updated)
        *arrays, fields = *found[: len(written + kept)], found[len(written + kept) :]
        return _Round._make([*arrays, State(*fields) if fields else None])

    def answer(carry: tuple[_Round, Any]) -> tuple[_Round, Any]:
        last, total = carry
        rows = Rows(last.around, last.bank, last.features)
        if job != Job.GRADIENT:
            return next_round(policy._of_rows(rows, orders), last), total
        logits, back = jax.vjp(lambda policy: policy._of_rows(rows, orders), policy)
        following = next_round(logits, last)
        return following, added(total, back(following.residuals)[0])

    start = next_round(jnp.zeros(0), None), zeroed(policy) if job == Job.GRADIENT else None
    last, total = lax.while_loop(lambda carry: carry[0].asked > 0, answer, start)
    return last.problems, (last._replace(memory=None), total)  # type: ignore[arg-type]


_compiled = on_kernel(_rounds, "job", "orders", "each")
