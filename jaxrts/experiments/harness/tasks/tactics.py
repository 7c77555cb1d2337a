"""Choosing a tactic on entering each building state. Axes: `R` runs, `O` opponents."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool

from jaxrts import files
from jaxrts.arguments import check_range
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.experiments import populations
from jaxrts.experiments.agents import Agent, identify, parse_agent
from jaxrts.experiments.harness.protocols import CONTROL, Ask, Brief, Episodes, Experience, Played
from jaxrts.experiments.harness.tasks.arena_task import ArenaTask
from jaxrts.experiments.starts import Starts
from jaxrts.games.microrts.plans import campaign, lattice, ledger, notation
from jaxrts.games.microrts.plans.agent import Plan
from jaxrts.games.microrts.plans.lattice import STAGES


class Source(NamedTuple):
    """A plan of the pool."""

    plan: Plan
    against: str | None
    """The text of the opponent that it was made for."""


def load_pool(paths: Iterable[files.PathLike]) -> list[Source]:
    """Plan files, folders of them, or folders of `evolve`."""
    pool = []
    for path in map(Path, paths):
        folder = path / "plans" if (path / "plans").is_dir() else path
        found = sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]")) if folder.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no plan file")
        for file in found:
            with files.naming(file):
                document = files.read_json(file, notation.MAX_BYTES)
                own, against = (
                    notation.from_document(document),
                    Field(document).get("against", None),
                )
                pool.append(Source(own, None if against.value is None else against.of(str)))
    return pool


class Tactics(ArenaTask):
    """Option j of a state is plan j's tactic, if that plan's builds lead through the state."""

    metrics = "won", "score"

    def __init__(self, starts: Starts, opponents: Sequence[Agent], pool: Sequence[Source]) -> None:
        super().__init__(starts, opponents)
        check_range("the number of plans", len(pool), 1, 256)
        self.pool, self._genes = pool, np.stack([source.plan.genes for source in pool])

    def config(self) -> Mapping[str, Any]:
        return {**super().config(), "plans": [[identify(own), text] for own, text in self.pool]}

    def brief(self, held_out: Bool[np.ndarray, "R O"]) -> Brief:
        texts = [identify(rival) for rival in self.rivals]
        made_for = np.array([[_same(s.against, text) for s in self.pool] for text in texts])
        if (barred := held_out @ made_for).all(axis=1).any():
            raise InputError("a fold has no plan: all were made for an opponent that it holds out")
        paths = np.stack([lattice.path(genes) for genes in self._genes], axis=1)
        allowed = paths & ~barred[:, None]
        allowed |= ~allowed.any(axis=2, keepdims=True) & ~barred[:, None]
        options = [
            [f"{j}: {notation.format_tactic(s, genes[s])}" for j, genes in enumerate(self._genes)]
            for s in range(len(STAGES))
        ]
        return Brief("control", STAGES, ledger.FEATURES, CONTROL, allowed, {"options": options})

    def play(self, episodes: Episodes, ask: Ask) -> Played:
        game, (won, score), parts = self.starts.game, np.zeros((2, len(episodes.words))), []
        for own, opponent in populations.grouped(self.rivals, episodes.opponent):
            asked: list[tuple[Any, Any]] = []

            def choose(
                index: Any, stage: Any, seen: Any, own: Any = own, asked: Any = asked
            ) -> Any:
                asked.append((seen.T, ask(own[index], stage, seen.T)))
                return self._genes[asked[-1][1].astype(int), stage].T

            state, seat = self.starts.pick(episodes.words[own], episodes.testing)
            played = campaign.play(game, state, opponent, seat, episodes.words[own], choose)
            won[own] = played.outcomes.score == 1
            score[own] = ledger.score_share(game.table, played.start, played.end)
            visits, episode = played.visits, own[played.visits.game]
            local = ledger.score_share(game.table, visits.entry, visits.exit)
            features, answer = map(np.concatenate, zip(*asked, strict=True))
            feedback = np.stack([won[episode], score[episode], local], axis=1)
            parts.append((episode, visits.stage, features, answer, feedback))
        steps = Experience(*map(np.concatenate, zip(*parts, strict=True)))
        return Played(steps, {"won": won, "score": score})


def _same(against: str | None, text: str) -> bool:
    """Whether a plan file's `against` names this opponent, however it is spelled."""
    if against is None or against == text:
        return against == text
    try:
        return identify(parse_agent(against)) == text
    except InputError:
        return False
