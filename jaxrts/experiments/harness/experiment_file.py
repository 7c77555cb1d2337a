"""Reading an experiment from a TOML file."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from jaxrts.compute.engines import check_name
from jaxrts.experiments.harness import choosers, estimators
from jaxrts.experiments.harness.experiment import MAX_EPISODES, MAX_GAMES, PROTOCOLS, Experiment
from jaxrts.experiments.harness.external import SECONDS, Imported, Program
from jaxrts.experiments.harness.task_file import Setting, TaskReader
from jaxrts.io import documents, files
from jaxrts.io.arguments import MAX_SECONDS, MAX_SEED
from jaxrts.learners import case_based, dynamic_scripting, hierarchical_ucb

FORMAT = 1
MAX_BYTES = 256 * 1024

_LEARNERS: dict[str, tuple[Callable[..., Any], Sequence[str]]] = {
    "uniform": (choosers.Uniform, ()),
    "best_plan": (choosers.BestPlan, ()),
    "dynamic_scripting": (
        choosers.DynamicScripting,
        ("load", *dynamic_scripting.Constants._fields),
    ),
    "cat": (choosers.CaT, ("load", *case_based.Constants._fields)),
    "flat_ucb": (choosers.FlatUCB, hierarchical_ucb.Constants._fields),
    "hierarchical_ucb": (choosers.HierarchicalUCB, hierarchical_ucb.Constants._fields),
    "base_rate": (estimators.BaseRate, ()),
    "logistic": (estimators.Logistic, ("ridge",)),
    "stock": (estimators.Stock, ()),
    "observer": (estimators.Observer, ()),
}
"""Each built-in learner's class, and the names of its options."""
_OPTIONS = {
    "load": str,
    "unbeaten": bool,
    **dict.fromkeys(["neighbours", "explore"], documents.whole(0, 1000)),
    **dict.fromkeys(["global_share", "break_even"], documents.number(0, 1)),
}
"""The schemas of the options that are not just a number up to a million."""

_Protocol: Any = documents.choice(PROTOCOLS)
_ScheduleField: Any = documents.choice(["train", "test_every", "test"])
_SettingField: Any = documents.choice(Setting.__struct_fields__)
_SourceField: Any = documents.choice(["train", *Setting.__struct_fields__])


class _File(Struct, forbid_unknown_fields=True):
    task: str
    learners: dict[str, dict[str, Any]]
    game: str = "microrts"
    opponents: list[str] | None = None
    protocol: _Protocol = Experiment.protocol
    repeats: Annotated[int, Meta(ge=1, le=MAX_EPISODES)] = Experiment.repeats
    metrics: list[str] = []
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = Experiment.seed
    schedule: dict[_ScheduleField, Annotated[int, Meta(ge=0, le=MAX_GAMES)]] = {}
    setting: dict[_SettingField, Any] = {}
    source: dict[_SourceField, Any] | None = None


class _Origin(Struct):
    """The fields that tell what sort of learner a table describes."""

    python: str | None = None
    command: Any = None
    address: Any = None
    kind: Any = None


class _Program(Struct, forbid_unknown_fields=True):
    command: list[str] = []
    address: str = ""
    seconds: Annotated[float, Meta(ge=0.001, le=MAX_SECONDS)] = SECONDS


def load_experiment(path: files.PathLike, *, engine: str = "auto") -> Experiment:
    """Reads an experiment file. It runs the Python files named there, so read only one you trust.

    Args:
        path: The TOML file, as docs/harness.md describes it. Paths in it start from its folder.
        engine: The engine that plays microRTS: `auto`, `arrays` or `kernel`.

    Returns:
        The experiment to pass to `run_experiment`.
    """
    check_name(engine)
    with files.naming(path):
        f = documents.load(path, _File, MAX_BYTES, "jaxrts_experiment", FORMAT, documents.read_toml)
        folder = Path(path).parent
        learners = {name: _learner(name, table, folder) for name, table in f.learners.items()}
        reader = TaskReader(f.game, f.task, folder, engine)
        opponents = reader.opponents(f.opponents)
        task = reader.task(f.setting, "setting", opponents)
        metric: Any = documents.choice(task.metrics)
        given: dict[str, Any] = {"repeats": f.repeats, "seed": f.seed, **f.schedule}
        given["metrics"] = documents.convert(f.metrics, list[metric], "metrics")
        if f.source is not None:
            games = f.source.pop("train", Experiment.source_train)
            given["source_train"] = documents.convert(
                games, documents.whole(1, MAX_GAMES), "source.train"
            )
            given["source"] = reader.task(f.setting | f.source, "source", opponents)
        return Experiment(task, learners, f.protocol, **given)


def _learner(name: str, table: dict[str, Any], folder: Path) -> Callable[[], Any]:
    """A function that makes the learner that a table describes."""
    place = f"learners.{name}"
    origin = documents.convert(table, _Origin, place)
    if origin.python is not None:
        options = {key: value for key, value in table.items() if key.lower() != "python"}
        with documents.at(f"{place}.python"):
            return Imported(origin.python, folder, options)
    make: Callable[[], Any]
    if origin.command is not None or origin.address is not None:
        program = documents.convert(table, _Program, place)
        make = functools.partial(Program, program.command, program.address, program.seconds, folder)
    else:
        kind = name if origin.kind is None else origin.kind
        kind = documents.convert(kind, documents.choice(_LEARNERS), f"{place}.kind")
        built_in, names = _LEARNERS[kind]
        field: Any = documents.choice(["kind", *names])
        given = documents.convert(table, dict[field, Any], place)
        options = {key: _option(key, given[key], place, folder) for key in names if key in given}
        make = functools.partial(built_in, **options)
    with documents.at(place):
        make()
    return make


def _option(name: str, value: Any, place: str, folder: Path) -> Any:
    found = documents.convert(
        value, _OPTIONS.get(name, documents.number(0, 1e6)), f"{place}.{name}"
    )
    if isinstance(found, float):
        return value  # As it was written: a run folder's name is a hash that tells 1 from 1.0.
    return folder / found if name == "load" else found
