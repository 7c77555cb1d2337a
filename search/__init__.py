"""Batched NaiveMCTS and flat Monte Carlo search, for any game behind `jaxrts.Game`."""

from jaxrts.search.agent import MCTS, mcts
from jaxrts.search.flat import monte_carlo
from jaxrts.search.settings import Value

__all__ = ["MCTS", "Value", "mcts", "monte_carlo"]
