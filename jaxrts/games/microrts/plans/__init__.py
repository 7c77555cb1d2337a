"""Build plans: a lattice of building states, with a tactic for each."""

from jaxrts.games.microrts.plans.agent import plan
from jaxrts.games.microrts.plans.notation import load_plan, parse_plan, save_plan

__all__ = ["load_plan", "parse_plan", "plan", "save_plan"]
