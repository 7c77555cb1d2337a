"""A released import path, kept for users' programs: see `jaxrts.games.microrts.policies.plans`."""

from jaxrts.games.microrts.policies.plans import load_plan, parse_plan, plan, save_plan

__all__ = ["load_plan", "parse_plan", "plan", "save_plan"]
