"""Naive sampling: a combinatorial bandit over vectors of small integers (Ontañón, 2013).

One local bandit per variable proposes vectors, and one global bandit ranks those pulled so far.

Axes: V variables, A values of the widest variable, C rows of the global table, K pulls at once.

Examples:
    >>> state, key = init([2, 3], capacity=6), jax.random.key(0)
    >>> for _ in range(20):
    ...     vectors = sample(state, key, count=4)
    ...     state = update(state, vectors, rewards=vectors.sum(axis=1))
    >>> best(state).tolist()
    [1, 2]
"""

import enum
import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32, PRNGKeyArray

from jaxrts.compute import draws
from jaxrts.errors import InputError
from jaxrts.io import arguments

MAX_PULLS = 2**22
"""Beyond this many pulls, one more reward hardly moves a float32 mean."""


class Epsilons(NamedTuple):
    """The three probabilities of a NaiveMCTS node. Changing them never recompiles."""

    epsilon_0: Float[ArrayLike, ""] = 0.4
    """Of exploring with the local bandits rather than exploiting the global one."""
    epsilon_l: Float[ArrayLike, ""] = 0.3
    """Of a local bandit drawing a uniform value rather than its best."""
    epsilon_g: Float[ArrayLike, ""] = 0.0
    """Of the global bandit drawing any vector pulled before rather than its best."""


DEFAULT_EPSILONS = Epsilons()


class Fault(enum.IntEnum):
    """Why a state can no longer be trusted."""

    NONE = 0
    CAPACITY = 1
    PULLS = 2
    VECTOR = 3
    REWARD = 4
    SCORE = 5
    ORDER = 6


_CAUSES = {
    Fault.CAPACITY: "more distinct vectors were pulled than its capacity",
    Fault.PULLS: f"it was pulled more than {MAX_PULLS:,} times",
    Fault.VECTOR: "a vector has a value outside its variable's range",
    Fault.REWARD: "a reward is NaN or infinite",
    Fault.SCORE: "a score is not between 0 and 1",
    Fault.ORDER: "a batch was told twice or out of order",
}


class Arms(NamedTuple):
    """How often each arm was pulled, and its mean reward."""

    pulls: Int32[Array, "*arms"]
    means: Float32[Array, "*arms"]


class Bandit(NamedTuple):
    """The state of a naive-sampling bandit."""

    sizes: Int32[Array, " V"]
    local: Arms
    """[V, A]: one arm per value of each variable."""
    table: Arms
    """[C]: one arm per column of `vectors`."""
    vectors: Int32[Array, "V C"]
    """The distinct vectors in order of first pull, then -1."""
    distinct: Int32[Array, ""]
    pulls: Int32[Array, ""]
    worst: Float32[Array, ""]
    """The lowest reward seen."""
    fault: Int32[Array, ""]
    """The first `Fault` met."""


def init(sizes: Sequence[int], capacity: int) -> Bandit:
    """Makes a bandit that has not been pulled.

    Args:
        sizes: variable `v` takes the values from 0 to `sizes[v] - 1`.
        capacity: how many distinct vectors it can hold. The number of pulls always suffices.

    Returns:
        The bandit.
    """
    if len(sizes) == 0:
        raise InputError("a bandit needs at least one variable")
    for size in sizes:
        check_count("the number of values of a variable", size)
    check_count("capacity", capacity)

    def arms(*shape: int) -> Arms:
        return Arms(jnp.zeros(shape, jnp.int32), jnp.zeros(shape, jnp.float32))

    return Bandit(
        sizes=jnp.asarray(sizes, jnp.int32),
        local=arms(len(sizes), max(sizes)),
        table=arms(capacity),
        vectors=jnp.full((len(sizes), capacity), -1, jnp.int32),
        distinct=jnp.int32(0),
        pulls=jnp.int32(0),
        worst=jnp.float32(jnp.finfo(jnp.float32).max),
        fault=jnp.int32(Fault.NONE),
    )


def sample(
    state: Bandit, key: PRNGKeyArray, count: int = 1, epsilons: Epsilons = DEFAULT_EPSILONS
) -> Int32[Array, "K V"]:
    """Draws the next vectors to pull.

    Each draw counts the earlier draws of the call as having returned the worst reward seen, so a
    vector with one lucky reward does not take the whole batch. The first is plain naive sampling.

    Args:
        state: the bandit.
        key: one key, which can serve a whole run, since the pull's number is folded into it.
        count: how many to draw, `K`.
        epsilons: the chances of exploring.

    Returns:
        `[K, V]`.
    """
    check_count("count", count)
    return _sample(check(state), key, count, check_epsilons(epsilons))


