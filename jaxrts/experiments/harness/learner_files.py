"""The files of dynamic scripting's weights and of CaT's cases. Axes: `P` points, `A` options.

Options go by name, so a file fits any task that has them.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float32
from msgspec import Struct, defstruct

from jaxrts.errors import InputError
from jaxrts.experiments.harness.protocols import Brief
from jaxrts.io import documents, files
from jaxrts.learners.case_based import Cases

FORMAT = 1
MAX_BYTES = 64 * files.MIB
MAX_USES = 1_000_000
_WEIGHTS, _CASES = "jaxrts_weights", "jaxrts_cases"

Case = tuple[list[float], int, float, int]
"""The fields of `Cases`."""


class _File(Struct):
    states: Any
    features: Any = None


def digest(path: files.PathLike | None) -> str | None:
    return files.digest(files.read_bytes(path, MAX_BYTES)) if path else None


def save_weights(path: Path, brief: Brief, weights: Float32[np.ndarray, "P A"]) -> None:
    if os.path.lexists(path):
        load_weights(path, brief, 0, np.inf)
    states = {
        point: [{"tactic": n, "weight": w} for n, w in zip(names, own, strict=True) if w > 0]
        for point, names, own in zip(brief.points, _options(brief), weights.tolist(), strict=True)
    }
    files.write_json(path, {_WEIGHTS: FORMAT, "states": states})


def load_weights(
    path: files.PathLike, brief: Brief, lowest: float, highest: float
) -> Float32[np.ndarray, "P A"]:
    """Reads each option's weight, which is 0 if the file does not have it."""
    weights = np.zeros(brief.allowed.shape[1:], np.float32)
    fields = {"weight": documents.number(lowest, highest)}
    with files.naming(path):
        for place, point, option, entry in _entries(path, _WEIGHTS, brief, fields):
            if weights[point, option]:
                raise InputError(f"{place} repeats a tactic")
            weights[point, option] = entry.weight
    return weights


def save_cases(path: Path, brief: Brief, cases: Cases) -> None:
    """Writes `cases`, which has a first axis for the points."""
    if os.path.lexists(path):
        load_cases(path, brief)
    states = {
        point: [
            {"description": seen, "tactic": names[option], "performance": mean, "uses": uses}
            for seen, option, mean, uses in zip(*(f.tolist() for f in own), strict=True)
            if uses
        ]
        for point, names, *own in zip(brief.points, _options(brief), *cases, strict=True)
    }
    files.write_json(path, {_CASES: FORMAT, "features": list(brief.features), "states": states})


def load_cases(path: files.PathLike, brief: Brief) -> list[list[Case]]:
    """Reads the cases of each point."""
    fields = {
        "description": documents.array(documents.number(-1e9, 1e9), len(brief.features)),
        "performance": documents.number(0, 1),
        "uses": documents.whole(1, MAX_USES),
    }
    cases: list[list[Case]] = [[] for _ in brief.points]
    with files.naming(path):
        for _, point, option, entry in _entries(path, _CASES, brief, fields):
            cases[point].append((entry.description, option, entry.performance, entry.uses))
    return cases


def _entries(
    path: files.PathLike, key: str, brief: Brief, fields: dict[str, Any]
) -> Iterator[tuple[str, int, int, Any]]:
    """Yields each entry, which has `fields`, after its place, point and option."""
    file = documents.load(path, _File, MAX_BYTES, key, FORMAT)
    if key == _CASES and file.features != list(brief.features):
        raise documents.refusal("features", f"this task's, {list(brief.features)}", file.features)
    state: Any = documents.choice(brief.points)
    schema: Any = defstruct("Entry", [("tactic", str), *fields.items()])
    states = documents.convert(file.states, dict[state, list[schema]], "states")
    for point, (name, options) in enumerate(zip(brief.points, _options(brief), strict=True)):
        for index, entry in enumerate(states.get(name, ())):
            place = f"states.{name}[{index}]"
            if entry.tactic not in options:
                raise documents.refusal(f"{place}.tactic", "one of this task's", entry.tactic)
            yield place, point, options.index(entry.tactic), entry


def _options(brief: Brief) -> Any:
    """The names of the options at each point."""
    numbers = [str(option) for option in range(brief.allowed.shape[2])]
    return brief.details.get("options", [numbers] * len(brief.points))
