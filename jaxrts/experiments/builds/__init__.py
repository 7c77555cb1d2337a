"""McRave's choice of a build, an opener and a transition. docs/strategy.md describes it."""

from jaxrts.experiments.builds.choice import choose, record
from jaxrts.experiments.builds.learning_file import Learning, load_learning, save_learning
from jaxrts.experiments.builds.strategies import TRIPLES, Triple, load_allowed

__all__ = [
    "TRIPLES",
    "Learning",
    "Triple",
    "choose",
    "load_allowed",
    "load_learning",
    "record",
    "save_learning",
]
