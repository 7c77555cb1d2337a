"""Lists a node's arms, which are the legal orders of its units, when it is first searched."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32

from jaxrts.compute import backend, loops
from jaxrts.compute.backend import item, with_item
from jaxrts.game import Catalogue, Game
from jaxrts.policy import DrawingPolicy
from jaxrts.search.siblings import Index
from jaxrts.search.tree import Capacity, Fault, Tree, write


class _ArmList(NamedTuple):
    choice: Int32[Array, " width"]
    logit: Float32[Array, " width"]
    arms: Index
    units: Index
    fault: Index


def open_nodes(
    game: Game,
    capacity: Capacity,
    tree: Tree,
    node: Int32[Array, " B"],
    where: Bool[Array, " B"],
    state: Any,
    player: Int32[Array, " B"],
    prior: DrawingPolicy | None,
) -> Tree:
    """Lists the arms of each lane's `node`, whose game is `state`, in the lanes marked `where`."""
    logits = None if prior is None else prior.logits(game, state, player)
    claims, catalogue = game.claims(state, player), game.catalogue(state)
    acting, legal, logits, taken = loops.barrier(
        ((game.acting(state, player) & where).T, game.legal(state, player), logits, claims.taken)
    )
    found = backend.each_lane(
        lambda lane: _list_arms(capacity, catalogue, lane, acting, legal, logits, taken), len(node)
    )
    arms, nodes = tree.arms, tree.nodes
    full = arms.used + found.arms > capacity.arms - capacity.width - capacity.orders
    fault = found.fault | jnp.where(full, int(Fault.ARMS), 0)
    count = jnp.where(fault == 0, found.arms, 0)

    def append(field: Array, values: Array) -> Array:
        return jax.vmap(lambda row, new, start: lax.dynamic_update_slice(row, new, (start,)))(
            field, values, arms.used
        )

    opened = jnp.where(where, node, -1)
    return tree._replace(
        arms=arms._replace(
            choice=append(arms.choice, found.choice),
            logit=None if arms.logit is None else append(arms.logit, found.logit),
            used=arms.used + count,
        ),
        nodes=nodes._replace(
            first_arm=write(nodes.first_arm, opened, arms.used),
            arm_count=write(nodes.arm_count, opened, count),
            funds=write(nodes.funds, opened, claims.funds),
        ),
        fault=tree.fault | fault,
    )


def _list_arms(
    capacity: Capacity,
    catalogue: Catalogue,
    lane: Index,
    acting: Bool[Array, "B U"],
    legal: Bool[Array, "U A B"],
    logits: Float32[Array, "#U A B"] | None,
    taken: Bool[Array, "C B"],
) -> _ArmList:
    """Lists one lane's arms, unit by unit, in the catalogue's order."""
    units, orders, _ = legal.shape
    waiting = jnp.where(item(acting, lane), np.arange(units, dtype=np.int32), units)

    def after(numbers: Array, last: Index, end: int) -> Index:
        return jnp.where(numbers > last, numbers, end).min()

    def add_unit(carry: tuple[_ArmList, Index]) -> tuple[_ArmList, Index]:
        before, unit = carry
        row = lax.dynamic_slice(legal, (unit, np.int32(0), lane), (1, orders, 1)).reshape(orders)
        places = jnp.where(row, np.argsort(catalogue.listing).astype(np.int32), orders)

        def add_arm(carry: tuple[_ArmList, Index]) -> tuple[_ArmList, Index]:
            found, place = carry
            order = item(jnp.asarray(catalogue.listing), place)
            choice, cell = unit * orders + order, item(jnp.asarray(catalogue.cell), unit, order)
            blocked = (cell >= 0) & item(taken, cell, lane)
            found = found._replace(
                choice=with_item(found.choice, found.arms, jnp.where(blocked, ~choice, choice))
            )
            if logits is not None:
                logit = item(logits, jnp.minimum(unit, len(logits) - 1), order, lane)
                found = found._replace(
                    logit=with_item(found.logit, found.arms, logit),
                    fault=found.fault | jnp.where(logit < jnp.inf, 0, int(Fault.NAN)),
                )
            return found._replace(arms=found.arms + 1), after(places, place, orders)

        found, _ = loops.while_any(lambda c: c[1] < orders, add_arm, (before, places.min()), 16)
        crowded = jnp.where(found.arms - before.arms > capacity.orders, int(Fault.ORDERS), 0)
        found = found._replace(units=found.units + 1, fault=found.fault | crowded)
        return found, after(waiting, unit, units)

    zero = jnp.int32(0)
    logit = jnp.zeros(0 if logits is None else capacity.width, jnp.float32)
    empty = _ArmList(jnp.zeros(capacity.width, jnp.int32), logit, zero, zero, zero)
    found, _ = loops.while_any(lambda c: c[1] < units, add_unit, (empty, waiting.min()), 8)
    crowded = (found.units > capacity.units) | (found.arms > capacity.width)
    return found._replace(fault=found.fault | jnp.where(crowded, int(Fault.UNITS), 0))
