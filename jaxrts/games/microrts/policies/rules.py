"""Users' own scripted agents, written for one game as a list of rules."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int, Int32

from jaxrts.compute import backend
from jaxrts.compute.noise import Keys
from jaxrts.compute.parameters import register_with_params
from jaxrts.errors import InputError
from jaxrts.game import NO_ORDER, Orders, Player, check_player
from jaxrts.games.directions import STEPS
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import PRODUCTS, Kind
from jaxrts.policy import Policy, name_of, over_batch

Cells = Bool[Array, "H W"]
Rule = Int32[Array, "H W"]
"""An order for some cells, and `NO_ORDER` for the others."""

_FAR = 2**24
_DETOUR = 4
"""A path counts a cell with a mobile unit as this many steps, since the unit may leave."""


@dataclasses.dataclass(frozen=True)
class PlayerView:
    """One game as a `RuleAgent`'s player sees it.

    A group of units or cells is a mask `[H, W]`: combine groups with `&`, `|` and `~`, and count
    one with `sum()`. The methods named after orders each make a rule, `[H, W]`, which has that
    order for those of the `units` that can carry it out now.

    Attributes:
        state: the whole game, with no batch axis.
        player: 0 or 1.
        legal: `[H, W, A]`, the legal orders of the player's idle units.
        claimed: `[H, W]`, the cells that moves and productions in progress will fill.
    """

    state: State
    player: Int32[Array, ""]
    legal: Bool[Array, "H W A"]
    claimed: Cells

    @property
    def bank(self) -> Int32[Array, ""]:
        """The player's resources."""
        return self.state.bank[self.player]

    @property
    def minerals(self) -> Cells:
        """The piles of minerals."""
        return self.state.kind == int(Kind.RESOURCE)

    @property
    def loaded(self) -> Cells:
        """The Workers, of either player, that carry resources."""
        return (self.state.kind == int(Kind.WORKER)) & (self.state.load > 0)

    def own(self, *kinds: Kind) -> Cells:
        """Returns the player's units of these kinds, or all of them."""
        return self._of(self.player, kinds)

    def enemy(self, *kinds: Kind) -> Cells:
        """Returns the opponent's units of these kinds, or all of them."""
        return self._of(1 - self.player, kinds)

    def oldest(self, units: Cells, count: Int[ArrayLike, ""] = 1) -> Cells:
        """Returns the `count` oldest of the units."""
        ages = jnp.where(self._cells(units), self.state.age.astype(jnp.int32), _FAR)

        def following(_: Array, age: Array) -> Array:
            return jnp.where(ages > age, ages, _FAR).min()

        turns = jnp.minimum(jnp.asarray(count), units.sum()).astype(jnp.int32)
        return ages <= lax.fori_loop(jnp.int32(0), turns, following, jnp.int32(0))

    def distance(self, targets: Cells) -> Int32[Array, "H W"]:
        """Returns the steps from each cell to the nearest target, or 2 ** 24 with no way there.

        A path goes around walls, minerals and buildings, and counts a mobile unit as 4 steps.
        """
        piece, targets = self.state.piece, self._cells(targets)
        cost = jnp.where(codes.is_mobile(piece), jnp.int32(_DETOUR), jnp.int32(_FAR))
        cost = jnp.where(targets | (piece == codes.EMPTY), 1, cost)

        def spread(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            steps = jnp.minimum(carry[0], _at(carry[0] + cost, STEPS, _FAR).min(axis=-1))
            return steps, (steps != carry[0]).any()

        start = jnp.where(targets, jnp.int32(0), jnp.int32(_FAR)), jnp.bool_(True)
        return lax.while_loop(lambda carry: carry[1], spread, start)[0]

    def walk_toward(self, units: Cells, targets: Cells) -> Rule:
        """Makes a rule: a step on a shortest path to the nearest target, until next to it."""
        steps = self.distance(targets)
        after = _at(steps, STEPS, _FAR)
        return self._best(units, codes.MOVE, self._free() & (after < steps[..., None]), after)

    def walk_away(self, units: Cells, targets: Cells) -> Rule:
        """Makes a rule: a step that lengthens the path to the nearest target."""
        steps = self.distance(targets)
        after = _at(steps, STEPS, _FAR)
        return self._best(units, codes.MOVE, self._free() & (after > steps[..., None]), -after)

    def attack(self, units: Cells, targets: Cells | None = None) -> Rule:
        """Makes a rule: strike the enemy in range, of `targets` if given, with least hit points."""
        orders = [order for order in codes.ATTACKS if order < self.legal.shape[-1]]
        offsets = [codes.ATTACKS[order] for order in orders]
        allowed = _at(self.enemy() if targets is None else self._cells(targets), offsets, False)
        return self._best(units, orders, allowed, _at(self.state.hp, offsets, 0))

    def harvest(self, units: Cells) -> Rule:
        """Makes a rule: Workers without a load take one from adjacent minerals."""
        return self._best(units, codes.HARVEST)

    def return_load(self, units: Cells) -> Rule:
        """Makes a rule: Workers with a load give it to an adjacent Base."""
        return self._best(units, codes.RETURN)

    def produce(self, units: Cells, kind: Kind) -> Rule:
        """Makes a rule: produce that kind, if the bank covers it, on the least enclosed cell."""
        if not isinstance(kind, jax.Array) and kind not in PRODUCTS:
            raise InputError(f"{kind!r} is not a Kind that can be produced")
        enclosed = _at(self.state.piece != codes.EMPTY, STEPS, True).sum(axis=-1, dtype=jnp.int32)
        return self._best(units, 4 * kind, self._free(), _at(enclosed, STEPS, 0))

    def wait(self, units: Cells) -> Rule:
        """Makes a rule: do nothing for 10 cycles."""
        return self._best(units, [codes.NONE])

    def _of(self, player: Array, kinds: Sequence[Kind]) -> Cells:
        wanted = jnp.isin(self.state.kind, jnp.asarray(kinds or PRODUCTS, jnp.int8))
        return wanted & (self.state.owner == player)

    def _free(self) -> Bool[Array, "H W 4"]:
        return ~_at(self.claimed, STEPS, True)

    def _cells(self, given: Any) -> Cells:
        if jnp.shape(given) != self.claimed.shape or jnp.result_type(given) != np.bool_:
            raise InputError(
                f"units are a boolean mask of shape {self.claimed.shape}, such as "
                f"own(Kind.WORKER), not {jnp.result_type(given)} of shape {jnp.shape(given)}"
            )
        return given

    def _best(self, units: Cells, orders: Any, allowed: Any = True, cost: Any = 0) -> Rule:
        """Each unit's cheapest legal and allowed order: of a list, or of the four from a code."""
        orders = jnp.int32(orders if isinstance(orders, list) else orders + np.arange(4))
        possible = self.legal[..., orders] & allowed & self._cells(units)[..., None]
        best = jnp.where(possible, jnp.int32(cost), 2 * _FAR).argmin(axis=-1)
        return jnp.where(possible.any(axis=-1), orders[best], NO_ORDER)


def _at(plane: Array, offsets: Sequence[tuple[int, int]], outside: Any) -> Array:
    """At each cell, on a new last axis, the values of the cells at these offsets from it."""
    (height, width), margin = plane.shape, int(np.abs(offsets).max())
    padded = jnp.pad(plane, margin, constant_values=outside)
    return jnp.stack([padded[margin + y :, margin + x :][:height, :width] for x, y in offsets], -1)


@register_with_params
@dataclasses.dataclass(frozen=True)
class RuleAgent(Policy):
    """A scripted agent of your own. Each idle unit follows the first rule that has an order for it.

    A unit with no rule waits for 10 cycles, and so does the younger of two whose orders clash.

    Attributes:
        function: `function(params, view)` gets a `PlayerView` of one game, and returns a list of
            its rules. JAX traces it, so make a rule conditional with `units & condition`, not `if`.
        params: any pytree. Changing its numbers compiles nothing.

    Examples:
        >>> from jaxrts.games.microrts import MicroRTS, decode_orders, parse_map
        >>> def charge(params, view):
        ...     return [view.attack(view.own()), view.walk_toward(view.own(), view.enemy())]
        >>> game = MicroRTS()
        >>> state = game.start(parse_map("L0 . . W1"))
        >>> [order] = decode_orders(state, RuleAgent(charge).act(game, state, 0, jax.random.key(0)))
        >>> order.verb.name, order.direction
        ('MOVE', 1)
    """

    plays = "microrts"

    function: Callable[[Any, PlayerView], Sequence[Rule]]
    params: Any = None

    def act(self, game: Any, state: State, player: Player, key: Keys) -> Orders:
        """Gives each of the player's idle units its order."""
        check_player(player)
        return _act(self, game, state, player)

    def _orders(self, view: PlayerView) -> Int32[Array, " U"]:
        rules, shape = self.function(self.params, view), view.claimed.shape
        if not isinstance(rules, list | tuple) or not all(_is_rule(own, shape) for own in rules):
            raise InputError(
                f"{name_of(self.function)} must return a list of rules, such as "
                f"[view.attack(view.own())], each of integers of shape {shape}"
            )
        order, last = view.wait(view.own()), view.legal.shape[-1] - 1
        for rule in reversed(rules):
            known = jnp.clip(rule, 0, last).astype(jnp.int32)
            is_legal = jnp.take_along_axis(view.legal, known[..., None], -1)[..., 0]
            order = jnp.where(is_legal & (rule == known), known, order)
        return order.ravel()


def _is_rule(rule: Any, shape: tuple[int, ...]) -> bool:
    return getattr(rule, "shape", None) == shape and jnp.issubdtype(rule.dtype, jnp.integer)


@backend.jit
def _act(agent: RuleAgent, game: Any, state: State, player: Player) -> Orders:
    def of_one(agent: RuleAgent, seen: Any, player: Array) -> Array:
        state, legal, claimed = seen
        board = state.piece.shape
        view = PlayerView(state, player, legal.reshape(*board, -1), claimed.reshape(board))
        return agent._orders(view)

    player = jnp.broadcast_to(jnp.int32(player), state.time.shape)
    seen = state, game.legal(state, player), game.claims(state, player).taken
    draws = over_batch(of_one, player.ndim, shared_first=True)(agent, seen, player)
    return game.resolve(state, player, draws)