def update(
    state: Bandit,
    vectors: Int[ArrayLike, "K V"],
    rewards: Float[ArrayLike, " K"],
    where: Bool[ArrayLike, " K"] | None = None,
) -> Bandit:
    """Records the rewards of pulled vectors, in order.

    Args:
        state: the bandit.
        vectors: `[K, V]`.
        rewards: `[K]`.
        where: `[K]`, which pulls to record; by default all.

    Returns:
        The new bandit.
    """
    vectors, rewards = jnp.asarray(vectors), jnp.asarray(rewards, jnp.float32)
    where = jnp.ones(rewards.shape, bool) if where is None else jnp.asarray(where, bool)
    arguments.check_shape("the rewards", rewards, (None,))
    arguments.check_shape("a vector for each reward", vectors, (len(rewards), *state.sizes.shape))
    arguments.check_shape("a `where` for each reward", where, rewards.shape)
    if not jnp.issubdtype(vectors.dtype, jnp.integer):
        raise InputError(f"vectors must be integers, not {vectors.dtype}")
    return check(_update(state, vectors.astype(jnp.int32), rewards, where))


def best(state: Bandit) -> Int32[Array, " V"]:
    """Returns the most pulled vector, `[V]`: the first pulled on ties, and -1 before any pull."""
    return unless_faulty(check(state), state.vectors[:, jnp.argmax(state.table.pulls)])


def check(state: Bandit) -> Bandit:
    """Return `state`, or raise `InputError` if it, or any of a batch of states, has a fault.

    Traced code cannot raise: there the fault stays in the state, and `sample` and `best` give -1.
    """
    if not isinstance(state.fault, jax.core.Tracer) and (fault := np.asarray(state.fault).max()):
        raise InputError(f"the bandit cannot go on: {_CAUSES[Fault(fault)]}")
    return state


def check_count(name: str, count: int) -> None:
    """Refuse anything but a whole number from 1 to `MAX_PULLS`."""
    arguments.check_range(name, count, 1, MAX_PULLS)


def check_epsilons(epsilons: Epsilons) -> Epsilons:
    """`epsilons` as float32 scalars, refusing any that is known not to be a probability."""

    def probability(name: str, value: Float[ArrayLike, ""]) -> Float32[ArrayLike, ""]:
        if isinstance(value, jax.core.Tracer):
            return jnp.asarray(value, jnp.float32)
        number = np.asarray(value, np.float32)
        if number.ndim or not 0 <= number <= 1:
            raise InputError(f"{name} must be one number between 0 and 1, not {value}")
        return number

    return Epsilons(*map(probability, Epsilons._fields, epsilons))


def flag(state: Bandit, fault: Fault, condition: Bool[Array, ""]) -> Bandit:
    """Record `fault` if `condition` holds and the state has none yet."""
    first = condition & (state.fault == Fault.NONE)
    return state._replace(fault=jnp.where(first, jnp.int32(fault), state.fault))


def unless_faulty(state: Bandit, values: Int32[Array, "*shape"]) -> Int32[Array, "*shape"]:
    """`values`, or -1 everywhere if the state has a fault."""
    return jnp.where(state.fault.any(), -1, values)


_InFlight = tuple[Int32[Array, "V A"], Int32[Array, " C"]]


@functools.partial(jax.jit, static_argnames="count")
def _sample(
    state: Bandit, key: PRNGKeyArray, count: int, epsilons: Epsilons
) -> Int32[Array, "K V"]:
    def draw(in_flight: _InFlight, pull: Int32[Array, ""]) -> tuple[_InFlight, Int32[Array, " V"]]:
        local, table = in_flight
        # One call draws all the noise, because each call is slow to compile.
        shape = (3 + len(local) + local.size,)
        noise = draws.uniform(draws.fold_in(key, pull), shape)
        explore = (state.distinct == 0) | (noise[0] < epsilons.epsilon_0)
        row = _exploit(state, table, noise[1:3], epsilons.epsilon_g)
        proposal = _explore(state, local, noise[3:].reshape(len(local), -1), epsilons.epsilon_l)
        vector = jnp.where(explore, proposal, state.vectors[:, row])
        local += jax.nn.one_hot(vector, local.shape[1], dtype=jnp.int32)
        return (local, table.at[row].add(jnp.int32(~explore))), vector

    in_flight = jnp.zeros_like(state.local.pulls), jnp.zeros_like(state.table.pulls)
    _, vectors = lax.scan(draw, in_flight, state.pulls + jnp.arange(count, dtype=jnp.int32))
    return unless_faulty(state, vectors)


