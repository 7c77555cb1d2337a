"""How long a study takes: its work, counted in playouts, over their rate on this machine."""

import math
import statistics

from jaxrts.arena.microrts import Arena
from jaxrts.errors import InputError
from jaxrts.experiments.benchmarks.bench import bench_playouts
from jaxrts.experiments.study import paper
from jaxrts.experiments.study.plan import Plan
from jaxrts.experiments.study.stages import SEARCH_OBJECTIVES, VECTOR_MATCHES

# Costs in playouts, fitted to a `cpu` run on the study's maps, whose games take about 1,800 cycles.
_USUAL_CYCLES = 1800
_PLAIN_GAME = 21
_DECISIONS = 450
_ITERATION = 1.7
_DECISION = 8
_TAIL_GAMES = 100
"""Lanes stand empty while a batch's last games end, as if this many more were played."""
_DEEP_ITERATION = 4.5
_NARROW_ITERATION = 20
"""When few trees fit in memory."""
_TRAINING_PLAYOUT = 2.2
_COMPILING = 10_000_000


def estimate_seconds(plan: Plan, *, engine: str = "auto") -> float:
    """Estimates how long a study takes, from a second or two of playouts on its maps.

    Args:
        plan: The study's sizes.
        engine: `auto`, `kernel` or `arrays`.

    Returns:
        Roughly the seconds of a whole run on this machine.
    """
    arena = plan.arena(engine)
    length = min(plan.max_cycles / _USUAL_CYCLES, 1)
    pairs = math.comb(len(paper.WIN_RATES), 2)
    batches = 3 + len(SEARCH_OBJECTIVES) * math.ceil(plan.search_rounds / plan.search_parallel)
    searching = search_games(plan) + batches * _TAIL_GAMES
    vectors = len(plan.exploit_values) ** 6
    plain = plan.runs * (plan.gameplay_rounds * plan.round_games + pairs * plan.player_games)
    plain += 4 * len(arena.maps) * vectors + plan.exploit_budget * vectors.bit_length()
    deep = _DEEP_ITERATION if plan.value_iterations <= 20_000 else _NARROW_ITERATION
    playouts = (
        length * searching * _DECISIONS * (_DECISION + _ITERATION * plan.iterations)
        + length * plain * _PLAIN_GAME
        + plan.states * plan.value_iterations * deep
        + 2 * plan.runs * plan.balance_playouts * _TRAINING_PLAYOUT
        + _COMPILING
    )
    rates = [_rate(Arena(one, engine=engine)) for one in arena.maps[:4]]
    return playouts / statistics.harmonic_mean(rates)


def search_games(plan: Plan) -> int:
    """How many games between searches the study plays."""
    each_run = (
        len(SEARCH_OBJECTIVES) * plan.search_rounds * plan.round_games
        + math.comb(len(paper.WIN_RATES), 2) * plan.playout_games
        + (len(paper.HEAD_TO_HEAD) + 1) * plan.head_games
    )
    return plan.runs * each_run + len(VECTOR_MATCHES) * plan.vector_games


def _rate(arena: Arena) -> float:
    try:
        return bench_playouts(arena, start=500, seconds=0.4).per_second
    except InputError:  # Games on this map are over by then.
        return bench_playouts(arena, start=0, seconds=0.4).per_second
