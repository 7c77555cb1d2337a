"""Learning algorithms as pure functions over pytree states, one algorithm a module."""

from jaxrts.learners import balancing, halving, naive_sampling, repeated_game
from jaxrts.learners.naive_sampling import Epsilons
from jaxrts.learners.playout_value import playout_value

__all__ = ["Epsilons", "balancing", "halving", "naive_sampling", "playout_value", "repeated_game"]
