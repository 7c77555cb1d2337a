"""MicroRTS-Py's GridNet environment, as pure functions.

Axes: `P` planes, `U` cells, `S` maps. `*rows` is the batch, and in self-play a further axis of the
two players.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32, UInt8

from jaxrts import backend, noise
from jaxrts.errors import InputError
from jaxrts.experiments.agents import Agent, as_policy
from jaxrts.experiments.arena import Arena, MapLike
from jaxrts.game import Ending, Player, check_player, select, take
from jaxrts.games.grid import anywhere, union
from jaxrts.games.microrts import MicroRTS, State
from jaxrts.games.microrts.cycle import jump
from jaxrts.games.microrts.gridnet import actions as lists
from jaxrts.games.microrts.gridnet import planes
from jaxrts.games.microrts.state import acting, spoiled, status
from jaxrts.noise import Keys
from jaxrts.policy import Policy

REWARDS = (
    "WinLoss",
    "ResourceGather",
    "ProduceWorker",
    "ProduceBuilding",
    "Attack",
    "ProduceCombatUnit",
)
REWARD_WEIGHTS = (10, 1, 1, 0.2, 1, 4)
MAX_STEPS = 2000
ANY_MAP = -1
_STATIC = {"static": True}


class EnvState(NamedTuple):
    """The games in progress."""

    games: State
    key: Keys
    seat: Int32[Array, "*batch"]
    """The learner's, unless it is self-play."""
    map: Int32[Array, "*batch"]
    next_map: Int32[Array, "*batch"]
    """Where the games that follow begin: a map's index, or -1 for a random one each time."""


class Info(NamedTuple):
    """About the step's own game, even if another has since begun."""

    raw_rewards: Float32[Array, "*rows 6"]
    """In the order of `REWARDS`."""
    banks: Int32[Array, "*rows 2"]
    """One's own, then the opponent's."""
    final_observation: UInt8[Array, "*rows H W P"]
    truncated: Bool[Array, "*rows"]
    """Whether the cycle limit ended it."""
    cycles: Int32[Array, "*rows"]


class TimeStep(NamedTuple):
    """Where a game is `done`, the `observation` and the `mask` are the next game's."""

    observation: UInt8[Array, "*rows H W P"]
    mask: Bool[Array, "*rows U 78"]
    reward: Float32[Array, "*rows"]
    """NaN if the game has no result, as after a choice out of range."""
    done: Bool[Array, "*rows"]
    info: Info


