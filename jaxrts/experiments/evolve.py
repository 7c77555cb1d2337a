"""Evolving a plan against each of some opponents.

Axes: `O` opponents, `C` candidates, `S` stages, `G` genes.
"""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float32, Int, Int32, Key, UInt32

from jaxrts import files, noise
from jaxrts.arguments import check_range, check_seed
from jaxrts.errors import InputError
from jaxrts.experiments import populations
from jaxrts.experiments.agents import Agent, as_policy, identify, label
from jaxrts.experiments.pairings import fields_of, record
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.record import Record
from jaxrts.experiments.starts import Starts
from jaxrts.experiments.store import Run, optional_run
from jaxrts.experiments.venue import distinct
from jaxrts.fixtures import Outcomes
from jaxrts.games.microrts.plans import campaign, lattice, ledger, notation, plan, save_plan
from jaxrts.games.microrts.plans.agent import Plan
from jaxrts.games.microrts.plans.lattice import STAGES
from jaxrts.learners import genetic
from jaxrts.policy import Policy

POPULATION, CANDIDATES, GOAL, GAMES, FRESH_GAMES = 50, 250, 0.7, 8, 200
_BROOD = 20
"""Children bred from one state of the population, so that their games fill batches."""
_DRAWN, _HIGHEST = (4, 6), (8, 20)
"""The most harvesters and the largest force, in a new tactic and after mutation."""
_BREEDING, _CROWDING, _TRAINING, _TESTING = range(4)


@dataclasses.dataclass(frozen=True)
class Counter(Record):
    """The fittest plan against one opponent, and its record in fresh games."""

    against: str
    plan: Plan
    fitness: float
    candidates: int
    file: Path | None

    @property
    def counters(self) -> bool:
        """Whether the whole interval of its score is above a half."""
        return self.interval[0] > 0.5

    def to_json(self) -> dict[str, Any]:
        genes = np.asarray(self.plan.genes)
        stages = np.flatnonzero(lattice.path(genes)).tolist()
        return {
            **{name: getattr(self, name) for name in ("against", "fitness", "candidates", "file")},
            "tactics": {STAGES[s]: notation.format_tactic(s, genes[s]) for s in stages},
            "counters": self.counters,
            **super().to_json(),
        }


@dataclasses.dataclass(frozen=True)
class EvolveResult:
    plans: tuple[Counter, ...]

    def to_json(self) -> dict[str, Any]:
        countered = sum(plan.counters for plan in self.plans)
        return {"countered": countered, "plans": [plan.to_json() for plan in self.plans]}


def evolve(
    against: Sequence[Agent],
    starts: Starts,
    *,
    population: int = POPULATION,
    candidates: int = CANDIDATES,
    goal: float = GOAL,
    games: int = GAMES,
    fresh_games: int = FRESH_GAMES,
    constants: genetic.Constants = genetic.Constants(),
    seed: int = 0,
    out: files.PathLike | None = None,
    progress: bool = False,
) -> EvolveResult:
    """Runs the genetic algorithm against each opponent on its own, all in shared batches.

    A candidate's fitness is its mean over `games` games. A search stops at fitness `goal`, or after
    `candidates`. The fittest then plays `fresh_games` from starts that no candidate has seen.
    """
    opponents = [as_policy(agent) for agent in against]
    check_range("the number of opponents", len(opponents), 1, 256)
    sizes = {
        "population": check_range("the population", population, 2, 1000),
        "candidates": check_range("candidates", candidates, population, 1_000_000),
        "games": check_range("the games of a candidate", games, 1, 1000),
        "fresh_games": check_range("the fresh games", fresh_games, 1, 10_000),
        "seed": check_seed(seed),
    }
    _check(constants, goal)
    texts = [identify(opponent) for opponent in opponents]
    config = {"against": texts, "goal": goal, **sizes, **constants._asdict(), **starts.config}
    # An opponent's key comes from its text, so its search is the same in any company.
    names = [int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) for text in texts]
    trials = _Trials(starts, opponents, noise.branch(np.array([seed, 0], np.uint32), names))
    with optional_run(out, "evolve", lambda: config) as run:
        found, tried = _search(trials, sizes, goal, constants, run, progress)
        counts = run.load("fresh", np.zeros((len(texts), 5), np.int64)) if run else None
        if counts is None:
            everyone = np.arange(len(texts))
            played = trials.play(everyone, found.best[:, None], fresh_games, testing=True)[0]
            counts = fields_of(played).reshape(len(texts), -1, 5).sum(axis=1)
        plans = []
        for index, name in enumerate(distinct(map(label, against))):
            own, file = plan(found.best[index]), None
            if run:
                stem = re.sub(r"[^a-z0-9]+", "_", texts[index].lower()).strip("_")[:40]
                save_plan(file := run.path / "plans" / f"{index}-{stem}.json", own, texts[index])
            facts: Any = name, own, float(found.best_fitness[index]), int(tried[index]), file
            plans.append(Counter(*dataclasses.astuple(record(counts[index])), *facts))
        result = EvolveResult(tuple(plans))
        if run:
            run.save("fresh", counts)
            run.write_json("result.json", result.to_json())
    return result


