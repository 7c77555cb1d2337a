"""Learning algorithms as pure functions over pytree states, one algorithm a module."""

from jaxrts.learners import (
    balancing,
    case_based,
    dynamic_scripting,
    genetic,
    halving,
    hierarchical_ucb,
    naive_sampling,
    repeated_game,
)
from jaxrts.learners.naive_sampling import Epsilons
from jaxrts.learners.playout_value import playout_value

__all__ = [
    "Epsilons",
    "balancing",
    "case_based",
    "dynamic_scripting",
    "genetic",
    "halving",
    "hierarchical_ucb",
    "naive_sampling",
    "playout_value",
    "repeated_game",
]
