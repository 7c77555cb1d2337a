"""Experiments: one function for each command. docs/cli.md describes them."""

from jaxrts.experiments.agents import describe, load_policy, parse_agent, save_policy
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.balance import Method, balance, methods
from jaxrts.experiments.bench import bench_games, bench_playouts, bench_search
from jaxrts.experiments.bench_report import bench_report
from jaxrts.experiments.compare_builds import compare_builds
from jaxrts.experiments.evolve import evolve
from jaxrts.experiments.exploit import exploit
from jaxrts.experiments.match import match
from jaxrts.experiments.objectives import Objective
from jaxrts.experiments.optimize import optimize
from jaxrts.experiments.record import Record
from jaxrts.experiments.recordings import record_match, replay_game
from jaxrts.experiments.starts import varied_starts
from jaxrts.experiments.sweep import sweep
from jaxrts.experiments.tactics import tactics
from jaxrts.experiments.tournament import tournament
from jaxrts.experiments.training_set import training_set
from jaxrts.experiments.tron_arena import TronArena
from jaxrts.experiments.vectors import Grid
from jaxrts.experiments.verify import verify

__all__ = [
    "Arena",
    "Grid",
    "Method",
    "Objective",
    "Record",
    "TronArena",
    "balance",
    "bench_games",
    "bench_playouts",
    "bench_report",
    "bench_search",
    "compare_builds",
    "describe",
    "evolve",
    "exploit",
    "load_policy",
    "match",
    "methods",
    "optimize",
    "parse_agent",
    "record_match",
    "replay_game",
    "save_policy",
    "sweep",
    "tactics",
    "tournament",
    "training_set",
    "varied_starts",
    "verify",
]
