"""The building states of a plan, or stages, and the genes of a tactic.

A stage is one or two Bases, with no Barracks or with one to three and the line of the first.
Axes: `S` stages, `G` genes.
"""

from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from jaxrts.games.microrts.units import MAKES, MOBILE, Kind

LINES = MAKES[Kind.BARRACKS]
MOST_BASES, MOST_BARRACKS = 2, 3
MOST_UNITS = 99

WORKERS, SIZES, ATTACKS, BUILD, GENES = 0, slice(1, 5), slice(5, 9), 9, 10
"""A tactic: harvesters; the size of each type's force, and whether it attacks; what to build."""
NOTHING, BASE, BARRACKS = 0, 1, 2
"""Values of the `BUILD` gene. A first Barracks is `BARRACKS` plus the index of its line."""

_PER_BASE = 1 + MOST_BARRACKS * len(LINES)


def stage_of(bases: Any, barracks: Any, line: Any) -> Any:
    """The number of the stage with these Bases, Barracks and index of the line."""
    return (bases - 1) * _PER_BASE + (barracks > 0) * (1 + (barracks - 1) * len(LINES) + line)


def parts(stage: Any) -> tuple[Any, Any, Any]:
    """A stage's Bases, Barracks and index of the line: the inverse of `stage_of`."""
    rest = stage % _PER_BASE + len(LINES) - 1
    return stage // _PER_BASE + 1, rest // len(LINES), rest % len(LINES) * (rest >= len(LINES))


def _name(stage: int) -> str:
    bases, barracks, line = parts(stage)
    return f"base{bases}" + (f"-{LINES[line].name.lower()}{barracks}" if barracks else "")


STAGES = tuple(map(_name, range(MOST_BASES * _PER_BASE)))
"""The names of the 20 building states, such as `base1` and `base2-heavy3`."""


def trainable() -> Bool[np.ndarray, "S 4"]:
    """Which types each stage trains: Workers, its line with one Barracks, and all with more."""
    _, barracks, line = parts(np.arange(len(STAGES))[:, None])
    kind = np.arange(len(MOBILE))
    return (kind == 0) | (barracks > 1) | (barracks == 1) & (kind == line + 1)


def successors() -> Int[np.ndarray, "S 5"]:
    """The stage that each value of the `BUILD` gene leads to, or -1 where it is not allowed."""
    table = np.full((len(STAGES), BARRACKS + len(LINES)), -1)
    for stage, row in enumerate(table):
        bases, barracks, line = parts(stage)
        row[NOTHING] = stage
        if bases < MOST_BASES:
            row[BASE] = stage_of(bases + 1, barracks, line)
        if barracks == 0:
            row[BARRACKS:] = stage_of(bases, 1, np.arange(len(LINES)))
        elif barracks < MOST_BARRACKS:
            row[BARRACKS] = stage_of(bases, barracks + 1, line)
    return table


def highest(workers: int = MOST_UNITS, force: int = MOST_UNITS) -> Int[np.ndarray, "S G"]:
    """Each gene's greatest value."""
    table = np.zeros((len(STAGES), GENES), np.int32)
    table[:, WORKERS], table[:, BUILD] = workers, BARRACKS + len(LINES) - 1
    table[:, SIZES], table[:, ATTACKS] = trainable() * force, trainable()
    return table


def path(genes: Int[np.ndarray, "S G"], stage: int = 0) -> Bool[np.ndarray, " S"]:
    """The stages that a plan's builds lead through, from `stage` on."""
    on_path, following = np.zeros(len(STAGES), bool), successors()
    while not on_path[stage]:
        on_path[stage], stage = True, following[stage, genes[stage, BUILD]]
    return on_path
