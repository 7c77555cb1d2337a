"""Calling the kernel of script-guided search, and playing whole games in it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int, Int32

from jaxrts.compute import backend
from jaxrts.compute.calls import Operation, call_on_host, prepare
from jaxrts.compute.direct import Control
from jaxrts.compute.library import Library
from jaxrts.compute.threads import as_they_finish
from jaxrts.game import Game, kernel_of
from jaxrts.policy import Policy
from jaxrts.runner.matchups import Finished, Matchups, one_by_one
from jaxrts.search.kernel.host.searcher import heap_for
from jaxrts.search.kernel.interface import GUIDED_ENTRY, MAX_POLICIES

_PLAIN = np.array([0, 1, 0, 0, 0], np.int32)
"""The settings of a side that does not search."""


class Side(NamedTuple):
    """How one side chooses."""

    settings: Int32[np.ndarray, "5"]
    """The numbers of scripts, opponents, samples, playout cycles and playouts."""
    policies: tuple[Policy, ...]


def operation(kernel: Any, state: Any, sides: list[Side]) -> Operation | None:
    """The search of one side or the games of two; or None unless the kernel has their policies."""
    policies = [policy for side in sides for policy in side.policies]
    fits = kernel and backend.on_cpu() and len(policies) <= 2 * MAX_POLICIES
    if not (fits and all(map(kernel.can_play, policies))):
        return None
    library = kernel.library_for(Library("guided search", (GUIDED_ENTRY, kernel.source)), *policies)
    return Operation(library, len(sides) - 1, len(sides) * heap_for(0, *kernel.sizes(state)))


def encoded(kernel: Any, sides: list[Side]) -> list[Any]:
    """The stock evaluation and all the policies, which have the parameters of a single game."""
    policies = (kernel.encode_agent(own, (1,)) for side in sides for own in side.policies)
    return [kernel.encode_evaluation(None, 1), *policies]


def play(game: Game, matchups: Matchups) -> Iterator[Finished] | None:
    """The games' outcomes, one at a time; or None unless the kernel has both sides."""
    kernel = kernel_of(game)
    if (call := operation(kernel, matchups.starts, _sides(matchups))) is None:
        return None
    starts = list(map(np.ascontiguousarray, kernel.encode_games(matchups.starts)))
    prepare(call)  # Where Ctrl-C can stop it.

    def run(number: Int[np.ndarray, "1"], control: Control) -> Finished:
        sides = _sides(own := matchups.subset(number))
        settings = np.stack([side.settings for side in sides])
        inputs = [control.flag, settings, np.stack([own.start, own.seat], 1), own.key_data]
        inputs += encoded(kernel, sides) + starts
        (rows,) = call_on_host(call, inputs, [((1, 4), np.int32)])
        return number, kernel.outcomes_of(rows, own)

    numbers = np.arange(len(matchups.seat))[:, None]
    return one_by_one(as_they_finish(run, numbers, backend.workers()))


def _sides(matchups: Matchups) -> list[Side]:
    """A search that cannot play whole games counts as a plain policy, which the kernel lacks."""
    return [
        getattr(own, "_side_in_match", None) or Side(_PLAIN, (own,)) for own in matchups.policies
    ]
