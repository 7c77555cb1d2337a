"""Any learner on any task, under one schedule, store and analysis. See docs/harness.md."""

from jaxrts.experiments.harness import tasks
from jaxrts.experiments.harness.experiment import Experiment
from jaxrts.experiments.harness.experiment_file import load_experiment
from jaxrts.experiments.harness.protocols import (
    Brief,
    Episodes,
    Experience,
    Learner,
    Played,
    Questions,
    Task,
)
from jaxrts.experiments.harness.report import run_experiment

__all__ = [
    "Brief",
    "Episodes",
    "Experience",
    "Experiment",
    "Learner",
    "Played",
    "Questions",
    "Task",
    "load_experiment",
    "run_experiment",
    "tasks",
]
