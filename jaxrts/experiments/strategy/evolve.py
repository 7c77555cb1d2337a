"""Evolving a plan against each of some opponents.

Axes: `O` opponents, `C` candidates, `S` stages, `G` genes.
"""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float32, Int, Int32, Key, UInt32
from msgspec import Struct

from jaxrts.arena.agents import Agent, identify, resolve_all
from jaxrts.arena.base import distinct
from jaxrts.arena.engines import any_search, engine_run
from jaxrts.arena.policy_files import keep_own_agents
from jaxrts.arena.scores import StoredTally, Tally, add_games
from jaxrts.arena.starts import Starts
from jaxrts.compute import noise
from jaxrts.errors import InputError
from jaxrts.games.microrts import staged_games
from jaxrts.games.microrts.policies.plans import lattice, notation, unit_counts
from jaxrts.games.microrts.policies.plans.agent import Plan, plan
from jaxrts.games.microrts.policies.plans.lattice import STAGES
from jaxrts.io import files
from jaxrts.io.arguments import check_range, check_seed
from jaxrts.io.frames import DataFrame, records_frame
from jaxrts.io.notebook import shown_as_table
from jaxrts.io.progress import progress_bar
from jaxrts.learners import genetic
from jaxrts.policy import Policy
from jaxrts.runner.fog import refuse_fog
from jaxrts.runner.matchups import Outcomes
from jaxrts.store import Journal, Run
from jaxrts.store.outputs import write_once
from jaxrts.store.results import equal_fields, parsing, read_checkpoint, read_result

POPULATION, CANDIDATES, GOAL, GAMES, FRESH_GAMES = 50, 250, 0.7, 8, 200
_GENERATION = 20
"""Children bred from one state of the population, so that their games fill batches."""
_DRAWN, _HIGHEST = (4, 6), (8, 20)
"""The most harvesters and the largest force, in a new tactic and after mutation."""
_BREEDING, _CROWDING, _TRAINING, _TESTING = range(4)


@dataclasses.dataclass(frozen=True)
class EvolvedPlan(Tally):
    """The fittest plan against one opponent, and its results in fresh games."""

    against: str
    plan: Plan
    fitness: float
    candidates: int
    file: Path | None

    __eq__ = equal_fields

    @property
    def counters(self) -> bool:
        """Whether the whole interval of its score is above a half."""
        return self.interval[0] > 0.5

    def row(self) -> dict[str, Any]:
        """Returns the opponent, the search's figures, and the results in the fresh games."""
        search = {"opponent": self.against, "candidates": self.candidates, "fitness": self.fitness}
        return {**search, **super().row(), "counters": self.counters}

    def to_json(self) -> dict[str, Any]:
        genes = np.asarray(self.plan.genes)
        stages = np.flatnonzero(lattice.path(genes)).tolist()
        return {
            **{name: getattr(self, name) for name in ("against", "fitness", "candidates", "file")},
            "tactics": {STAGES[s]: notation.format_tactic(s, genes[s]) for s in stages},
            "counters": self.counters,
            **super().to_json(),
        }


