"""What simulation balancing learns from: positions of random games, valued by deep searches.

Axes: `S` positions, `L` lanes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxrts import backend, cluster, files
from jaxrts.arguments import MAX_SEED, check_range, check_seed
from jaxrts.errors import InputError
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.store import Run, optional_run
from jaxrts.game import join, select, take
from jaxrts.games.microrts import STUDY_MAPS, MicroRTS, State, Weights, random
from jaxrts.games.microrts.state import NOTES
from jaxrts.learners.balancing import Examples
from jaxrts.noise import Keys, keys_from
from jaxrts.runner import game_keys
from jaxrts.search import MCTS, budget, mcts

STATES = 1000
ITERATIONS = 1500
PER_GAME = 5
MIN_STATES, MAX_STATES = 40, 100_000

_ONE_GAME_IN = 4
"""Is held out."""
_SEARCH_BYTES = 2 << 30
_STORED = tuple(name for name in State._fields if name != "notes")
"""Random takes no notes."""


class TrainingSet(NamedTuple):
    """No game has positions in both parts."""

    training: Examples
    held_out: Examples
    settings: dict[str, Any]


def training_set(
    arena: Arena | None = None,
    *,
    states: int = STATES,
    iterations: int = ITERATIONS,
    seed: int = 0,
    out: files.PathLike | None = None,
    progress: bool = False,
) -> TrainingSet:
    """Five positions from each game of Random against Random, with the root values of searches.

    The maps default to the study's, and are walled out to one size. The folder `out` keeps the
    set, so the same call resumes it or only reads it.
    """
    arena = (arena or Arena(STUDY_MAPS)).one_size()
    states = check_states(states)
    seed, agent = check_seed(seed), mcts(iterations)
    settings = {"states": states, "iterations": iterations, "seed": seed, **arena.config()}
    with optional_run(out, "training-set", lambda: settings) as run:
        examples = _build(arena, agent, states, seed, run, progress)
    game = np.arange(states) // PER_GAME
    # The diagonal spreads the held-out games over the maps, however many those are.
    held = (game // len(arena.maps) + game % len(arena.maps)) % _ONE_GAME_IN == 1
    return TrainingSet(take(examples, ~held), take(examples, held), settings)


def check_states(states: int) -> int:
    return check_range("states", states, MIN_STATES, MAX_STATES)


def _build(
    arena: Arena, agent: MCTS, states: int, seed: int, run: Run | None, shown: bool
) -> Examples:
    parts = [_restored(chunk) for chunk in run.read_chunks("examples")] if run else []
    done, iterations = sum(len(part.value) for part in parts), agent.most_iterations
    starts, lanes = arena.starts(), backend.lanes(take(arena.starts(), 0))
    each = budget.tree_bytes(budget.first_room(arena.game, starts, iterations, None), starts, False)
    step = cluster.shares() * backend.workers() * max(min(lanes, _SEARCH_BYTES // each), 1)
    with progress_bar(states * iterations, "iterations", shown, done * iterations) as report:
        for first in range(done, states, step):
            numbers = np.arange(first, min(first + step, states))
            batches = np.split(numbers, range(lanes, len(numbers), lanes))
            found = [_positions(arena, np.resize(own, lanes), seed) for own in batches]
            state, player = take(join(found), slice(len(numbers)))
            keys = game_keys(seed, MAX_SEED - numbers)  # The games count from 0.
            parts.append(
                Examples(state, player, _values(arena.game, agent, state, player, keys, report))
            )
            if run:
                arrays = {name: getattr(state, name) for name in _STORED}
                arrays |= {"player": player, "value": parts[-1].value}
                run.append_chunk("examples", run.chunk_count("examples"), arrays)
    return join(parts)


def _values(
    game: MicroRTS,
    agent: MCTS,
    state: State,
    player: Any,
    keys: Keys,
    report: Callable[[int], object],
) -> Any:
    """The root values, from searches that the processes share."""
    if cluster.shares() == 1:
        return agent.search(game, state, player, keys, children=False, progress=report).value
    given = jax.device_get((state, player, jax.random.key_data(keys).T))
    parts = cluster.in_parts(_search, len(player), lambda own: (game, agent, *take(given, own)))
    report(len(player) * agent.most_iterations)
    return np.concatenate(parts)


def _search(game: MicroRTS, agent: MCTS, state: State, player: Any, words: Any) -> Any:
    return agent.search(game, state, player, keys_from(words.T), children=False).value


def _restored(chunk: dict[str, Any]) -> Examples:
    if missing := {*_STORED, "player", "value"} - chunk.keys():
        raise InputError(f"the stored training set lacks {', '.join(sorted(missing))}")
    notes: Any = np.zeros((2, NOTES, len(chunk["value"])), np.int32)
    state = State(**{name: chunk[name] for name in _STORED}, notes=notes)
    return Examples(state, chunk["player"], chunk["value"])


def _positions(arena: Arena, numbers: Int32[Any, " L"], seed: int) -> tuple[State, Any]:
    """Each from a uniform moment of its game, with a player who can act there."""
    game = numbers // PER_GAME
    start, keys = take(arena.starts(), game % len(arena.maps)), game_keys(seed, game)
    last, _ = _decision_by(arena.game, start, random(), keys, start.limit)
    words = np.asarray(jax.random.key_data(game_keys(seed, MAX_SEED // 2 - numbers)))
    moment = (words[:, 0] % (np.asarray(last.time) + 1)).astype(np.int32)
    state, can_act = jax.device_get(_decision_by(arena.game, start, random(), keys, moment))
    if not can_act.any(axis=0).all():
        raise InputError("a map is over before it starts: each player needs a unit")
    return state, np.where(can_act.all(axis=0), words[:, 1] % 2, can_act[1]).astype(np.int32)


@backend.jit
def _decision_by(
    game: MicroRTS, state: State, policy: Weights, keys: Keys, time: Int32[Any, " L"]
) -> tuple[State, Bool[Array, "2 L"]]:
    """The last position up to `time` at which somebody can act, and who can."""

    def can_act(state: State) -> Bool[Array, "2 L"]:
        return jnp.stack([game.acting(state, player).any(axis=0) for player in (0, 1)])

    def going(carry: tuple[State, State]) -> Bool[Array, ""]:
        return (game.status(carry[0]).running & (carry[0].time < time)).any()

    def turn(carry: tuple[State, State]) -> tuple[State, State]:
        now = game.turn(carry[0], policy, policy, keys)
        return now, select(can_act(now).any(axis=0) & (now.time <= time), now, carry[1])

    kept = lax.while_loop(going, turn, (state, state))[1]
    return kept, can_act(kept)
