"""The learners of control tasks. Axes: `R` runs, `P` points, `A` options, `n` steps."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from jaxrts.errors import InputError
from jaxrts.experiments.harness import learner_files
from jaxrts.experiments.harness.protocols import Brief, Experience, Questions
from jaxrts.io import files
from jaxrts.learners import case_based, dynamic_scripting, hierarchical_ucb

_FEWEST_ROWS = 256
_FIRST_CAPACITY = 128


def expect(brief: Brief, kind: str) -> Brief:
    """Returns `brief`, unless its task is of another kind than the learner can learn."""
    if brief.kind != kind:
        raise InputError(f"it learns {kind}, but the task is {brief.kind}")
    return brief


class Uniform:
    """Chooses uniformly among the allowed options, at every point anew."""

    def begin(self, brief: Brief) -> None:
        self._allowed = expect(brief, "control").allowed

    def act(self, q: Questions) -> Int[np.ndarray, " n"]:
        ends = self._allowed[q.run, q.point].cumsum(axis=1)
        return (ends > q.dice[:, None] * ends[:, -1:]).argmax(axis=1)

    def learn(self, experience: Experience) -> None:
        """It learns nothing."""


class BestPlan:
    """Keeps to one option: in training each in turn, and in tests the one that won most."""

    def begin(self, brief: Brief) -> None:
        self._allowed = expect(brief, "control").allowed
        self._games, self._points = np.zeros((2, *brief.allowed.any(axis=1).shape))

    def act(self, q: Questions) -> Int[np.ndarray, " n"]:
        worth = self._points / np.maximum(self._games, 1) if q.testing else -self._games
        return np.where(self._allowed[q.run, q.point], worth[q.run], -np.inf).argmax(axis=1)

    def learn(self, e: Experience) -> None:
        run, first = np.unique(e.run, return_index=True)
        option, (won, score, _) = e.answer[first].astype(int), e.feedback[first].T
        self._games[run, option] += 1
        self._points[run, option] += won + score / 1000  # The score settles ties.


class DynamicScripting:
    """Chooses by weights that follow success. `load` is a file of weights to start from."""

    def __init__(self, load: files.PathLike | None = None, **constants: float) -> None:
        c = self._constants = dynamic_scripting.Constants(**constants)
        if not (0 < c.lowest <= c.start <= c.highest and 0 < c.break_even < 1):
            raise InputError("0 < lowest <= start <= highest and 0 < break_even < 1 must hold")
        self._load, self.config = load, {"load": learner_files.digest(load), **c._asdict()}

    def begin(self, brief: Brief) -> None:
        self._brief, c = expect(brief, "control"), self._constants
        self.weights = np.array(dynamic_scripting.init(brief.allowed, c))
        if self._load:
            stored = learner_files.load_weights(self._load, brief, c.lowest, c.highest)
            self.weights = np.where(brief.allowed & (stored > 0), stored, self.weights)

    def act(self, q: Questions) -> Int[np.ndarray, " n"]:
        return _map_rows(dynamic_scripting.choose, (self.weights[q.run, q.point], q.dice))

    def learn(self, experience: Experience) -> None:
        for e in _without_repeats(experience):
            won, score, local = e.feedback.T
            rows = self.weights[e.run, e.point], e.answer.astype(np.int32), won > 0, score, local
            self.weights[e.run, e.point] = _map_rows(
                dynamic_scripting.update, rows, self._constants
            )

    def save(self, folder: Path, names: Sequence[str]) -> None:
        for name, weights in zip(names, self.weights, strict=True):
            learner_files.save_weights(folder / f"{name}.json", self._brief, weights)


class CaT:
    """Chooses by similar past cases. `load` is a file of cases to start from."""

    def __init__(self, load: files.PathLike | None = None, **constants: Any) -> None:
        self._constants = case_based.Constants(**constants)
        if self._constants.neighbours < 1:
            raise InputError("neighbours must be at least 1")
        self._load, self.config = (
            load,
            {"load": learner_files.digest(load), **self._constants._asdict()},
        )

    def begin(self, brief: Brief) -> None:
        self._brief = expect(brief, "control")
        stored = learner_files.load_cases(self._load, brief) if self._load else []
        capacity = max([_FIRST_CAPACITY, *map(len, stored)])
        self.cases: Any = _repeated(case_based.init(capacity, len(brief.features)), brief)
        for point, cases in enumerate(stored):
            for field, values in zip(self.cases, zip(*cases, strict=True), strict=False):
                field[:, point, : len(cases)] = values

    def act(self, q: Questions) -> Int[np.ndarray, " n"]:
        rows = *_at((self.cases, self._brief.allowed), q), q.features, q.dice
        return _map_rows(case_based.choose, rows, self._constants)

    def learn(self, experience: Experience) -> None:
        for e in _without_repeats(experience):
            if self.cases.uses[..., -1].any():
                self.cases = jax.tree.map(lambda f: np.concatenate([f, 0 * f], axis=2), self.cases)
            rows = _at(self.cases, e), e.features, e.answer.astype(np.int32), *e.feedback.T[1:]
            _put(self.cases, e, _map_rows(case_based.update, rows, self._constants)[0])

    def save(self, folder: Path, names: Sequence[str]) -> None:
        for run, name in enumerate(names):
            own = case_based.Cases(*(field[run] for field in self.cases))
            learner_files.save_cases(folder / f"{name}.json", self._brief, own)


class FlatUCB:
    """UCB over the options, with McRave's formula."""

    def __init__(self, **constants: Any) -> None:
        self._constants = hierarchical_ucb.Constants(**constants)
        self._constants.check()
        self.config = self._constants._asdict()

    def elements(self, brief: Brief) -> Int[np.ndarray, "A L"]:
        return np.arange(brief.allowed.shape[2], dtype=np.int32)[:, None]

    def begin(self, brief: Brief) -> None:
        self._allowed, self._elements = expect(brief, "control").allowed, self.elements(brief)
        self.counts: Any = _repeated(hierarchical_ucb.init(self._elements.max() + 1), brief)

    def act(self, q: Questions) -> Int[np.ndarray, " n"]:
        return _map_rows(
            _ucb, _at((self.counts, self._allowed), q), self._elements, self._constants
        )

    def learn(self, experience: Experience) -> None:
        for e in _without_repeats(experience):
            rows = _at(self.counts, e), self._elements[e.answer.astype(int)], e.feedback[:, 0] > 0
            _put(self.counts, e, _map_rows(hierarchical_ucb.update, rows))


