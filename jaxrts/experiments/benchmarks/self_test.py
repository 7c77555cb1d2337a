"""`jaxrts doctor --self-test`: whether each engine is exact on this device, and how fast it is."""

import json
import zlib
from importlib import resources
from typing import Any

import jax
import numpy as np

from jaxrts.arena.microrts import Arena
from jaxrts.compute import engines
from jaxrts.errors import InputError
from jaxrts.experiments.benchmarks.bench import bench_playouts
from jaxrts.games.microrts import self_test
from jaxrts.io.progress import progress_bar

_SECONDS = 2


def self_test_engines(progress: bool = False) -> dict[str, dict[str, Any]]:
    """For each engine that can run here: whether it is `exact`, if not why, and its speed."""
    names = ["arrays", *["kernel"] * (engines.kernel_obstacle() in (None, engines.UNTRIED))]
    report = {}
    with progress_bar(len(names), "engines", progress) as advance:
        for name in names:
            report[name] = _tested(name)
            advance(1)
    return report


def _tested(engine: str) -> dict[str, Any]:
    try:
        arena = Arena(self_test.MAP, engine=engine)
        wrong = self_test.differences(summary(self_test.results(arena.game)), _expected())
        rate = bench_playouts(arena, seconds=_SECONDS).per_second
    except InputError as error:
        return {"exact": False, "reason": str(error), "playouts_per_second": None}
    reason = f"its {' and '.join(wrong)} differ from the known results" if wrong else None
    return {"exact": not wrong, "reason": reason, "playouts_per_second": rate}


def summary(results: dict[str, Any]) -> dict[str, list[Any]]:
    """A checksum for each array of integers, and the floats themselves."""

    def short(array: np.ndarray) -> Any:
        if array.dtype.kind == "f":
            return array.astype(float).round(6).tolist()
        return zlib.crc32(array.astype("<i4").tobytes())

    return {name: list(map(short, jax.tree.leaves(own))) for name, own in results.items()}


def _expected() -> dict[str, list[Any]]:
    """The `summary` that both engines give on an x86-64 CPU."""
    return json.loads((resources.files(__package__) / "self_test.json").read_text("utf-8"))
