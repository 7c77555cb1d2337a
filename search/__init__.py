"""Batched NaiveMCTS and flat Monte Carlo search, for any game behind `jaxrts.Game`."""

from jaxrts.search.agent import MCTS, mcts
from jaxrts.search.explored import Explored
from jaxrts.search.flat import MonteCarlo, monte_carlo
from jaxrts.search.roots import Children, Result
from jaxrts.search.settings import Value

__all__ = ["MCTS", "Children", "Explored", "MonteCarlo", "Result", "Value", "mcts", "monte_carlo"]
