"""Games in which the tactic of each stage is chosen on entering it, by the host.

Axes: `N` games, `n` of them, `V` visits to stages, `G` genes, `K` unit types.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, Int32, UInt32

from jaxrts.compute import backend
from jaxrts.compute.noise import keys_from
from jaxrts.game import join, kernel_of, select, take
from jaxrts.games.microrts.game import MicroRTS
from jaxrts.games.microrts.policies.plans import unit_counts
from jaxrts.games.microrts.policies.plans.agent import entered, follow
from jaxrts.games.microrts.policies.plans.lattice import GENES
from jaxrts.games.microrts.policies.plans.unit_counts import UnitCounts
from jaxrts.games.microrts.policies.scripts.behaviours import Side
from jaxrts.games.microrts.state import State
from jaxrts.policy import Policy
from jaxrts.runner.matchups import Outcomes, check_results

Choose = Callable[[Int[np.ndarray, " n"], Int[np.ndarray, " n"], Int[np.ndarray, "8 n"]], Any]
"""From games, their stages and their descriptions, to tactics of shape `[G, n]`."""

_TURNS = 48
_CPU_LANES = 32
"""Games of plans differ much in length and in units, so narrow batches waste the least."""


class Visits(NamedTuple):
    """Each visit of a game to a stage, with the units at its entry and exit, in the order asked."""

    game: Int[np.ndarray, " V"]
    stage: Int[np.ndarray, " V"]
    entry: UnitCounts
    exit: UnitCounts


class StagedGames(NamedTuple):
    outcomes: Outcomes
    start: UnitCounts
    end: UnitCounts
    visits: Visits


class _Games(NamedTuple):
    state: State
    seat: Int32[Any, " n"]
    key_data: UInt32[Any, "2 n"]
    stage: Int32[Any, " n"]
    tactic: Int32[Any, "G n"]
    asking: Bool[Any, " n"]
    """Whether it stands at the start of a stage, without a tactic."""
    made: Int32[Any, "2 K n"]


def play(
    game: MicroRTS,
    starts: State,
    opponent: Policy,
    seat: Int[np.ndarray, " N"],
    key_data: UInt32[np.ndarray, "N 2"],
    choose: Choose,
) -> StagedGames:
    """Plays one game from each start, and calls `choose` for a tactic whenever one enters a stage.

    A learner may change between calls, so the result depends on the rounds in which games ask.
    With a plan's own tactics, each is the game that the plan plays.
    """
    count = len(seat)
    lanes = _CPU_LANES if backend.on_cpu() else backend.fitted(backend.lanes(starts, count), count)
    kernel = kernel_of(game)
    some_turns = _advance_in_kernel if kernel and kernel.can_play(opponent) else _advance
    stage, tactic = np.zeros(count, np.int32), np.zeros((GENES, count), np.int32)
    made = np.zeros((2, 6, count), np.int32)
    games = _Games(starts, seat.astype(np.int32), key_data.T, stage, tactic, stage == 0, made)
    games = jax.tree.map(np.array, games)
    outcomes, living = Outcomes.blank(count), made.copy()

    def advance(index: Int[np.ndarray, " n"]) -> None:
        padded = np.resize(index, lanes)
        result = jax.device_get(some_turns(game, take(games, padded), opponent.take(padded)))
        moved, status, living[..., index] = take(result, slice(len(index)))
        for kept, new in zip(jax.tree.leaves(games), jax.tree.leaves(moved), strict=True):
            kept[..., index] = new
        outcomes.put(index, Outcomes(status.winner, status.ending, moved.state.time, moved.seat))

    def advance_all(index: Int[np.ndarray, " n"]) -> None:
        index = index[np.argsort(living[..., index].sum(axis=(0, 1)), kind="stable")]
        list(backend.spread(advance, np.split(index, range(lanes, len(index), lanes))[::-1]))

    advance_all(np.arange(count))
    games.made[:] = living
    now = UnitCounts(games.made, living)
    start, entry = (jax.tree.map(np.copy, now) for _ in range(2))
    asked = [(stage[:0], stage[:0], take(start, stage[:0]))]
    while (running := np.flatnonzero(outcomes.ending == 0)).size:
        if (index := running[games.asking[running]]).size:
            here = take(now, index)
            description = unit_counts.describe(take(entry, index), here)
            games.tactic[:, index] = choose(index, games.stage[index], description)
            games.asking[index] = False
            entry.made[..., index], entry.living[..., index] = here
            asked.append((index, games.stage[index], here))
        advance_all(running)
    check_results(np.arange(count), outcomes, [opponent])
    return StagedGames(outcomes, start, now, _visits(*join(asked), now))


def _visits(game: Any, stage: Any, entry: UnitCounts, end: UnitCounts) -> Visits:
    """A stage is left when its game enters the next, or ends."""
    order = np.argsort(game, kind="stable")
    following = len(game) + game
    again = game[order[:-1]] == game[order[1:]]
    following[order[:-1][again]] = order[1:][again]
    return Visits(game, stage, entry, take(join([entry, end]), following))


def _advance_in_kernel(
    game: MicroRTS, games: _Games, opponent: Policy
) -> tuple[_Games, Any, Array]:
    """`_advance`, in one call of the kernel."""
    key, turns = keys_from(games.key_data.T), np.where(games.asking, 0, _TURNS)
    own = games.state, games.stage, games.tactic
    found = kernel_of(game).follow(*own, opponent, key, games.seat, turns)
    stage, (born, living), state = jax.device_get(found)
    asking = games.asking | (stage != games.stage)
    games = games._replace(state=state, stage=stage, asking=asking, made=games.made + born)
    return games, game.status(state), living


@backend.jit
def _advance(game: MicroRTS, games: _Games, opponent: Policy) -> tuple[_Games, Any, Array]:
    """Some turns of the games that are not asking; their status, and the units alive."""
    key, seat = keys_from(games.key_data.T), games.seat

    def placed(g: _Games) -> _Games:
        stage = entered(g.stage, g.tactic, Side(g.state, seat))
        return g._replace(stage=stage, asking=g.asking | (stage != g.stage))

    def turn(carry: tuple[Array, _Games]) -> tuple[Array, _Games]:
        turns, g = carry
        own = follow(g.stage, g.tactic, game, Side(g.state, seat))
        state = game.step(g.state, (own, opponent.act(game, g.state, 1 - seat, key)), key, seat)
        state = select(g.asking, g.state, state)
        born = lax.cond(
            (state.last_age > g.state.last_age).any(),
            lambda: unit_counts.census(state, seat, state.age > g.state.last_age),
            lambda: jnp.zeros_like(g.made),
        )
        return turns + 1, placed(g._replace(state=state, made=g.made + born))

    def goes_on(carry: tuple[Array, _Games]) -> Bool[Array, ""]:
        turns, g = carry
        return (turns < _TURNS) & (game.status(g.state).running & ~g.asking).any()

    _, games = lax.while_loop(goes_on, turn, (jnp.int32(0), placed(games)))
    return games, game.status(games.state), unit_counts.census(games.state, seat)
