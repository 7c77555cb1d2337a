"""The study's experiments, each in a run folder of its own."""

import dataclasses
import itertools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxrts.arena.microrts import Arena
from jaxrts.arena.pairings import Pairings
from jaxrts.arena.scores import Tally, tally
from jaxrts.experiments.balancing.balance import BalanceResult, balance, methods
from jaxrts.experiments.evaluation.exploit import ExploitResult, exploit
from jaxrts.experiments.policy_search.objectives import built_in
from jaxrts.experiments.policy_search.optimize import OptimizeResult, optimize
from jaxrts.experiments.policy_search.vectors import Grid
from jaxrts.experiments.study import paper
from jaxrts.experiments.study.plan import Plan
from jaxrts.games.microrts import Weights, biased, random, weights
from jaxrts.games.microrts.arrays.evaluate import WEIGHTS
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
Matches = dict[Pair, list[Tally]]
"""For each pair of names, the first one's results with the policies of each independent run."""


class Findings(NamedTuple):
    """The results of all stages."""

    matches: dict[str, Matches]
    balanced: BalanceResult
    optimised: dict[str, OptimizeResult]
    reply: ExploitResult


@dataclasses.dataclass(frozen=True)
class Stages:
    plan: Plan
    arena: Arena
    folder: Path
    progress: bool

    def run_all(self) -> Findings:
        plan, matches = self.plan, {}

        def play(name: str, *args: Any) -> None:
            matches[name] = self._play_matches(name, *args)

        vectors = {name: weights(vector) for name, vector in VECTORS.items()}
        play("vectors-playing", [vectors], VECTOR_MATCHES, plan.vector_games)
        searches = self._as_playout_policies(vectors)
        play("vectors-guiding", [searches], VECTOR_MATCHES, plan.vector_games)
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
        by_run = [_paper_policies(balanced, optimised, run) for run in range(plan.runs)]
        pairs = list(itertools.combinations(paper.WIN_RATES, 2))
        play("round-robin-playing", by_run, pairs, plan.player_games)
        guided = list(map(self._as_playout_policies, by_run))
        play("round-robin-guiding", guided, pairs, plan.playout_games)
        rivals = [self._head_to_head(own, optimised, run) for run, own in enumerate(by_run)]
        play("head-to-head", rivals, HEAD_TO_HEAD, plan.head_games)
        return Findings(matches, balanced, optimised, reply)

    def _options(self, stage: str) -> dict[str, Any]:
        """Announces a stage, and gives its seed and folder."""
        if self.progress:
            print(f"Stage {stage}", file=sys.stderr, flush=True)
        seed = self.plan.seed_of(stage)
        return {"seed": seed, "out": self.folder / stage, "progress": self.progress}

    def _search(self, playout: Weights | None = None, tree: Weights | None = None) -> MCTS:
        """The defaults are spelled out, so that all the study's searches compile as one."""
        playout, tree = playout or biased(), tree or weights(np.ones(6))
        return mcts(self.plan.iterations, playout=playout, tree=tree, evaluation=WEIGHTS)

    def _as_playout_policies(self, policies: Mapping[str, Weights]) -> dict[str, Policy]:
        return {name: self._search(policy) for name, policy in policies.items()}

    def _head_to_head(
        self, policies: Mapping[str, Weights], optimised: Mapping[str, OptimizeResult], run: int
    ) -> dict[str, Policy]:
        playout = policies["optimised as playout policy"]
        return {
            "gameplay + playout": self._search(playout, policies["optimised for gameplay"]),
            "tree + playout": self._search(playout, policies["optimised as tree policy"]),
            **{name: optimised[name].runs[run].policy for name in ("joint", "search")},
        }

    def _optimise(self, name: str, rounds: int, parallel: int | None) -> OptimizeResult:
        sizes: dict[str, Any] = {"games": self.plan.round_games, "runs": self.plan.runs}
        objective, options = built_in(name, self._search()), self._options(f"optimize-{name}")
        return optimize(objective, self.arena, rounds=rounds, parallel=parallel, **sizes, **options)

    def _play_matches(
        self, stage: str, by_run: Sequence[Mapping[str, Policy]], pairs: Sequence[Pair], games: int
    ) -> Matches:
        options = self._options(stage)
        roles = [(run, name) for run, policies in enumerate(by_run) for name in policies]
        indices = [
            (roles.index((run, a)), roles.index((run, b)))
            for (a, b), run in itertools.product(pairs, range(len(by_run)))
        ]
        players = [by_run[run][name] for run, name in roles]
        pairings = Pairings(self.arena, players, indices, games, options["seed"])
        with pairings.open_run(options["out"], "contest") as (kept, pairings):
            counts = pairings.play(kept, self.progress).reshape(len(pairs), len(by_run), -1, 5)
        return {pair: list(map(tally, own)) for pair, own in zip(pairs, counts, strict=True)}


def _paper_policies(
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
