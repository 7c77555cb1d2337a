"""The study's experiments, each in a run folder of its own, the surest first."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxrts.experiments.arena import Arena
from jaxrts.experiments.balance import BalanceResult, balance, methods
from jaxrts.experiments.exploit import ExploitResult, exploit
from jaxrts.experiments.objectives import built_in
from jaxrts.experiments.optimize import OptimizeResult, optimize
from jaxrts.experiments.pairings import Pairings, record
from jaxrts.experiments.record import Record
from jaxrts.experiments.study import paper
from jaxrts.experiments.study.plan import Plan
from jaxrts.experiments.vectors import Grid
from jaxrts.games.microrts import Weights, biased, random, weights
from jaxrts.games.microrts.evaluate import WEIGHTS
from jaxrts.policy import Policy
from jaxrts.search import MCTS, mcts

SEARCH_OBJECTIVES = ("playout", "tree", "joint", "search")
VECTORS = {
    "RandomBiased": (1, 1, 5, 5, 1, 5),
    "playout vector": paper.PLAYOUT,
    "gameplay vector": paper.GAMEPLAY,
    "balanced vector": paper.BALANCED,
}
VECTOR_MATCHES = (
    ("playout vector", "RandomBiased"),
    ("gameplay vector", "RandomBiased"),
    ("balanced vector", "RandomBiased"),
    ("playout vector", "gameplay vector"),
)
HEAD_TO_HEAD = (*paper.HEAD_TO_HEAD, ("search", "joint"))

Pair = tuple[str, str]
Contest = dict[Pair, list[Record]]
"""For each pair of names, the first one's record with the policies of each independent run."""


class Evidence(NamedTuple):
    contests: dict[str, Contest]
    balanced: BalanceResult
    optimised: dict[str, OptimizeResult]
    reply: ExploitResult


@dataclasses.dataclass(frozen=True)
class Stages:
    plan: Plan
    arena: Arena
    folder: Path
    announce: Callable[[str], object]
    progress: bool

    def gather(self) -> Evidence:
        plan, contests = self.plan, {}

        def contest(name: str, *args: Any) -> None:
            contests[name] = self._contest(name, *args)

        vectors = {name: weights(vector) for name, vector in VECTORS.items()}
        contest("vectors-playing", [vectors], VECTOR_MATCHES, plan.vector_games)
        contest("vectors-guiding", [self._guided(vectors)], VECTOR_MATCHES, plan.vector_games)
        balanced = balance(
            None,
            self.arena,
            train={f"{name} {n}": m for name, m in methods().items() for n in range(plan.runs)},
            playouts=plan.balance_playouts,
            test_playouts=64 if plan.demonstration else 512,
            states=plan.states,
            iterations=plan.value_iterations,
            **self._options("balance"),
        )
        optimised = {"gameplay": self._optimise("gameplay", plan.gameplay_rounds, None)}
        reply = exploit(
            optimised["gameplay"].policy,
            self.arena,
            grid=Grid(plan.exploit_values),
            budget=plan.exploit_budget,
            **self._options("exploit"),
        )
        for name in SEARCH_OBJECTIVES:
            optimised[name] = self._optimise(name, plan.search_rounds, plan.search_parallel)
        casts = [_cast(balanced, optimised, run) for run in range(plan.runs)]
        pairs = list(itertools.combinations(paper.WIN_RATES, 2))
        contest("round-robin-playing", casts, pairs, plan.player_games)
        contest("round-robin-guiding", list(map(self._guided, casts)), pairs, plan.playout_games)
        rivals = [self._rivals(cast, optimised, run) for run, cast in enumerate(casts)]
        contest("head-to-head", rivals, HEAD_TO_HEAD, plan.head_games)
        return Evidence(contests, balanced, optimised, reply)

    def _options(self, stage: str) -> dict[str, Any]:
        self.announce(stage)
        seed = self.plan.seed_of(stage)
        return {"seed": seed, "out": self.folder / stage, "progress": self.progress}

    def _search(self, playout: Weights | None = None, tree: Weights | None = None) -> MCTS:
        """The defaults are spelled out, so that all the study's searches compile as one."""
        playout, tree = playout or biased(), tree or weights(np.ones(6))
        return mcts(self.plan.iterations, playout=playout, tree=tree, evaluation=WEIGHTS)

    def _guided(self, cast: Mapping[str, Weights]) -> dict[str, Policy]:
        return {name: self._search(policy) for name, policy in cast.items()}

    def _rivals(
        self, cast: Mapping[str, Weights], optimised: Mapping[str, OptimizeResult], run: int
    ) -> dict[str, Policy]:
        playout = cast["optimised as playout policy"]
        return {
            "gameplay + playout": self._search(playout, cast["optimised for gameplay"]),
            "tree + playout": self._search(playout, cast["optimised as tree policy"]),
            **{name: optimised[name].runs[run].policy for name in ("joint", "search")},
        }

    def _optimise(self, name: str, rounds: int, parallel: int | None) -> OptimizeResult:
        sizes: dict[str, Any] = {"games": self.plan.round_games, "runs": self.plan.runs}
        objective, options = built_in(name, self._search()), self._options(f"optimize-{name}")
        return optimize(objective, self.arena, rounds=rounds, parallel=parallel, **sizes, **options)

    def _contest(
        self, stage: str, casts: Sequence[Mapping[str, Policy]], pairs: Sequence[Pair], games: int
    ) -> Contest:
        options = self._options(stage)
        roles = [(run, name) for run, cast in enumerate(casts) for name in cast]
        meetings = [
            (roles.index((run, a)), roles.index((run, b)))
            for (a, b), run in itertools.product(pairs, range(len(casts)))
        ]
        policies = [casts[run][name] for run, name in roles]
        pairings = Pairings(self.arena, policies, meetings, games, options["seed"])
        with pairings.stored(options["out"], "contest") as kept:
            counts = pairings.play(kept, self.progress).reshape(len(pairs), len(casts), -1, 5)
        return {pair: list(map(record, own)) for pair, own in zip(pairs, counts, strict=True)}


def _cast(
    balanced: BalanceResult, optimised: Mapping[str, OptimizeResult], run: int
) -> dict[str, Weights]:
    """The paper's eight policies, as one of the independent runs found them."""
    best = {name: result.runs[run].best for name, result in optimised.items()}
    vectors: list[Any] = [
        balanced.methods[f"paper {run}"].weights,
        *(best[name] for name in ("gameplay", "tree", "playout")),
        best["joint"][:6],
        best["joint"][6:],
    ]
    return dict(zip(paper.WIN_RATES, [random(), biased(), *map(weights, vectors)], strict=True))