@shown_as_table
@dataclasses.dataclass(frozen=True)
class EvolveResult:
    """The fittest plan against each opponent."""

    plans: tuple[EvolvedPlan, ...]

    def to_pandas(self) -> DataFrame:
        """Returns a table with a row for each opponent."""
        return records_frame(own.row() for own in self.plans)

    def to_json(self) -> dict[str, Any]:
        countered = sum(own.counters for own in self.plans)
        return {"countered": countered, "plans": [own.to_json() for own in self.plans]}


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
    """Evolves a build plan against each opponent, with a genetic algorithm.

    The searches share their batches of games, but none depends on the others.

    Args:
        against: The opponents.
        starts: The positions to play from.
        population: Its size.
        candidates: A search stops after trying this many.
        goal: A search also stops at this fitness.
        games: A candidate's fitness is its mean over this many.
        fresh_games: The fittest then plays this many, from starts that no candidate has seen.
        constants: Those of the genetic operators.
        seed: Fixes every candidate and game.
        out: A run folder, which lets the same call resume. It receives `plans/` and `result.json`.
        progress: Whether to show a progress bar on stderr.

    Returns:
        In `plans`, the fittest `plan` against each opponent with its `Tally` in the fresh games.
    """
    named = resolve_all(against)
    opponents = [own.policy for own in named]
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
    refuse_fog(starts.fog, "evolving a plan")
    config = {"against": texts, "goal": goal, **sizes, **constants._asdict(), **starts.config}
    # An opponent's key comes from its text, so its search is the same in any company.
    hashes = [int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) for text in texts]
    key_data = noise.branch(np.array([seed, 0], np.uint32), hashes)
    with engine_run(out, "evolve", lambda: config, starts, any_search(opponents)) as (run, starts):
        keep_own_agents(run, opponents)
        evaluator = _Evaluator(starts, opponents, key_data)
        found, tried = _search(evaluator, sizes, goal, constants, run, progress)
        with Journal(run, "fresh") as journal:
            counts = journal.restore(np.zeros((len(texts), 5), np.int64))
            if not counts.any():
                rivals = np.arange(len(texts))
                played = evaluator.play(rivals, found.best[:, None], fresh_games, testing=True)[0]
                journal.checkpoint(counts := add_games(counts, rivals.repeat(fresh_games), played))
        plans = []
        for index, name in enumerate(distinct(own.name for own in named)):
            best, fitness = plan(found.best[index]), float(found.best_fitness[index])
            file = _write_plan(run, index, best, texts[index])
            details: Any = name, best, fitness, int(tried[index]), file
            plans.append(EvolvedPlan(*counts[index].tolist(), *details))
        result = EvolveResult(tuple(plans))
        run.write_json("result.json", result.to_json())
    return result


class _StoredPlan(StoredTally):
    against: str
    fitness: float
    candidates: int
    file: str


class _Stored(Struct):
    plans: list[_StoredPlan]


def read_evolve(run: Run) -> EvolveResult:
    """Reads the result in a finished folder of `evolve`.

    The plans come from the checkpoint, since their files are the user's to edit.
    """
    stored, (path, search) = read_result(run, _Stored), read_checkpoint(run, "search")
    plans = []
    with parsing(path):
        for own, genes in zip(stored.plans, search["[0].best"], strict=True):
            file = run.find(f"plans/{PureWindowsPath(own.file).name}")  # It knows both separators.
            details: Any = own.against, plan(genes), own.fitness, own.candidates, file
            plans.append(EvolvedPlan(*dataclasses.astuple(own.tally()), *details))
    return EvolveResult(tuple(plans))


def _write_plan(run: Run, index: int, best: Plan, against: str) -> Path | None:
    stem = re.sub(r"[^a-z0-9]+", "_", against.lower()).strip("_")[:40]
    save = functools.partial(notation.save_plan, own=best, against=against)
    return write_once(run, f"plans/{index}-{stem}.json", save, notation.load_plan)


