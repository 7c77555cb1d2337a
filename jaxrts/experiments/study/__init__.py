"""Reproducing Yang and Ontañón's policy study (2020). docs/study.md describes it."""

from jaxrts.experiments.study.estimate import estimate_seconds
from jaxrts.experiments.study.plan import PRESETS, load_plan
from jaxrts.experiments.study.whole import study

__all__ = ["PRESETS", "estimate_seconds", "load_plan", "study"]
