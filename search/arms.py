"""Opening a node: listing the legal orders of its units as arms."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32

from jaxrts import backend
from jaxrts.backend import item, with_item
from jaxrts.game import Catalogue, Game
from jaxrts.policy import DrawingPolicy
from jaxrts.search.siblings import Index
from jaxrts.search.tree import Room, Tree, Trouble, write


class _List(NamedTuple):
    choice: Int32[Array, " width"]
    logit: Float32[Array, " width"]
    arms: Index
    units: Index
    trouble: Index


def open_nodes(
    game: Game,
    room: Room,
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
    acting, legal, logits, taken = lax.optimization_barrier(
        ((game.acting(state, player) & where).T, game.legal(state, player), logits, claims.taken)
    )
    found = backend.each_lane(
        lambda lane: _list_arms(room, catalogue, lane, acting, legal, logits, taken), len(node)
    )
    arms, nodes = tree.arms, tree.nodes
    full = arms.used + found.arms > room.arms - room.width - room.orders
    trouble = found.trouble | jnp.where(full, int(Trouble.ARMS), 0)
    count = jnp.where(trouble == 0, found.arms, 0)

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
        trouble=tree.trouble | trouble,
    )


def _list_arms(
    room: Room,
    catalogue: Catalogue,
    lane: Index,
    acting: Bool[Array, "B U"],
    legal: Bool[Array, "U A B"],
    logits: Float32[Array, "#U A B"] | None,
    taken: Bool[Array, "C B"],
) -> _List:
    units, orders, _ = legal.shape
    waiting = jnp.where(item(acting, lane), np.arange(units, dtype=np.int32), units)

    def after(numbers: Array, last: Index, end: int) -> Index:
        return jnp.where(numbers > last, numbers, end).min()

    def add_unit(carry: tuple[_List, Index]) -> tuple[_List, Index]:
        before, unit = carry
        row = lax.dynamic_slice(legal, (unit, 0, lane), (1, orders, 1)).reshape(orders)
        places = jnp.where(row, np.argsort(catalogue.listing).astype(np.int32), orders)

        def add_arm(carry: tuple[_List, Index]) -> tuple[_List, Index]:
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
                    trouble=found.trouble | jnp.where(logit < jnp.inf, 0, int(Trouble.NAN)),
                )
            return found._replace(arms=found.arms + 1), after(places, place, orders)

        found, _ = lax.while_loop(lambda c: c[1] < orders, add_arm, (before, places.min()))
        crowded = jnp.where(found.arms - before.arms > room.orders, int(Trouble.ORDERS), 0)
        found = found._replace(units=found.units + 1, trouble=found.trouble | crowded)
        return found, after(waiting, unit, units)

    zero = jnp.int32(0)
    logit = jnp.zeros(0 if logits is None else room.width, jnp.float32)
    empty = _List(jnp.zeros(room.width, jnp.int32), logit, zero, zero, zero)
    found, _ = lax.while_loop(lambda c: c[1] < units, add_unit, (empty, waiting.min()))
    crowded = (found.units > room.units) | (found.arms > room.width)
    return found._replace(trouble=found.trouble | jnp.where(crowded, int(Trouble.UNITS), 0))
