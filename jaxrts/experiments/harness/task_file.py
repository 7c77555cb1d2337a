"""The task of an experiment file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxrts.arguments import MAX_SEED
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.experiments.agents import as_policy, identify
from jaxrts.experiments.arena import Arena, located
from jaxrts.experiments.builds import strategies
from jaxrts.experiments.harness import tasks
from jaxrts.experiments.harness.protocols import Task
from jaxrts.experiments.starts import MAP, SHIFT, Starts, tron_starts, varied_starts
from jaxrts.games import tron
from jaxrts.games.microrts import BOTS, Kind, UnitTable, UnitType, load_unit_table, unit_table
from jaxrts.games.microrts.state import MAX_CYCLES
from jaxrts.games.microrts.units import MAX_AMOUNT, MOBILE, PRODUCTS

_OWN = {
    "tactics": ("plans",),
    "builds": (),
    "portfolio": ("agents",),
    "prediction": ("agent",),
    "revision": ("agent",),
}
_MICRORTS = "table", "changes", "forces", "shift", "max_cycles"
SETTING = "maps", "starts", *_MICRORTS, "plans", "agents", "agent"
GAMES = "microrts", "tron"


def read_task(document: Field, setting: Mapping[str, Field], folder: Path) -> Task:
    game = document.get("game", "microrts").choice(GAMES)
    microrts = game == "microrts"
    kind = document.get("task").choice(_OWN if microrts else ("portfolio", "prediction"))
    for name in sorted(setting.keys() - {"maps", "starts", *_MICRORTS * microrts, *_OWN[kind]}):
        raise InputError(f"{setting[name].path} means nothing to the task {kind} in {game}")

    def get(name: str, default: Any = None) -> Field:
        if name not in setting and default is None:
            raise InputError(f"setting.{name} is missing: the task {kind} needs it")
        return setting.get(name, Field(default, f"setting.{name}"))

    def agent(field: Field) -> str:
        text = field.of(str)
        text = os.fspath(folder / text) if os.path.isfile(folder / text) else text
        with field.blamed():
            as_policy(text, game)
        return text

    opponents = [
        agent(field)
        for field in document.get("opponents", list(BOTS) if microrts else ["random"]).items()
    ]
    given = _table(get("table", 1), folder)
    if microrts:
        starts = _microrts_starts(get, _changed(given, get("changes", {})), folder)
    else:
        names = [field.of(str) for field in get("maps", []).items()]
        maps = [name if name.lower() in tron.BUILTIN_MAPS else folder / name for name in names]
        starts = tron_starts(maps, get("starts", 0).whole(0, MAX_SEED))
    if kind == "tactics":
        paths = [folder / field.of(str) for field in get("plans").items()]
        return tasks.Tactics(starts, opponents, tasks.load_pool(paths))
    if kind == "builds":
        scripts = list(map(strategies.script, strategies.TRIPLES))
        return tasks.Portfolio(starts, opponents, scripts, strategies.TRIPLES)
    if kind == "portfolio":
        agents = [agent(field) for field in get("agents").items()]
        return tasks.Portfolio(
            starts, opponents, agents, [[identify(as_policy(a, game))] for a in agents]
        )
    if kind == "prediction":
        return tasks.Prediction(starts, opponents, agent(get("agent")))
    return tasks.Revision(starts, opponents, agent(get("agent", "biased")), given)


def _microrts_starts(get: Any, table: UnitTable, folder: Path) -> Starts:
    maps = [located(field.of(str), folder) for field in get("maps", [MAP]).items()]
    cycles = get("max_cycles", 3000).whole(1, MAX_CYCLES)
    with get("maps", []).blamed():
        arena = Arena(maps, table=table, max_cycles=cycles)
    forces = get("forces", {}).members(kind.name.lower() for kind in MOBILE)
    counts = {Kind[name.upper()]: field.whole(0, 32) for name, field in forces.items()}
    shift, seed = get("shift", SHIFT).whole(0, 16), get("starts", 0).whole(0, MAX_SEED)
    return varied_starts(arena, shift, counts, seed)


def _table(field: Field, folder: Path) -> UnitTable:
    if isinstance(field.value, str):
        return load_unit_table(folder / field.value)
    return unit_table(field.whole(1, 3))


def _changed(table: UnitTable, changes: Field) -> UnitTable:
    types = list(table.types)
    for name, unit in changes.members(kind.name.lower() for kind in PRODUCTS).items():
        numbers = unit.members(vars(UnitType()))
        new = {key: field.whole(0, MAX_AMOUNT) for key, field in numbers.items()}
        types[Kind[name.upper()]] = UnitType(**vars(table[Kind[name.upper()]]) | new)
    with changes.blamed():
        return UnitTable(tuple(types), table.conflict)
