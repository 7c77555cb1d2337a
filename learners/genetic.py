"""A steady-state genetic algorithm for plans on a lattice (after Ponsen and Spronck, 2004).

A chromosome has a row of genes for each state, one of which says what state comes next. An arc must
lead to a higher number. Axes: `P` members, `S` states, `G` genes, `V` values of that one gene.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int32, Key

from jaxrts.compute import draws
from jaxrts.io import arguments

__all__ = ["Constants", "Genome", "Population", "breed", "draw", "fitness", "init", "tell"]

Chromosome = Int32[Array, "S G"]
CROSSOVER, REPLACE, SHIFT, RANDOMISE = range(4)
_CONTESTANTS = 3


class Constants(NamedTuple):
    """The settings of the algorithm. The defaults were not checked against the papers."""

    rates: tuple[float, float, float, float] = (0.3, 0.3, 0.3, 0.1)
    """The chances of state crossover, replacement, biased mutation and randomisation."""
    replace: float = 0.25
    """The chance that replacement draws a gene anew."""
    shift: float = 0.5
    """The chance that biased mutation moves an amount."""
    most_shift: int = 5
    """The most that it moves it by."""
    shared: int = 2
    """How many states two parents must both have reached."""
    break_even: float = 0.5
    """The least fitness of a win, and the most of a loss."""


class Genome(NamedTuple):
    """The values that each gene may take, and how new ones are drawn."""

    drawn: Int32[ArrayLike, "S G"]
    """A new gene is from 1 to this, unless it is absent."""
    absent: Float32[ArrayLike, " G"]
    """The chance that a new gene is 0."""
    highest: Int32[ArrayLike, "S G"]
    amount: Bool[ArrayLike, " G"]
    """The genes that biased mutation moves."""
    arc: Bool[ArrayLike, " G"]
    """The one gene that chooses the next state."""
    arcs: Bool[ArrayLike, "S V"]
    """Its allowed values."""


class Population(NamedTuple):
    """The members, with the results of their games."""

    genes: Int32[Array, "P S G"]
    fitness: Float32[Array, " P"]
    reached: Bool[Array, "P S"]
    """The states that each member came to in its games."""
    best: Chromosome
    """The fittest so far, which crowding may since have replaced."""
    best_fitness: Float32[Array, ""]


def fitness(
    won: Bool[ArrayLike, "*n"],
    share: Float[ArrayLike, "*n"],
    lasted: Float[ArrayLike, "*n"],
    constants: Constants = Constants(),
) -> Float32[Array, "*n"]:
    """Scores games so that no win ranks below a loss.

    Args:
        won: `[*n]`, whether each game was won.
        share: `[*n]`, the player's share of all destruction.
        lasted: `[*n]`, the share of the time limit that the game lasted, which softens a loss.
        constants: the settings.

    Returns:
        `[*n]`, from 0 to 1.
    """
    even = constants.break_even
    return jnp.where(won, jnp.maximum(even, share), jnp.minimum(even, jnp.multiply(share, lasted)))


def draw(key: Key[Array, ""], genome: Genome) -> Chromosome:
    """Draws a random chromosome.

    Args:
        key: one key.
        genome: the values that genes may take.

    Returns:
        `[S, G]`.
    """
    value_key, absent_key, arc_key = draws.split(key, 3)
    drawn = jnp.asarray(genome.drawn)
    values = jnp.minimum(draws.integers(value_key, drawn.shape, 1, drawn + 1), drawn)
    values = jnp.where(draws.uniform(absent_key, drawn.shape) < genome.absent, 0, values)
    arc = draws.categorical(arc_key, jnp.where(genome.arcs, 0.0, -jnp.inf))
    return jnp.where(genome.arc, arc[:, None], values).astype(jnp.int32)


def init(
    genes: Int32[Array, "P S G"], fitness: Float32[Array, " P"], reached: Bool[Array, "P S"]
) -> Population:
    """Makes a population of members that have played their games.

    Args:
        genes: `[P, S, G]`.
        fitness: `[P]`.
        reached: `[P, S]`, the states that each member came to.

    Returns:
        The population.
    """
    arguments.check_shape("a fitness for each member", fitness, genes.shape[:1])
    arguments.check_shape("the states that each member reached", reached, genes.shape[:2])
    return Population(genes, fitness, reached, genes[fitness.argmax()], fitness.max())


def breed(
    key: Key[Array, ""], population: Population, genome: Genome, constants: Constants = Constants()
) -> Chromosome:
    """Makes a child by a random operator, from parents chosen by tournaments of three.

    If crossover finds no mate, replacement takes its place.

    Args:
        key: one key.
        population: the members.
        genome: the values that genes may take.
        constants: the settings.

    Returns:
        The child's genes, `[S, G]`.
    """
    keys = iter(draws.split(key, 8))
    everyone = jnp.ones(len(population.fitness), bool)
    first = _tournament(next(keys), population, everyone)
    parent, reached = population.genes[first], population.reached[first]
    shared = population.reached & reached
    mates = (shared.sum(axis=1) >= constants.shared) & everyone.at[first].set(False)
    second = _tournament(next(keys), population, mates)
    stretch = jnp.cumsum(shared[second])
    swapped = draws.uniform(next(keys), (len(stretch) + 1,))[stretch] < 0.5
    crossed = jnp.where(swapped[:, None], population.genes[second], parent)

    fresh, uniform = draw(next(keys), genome), draws.uniform(next(keys), parent.shape)
    open_to_change = reached[:, None] & ~jnp.asarray(genome.arc)
    replaced = jnp.where(open_to_change & (uniform < constants.replace), fresh, parent)
    most = constants.most_shift
    moved = parent + draws.integers(next(keys), parent.shape, -most, most + 1)
    moving = open_to_change & genome.amount & (parent > 0) & (uniform < constants.shift)
    shifted = jnp.where(moving, jnp.clip(moved, 1, genome.highest), parent)

    operator = draws.categorical(next(keys), jnp.log(jnp.asarray(constants.rates, jnp.float32)))
    operator = jnp.where((operator == CROSSOVER) & ~mates.any(), REPLACE, operator)
    return jnp.stack([crossed, replaced, shifted, fresh])[operator].astype(jnp.int32)


def tell(
    key: Key[Array, ""],
    population: Population,
    child: Chromosome,
    fitness: Float32[Array, ""],
    reached: Bool[Array, " S"],
) -> Population:
    """Adds a child by crowding: it replaces the most similar of three random members.

    Args:
        key: one key.
        population: the members.
        child: its genes, `[S, G]`.
        fitness: its fitness.
        reached: `[S]`, the states that it came to, in which similarity is measured.

    Returns:
        The new population.
    """
    rivals = draws.integers(key, (_CONTESTANTS,), 0, len(population.fitness))
    differences = (population.genes[rivals] != child) & reached[:, None]
    place = rivals[differences.sum(axis=(1, 2)).argmin()]
    return Population(
        population.genes.at[place].set(child),
        population.fitness.at[place].set(fitness),
        population.reached.at[place].set(reached),
        jnp.where(fitness > population.best_fitness, child, population.best),
        jnp.maximum(fitness, population.best_fitness),
    )


def _tournament(key: Key[Array, ""], population: Population, among: Bool[Array, " P"]) -> Array:
    drawn = draws.categorical(key, jnp.where(among, 0.0, -jnp.inf), shape=(_CONTESTANTS,))
    return drawn[population.fitness[drawn].argmax()]
