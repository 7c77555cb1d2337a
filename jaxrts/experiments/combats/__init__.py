"""Finding combats, and scoring the models of `jaxrts.combat` on them."""

from jaxrts.experiments.combats.evaluation import evaluate
from jaxrts.experiments.combats.extraction import play_combats, read_combats
from jaxrts.experiments.combats.prediction import predict

__all__ = ["evaluate", "play_combats", "predict", "read_combats"]
