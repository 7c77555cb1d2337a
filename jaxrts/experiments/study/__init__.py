"""Yang and Ontañón's policy study (2020), from one call. docs/study.md describes it."""

from jaxrts.experiments.study.estimate import estimate_seconds
from jaxrts.experiments.study.plan import PRESETS, Plan, load_plan
from jaxrts.experiments.study.whole import StudyResult, study

__all__ = ["PRESETS", "Plan", "StudyResult", "estimate_seconds", "load_plan", "study"]
