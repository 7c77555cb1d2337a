"""McRave's choice of a build, an opener and a transition. docs/strategy.md describes it."""

from jaxrts.experiments.builds.choice import add_result, choose, record
from jaxrts.experiments.builds.learning_file import Learning, load_learning, save_learning
from jaxrts.experiments.builds.strategies import load_allowed

__all__ = [
    "Learning",
    "add_result",
    "choose",
    "load_allowed",
    "load_learning",
    "record",
    "save_learning",
]
