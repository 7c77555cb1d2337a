"""Build plans: a tactic for each stage of a player's buildings."""

from jaxrts.games.microrts.policies.plans.agent import plan
from jaxrts.games.microrts.policies.plans.notation import load_plan, parse_plan, save_plan

__all__ = ["load_plan", "parse_plan", "plan", "save_plan"]
