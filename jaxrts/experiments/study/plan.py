"""The sizes of a study: presets, and TOML files that change them."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any

from jaxrts import files
from jaxrts.arguments import MAX_SEED, check_range
from jaxrts.documents import read_toml
from jaxrts.errors import InputError
from jaxrts.experiments.arena import Arena, located
from jaxrts.experiments.training_set import MAX_STATES, MIN_STATES
from jaxrts.experiments.vectors import Grid
from jaxrts.games.microrts import STUDY_MAPS
from jaxrts.games.microrts.state import MAX_CYCLES
from jaxrts.learners.balancing import Estimator
from jaxrts.search.agent import MAX_ITERATIONS

FORMAT = 1
MAX_BYTES = 64 * 1024

_FORMAT_KEY = "jaxrts_study"
_MOST = 100_000
_RANGES = {
    "max_cycles": (1, MAX_CYCLES),
    "seed": (0, MAX_SEED),
    "runs": (1, 16),
    "iterations": (1, MAX_ITERATIONS),
    "value_iterations": (1, MAX_ITERATIONS),
    "states": (MIN_STATES, MAX_STATES),
    "balance_playouts": (Estimator().cost, 2**31 - 1),
    "gameplay_rounds": (1, 25_000),
    "search_rounds": (1, 25_000),
    "round_games": (1, 1000),
}


@dataclasses.dataclass(frozen=True)
class Plan:
    """The defaults are the paper's sizes, where it gives them. docs/study.md has each field."""

    maps: tuple[str, ...] = STUDY_MAPS
    max_cycles: int = 3000
    seed: int = 0
    runs: int = 3
    iterations: int = 100
    vector_games: int = 1002
    states: int = 1000
    value_iterations: int = 100_000
    balance_playouts: int = 2_000_000
    gameplay_rounds: int = 10_000
    search_rounds: int = 10_000
    search_parallel: int = 100
    round_games: int = 10
    player_games: int = 60
    playout_games: int = 60
    head_games: int = 1000
    exploit_values: tuple[float, ...] = (0, 1, 2, 3, 4, 5)
    exploit_budget: int = 20_000
    demonstration: bool = False

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.type is int:
                number = str(value) if isinstance(value, bool) else value
                check_range(field.name, number, *_RANGES.get(field.name, (1, _MOST)))
            elif field.type is not bool and not isinstance(value, tuple | list):
                raise InputError(f"{field.name} must be a list, not {files.quoted(value)}")
        if not isinstance(self.demonstration, bool):
            raise InputError("demonstration must be true or false")
        if not all(isinstance(name, str) for name in self.maps):
            raise InputError("maps must be a list of names or paths")
        if len(Grid(self.exploit_values).values[0]) > 12:
            raise InputError("exploit_values may hold at most 12 values")

    def arena(self) -> Arena:
        return Arena(self.maps, max_cycles=self.max_cycles).one_size()

    def seed_of(self, stage: str) -> int:
        """Each stage has its own games, so none judges a policy on the games that chose it."""
        return int.from_bytes(hashlib.sha256(f"{self.seed} {stage}".encode()).digest()[:4])


PRESETS = {
    "quick": Plan(
        max_cycles=600,
        runs=2,
        iterations=4,
        vector_games=30,
        states=120,
        value_iterations=127,
        balance_playouts=20_000,
        gameplay_rounds=400,
        search_rounds=10,
        search_parallel=10,
        round_games=6,
        player_games=30,
        playout_games=6,
        head_games=30,
        exploit_values=(0, 1, 5),
        exploit_budget=1000,
        demonstration=True,
    ),
    "cpu": Plan(
        iterations=32,
        vector_games=300,
        value_iterations=5000,
        balance_playouts=1_000_000,
        search_rounds=80,
        search_parallel=40,
        round_games=6,
        player_games=600,
        playout_games=18,
        head_games=96,
    ),
    "paper": Plan(),
}


def load_plan(path: files.PathLike, base: Plan = PRESETS["cpu"]) -> Plan:
    """`base`, with the fields that a TOML file gives. Map paths start from its folder."""
    with files.naming(path):
        document = read_toml(path, MAX_BYTES)
        given: dict[str, Any] = {key.lower().replace("-", "_"): v for key, v in document.items()}
        if len(given) < len(document):
            raise InputError("a setting is given twice")
        if (version := given.pop(_FORMAT_KEY, FORMAT)) != FORMAT:
            raise InputError(
                f"format {files.quoted(version)} is unknown: this release reads {FORMAT}"
            )
        known = [field.name for field in dataclasses.fields(Plan)]
        if unknown := [key for key in given if key not in known]:
            raise InputError(f"{files.quoted(unknown[0])} is not one of {', '.join(known)}")
        plan = dataclasses.replace(base, **given)
        maps = (located(name, Path(path).parent) for name in plan.maps)
        return dataclasses.replace(plan, maps=tuple(maps)) if "maps" in given else plan
