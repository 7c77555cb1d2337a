"""The policy that executes a build plan. Axes: `S` stages, `G` genes."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int, Int32

from jaxrts.compute import backend, loops
from jaxrts.compute.noise import Keys
from jaxrts.errors import InputError
from jaxrts.game import Orders, Player, check_player, kernel_of
from jaxrts.games.grid import union
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.policies.plans import lattice
from jaxrts.games.microrts.policies.plans.lattice import (
    ATTACKS,
    BUILD,
    GENES,
    SIZES,
    STAGES,
    WORKERS,
)
from jaxrts.games.microrts.policies.scripts.behaviours import Number, Side
from jaxrts.games.microrts.policies.scripts.executor import Aims, count, pursue
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import MOBILE, Kind
from jaxrts.io import arguments
from jaxrts.policy import Policy

Tactic = Int32[Array, "G *batch"]
_GUARD = 0.5
_STAGE_NOTE = 2


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Plan(Policy):
    """A policy with a tactic for each building state. Build one with `plan` or `parse_plan`."""

    plays = "microrts"

    genes: Int32[Array, "S G *#batch"]

    def act(self, game: Any, state: State, player: Player, key: Keys) -> Orders:
        """Gives the orders of the tactic for the player's building state."""
        check_player(player)
        if self.genes.shape[2:] not in ((), state.time.shape):
            raise InputError(
                f"plans for a batch of {self.genes.shape[2:]} cannot play {state.time.shape} games"
            )
        if kernel := kernel_of(game):
            return kernel.act(state, self, player, key)
        return _act(self.genes, game, state, player)

    def population(self) -> int | None:
        """How many games there are plans for, or None if all games share one."""
        return self.genes.shape[-1] if self.genes.ndim > 2 else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        """The plans of the games `index`, `[n]`, of its population."""
        table = self.genes.reshape(len(STAGES), GENES, -1)
        return type(self)(table[..., index if self.population() else 0 * index])


def plan(genes: Int[ArrayLike, "S G *#batch"]) -> Plan:
    """Makes a policy from a build plan's table of genes.

    Args:
        genes: `[20, 10]`, or `[20, 10, *batch]` for a plan in each game. A row is the tactic of one
            building state: the harvesters; the size of the force of Workers, Light, Heavy and
            Ranged; whether each force attacks; and what to build next.

    Returns:
        The policy.
    """
    problem, traced = (
        "a plan's genes must be a table of numbers",
        isinstance(genes, jax.core.Tracer),
    )
    array: Any = genes if traced else arguments.floats(genes, problem)
    what = f"a plan has {len(STAGES)} rows of {GENES} genes"
    arguments.check_shape(what, array, (len(STAGES), GENES, ...))
    if isinstance(array, np.ndarray):
        rows = array.reshape(len(STAGES), GENES, -1)
        sound = (rows >= 0) & (rows <= lattice.highest()[..., None]) & (rows == np.floor(rows))
        build = np.where(sound[:, BUILD], rows[:, BUILD], 0).astype(int)
        sound[:, BUILD] &= np.take_along_axis(lattice.successors(), build, axis=1) >= 0
        for stage, gene, game in np.argwhere(~sound)[:1]:
            raise InputError(
                f"gene {gene} of {STAGES[stage]} cannot be {rows[stage, gene, game]:g}"
            )
        array = array.copy()
        array[:, ATTACKS] *= array[:, SIZES] > 0
    return Plan(array.astype(np.int32))


def entered(stage: Number, tactic: Tactic, side: Side) -> Number:
    """The stage after any building that has been finished. Losing one does not undo it."""
    bases, barracks, line = lattice.parts(stage)
    line = jnp.where(barracks == 0, jnp.maximum(tactic[BUILD] - lattice.BARRACKS, 0), line)
    bases = jnp.clip(count(side.own(Kind.BASE)), bases, lattice.MOST_BASES)
    barracks = jnp.clip(count(side.own(Kind.BARRACKS)), barracks, lattice.MOST_BARRACKS)
    return lattice.stage_of(bases, barracks, line)


def follow(stage: Number, tactic: Tactic, game: Any, side: Side) -> Orders:
    """The orders of one tactic: fill the forces, then build, and go on training in proportion."""
    if kernel := kernel_of(game):
        return kernel.act_on_tactic(side.state, stage, tactic, side.player)
    state, harvesters, sizes = side.state, tactic[WORKERS], tactic[SIZES]
    living = jnp.stack([count(side.own(kind)) for kind in MOBILE])
    living = living.at[0].add(-harvesters)
    ready = (living >= sizes).all(axis=0)
    building = union(side.own(Kind.WORKER) & codes.is_produce(state.order))
    repeating = ready & (building | (tactic[BUILD] == lattice.NOTHING))
    wanted = (living < sizes) | repeating & (sizes > 0)
    need = jnp.where(wanted[1:], living[1:] / jnp.maximum(sizes[1:], 1), jnp.inf)
    bases, barracks, _ = lattice.parts(stage)
    # A type that the tactic does not name attacks: it is left from an earlier stage.
    attacking = (sizes == 0) | (tactic[ATTACKS] > 0) & (living >= sizes)
    aims = Aims(
        workers=jnp.where(wanted[0], jnp.inf, harvesters),
        harvesters=harvesters,
        bases=bases + (ready & (tactic[BUILD] == lattice.BASE)),
        barracks=barracks + (ready & (tactic[BUILD] >= lattice.BARRACKS)),
        army=jnp.where(wanted[1:].any(axis=0), int(Kind.LIGHT) + need.argmin(axis=0), 0),
        guards=tuple(jnp.where(attacking, jnp.inf, _GUARD)),
    )
    aims = loops.barrier(jax.tree.map(jnp.float32, aims))
    return pursue(aims, game, state, side.player, stage)


@backend.jit
def _act(genes: Int32[Array, "S G *#batch"], game: Any, state: State, player: Player) -> Orders:
    def tactic(stage: Number) -> Tactic:
        if genes.ndim == 2:
            return jnp.moveaxis(genes[stage], -1, 0)
        return jnp.take_along_axis(genes, stage[None, None], axis=0, mode="clip")[0]

    side, before = Side(state, player), codes.of_player(state.notes, player)[_STAGE_NOTE]
    stage = entered(before, tactic(before), side)
    return follow(stage, tactic(stage), game, side)
