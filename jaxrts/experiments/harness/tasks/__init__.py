"""The tasks that come with the harness."""

from jaxrts.experiments.harness.tasks.portfolio import Bandit, Portfolio
from jaxrts.experiments.harness.tasks.prediction import Prediction
from jaxrts.experiments.harness.tasks.revision import Revision
from jaxrts.experiments.harness.tasks.tactics import Tactics, load_pool

__all__ = ["Bandit", "Portfolio", "Prediction", "Revision", "Tactics", "load_pool"]
