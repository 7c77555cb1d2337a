"""Learning algorithms as pure functions over pytree states, one algorithm a module."""

from jaxrts.learners import naive_sampling, repeated_game
from jaxrts.learners.naive_sampling import Epsilons

__all__ = ["Epsilons", "naive_sampling", "repeated_game"]