def _explore(
    state: Bandit,
    in_flight: Int32[Array, "V A"],
    noise: Float32[Array, "V 1+A"],
    epsilon: Float[ArrayLike, ""],
) -> Int32[Array, " V"]:
    """For each variable an untried value, else an epsilon-greedy one, with ties drawn evenly."""
    coins, lots = noise[:, :1], noise[:, 1:]
    legal = jnp.arange(in_flight.shape[1]) < state.sizes[:, None]
    untried = legal & (state.local.pulls + in_flight == 0)
    means = _pessimistic_means(state.local, in_flight, state.worst)
    greedy = legal & (means == means.max(1, keepdims=True))
    tried = jnp.where(coins < epsilon, legal, greedy)
    candidates = jnp.where(untried.any(1, keepdims=True), untried, tried)
    return lax.argmax(jnp.where(candidates, lots, -1), 1, jnp.int32)


def _exploit(
    state: Bandit,
    in_flight: Int32[Array, " C"],
    noise: Float32[Array, " 2"],
    epsilon: Float[ArrayLike, ""],
) -> Int32[Array, ""]:
    """An epsilon-greedy row of the table, the oldest on ties."""
    coin, lot = noise
    means = _pessimistic_means(state.table, in_flight, state.worst)
    greedy = _first(means == means.max(), otherwise=state.distinct - 1)
    return jnp.where(coin < epsilon, jnp.int32(lot * state.distinct), greedy)


def _pessimistic_means(
    arms: Arms, in_flight: Int32[Array, "*arms"], worst: Float32[Array, ""]
) -> Float32[Array, "*arms"]:
    """The means if every pull in flight returned `worst`; -inf for arms without a reward."""
    share = in_flight / jnp.maximum(arms.pulls + in_flight, 1)
    return jnp.where(arms.pulls > 0, arms.means + share * (worst - arms.means), -jnp.inf)


@jax.jit
def _update(
    state: Bandit,
    vectors: Int32[Array, "K V"],
    rewards: Float32[Array, " K"],
    where: Bool[Array, " K"],
) -> Bandit:
    return lax.scan(lambda s, pull: (_add_pull(s, *pull), None), state, (vectors, rewards, where))[
        0
    ]


def _add_pull(
    state: Bandit, vector: Int32[Array, " V"], reward: Float32[Array, ""], live: Bool[Array, ""]
) -> Bandit:
    variables, capacity = state.vectors.shape
    same = functools.reduce(jnp.logical_and, map(jnp.equal, state.vectors, vector))
    row = _first(same, otherwise=state.distinct)

    state = flag(state, Fault.VECTOR, live & ((vector < 0) | (vector >= state.sizes)).any())
    state = flag(state, Fault.REWARD, live & ~jnp.isfinite(reward))
    state = flag(state, Fault.CAPACITY, live & (row == capacity))
    state = flag(state, Fault.PULLS, live & (state.pulls >= MAX_PULLS))
    live &= state.fault == Fault.NONE

    def add(arms: Arms, *arm: Int32[Array, "..."]) -> Arms:
        step = jnp.where(live, (reward - arms.means[arm]) / (arms.pulls[arm] + 1), 0)
        return Arms(arms.pulls.at[arm].add(jnp.int32(live)), arms.means.at[arm].add(step))

    return state._replace(
        local=add(state.local, jnp.arange(variables), vector),
        table=add(state.table, row),
        vectors=state.vectors.at[:, jnp.where(live, row, capacity)].set(vector, mode="drop"),
        distinct=state.distinct + (live & (row == state.distinct)),
        pulls=state.pulls + live,
        worst=jnp.where(live, jnp.minimum(state.worst, reward), state.worst),
    )


def _first(rows: Bool[Array, " C"], otherwise: Int32[Array, ""]) -> Int32[Array, ""]:
    """The first true row below `otherwise`. Unlike `argmax`, this vectorises on a CPU."""
    return jnp.where(rows, jnp.arange(len(rows), dtype=jnp.int32), otherwise).min()
