"""A combat model as the leaf evaluator of a microRTS search. Axis: `B` games."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32, Int32

from jaxrts.combat.armies import Armies, Model, Parameters, over_types, per_type
from jaxrts.combat.decreased import decreased
from jaxrts.combat.rosters import Roster, microrts_roster
from jaxrts.errors import InputError
from jaxrts.games.grid import barrier, total
from jaxrts.games.microrts import State, codes
from jaxrts.games.microrts.arrays.evaluate import WEIGHTS
from jaxrts.games.microrts.state import player_totals
from jaxrts.games.microrts.units import MAX_AMOUNT, MOBILE, PRODUCTS
from jaxrts.search import Value


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _CombatValue(Value):
    """`function` is the model, and `params` its parameters, the costs and the horizon."""

    def __call__(self, state: State, player: Int32[Array, " B"]) -> Float32[Array, " B"]:
        model: Any = self.function
        p, cost, horizon = self.params
        pieces = [bit | int(kind) for bit in (codes.PLAYER_0, codes.PLAYER_1) for kind in PRODUCTS]
        marks = jnp.stack([state.piece == piece for piece in pieces], axis=2)
        hp = jnp.where(marks, state.hp[:, :, None], 0)
        sums = total(barrier(marks.astype(jnp.uint8)), 1), total(barrier(hp), MAX_AMOUNT)
        count, health = (own.reshape(2, len(PRODUCTS), -1).astype(jnp.float32) for own in sums)
        fighters = slice(-len(MOBILE), None)
        armies = Armies(count[:, fighters], (health / jnp.maximum(count, 1))[:, fighters])
        left = count.at[:, fighters].set(model(p, armies, horizon).survivors.astype(jnp.float32))
        loads = player_totals(state.piece, state.load, MAX_AMOUNT)
        units = over_types((count + left) / 2 * per_type(cost, count))
        score = WEIGHTS[0] * state.bank + WEIGHTS[1] * loads + WEIGHTS[2] * units
        return codes.of_player(score - score[::-1], player) / jnp.maximum(score.sum(axis=0), 1)


def leaf_value(
    model: Model = decreased,
    parameters: Parameters | None = None,
    roster: Roster | None = None,
    horizon: float = np.inf,
) -> Value:
    """Makes a leaf evaluator from a combat model, for `mcts(value=..., playout_cycles=0)`.

    All units fight, wherever they stand. The value is the stock evaluation, in which a unit that
    the model expects to die is worth half.

    Args:
        model: `sustained`, `decreased` or `lanchester`.
        parameters: The model's parameters. By default, the roster's.
        roster: microRTS's units. By default, those of the first stock table.
        horizon: The most frames that the fight may last.

    Returns:
        A `Value`, from states and players `[B]` to values `[B]` between -1 and 1.
    """
    roster = roster or microrts_roster()
    if roster.table is None:
        raise InputError("a search plays microRTS, and these units are StarCraft's")
    cost = np.array([roster.table[kind].cost for kind in PRODUCTS], np.float32)
    return _CombatValue(model, (parameters or roster.parameters, cost, np.float32(horizon)))  # type: ignore[arg-type]
