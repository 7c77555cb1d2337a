"""Flat Monte Carlo search, which spends a whole batch of playouts on one position.

Each idle unit is a bandit over its orders. Axes: `U` units, `A` orders, `B` playouts of a round.
"""

import dataclasses
import functools
import math
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float32, Int32

from jaxrts import arguments, backend, noise
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, NO_ORDER, Game, Orders, Player, discounted, flattened, take
from jaxrts.policy import Policy
from jaxrts.search import clock
from jaxrts.search.settings import check_playout

MAX_ROUNDS = 10_000
_DISCOUNT = np.float32(0.99)
_SAME_NOISE = 8
"""So many playouts share their random numbers, and are compared only with one another."""
_STATIC = {"static": True}


class _Bandits(NamedTuple):
    pulls: Float32[Array, "U A"]
    gain: Float32[Array, "U A"]
    """The sum of the advantages of the playouts in which the unit drew the order."""
    square: Float32[Array, ""]
    """The mean square of all advantages."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class MonteCarlo(Policy):
    """A flat search agent. Build one with `monte_carlo`, which describes and checks the fields."""

    costly: ClassVar[bool] = True

    rounds: int | None = dataclasses.field(metadata=_STATIC)
    playout: Policy | None
    playout_cycles: int = dataclasses.field(metadata=_STATIC)
    evaluation: Float32[Array, " F"] | None
    width: int = dataclasses.field(metadata=_STATIC)
    seconds: float | None = dataclasses.field(metadata=_STATIC)

    def act(self, game: Game, state: Any, player: Player, key: noise.Keys) -> Orders:
        batch, tracing = np.shape(game.clock(state)), backend.is_tracing()
        if tracing and self.seconds is not None:
            raise InputError("a search under jit or vmap cannot read the clock: give it rounds")
        games = flattened(state, player, key, batch)

        def decide(index: Any) -> Int32[Array, " U"]:
            return self._decide(game, *take(games, index))

        count = math.prod(batch)
        if tracing:
            order = lax.map(decide, jnp.arange(count))
        else:
            order = np.stack(list(backend.spread(lambda i: np.asarray(decide(i)), range(count))))
        return Orders(order.T.reshape(-1, *batch))

    def _decide(self, game: Game, state: Any, player: Array, words: Array) -> Int32[Array, " U"]:
        blank = np.zeros(game.catalogue(state).cell.shape, np.float32)
        bandits: Any = _Bandits(blank, blank, np.float32(0))  # type: ignore[arg-type]
        policy = self.playout or game.default_policy()
        data: tuple[Any, ...] = jax.device_put(
            (policy, self.playout_cycles, self.evaluation, state, player, words)
        )
        pull: Any = functools.partial(_pull, game, self.width, *data)
        for done, until in clock.slices(self.rounds or MAX_ROUNDS, self.seconds):
            bandits = jax.block_until_ready(pull(bandits, done, until))
        return _best(game, state, player, bandits)


def monte_carlo(
    rounds: int | None = None,
    *,
    playout: Policy | None = None,
    playout_cycles: int = 100,
    evaluation: Any = None,
    width: int = 128,
    seconds: float | None = None,
) -> MonteCarlo:
    """A search without a tree, for one position and little time.

    Args:
        rounds: by default 16, or as many as `seconds` allows.
        playout: plays both sides after the first orders; by default the game's own policy.
        playout_cycles: the length of a playout.
        evaluation: the weights of the game's evaluation.
        width: the playouts of a round, a multiple of 8.
        seconds: the wall-clock budget of each position.
    """
    if rounds is not None or seconds is None:
        rounds = arguments.check_range("rounds", 16 if rounds is None else rounds, 1, MAX_ROUNDS)
    if arguments.check_range("width", width, _SAME_NOISE, 65_536) % _SAME_NOISE:
        raise InputError(f"width is {width}: it must be a multiple of {_SAME_NOISE}")
    arguments.check_seconds(seconds)
    check_playout(playout)
    if evaluation is not None:
        evaluation = arguments.numbers("evaluation", evaluation, 1e9, axes=1)
    if np.ndim(evaluation) > 1 or (playout is not None and playout.population() is not None):
        raise InputError("a flat search has the same parameters in every game")
    cycles = arguments.check_range("playout_cycles", playout_cycles, 0, 1_000_000)
    return MonteCarlo(rounds, playout, cycles, evaluation, int(width), seconds)


@functools.partial(backend.jit, static_argnames="width")
def _pull(
    game: Game,
    width: int,
    policy: Policy,
    cycles: int,
    evaluation: Float32[Array, " F"] | None,
    state: Any,
    player: Int32[Array, ""],
    words: Array,
    bandits: _Bandits,
    done: int,
    until: int,
) -> _Bandits:
    """Plays rounds `done` to `until`."""
    start, legal = game.clock(state), game.legal(state, player)
    games = jax.tree.map(
        lambda field: jnp.repeat(field[..., None], width, axis=-1), game.without_limit(state)
    )
    key = noise.derive(noise.keys_from(jnp.tile(words, (width, 1))), 2 * start + player)
    lane, unit = np.arange(width, dtype=np.int32), np.arange(len(legal), dtype=np.int32)[:, None]

    def play_round(number: Int32[Array, ""], b: _Bandits) -> _Bandits:
        shared = noise.derive(key, number * width + lane // _SAME_NOISE)
        seed = noise.bits(noise.seed(shared, noise.Purpose.SEARCH, game.clock(games)), lane)
        draws = _draw(_weights(b, legal), noise.unit_interval(noise.bits(seed, unit)))
        begun = game.commit(games, player, game.resolve(games, player, draws))
        end = game.playout(game.advance(begun, shared), policy, shared, cycles)
        value = game.evaluate(end, player, evaluation)
        value = discounted(value, _DISCOUNT, game.clock(end) - start).reshape(-1, _SAME_NOISE)
        advantage = lax.optimization_barrier((value - value.mean(axis=1, keepdims=True)).ravel())
        return _Bandits(
            b.pulls.at[unit, draws].add(1),
            b.gain.at[unit, draws].add(jnp.broadcast_to(advantage, draws.shape)),
            b.square + ((advantage**2).mean() - b.square) / (number + 1),
        )

    return lax.fori_loop(done, until, play_round, bandits)


def _weights(b: _Bandits, legal: Bool[Array, "U A"]) -> Float32[Array, "U A"]:
    """Maillard sampling: about the chance that an order is its unit's best."""
    mean = jnp.where(legal, b.gain / jnp.maximum(b.pulls, 1), -jnp.inf)
    gap = jnp.where(legal, mean.max(axis=1, keepdims=True) - mean, 0)
    return jnp.where(legal, jnp.exp(-b.pulls * gap**2 / (4 * b.square + 1e-12)), 0)


def _draw(weights: Float32[Array, "U A"], point: Float32[Array, "U B"]) -> Int32[Array, "U B"]:
    """The last order with any weight that begins at or before the point."""
    ends = jnp.cumsum(weights, axis=1)
    begins = jnp.where(weights > 0, (ends - weights) / ends[:, -1:], jnp.inf)
    begins, point = lax.optimization_barrier((begins, point))
    drawn = jnp.full(point.shape, NO_ORDER, jnp.int32)
    for order in range(weights.shape[1]):
        drawn = jnp.where(begins[:, order, None] <= point, order, drawn)
    return lax.optimization_barrier(drawn)


@backend.jit
def _best(game: Game, state: Any, player: Int32[Array, ""], b: _Bandits) -> Int32[Array, " U"]:
    """Each unit's order with the highest mean, less a standard error."""
    legal, pulls = game.legal(state, player), jnp.maximum(b.pulls, 1)
    bound = jnp.where(legal, b.gain / pulls - jnp.sqrt(b.square / pulls), -jnp.inf)
    draws = jnp.where(legal.any(axis=1), bound.argmax(axis=1).astype(jnp.int32), NO_ORDER)
    return jnp.where(jnp.isnan(b.square), BROKEN, game.resolve(state, player, draws).order)
