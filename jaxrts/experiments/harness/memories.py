"""The files of dynamic scripting's weights and of CaT's cases. Axes: `P` points, `A` options.

Options go by name, so a file fits any task that has them.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float32

from jaxrts import files
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.experiments.harness.protocols import Brief
from jaxrts.learners.case_based import Cases

FORMAT = 1
MAX_BYTES = 64 * files.MIB
MAX_USES = 1_000_000
_WEIGHTS, _CASES = "jaxrts_weights", "jaxrts_cases"

Case = tuple[list[float], int, float, int]
"""The fields of `Cases`."""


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
    """0 for an option that the file does not have."""
    weights = np.zeros(brief.allowed.shape[1:], np.float32)
    with files.naming(path):
        for point, entries in enumerate(_entries(path, _WEIGHTS, brief)):
            for entry in entries:
                option = _option(entry, _options(brief)[point])
                if weights[point, option]:
                    raise InputError(f"{entry.path} repeats a tactic")
                weights[point, option] = entry.get("weight").number(lowest, highest)
    return weights


def save_cases(path: Path, brief: Brief, cases: Cases) -> None:
    """`cases` has a first axis for the points."""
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
    """The cases of each point."""

    def case(entry: Field, names: Sequence[str]) -> Case:
        seen = entry.get("description").row(len(brief.features))
        description = [item.number(-1e9, 1e9) for item in seen]
        mean, uses = entry.get("performance").number(0, 1), entry.get("uses").whole(1, MAX_USES)
        return description, _option(entry, names), mean, uses

    with files.naming(path):
        points = zip(_entries(path, _CASES, brief), _options(brief), strict=True)
        return [[case(entry, names) for entry in entries] for entries, names in points]


def _entries(path: files.PathLike, key: str, brief: Brief) -> list[list[Field]]:
    document = Field(files.read_json(path, MAX_BYTES))
    document.check_version(key, FORMAT)
    if key == _CASES and (features := document.get("features")).value != list(brief.features):
        raise features.refusal(f"this task's, {list(brief.features)}")
    states = document.get("states").members(brief.points)
    return [states[point].items() if point in states else [] for point in brief.points]


def _options(brief: Brief) -> Any:
    numbers = [str(option) for option in range(brief.allowed.shape[2])]
    return brief.details.get("options", [numbers] * len(brief.points))


def _option(entry: Field, names: Sequence[str]) -> int:
    if (tactic := entry.get("tactic")).of(str) not in names:
        raise tactic.refusal("one of this task's")
    return names.index(tactic.value)