class _Passing(NamedTuple):
    state: State
    before: State
    """What the opponent chooses on."""
    going: Bool[Array, "*batch"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class GridNet:
    """An environment, and a pytree. Build one with `gridnet`, which describes the fields."""

    game: MicroRTS
    starts: State
    opponent: Policy | None
    reward_weights: Float32[Array, " 6"]
    layout: str = dataclasses.field(metadata=_STATIC)
    skip_busy: bool = dataclasses.field(metadata=_STATIC)

    def reset(
        self, key: Keys, seat: Player = 0, maps: Int[ArrayLike, "*#batch"] = ANY_MAP
    ) -> tuple[EnvState, TimeStep]:
        """A game for each key. `maps` keeps each on one map, by index; -1 draws one each time."""
        check_player(seat)
        count = len(self.starts.time)
        if not isinstance(maps, jax.core.Tracer) and not np.isin(maps, range(-1, count)).all():
            raise InputError(f"maps are numbered from 0 to {count - 1}, or -1 for any, not {maps}")
        return self._reset(noise.keys_from(noise.words_of(key, _batch(key))), seat, maps)

    @backend.jit
    def _reset(self, key: Keys, seat: Player, maps: ArrayLike) -> tuple[EnvState, TimeStep]:
        seat, maps = (jnp.broadcast_to(jnp.int32(value), key.shape) for value in (seat, maps))
        state = self._begin(key, seat, maps)
        nothing = self._rows(state, lambda _: jnp.zeros((*key.shape, len(REWARDS)), jnp.float32))
        return state, self._report(state, state, nothing)

    @backend.jit
    def step(self, state: EnvState, actions: Int[Any, "*rows U 7"]) -> tuple[EnvState, TimeStep]:
        """Gives the orders, lets a cycle pass, and replaces the games that end."""
        games, counts, batch = state.games, [], state.seat.shape
        if self.opponent is None and actions.shape[: len(batch) + 1] != (*batch, 2):
            raise InputError(
                f"in self-play, actions have shape {(*batch, 2, 'H * W', 7)}, not {actions.shape}"
            )
        for row, player in enumerate(self._learners(state)):
            own = actions[..., row, :, :] if self.opponent is None else actions
            seen = planes.view(self.game, games, player, self.layout)
            accepted = lists.accept(self.game.table, games, seen, player, own)
            games, paid = lists.give(self.game.table, games, accepted, state.key)
            counts.append(paid)
        ended = state._replace(games=self._pass_time(state, games))
        result, paid_to = status(ended.games), iter(counts)

        def rewards(player: Player) -> Array:
            won = jnp.where(result.winner == player, 1.0, -1.0)
            won = jnp.where(result.ending == int(Ending.ELIMINATION), won, 0)
            raw = jnp.stack([won, *next(paid_to)], axis=-1).astype(jnp.float32)
            return jnp.where(result.ending[..., None] > int(Ending.LIMIT), jnp.nan, raw)

        def renewed() -> EnvState:
            fresh = self._begin(noise.derive(state.key, 0), state.seat, state.next_map)
            words = (jax.random.key_data(own.key) for own in (ended, fresh))
            key = noise.keys_from(jnp.where(result.running[..., None], *words))
            games, maps = select(result.running, (ended.games, ended.map), (fresh.games, fresh.map))
            return ended._replace(games=games, key=key, map=maps)

        following = lax.cond(result.running.all(), lambda: ended, renewed)
        return following, self._report(following, ended, self._rows(state, rewards))

    def _begin(self, key: Keys, seat: Array, maps: Array) -> EnvState:
        count = len(self.starts.time)
        dice = noise.seed(key, noise.Purpose.MAP, jnp.zeros_like(maps))
        index = jnp.where(maps == ANY_MAP, noise.below(dice, count), maps)
        games = spoiled(take(self.starts, index), (index < 0) | (index >= count))
        return EnvState(games, key, seat, index, maps)

    def _learners(self, state: EnvState) -> tuple[Player, ...]:
        return (0, 1) if self.opponent is None else (state.seat,)

    def _rows(self, state: EnvState, of: Callable[[Player], Array]) -> Array:
        values = list(map(of, self._learners(state)))
        return jnp.stack(values, axis=state.seat.ndim) if self.opponent is None else values[0]

    def _pass_time(self, state: EnvState, issued: State) -> State:
        """The opponent's orders and a cycle; if `skip_busy`, again until a learner can act."""
        game, key, rival = self.game, state.key, 1 - state.seat

        def answered(p: _Passing) -> State:
            if self.opponent is None:
                return p.state
            seen = game.observe(p.before, rival) if "fog" in self.layout else p.before
            return game.issue(p.state, rival, self.opponent.act(game, seen, rival, key), key)

        def once(p: _Passing) -> _Passing:
            if self.opponent is not None and self.opponent.costly:
                games = lax.cond(anywhere(acting(p.before, rival)), answered, lambda p: p.state, p)
            else:
                games = answered(p)
            until = games.limit if self.skip_busy else games.time + 1
            games = jump(game.table, games, key, status(games).running, until)
            games = select(p.going, games, p.state)
            asked = [union(acting(games, player)) for player in self._learners(state)]
            return _Passing(games, games, status(games).running & ~jnp.stack(asked).any(axis=0))

        first = _Passing(issued, state.games, jnp.ones(rival.shape, bool))
        if not self.skip_busy:
            return once(first).state
        return lax.while_loop(lambda p: p.going.any(), once, first).state

    def _report(self, now: EnvState, ended: EnvState, raw: Array) -> TimeStep:
        rows = jnp.broadcast_to(jnp.arange(2), (*now.seat.shape, 2))

        def shown(function: Callable[..., Array], state: EnvState) -> Array:
            if self.opponent is not None:
                return function(self.game, state.games, now.seat, self.layout)
            # Both players' views as one batch, so that the large result is written once.
            twice = jax.tree.map(lambda f: jnp.repeat(f[..., None], 2, axis=-1), state.games)
            games = jax.tree.map(lambda f: f.reshape(*f.shape[: -rows.ndim], -1), twice)
            both = function(self.game, lax.optimization_barrier(games), rows.ravel(), self.layout)
            return both.reshape(*rows.shape, *both.shape[1:])

        def for_rows(value: Array) -> Array:
            return self._rows(now, lambda _: value)

        def banks(player: Player) -> Array:
            bank = ended.games.bank
            return jnp.moveaxis(jnp.where(jnp.asarray(player) == 0, bank, bank[::-1]), 0, -1)

        result, seen = status(ended.games), shown(planes.observation, now)
        info = Info(
            raw,
            self._rows(now, banks),
            lax.cond(result.running.all(), lambda: seen, lambda: shown(planes.observation, ended)),
            for_rows(result.ending == int(Ending.LIMIT)),
            for_rows(ended.games.time),
        )
        reward = sum(raw[..., i] * self.reward_weights[i] for i in range(len(REWARDS)))
        mask = shown(planes.action_mask, now)
        return TimeStep(seen, mask, jnp.asarray(reward), for_rows(~result.running), info)


def _batch(key: Keys) -> tuple[int, ...]:
    return jax.random.key_data(key).shape[:-1]


def gridnet(
    maps: Arena | MapLike | Iterable[MapLike],
    opponent: Agent | None = None,
    *,
    layout: str = "plain",
    reward_weights: Float[ArrayLike, " 6"] | tuple[float, ...] = REWARD_WEIGHTS,
    skip_busy: bool = False,
) -> GridNet:
    """The GridNet environment.

    Args:
        maps: the pool, all of one size. An `Arena` also sets the unit table, and the cycle limit,
            which is otherwise 2,000.
        opponent: any agent, or None for self-play. A policy may have parameters for each game.
        layout: `plain`, `fog`, `terrain` or `terrain_fog`. The opponent plays under the same fog.
        reward_weights: for the `REWARDS`.
        skip_busy: whether a step lasts until a learner has an idle unit, rather than one cycle.
    """
    arena = maps if isinstance(maps, Arena) else Arena(maps, max_cycles=MAX_STEPS)
    for name, position in zip(arena.names, arena.maps, strict=True):
        if not {0, 1} <= {unit.owner for unit in position.units}:
            raise InputError(f"the map {name} is over before it starts: each player needs a unit")
    try:
        weights: Any = np.asarray(reward_weights, np.float32)
    except (TypeError, ValueError):
        weights = np.zeros(0)
    if weights.shape != (len(REWARDS),) or not np.isfinite(weights).all():
        raise InputError(f"there are six finite reward weights, for {', '.join(REWARDS)}")
    if opponent is not None and not isinstance(opponent, Policy):
        opponent = as_policy(opponent)
    layout = planes.check_layout(layout)
    return jax.device_put(GridNet(arena.game, arena.starts(), opponent, weights, layout, skip_busy))