@dataclasses.dataclass(frozen=True)
class _Trials:
    starts: Starts
    opponents: Sequence[Policy]
    words: UInt32[np.ndarray, "O 2"]

    def keys(self, purpose: int, first: int, count: int) -> Key[Array, "O C"]:
        return noise.keys_from(noise.branch(self.words[:, None], purpose, first + np.arange(count)))

    def play(
        self, rivals: Int[np.ndarray, " o"], genes: Int32[Any, "o C S G"], games: int, testing: bool
    ) -> tuple[Outcomes, Float32[np.ndarray, " n"], Bool[np.ndarray, "n S"]]:
        """Outcomes, shares of the destruction and stages reached. Candidates get the same games."""
        rival, candidate, number = np.indices((*genes.shape[:2], games)).reshape(3, -1)
        words = noise.branch(self.words[rivals[rival]], _TESTING if testing else _TRAINING, number)
        outcomes, share = Outcomes.blank(len(rival)), np.zeros(len(rival), np.float32)
        reached, game = np.zeros((len(rival), len(STAGES)), bool), self.starts.game
        for own, opponent in populations.grouped(self.opponents, rivals[rival]):

            def choose(index: Any, stage: Any, _: Any, own: Any = own) -> Any:
                return genes[rival[own[index]], candidate[own[index]], stage].T

            state, seat = self.starts.pick(words[own], testing)
            played = campaign.play(game, state, opponent, seat, words[own], choose)
            outcomes.put(own, played.outcomes)
            share[own] = ledger.score_share(game.table, played.start, played.end, military=1)
            reached[own[played.visits.game], played.visits.stage] = True
        return outcomes, share, reached


def _search(
    trials: _Trials,
    sizes: dict[str, int],
    goal: float,
    constants: genetic.Constants,
    run: Run | None,
    progress: bool,
) -> tuple[Any, Int[np.ndarray, " O"]]:
    """Each opponent's population, and the number of its candidates."""
    count, games = len(trials.words), sizes["games"]
    size, most = sizes["population"], sizes["candidates"]
    genome, limit = _genome(), trials.starts.positions.limit[0]

    def judged(rivals: Int[np.ndarray, " o"], genes: Any) -> tuple[Any, Any, Any]:
        genes = np.asarray(genes)
        played, share, reached = trials.play(rivals, genes[rivals], games, testing=False)
        each = genetic.fitness(played.score == 1, share, played.cycles / limit, constants)
        fitness, seen = np.zeros(genes.shape[:2], np.float32), np.zeros(genes.shape[:3], bool)
        fitness[rivals] = np.reshape(np.asarray(each), (len(rivals), -1, games)).mean(axis=2)
        seen[rivals] = reached.reshape(len(rivals), -1, games, len(STAGES)).any(axis=2)
        return genes, fitness, seen

    genes = np.asarray(_draw(trials.keys(_BREEDING, 0, size), genome))
    blank = genes, np.zeros((count, size), np.float32), np.zeros(genes.shape[:3], bool)
    state: Any = jax.device_get(_init(*blank)), np.zeros(count, np.int64)
    found, tried = (run and run.load("search", state)) or state
    with progress_bar(most, "candidates", progress, int(tried.max())) as report:
        while (going := (tried == 0) | (tried < most) & (found.best_fitness < goal)).any():
            rivals, done = np.flatnonzero(going), int(tried.max())
            brood = min(_BROOD, most - done) if done else size
            if done:
                genes = _breed(trials.keys(_BREEDING, done, brood), found, genome, constants)
                keys = trials.keys(_CROWDING, done, brood)
                found = jax.device_get(_tell(going, found, (keys, *judged(rivals, genes))))
            else:
                found = jax.device_get(_init(*judged(rivals, genes)))
            tried = tried + going * brood
            if run:
                run.save("search", (found, tried))
            report(brood)
    return found, tried


_draw = jax.jit(jax.vmap(jax.vmap(genetic.draw, (0, None)), (0, None)))
_init = jax.jit(jax.vmap(genetic.init))
_breed = jax.jit(jax.vmap(jax.vmap(genetic.breed, (0, None, None, None)), (0, 0, None, None)))


@jax.jit
@jax.vmap
def _tell(going: Array, population: genetic.Population, brood: Any) -> genetic.Population:
    told, _ = jax.lax.scan(lambda p, c: (genetic.tell(c[0], p, *c[1:]), None), population, brood)
    return jax.tree.map(functools.partial(jax.numpy.where, going), told, population)


def _genome() -> genetic.Genome:
    gene = np.arange(lattice.GENES)
    amount, arc = gene < lattice.ATTACKS.start, gene == lattice.BUILD
    absent = np.where(gene == lattice.WORKERS, 0, 0.5).astype(np.float32)
    drawn, highest = lattice.highest(*_DRAWN), lattice.highest(*_HIGHEST)
    return genetic.Genome(drawn, absent, highest, amount, arc, lattice.successors() >= 0)


def _check(constants: genetic.Constants, goal: float) -> None:
    shares = {"goal": goal, **{f"rates[{i}]": rate for i, rate in enumerate(constants.rates)}}
    shares |= {name: getattr(constants, name) for name in ("replace", "shift", "break_even")}
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise InputError(f"{name} is {share}: the range is 0 to 1")
    if len(constants.rates) != 4 or not any(constants.rates):
        raise InputError("there are four rates, not all 0: crossover, replace, shift, randomise")
    check_range("most_shift", constants.most_shift, 0, lattice.MOST_UNITS)
    check_range("shared", constants.shared, 1, len(STAGES))
