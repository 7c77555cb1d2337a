"""The learners of prediction and revision tasks. Axes: `R` runs, `F` features, `n` steps."""

from collections import Counter, defaultdict

import numpy as np
from jaxtyping import Float64

from jaxrts.errors import InputError
from jaxrts.experiments.harness.choosers import expect
from jaxrts.experiments.harness.protocols import Brief, Experience, Questions
from jaxrts.games.microrts import Kind, Verb
from jaxrts.games.microrts.events import UNKNOWN, Event


class BaseRate:
    """Predicts the mean of the results so far, whatever the state."""

    def begin(self, brief: Brief) -> None:
        self._sums = np.full(len(expect(brief, "prediction").allowed), 0.5)
        self._counts = 2 * self._sums

    def act(self, q: Questions) -> Float64[np.ndarray, " n"]:
        return (self._sums / self._counts)[q.run]

    def learn(self, e: Experience) -> None:
        np.add.at(self._sums, e.run, e.feedback[:, 0])
        np.add.at(self._counts, e.run, 1)


class Logistic:
    """Ridge logistic regression on scaled features, fitted to all that a run has seen."""

    def __init__(self, ridge: float = 1) -> None:
        if not ridge > 0:
            raise InputError("ridge must be above 0")
        self.config = {"ridge": ridge}

    def begin(self, brief: Brief) -> None:
        runs = len(expect(brief, "prediction").allowed)
        self._seen: list[list[np.ndarray]] = [[] for _ in range(runs)]

    def act(self, q: Questions) -> Float64[np.ndarray, " n"]:
        answers = np.full(len(q.run), 0.5)
        for run in (run for run in np.unique(q.run) if self._seen[run]):
            seen, own = np.array(self._seen[run], np.float64), q.run == run
            answers[own] = self._predict(seen[:, :-1], seen[:, -1], q.features[own])
        return answers

    def _predict(self, x: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
        from scipy import optimize, special  # Slow to import.

        centre, scale = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), np.inf)
        x, asked = (np.c_[(own - centre) / scale, np.ones(len(own))] for own in (x, asked))

        def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
            logits, ridge = x @ w, self.config["ridge"]
            value = (np.logaddexp(0, logits) - y * logits).sum() + ridge * w @ w / 2
            return value, (special.expit(logits) - y) @ x + ridge * w

        fit = optimize.minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B")
        return special.expit(asked @ fit.x)

    def learn(self, e: Experience) -> None:
        for run, row in zip(e.run, np.c_[e.features, e.feedback[:, 0]], strict=True):
            self._seen[run].append(row)


class Stock:
    """Keeps to the table that it was given."""

    def begin(self, brief: Brief) -> None:
        self._given = expect(brief, "revision").details["given"]

    def act(self, q: Questions) -> Float64[np.ndarray, " n"]:
        return np.array(self._given, float)[q.point]

    def learn(self, experience: Experience) -> None:
        """It learns nothing."""


class Observer(Stock):
    """Takes the commonest time, cost and health that it has seen, and the extremes of damage.

    A range is only ever revised upwards, since no shot disproves a longer one.
    """

    def begin(self, brief: Brief) -> None:
        super().begin(brief)
        self._names = brief.points
        self._seen: dict[tuple[int, str], Counter[int]] = defaultdict(Counter)

    def act(self, q: Questions) -> Float64[np.ndarray, " n"]:
        answers = super().act(q)
        for index, (run, point) in enumerate(zip(q.run.tolist(), q.point.tolist(), strict=True)):
            name = self._names[point]
            if not (seen := self._seen[run, name]):
                continue
            if name.endswith("attack_range"):
                answers[index] = max(answers[index], np.ceil(np.sqrt(max(seen))))
            elif name.endswith("damage"):
                answers[index] = (min if name.endswith("min_damage") else max)(seen)
            else:
                answers[index] = seen.most_common(1)[0][0]
        return answers

    def learn(self, experience: Experience) -> None:
        for run, row in zip(experience.run.tolist(), experience.features.astype(int), strict=True):
            e = Event(*row.tolist())
            shown = {
                Verb.MOVE: {"move_time": e.cycles},
                Verb.HARVEST: {"harvest_time": e.cycles, "harvest_amount": e.amount},
                Verb.PRODUCE: {"build_time": e.cycles, "cost": e.amount, "hp": e.health},
                Verb.ATTACK: {"attack_time": e.cycles, "attack_range": e.square_distance}
                | {"min_damage": e.amount, "max_damage": e.amount},
            }
            kind = Kind(e.product if e.verb == Verb.PRODUCE else e.kind).name.lower()
            for field, value in shown.get(Verb(e.verb), {}).items():
                if value != UNKNOWN:
                    self._seen[run, f"{kind}.{field}"][value] += 1
