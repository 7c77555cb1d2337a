"""Batched NaiveMCTS, for any game behind `jaxrts.Game`."""

from jaxrts.search.agent import MCTS, mcts
from jaxrts.search.roots import Children, Result
from jaxrts.search.settings import Value

__all__ = ["MCTS", "Children", "Result", "Value", "mcts"]