@dataclasses.dataclass(frozen=True)
class _Evaluator:
    """Plays candidates' games against their opponents."""

    starts: Starts
    opponents: Sequence[Policy]
    key_data: UInt32[np.ndarray, "O 2"]

    def keys(self, purpose: int, first: int, count: int) -> Key[Array, "O C"]:
        numbers = first + np.arange(count)
        return noise.keys_from(noise.branch(self.key_data[:, None], purpose, numbers))

    def play(
        self, rivals: Int[np.ndarray, " o"], genes: Int32[Any, "o C S G"], games: int, testing: bool
    ) -> tuple[Outcomes, Float32[np.ndarray, " n"], Bool[np.ndarray, "n S"]]:
        """Outcomes, shares of the destruction and stages reached. All get the same games."""
        rival, candidate, number = np.indices((*genes.shape[:2], games)).reshape(3, -1)
        purpose = _TESTING if testing else _TRAINING
        key_data = noise.branch(self.key_data[rivals[rival]], purpose, number)
        outcomes, share = Outcomes.blank(len(rival)), np.zeros(len(rival), np.float32)
        reached, game = np.zeros((len(rival), len(STAGES)), bool), self.starts.game
        for own, opponent in self.starts.grouped(self.opponents, rivals[rival], key_data, testing):

            def choose(index: Any, stage: Any, _: Any, own: Any = own) -> Any:
                return genes[rival[own[index]], candidate[own[index]], stage].T

            state, seat = self.starts.pick(key_data[own], testing)
            played = staged_games.play(game, state, opponent, seat, key_data[own], choose)
            outcomes.put(own, played.outcomes)
            share[own] = unit_counts.score_share(game.table, played.start, played.end, military=1)
            reached[own[played.visits.game], played.visits.stage] = True
        return outcomes, share, reached


def _search(
    evaluator: _Evaluator,
    sizes: dict[str, int],
    goal: float,
    constants: genetic.Constants,
    run: Run,
    progress: bool,
) -> tuple[Any, Int[np.ndarray, " O"]]:
    """Evolves each opponent's population, and returns it with the number of candidates tried."""
    count, games = len(evaluator.key_data), sizes["games"]
    size, most = sizes["population"], sizes["candidates"]
    genome, limit = _genome(), evaluator.starts.positions.limit.max()

    def evaluate(rivals: Int[np.ndarray, " o"], genes: Any) -> tuple[Any, Any, Any]:
        genes = np.asarray(genes)
        played, share, reached = evaluator.play(rivals, genes[rivals], games, testing=False)
        each = genetic.fitness(played.score == 1, share, played.cycles / limit, constants)
        fitness, seen = np.zeros(genes.shape[:2], np.float32), np.zeros(genes.shape[:3], bool)
        fitness[rivals] = np.reshape(np.asarray(each), (len(rivals), -1, games)).mean(axis=2)
        seen[rivals] = reached.reshape(len(rivals), -1, games, len(STAGES)).any(axis=2)
        return genes, fitness, seen

    genes = np.asarray(_draw(evaluator.keys(_BREEDING, 0, size), genome))
    blank = genes, np.zeros((count, size), np.float32), np.zeros(genes.shape[:3], bool)
    journal = Journal(run, "search")
    found, tried = journal.restore((jax.device_get(_init(*blank)), np.zeros(count, np.int64)))
    with journal, progress_bar(most, "candidates", progress, int(tried.max())) as report:
        while (going := (tried == 0) | (tried < most) & (found.best_fitness < goal)).any():
            rivals, done = np.flatnonzero(going), int(tried.max())
            children = min(_GENERATION, most - done) if done else size
            if done:
                genes = _breed(evaluator.keys(_BREEDING, done, children), found, genome, constants)
                keys = evaluator.keys(_CROWDING, done, children)
                found = jax.device_get(_tell(going, found, (keys, *evaluate(rivals, genes))))
            else:
                found = jax.device_get(_init(*evaluate(rivals, genes)))
            tried = tried + going * children
            journal.checkpoint((found, tried))
            report(children)
    return found, tried


_draw = jax.jit(jax.vmap(jax.vmap(genetic.draw, (0, None)), (0, None)))
_init = jax.jit(jax.vmap(genetic.init))
_breed = jax.jit(jax.vmap(jax.vmap(genetic.breed, (0, None, None, None)), (0, 0, None, None)))


@jax.jit
@jax.vmap
def _tell(going: Array, population: genetic.Population, children: Any) -> genetic.Population:
    told, _ = jax.lax.scan(lambda p, c: (genetic.tell(c[0], p, *c[1:]), None), population, children)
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
