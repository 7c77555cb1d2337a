"""The weight vectors of a sweep: a grid, a sample, a file or an array, read a part at a time."""

import contextlib
import dataclasses
import hashlib
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float64
from numpy.typing import ArrayLike

from jaxrts.errors import InputError
from jaxrts.experiments.policy_search.objectives import WEIGHT_VALUES, choices
from jaxrts.experiments.policy_search.vector_csv import VERBS, read_vectors
from jaxrts.games.microrts import weights
from jaxrts.io import files
from jaxrts.io.arguments import check_range
from jaxrts.runner.play import GAME_NUMBERS

Vectors = Float64[np.ndarray, "n 6"]

_ROW_BYTES = 8 * len(VERBS)


@dataclasses.dataclass(frozen=True, init=False)
class Grid:
    """Weight vectors for `sweep`: every combination of some values, or a random sample of them.

    Args:
        values: The weights to try for each verb.
        verbs: Other weights for particular verbs, by name.
        sample: If given, this many vectors are drawn independently from the grid.

    Examples:
        >>> [len(weights) for weights in Grid([0, 1, 5], {"attack": [1, 10]}).values]
        [3, 3, 3, 3, 3, 2]
    """

    values: tuple[tuple[float, ...], ...]
    sample: int | None

    def __init__(
        self,
        values: Iterable[float] = WEIGHT_VALUES,
        verbs: Mapping[str, Iterable[float]] | None = None,
        *,
        sample: int | None = None,
    ) -> None:
        table = dict.fromkeys(VERBS, choices("the grid", values))
        for verb, own in (verbs or {}).items():
            if verb.lower() not in table:
                raise InputError(f"{files.quoted(verb)} is not one of the verbs {', '.join(VERBS)}")
            table[verb.lower()] = choices(verb, own)
        weights([np.concatenate(list(table.values()), dtype=float)] * len(VERBS))
        if sample is not None:
            sample = check_range("sample", sample, 1, GAME_NUMBERS)
        object.__setattr__(self, "values", tuple(table.values()))
        object.__setattr__(self, "sample", sample)


class Source(NamedTuple):
    """A list of vectors that need not fit in memory."""

    size: int
    config: dict[str, Any]
    """Identifies the vectors in a run's configuration."""
    read: Callable[[int, int], Vectors]
    """Returns the vectors from a start index up to a stop index."""


@contextlib.contextmanager
def open_vectors(vectors: Grid | files.PathLike | ArrayLike, seed: int) -> Iterator[Source]:
    """Checks all the vectors, and yields their `Source`. A file is copied, so edits cannot harm."""
    if isinstance(vectors, Grid):
        yield _from_grid(vectors, seed)
        return
    blocks = read_vectors(vectors) if isinstance(vectors, str | os.PathLike) else [_array(vectors)]
    with tempfile.TemporaryFile() as copy:
        digest = hashlib.sha256()
        for block in blocks:
            data = (block + 0.0).astype("<f8").tobytes()  # Adding 0 unsigns a zero.
            digest.update(data)
            copy.write(data)
        size = copy.tell() // _ROW_BYTES

        def read(start: int, stop: int) -> Vectors:
            copy.seek(start * _ROW_BYTES)
            data = copy.read((stop - start) * _ROW_BYTES)
            return np.frombuffer(data, "<f8").reshape(-1, len(VERBS))

        yield Source(size, {"count": size, "sha256": digest.hexdigest()[:16]}, read)


def _from_grid(grid: Grid, seed: int) -> Source:
    sizes = [len(values) for values in grid.values]

    def read(start: int, stop: int) -> Vectors:
        if grid.sample is None:
            indices = np.array(np.unravel_index(np.arange(start, stop), sizes))
        else:
            # Unlike its distributions, NumPy's raw streams never change, and they can skip ahead.
            stream = np.random.PCG64(seed).advance(start * len(VERBS))
            words = stream.random_raw((stop - start, len(VERBS)))
            indices = (words % np.array(sizes, np.uint64)).astype(np.int64).T
        columns = zip(grid.values, indices, strict=True)
        return np.stack([np.array(values, np.float64)[index] for values, index in columns], -1)

    config = {**dict(zip(VERBS, grid.values, strict=True)), "sample": grid.sample}
    return Source(grid.sample or math.prod(sizes), config, read)


def _array(vectors: Any) -> Vectors:
    try:
        array = np.asarray(vectors, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the vectors must be rows of six numbers: {error}") from None
    if array.shape[1:] != (len(VERBS),) or not len(array):
        raise InputError(f"the vectors have shape {array.shape}: expected [N, 6], with N above 0")
    weights(array.T)
    return array