class HierarchicalUCB(FlatUCB):
    """UCB at each of the task's `levels` in turn."""

    def elements(self, brief: Brief) -> Int[np.ndarray, "A L"]:
        if "levels" not in brief.details:
            raise InputError("the task's options have no levels: use flat_ucb")
        return hierarchical_ucb.number(brief.details["levels"])


def _ucb(counts: Any, allowed: Any, elements: Any, constants: Any) -> Any:
    return hierarchical_ucb.choose(counts, elements, allowed, constants)


def _repeated(one: Any, brief: Brief) -> Any:
    """A state for each run and point."""
    shape = brief.allowed.shape[:2]
    return jax.tree.map(lambda field: np.broadcast_to(field, shape + field.shape).copy(), one)


def _at(tree: Any, steps: Questions | Experience) -> Any:
    return jax.tree.map(lambda field: field[steps.run, steps.point], tree)


def _put(tree: Any, steps: Experience, rows: Any) -> None:
    for field, new in zip(tree, rows, strict=True):
        field[steps.run, steps.point] = new


def _without_repeats(e: Experience) -> Iterator[Experience]:
    """The steps in order, in parts in which no run is at one point twice."""
    while len(e.run):
        _, first = np.unique(e.run.astype(np.int64) << 32 | e.point, return_index=True)
        yield Experience(*(field[first] for field in e))
        e = Experience(*(np.delete(field, first, axis=0) for field in e))


def _map_rows(function: Callable[..., Any], rows: tuple[Any, ...], *shared: Any) -> Any:
    """`function(*row, *shared)` for every row, padded so that few sizes are compiled."""
    count = len(jax.tree.leaves(rows)[0])
    index = np.resize(np.arange(count), max(_FEWEST_ROWS, 1 << (count - 1).bit_length()))
    results = _mapped(function, jax.tree.map(lambda field: field[index], rows), shared)
    return jax.tree.map(lambda field: np.asarray(field)[:count], results)


@functools.partial(jax.jit, static_argnames="function")
def _mapped(function: Callable[..., Any], rows: tuple[Any, ...], shared: tuple[Any, ...]) -> Any:
    return jax.vmap(lambda row: function(*row, *shared))(jax.tree.map(jnp.asarray, rows))
