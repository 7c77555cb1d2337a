"""Finding combats, and scoring the models of `jaxrts.combat` on them."""

from jaxrts.experiments.combats.evaluation import evaluate
from jaxrts.experiments.combats.extraction import play_combats, read_combats

__all__ = ["evaluate", "play_combats", "read_combats"]
