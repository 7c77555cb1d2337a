"""The repeated game of two naive-sampling bandits (Yang and Ontañón, 2020).

Each round both bandits pull a vector, and the caller plays one against the other. The first bandit
gets the score r, and the second 1 - r. The pulled vectors approximate an equilibrium.

Axes: R rounds, K rounds in flight, V variables, A values of the widest variable.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int32, PRNGKeyArray

from jaxrts.errors import InputError
from jaxrts.learners import naive_sampling
from jaxrts.learners.naive_sampling import DEFAULT_EPSILONS, Bandit, Epsilons, Fault


class RepeatedGame(NamedTuple):
    """Both bandits, and the history of their rounds."""

    bandits: Bandit
    """Stacked: every field has a leading axis of 2."""
    vectors: Int32[Array, "R 2 V"]
    """Each round's two vectors; -1 until it is played."""
    scores: Float32[Array, " R"]
    """Each round's score for the first bandit; 0 until it is played."""
    played: Int32[Array, ""]


class Batch(NamedTuple):
    """The next K rounds."""

    vectors: Int32[Array, "K 2 V"]
    rounds: Int32[Array, " K"]
    """Their numbers, counted from 0."""
    live: Bool[Array, " K"]
    """False past the last round. Those vectors are valid, but need not be played."""


def init(sizes: Sequence[int], rounds: int) -> RepeatedGame:
    """A game of `rounds` rounds in which variable `v` takes the values `0 .. sizes[v] - 1`."""
    naive_sampling.check_count("rounds", rounds)
    bandit = naive_sampling.init(sizes, capacity=rounds)
    return RepeatedGame(
        bandits=jax.tree.map(lambda field: jnp.stack([field, field]), bandit),
        vectors=jnp.full((rounds, 2, len(sizes)), -1, jnp.int32),
        scores=jnp.zeros(rounds, jnp.float32),
        played=jnp.int32(0),
    )


def ask(
    state: RepeatedGame, key: PRNGKeyArray, parallel: int = 1, epsilons: Epsilons = DEFAULT_EPSILONS
) -> Batch:
    """The next `parallel` rounds; 1 is the paper's algorithm.

    Pass the same `key` throughout a run: a round's randomness comes from it and the round's number.
    """
    naive_sampling.check_count("parallel", parallel)
    return _ask(check(state), key, parallel, naive_sampling.check_epsilons(epsilons))


def tell(state: RepeatedGame, batch: Batch, scores: Float[ArrayLike, " K"]) -> RepeatedGame:
    """Record the first vector's score in [0, 1] for each live round of `batch`."""
    scores = jnp.asarray(scores, jnp.float32)
    if scores.ndim != 1 or scores.shape != batch.rounds.shape:
        raise InputError(
            f"expected one score for each round of the batch, shape {batch.rounds.shape}, "
            f"not {scores.shape}; use jax.vmap for several runs"
        )
    return check(_tell(state, batch, scores))


def finished(state: RepeatedGame) -> Bool[Array, ""]:
    """Whether every round has been played, or a fault has ended the game."""
    return (check(state).played == state.scores.shape[-1]) | state.bandits.fault.any(-1)


def best(state: RepeatedGame) -> Int32[Array, " V"]:
    """The most pulled vector over both bandits, the first pulled on ties; -1 before any round."""
    return _best(check(state))


def marginals(state: RepeatedGame) -> Float32[Array, "V A"]:
    """The share of both bandits' pulls that gave each variable each value; NaN after a fault."""
    shares = check(state).bandits.local.pulls.sum(0) / jnp.maximum(2 * state.played, 1)
    return jnp.where(state.bandits.fault.any(), jnp.nan, shares)


def check(state: RepeatedGame) -> RepeatedGame:
    """Return `state`, or raise `InputError` for a fault, as `naive_sampling.check` does."""
    naive_sampling.check(state.bandits)
    return state


@functools.partial(jax.jit, static_argnames="parallel")
def _ask(state: RepeatedGame, key: PRNGKeyArray, parallel: int, epsilons: Epsilons) -> Batch:
    sample = functools.partial(naive_sampling.sample, count=parallel, epsilons=epsilons)
    vectors = jax.vmap(sample, out_axes=1)(state.bandits, jax.random.split(key))
    rounds = state.played + jnp.arange(parallel, dtype=jnp.int32)
    return Batch(vectors, rounds, live=rounds < len(state.scores))


@jax.jit
def _tell(state: RepeatedGame, batch: Batch, scores: Float32[Array, " K"]) -> RepeatedGame:
    in_range = (scores >= 0) & (scores <= 1)
    stale = batch.live[0] & (batch.rounds[0] != state.played)
    bandits = naive_sampling.flag(state.bandits, Fault.ORDER, stale)
    bandits = naive_sampling.flag(bandits, Fault.SCORE, (batch.live & ~in_range).any())
    update = jax.vmap(naive_sampling.update, in_axes=(0, 1, 0, None))
    return RepeatedGame(
        bandits=update(bandits, batch.vectors, jnp.stack([scores, 1 - scores]), batch.live),
        vectors=state.vectors.at[batch.rounds].set(batch.vectors, mode="drop"),
        scores=state.scores.at[batch.rounds].set(scores, mode="drop"),
        played=state.played + batch.live.sum(dtype=jnp.int32),
    )


@jax.jit
def _best(state: RepeatedGame) -> Int32[Array, " V"]:
    pulled = state.vectors.reshape(-1, state.vectors.shape[-1])
    _, kinds, counts = jnp.unique(
        pulled, axis=0, size=len(pulled), return_inverse=True, return_counts=True
    )
    pulls = jnp.where(pulled[:, 0] >= 0, counts[kinds.ravel()], 0)
    return naive_sampling.unless_faulty(state.bandits, pulled[jnp.argmax(pulls)])
