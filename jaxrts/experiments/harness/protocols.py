"""The two protocols, by which m tasks and n learners need m + n adapters.

A learner holds `R` independent runs, one for each fold and repeat. Other axes: `O` opponents, `E`
episodes, `n` steps, `P` decision points, `A` options, `F` features, `K` kinds of feedback.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import ArrayLike, Bool, Float, Float32, Float64, Int, UInt32

CONTROL = ("won", "score", "local")
"""A control task's feedback: 1 after a win, and the share of the score in the game and the step."""


class Brief(NamedTuple):
    """What a learner is told before anything is asked."""

    kind: str
    """`control`, `prediction` or `revision`."""
    points: Sequence[str]
    """The names of the places where something is asked."""
    features: Sequence[str]
    feedback: Sequence[str]
    allowed: Bool[np.ndarray, "R P A"]
    """The options that each run may choose. Only control has any."""
    details: Mapping[str, Any]
    """Whatever else the task has to say, fit for JSON."""


class Questions(NamedTuple):
    """One number is wanted for each: an option's index, a probability or an estimate."""

    run: Int[np.ndarray, " n"]
    point: Int[np.ndarray, " n"]
    features: Float32[np.ndarray, "n F"]
    dice: Float32[np.ndarray, " n"]
    """Uniform on [0, 1). A learner that takes its chance from here repeats exactly."""
    testing: bool


class Experience(NamedTuple):
    """The steps of one training episode of every run, in order."""

    run: Int[np.ndarray, " n"]
    point: Int[np.ndarray, " n"]
    features: Float32[np.ndarray, "n F"]
    answer: Float32[np.ndarray, " n"]
    feedback: Float32[np.ndarray, "n K"]


class Learner(Protocol):
    """It may also have `config`, its settings as JSON; `save(folder, names)`; and `close()`."""

    def begin(self, brief: Brief) -> None: ...

    def act(self, questions: Questions) -> Float[ArrayLike, " n"]:
        """It must not learn. A resumed experiment repeats only the calls of `learn`."""

    def learn(self, experience: Experience) -> None: ...


class Episodes(NamedTuple):
    opponent: Int[np.ndarray, " E"]
    words: UInt32[np.ndarray, "E 2"]
    """Each one's key, from which all its chance must come."""
    testing: bool


class Played(NamedTuple):
    steps: Experience
    """With episodes in place of runs."""
    metrics: Mapping[str, Float[np.ndarray, " E"]]


Ask = Callable[[Int[np.ndarray, " n"], Any, Float[ArrayLike, "n F"]], Float64[np.ndarray, " n"]]
"""From distinct episodes, their points and their features, to the answers."""


class Task(Protocol):
    @property
    def opponents(self) -> Sequence[str]: ...

    @property
    def metrics(self) -> Sequence[str]: ...

    def config(self) -> Mapping[str, Any]:
        """All that affects results, fit for JSON."""

    def brief(self, held_out: Bool[np.ndarray, "R O"]) -> Brief:
        """Nothing that comes from an opponent may reach a run for which it is `held_out`."""

    def play(self, episodes: Episodes, ask: Ask) -> Played: ...
