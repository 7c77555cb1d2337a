"""Naive sampling: a joint order from one small bandit for each unit of a node."""

import numpy as np

from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.game import NO_CELL, TAKEN, Arm
from jaxrts.compute.scalar.memory import F32, Span, part
from jaxrts.search.kernel.model import Search
from jaxrts.search.kernel.tree import Node, arms_of
from jaxrts.search.sampling import NAME_SEEDS

_LOW_SEED, _HIGH_SEED = map(int, NAME_SEEDS)
_ZERO, _ONE = np.float32(0), np.float32(1)


@scalar
def sample(search: Search, node: Node, seed: int) -> tuple[int, int]:
    """Puts a joint order in `search.joint`, and gives its length and its name."""
    arms, starts, units, start = arms_of(search, node), search.starts, 0, 0
    while start < len(arms):
        other = noise.below(noise.bits(seed, units), units + 1)
        starts[units] = starts[other]
        starts[other] = start
        units, start = units + 1, start + arms[start].orders
    funds, low, high = max(node.funds, 0), 0, 0
    for turn in range(units):
        start = starts[turn]
        own = part(arms, start, arms[start].orders)
        at = start + _draw(search, own, funds, np.float32(node.sign), noise.bits(~seed, turn))
        search.joint[turn], funds = at, funds - arms[at].cost
        search.taken[arms[at].cell] = arms[at].cell != NO_CELL
        low, high = low + noise.bits(_LOW_SEED, at), high + noise.bits(_HIGH_SEED, at)
    for turn in range(units):
        cell = arms[search.joint[turn]].cell
        search.taken[cell] = cell == TAKEN
    return units, low & noise.LOW_HALF | high << 32


@inline
def _draw(search: Search, arms: Span[Arm], funds: int, sign: F32, dice: int) -> int:
    """One of a unit's arms. An arm that clashes has no weight."""
    sums, epsilon = search.sums, search.rates[0].epsilon_l
    total, untried, best, top = _ZERO, False, 0, np.float32(-np.inf)
    for i in range(len(arms)):
        arm = arms[i]
        score, is_new = sign * arm.mean, arm.pulls == 0
        best, top, untried = where(score > top, i, best), max(score, top), untried | is_new
        sums[i] = total = total + where(is_new & _fits(search, arm, funds), arm.prior, _ZERO)
    if not untried:
        for i in range(len(arms)):
            weight = epsilon * arms[i].prior + where(i == best, _ONE - epsilon, _ZERO)
            sums[i] = total = total + where(_fits(search, arms[i], funds), weight, _ZERO)
    if not total > 0:
        total = _ZERO
        for i in range(len(arms)):
            sums[i] = total = total + where(_fits(search, arms[i], funds), _ONE, _ZERO)
    point, place = noise.unit_interval(dice) * total, 0
    for i in range(len(arms) - 1):
        place += (sums[i] <= point) & (sums[i] < total)
    return place


@inline
def _fits(search: Search, arm: Arm, funds: int) -> bool:
    return (search.taken[arm.cell] == 0) & (arm.cost <= funds)
