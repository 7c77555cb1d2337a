"""An experiment as a TOML file. Paths in it start from its folder."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxrts import files
from jaxrts.arguments import MAX_SEED
from jaxrts.documents import Field, read_toml
from jaxrts.experiments.harness import choosers, estimators
from jaxrts.experiments.harness.experiment import MAX_EPISODES, MAX_GAMES, PROTOCOLS, Experiment
from jaxrts.experiments.harness.external import SECONDS, Imported, Program
from jaxrts.experiments.harness.task_file import SETTING, read_task
from jaxrts.learners import case_based, dynamic_scripting, hierarchical_ucb

FORMAT = 1
MAX_BYTES = 256 * 1024

_FORMAT_KEY = "jaxrts_experiment"
_FIELDS = _FORMAT_KEY, "game", "task", "opponents", "protocol", "repeats", "metrics", "seed"
_TABLES = "schedule", "setting", "source", "learners"
LEARNERS: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "uniform": (choosers.Uniform, {}),
    "best_plan": (choosers.BestPlan, {}),
    "dynamic_scripting": (
        choosers.DynamicScripting,
        {"load": "", **dynamic_scripting.Constants()._asdict()},
    ),
    "cat": (choosers.CaT, {"load": "", **case_based.Constants()._asdict()}),
    "flat_ucb": (choosers.FlatUCB, hierarchical_ucb.Constants()._asdict()),
    "hierarchical_ucb": (choosers.HierarchicalUCB, hierarchical_ucb.Constants()._asdict()),
    "base_rate": (estimators.BaseRate, {}),
    "logistic": (estimators.Logistic, {"ridge": 1}),
    "stock": (estimators.Stock, {}),
    "observer": (estimators.Observer, {}),
}
"""Each one's class and the defaults of its options."""


def load_experiment(path: files.PathLike) -> Experiment:
    """Reading it runs the Python files that it names, so read only one that you trust."""
    with files.naming(path):
        document, folder = Field(read_toml(path, MAX_BYTES)), Path(path).parent
        document.check_version(_FORMAT_KEY, FORMAT)
        document.members([*_FIELDS, *_TABLES])
        schedule = document.get("schedule", {}).members(["train", "test_every", "test"])
        given: dict[str, Any] = {name: f.whole(0, MAX_GAMES) for name, f in schedule.items()}
        given["protocol"] = document.get("protocol", Experiment.protocol).choice(PROTOCOLS)
        given["repeats"] = document.get("repeats", Experiment.repeats).whole(1, MAX_EPISODES)
        given["seed"] = document.get("seed", Experiment.seed).whole(0, MAX_SEED)
        learners = document.get("learners").members()
        given["learners"] = {name: _learner(name, own, folder) for name, own in learners.items()}
        setting = document.get("setting", {}).members(SETTING)
        task = read_task(document, setting, folder)
        given["metrics"] = [f.choice(task.metrics) for f in document.get("metrics", []).items()]
        if (source := document.get("source", None)).value is not None:
            changes = source.members(["train", *SETTING])
            games = changes.pop("train", Field(Experiment.source_train)).whole(1, MAX_GAMES)
            given |= {
                "source": read_task(document, setting | changes, folder),
                "source_train": games,
            }
        return Experiment(task, **given)


def _learner(name: str, table: Field, folder: Path) -> Callable[[], Any]:
    if (reference := table.get("python", None)).value is not None:
        options = {key: value for key, value in table.of(dict).items() if key.lower() != "python"}
        text = reference.of(str)
        with reference.blamed():
            return Imported(text, folder, options)
    make: Callable[[], Any]
    if any(table.get(key, None).value is not None for key in ("command", "address")):
        table.members(["command", "address", "seconds"])
        command = [word.of(str) for word in table.get("command", []).items()]
        seconds = table.get("seconds", SECONDS).number(0.001, 86_400)
        make = functools.partial(
            Program, command, table.get("address", "").of(str), seconds, folder
        )
    else:
        kind, defaults = LEARNERS[table.get("kind", name).choice(LEARNERS)]
        fields = table.members(["kind", *defaults])
        fields.pop("kind", None)
        options = {key: _option(key, own, defaults[key], folder) for key, own in fields.items()}
        make = functools.partial(kind, **options)
    with table.blamed():
        make()
    return make


def _option(name: str, field: Field, default: Any, folder: Path) -> Any:
    if isinstance(default, str):
        return folder / field.of(str)
    if isinstance(default, bool):
        return field.of(bool)
    if name in ("neighbours", "explore"):
        return field.whole(0, 1000)
    return field.number(0, 1 if name in ("global_share", "break_even") else 1e6)
