"""Choosing a tactic on entering each building state. Axes: `R` runs, `O` opponents."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool
from msgspec import Struct

from jaxrts.arena.agents import Agent, identify, read_text
from jaxrts.arena.starts import Starts
from jaxrts.errors import InputError
from jaxrts.experiments.harness.protocols import CONTROL, Ask, Brief, Episodes, Experience, Played
from jaxrts.experiments.harness.tasks.arena_task import ArenaTask
from jaxrts.games.microrts import staged_games
from jaxrts.games.microrts.policies.plans import lattice, notation, unit_counts
from jaxrts.games.microrts.policies.plans.agent import Plan
from jaxrts.games.microrts.policies.plans.lattice import STAGES
from jaxrts.io import documents, files
from jaxrts.io.arguments import check_range


class PoolPlan(NamedTuple):
    """A plan whose tactics a learner may choose."""

    plan: Plan
    against: str | None
    """The text of the opponent that it was made for."""


class _Label(Struct):
    against: str | None = None


def load_pool(paths: Iterable[files.PathLike]) -> list[PoolPlan]:
    """Reads the plans for a `Tactics` task.

    Args:
        paths: Plan files, folders of them, or run folders of `evolve`.

    Returns:
        Each `plan`, with the opponent that it was made `against`.
    """
    pool = []
    for path in map(Path, paths):
        folder = path / "plans" if (path / "plans").is_dir() else path
        found = sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]")) if folder.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no plan file")
        for file in found:
            with files.naming(file):
                document = files.read_json(file, notation.MAX_BYTES)
                plan = notation.from_document(document)
                pool.append(PoolPlan(plan, documents.convert(document, _Label).against))
    return pool


class Tactics(ArenaTask):
    """The task of choosing a tactic on entering each building state of microRTS.

    Option j of a state is plan j's tactic, if that plan's builds lead through the state.

    Args:
        starts: The game and its start positions.
        opponents: The opposing agents: policies, their texts or their files.
        pool: Up to 256 plans, as `load_pool` returns them.
    """

    metrics = "won", "score"

    def __init__(
        self, starts: Starts, opponents: Sequence[Agent], pool: Sequence[PoolPlan]
    ) -> None:
        super().__init__(starts, opponents)
        check_range("the number of plans", len(pool), 1, 256)
        self.pool, self._genes = pool, np.stack([own.plan.genes for own in pool])

    def config(self) -> Mapping[str, Any]:
        return {**super().config(), "plans": [[identify(own), text] for own, text in self.pool]}

    def brief(self, held_out: Bool[np.ndarray, "R O"]) -> Brief:
        targets = [_spellings(own.against) for own in self.pool]
        made_for = np.array([[t in own for own in targets] for t in map(identify, self.rivals)])
        if (barred := held_out @ made_for).all(axis=1).any():
            raise InputError("a fold has no plan: all were made for an opponent that it holds out")
        paths = np.stack([lattice.path(genes) for genes in self._genes], axis=1)
        allowed = paths & ~barred[:, None]
        allowed |= ~allowed.any(axis=2, keepdims=True) & ~barred[:, None]
        options = [
            [f"{j}: {notation.format_tactic(s, genes[s])}" for j, genes in enumerate(self._genes)]
            for s in range(len(STAGES))
        ]
        return Brief(
            "control", STAGES, unit_counts.FEATURES, CONTROL, allowed, {"options": options}
        )

    def play(self, episodes: Episodes, ask: Ask) -> Played:
        game, (won, score), parts = self.starts.game, np.zeros((2, len(episodes.key_data))), []
        games = self.rivals, episodes.opponent, episodes.key_data, episodes.testing
        for own, opponent in self.starts.grouped(*games):
            asked: list[tuple[Any, Any]] = []

            def choose(
                index: Any, stage: Any, seen: Any, own: Any = own, asked: Any = asked
            ) -> Any:
                asked.append((seen.T, ask(own[index], stage, seen.T)))
                return self._genes[asked[-1][1].astype(int), stage].T

            state, seat = self.starts.pick(episodes.key_data[own], episodes.testing)
            played = staged_games.play(game, state, opponent, seat, episodes.key_data[own], choose)
            won[own] = played.outcomes.score == 1
            score[own] = unit_counts.score_share(game.table, played.start, played.end)
            visits, episode = played.visits, own[played.visits.game]
            local = unit_counts.score_share(game.table, visits.entry, visits.exit)
            features, answer = map(np.concatenate, zip(*asked, strict=True))
            feedback = np.stack([won[episode], score[episode], local], axis=1)
            parts.append((episode, visits.stage, features, answer, feedback))
        steps = Experience(*map(np.concatenate, zip(*parts, strict=True)))
        return Played(steps, {"won": won, "score": score})


def _spellings(against: str | None) -> set[str | None]:
    """A plan file's `against`, as it is written and as `identify` spells that agent.

    Code that it names is never run.
    """
    try:
        return {against, against and identify(read_text(against, "microrts", None))}
    except InputError:
        return {against}
