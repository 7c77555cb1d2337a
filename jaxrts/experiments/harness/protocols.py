"""The interfaces of learners and of tasks, through which any learner meets any task.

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
    """The description of a task that a learner gets before any question."""

    kind: str
    """`control`, `prediction` or `revision`."""
    points: Sequence[str]
    """The names of the decision points."""
    features: Sequence[str]
    feedback: Sequence[str]
    allowed: Bool[np.ndarray, "R P A"]
    """The options that each run may choose. Only control has any."""
    details: Mapping[str, Any]
    """Whatever else the task has to say, fit for JSON."""


class Questions(NamedTuple):
    """A batch of decisions. Each wants one number: an option, a probability or an estimate."""

    run: Int[np.ndarray, " n"]
    point: Int[np.ndarray, " n"]
    features: Float32[np.ndarray, "n F"]
    dice: Float32[np.ndarray, " n"]
    """Uniform on [0, 1). A learner that takes its chance from here repeats exactly."""
    testing: bool


class Experience(NamedTuple):
    """The steps of one training episode of every run, in order: questions, answers, feedback."""

    run: Int[np.ndarray, " n"]
    point: Int[np.ndarray, " n"]
    features: Float32[np.ndarray, "n F"]
    answer: Float32[np.ndarray, " n"]
    feedback: Float32[np.ndarray, "n K"]


class Learner(Protocol):
    """A learning algorithm that holds all of an experiment's runs at once.

    It may also have `config`, its settings as JSON; `save(folder, names)`; and `close()`.
    """

    def begin(self, brief: Brief) -> None:
        """Sets up the runs for the task that `brief` describes."""

    def act(self, questions: Questions) -> Float[ArrayLike, " n"]:
        """Returns an answer to each question. It must not learn: resuming repeats only `learn`."""

    def learn(self, experience: Experience) -> None:
        """Updates the runs with one training episode each."""


class Episodes(NamedTuple):
    """The `E` episodes that a task is to play, each against the index of an `opponent`."""

    opponent: Int[np.ndarray, " E"]
    words: UInt32[np.ndarray, "E 2"]
    """Another name for `key_data`."""
    testing: bool

    @property
    def key_data(self) -> UInt32[np.ndarray, "E 2"]:
        """Each episode's raw random key, from which all its chance must come."""
        return self.words


class Played(NamedTuple):
    """What a task returns: the episodes' steps, and each metric for each episode."""

    steps: Experience
    """Its `run` holds each step's episode."""
    metrics: Mapping[str, Float[np.ndarray, " E"]]


Ask = Callable[[Int[np.ndarray, " n"], Any, Float[ArrayLike, "n F"]], Float64[np.ndarray, " n"]]
"""From distinct episodes, their points and their features, to the answers."""


class Task(Protocol):
    """A problem that learners are trained and tested on."""

    @property
    def opponents(self) -> Sequence[str]:
        """The names of the `O` opponents."""

    @property
    def metrics(self) -> Sequence[str]:
        """The names of what `play` measures."""

    def config(self) -> Mapping[str, Any]:
        """Returns all the settings that affect results, fit for JSON."""

    def brief(self, held_out: Bool[np.ndarray, "R O"]) -> Brief:
        """Describes the task. Nothing from an opponent may reach a run that has it `held_out`."""

    def play(self, episodes: Episodes, ask: Ask) -> Played:
        """Plays the episodes, calling `ask(episode, point, features)` for the learners' answers."""
