"""Simulation balancing as an experiment: methods compared at equal playouts on held-out states.

Axes: `S` held-out positions.
"""

import dataclasses
import hashlib
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxrts import backend, files
from jaxrts.arguments import MAX_SEED, check_range, check_seed
from jaxrts.errors import InputError
from jaxrts.experiments.agents import keep_policy, text_of
from jaxrts.experiments.arena import Arena
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.store import Run, Within, optional_run
from jaxrts.experiments.training_set import (
    ITERATIONS,
    PER_GAME,
    STATES,
    TrainingSet,
    check_states,
    training_set,
)
from jaxrts.games.microrts import STUDY_MAPS, MicroRTS, Weights, softmax
from jaxrts.learners import balancing
from jaxrts.learners.balancing import Balancing, Estimator
from jaxrts.policy import DrawingPolicy
from jaxrts.search import mcts
from jaxrts.stats import mean_interval

PLAYOUTS = 500_000
TEST_PLAYOUTS = 512
LEARNING_RATE = 0.03
ALPHA = 30.0

_SECONDS_BETWEEN_CHECKPOINTS = 2


class Method(NamedTuple):
    """A way to train. A run folder knows the optimiser only by `about`."""

    optimizer: Any
    """Any optax optimiser."""
    estimator: Estimator = Estimator()
    about: str = ""


def methods(
    learning_rate: float = LEARNING_RATE, alpha: float = ALPHA, cycles: int = 100
) -> dict[str, Method]:
    """Minibatches with a leave-one-out baseline and Adam, and the paper's plain SGD."""
    import optax  # Slow to import.

    for name, rate in (("the learning rate", learning_rate), ("alpha", alpha)):
        if not 0 < rate < 1e9:
            raise InputError(f"{name} is {rate}: it must be above 0, and finite")
    paper = dataclasses.replace(balancing.PAPER, cycles=cycles)
    return {
        "minibatch": Method(
            optax.adam(learning_rate), Estimator(cycles=cycles), f"adam({learning_rate})"
        ),
        "paper": Method(optax.sgd(alpha), paper, f"sgd({alpha})"),
    }


@dataclasses.dataclass(frozen=True)
class Trained:
    """A policy, with the mean squared error of its playouts on the held-out positions."""

    policy: DrawingPolicy
    error_before: float
    error_after: float
    change_interval: tuple[float, float]
    """The 95% interval of `error_after - error_before`, over the held-out games."""
    steps: int
    playouts: int

    @property
    def weights(self) -> list[float] | None:
        """The six weights, if that is what the policy is. `softmax`'s sum to 1."""
        return np.asarray(self.policy.linear).tolist() if isinstance(self.policy, Weights) else None

    def to_json(self) -> dict[str, Any]:
        fields = (field.name for field in dataclasses.fields(Trained)[1:])
        return {"weights": self.weights, **{name: getattr(self, name) for name in fields}}


@dataclasses.dataclass(frozen=True)
class BalanceResult(Trained):
    """The first method's result, and every method's."""

    methods: dict[str, Trained]
    settings: dict[str, Any]
    files: dict[str, Path]
    """The `result` and, if it has a text form, the `policy` in the run folder."""

    def to_json(self) -> dict[str, Any]:
        each = {name: trained.to_json() for name, trained in self.methods.items()}
        return {**super().to_json(), "methods": each, "settings": self.settings}


def balance(
    policy: DrawingPolicy | None = None,
    arena: Arena | None = None,
    *,
    train: Mapping[str, Method] | None = None,
    playouts: int = PLAYOUTS,
    test_playouts: int = TEST_PLAYOUTS,
    states: int = STATES,
    iterations: int = ITERATIONS,
    training: files.PathLike | None = None,
    seed: int = 0,
    out: files.PathLike | Within | None = None,
    progress: bool = False,
) -> BalanceResult:
    """Trains `policy`, by default `softmax()`, with at most `playouts` playouts for each method.

    `train` names the methods, by default `methods()`. `states` and `iterations` are the
    `training_set`'s, which is kept in the folder `training`, by default inside `out`. Each
    held-out position is tested with `test_playouts` playouts.
    """
    policy, arena = softmax() if policy is None else policy, arena or Arena(STUDY_MAPS)
    train = methods() if train is None else dict(train)
    check_range("the number of methods", len(train), 1, 64)
    dearest = max(method.estimator.cost for method in train.values())
    playouts = check_range("playouts", playouts, dearest, 2**31 - 1, "a step plays this many")
    test_playouts = check_range("test_playouts", test_playouts, 4, 2**16)
    seed = check_seed(seed)
    check_states(states)
    mcts(iterations)
    begun = {name: balancing.init(policy, method.optimizer) for name, method in train.items()}
    settings = {
        "policy": _fingerprint(policy),
        "methods": {
            name: {"optimizer": method.about, **dataclasses.asdict(method.estimator)}
            for name, method in train.items()
        },
        "playouts": playouts,
        "test_playouts": test_playouts,
        "states": states,
        "iterations": iterations,
        "seed": seed,
    }
    config = {**settings, **arena.config()}
    with optional_run(out, "balance", lambda: config) as run:
        folder = training or (run.path / "training" if run else None)
        data = training_set(
            arena, states=states, iterations=iterations, seed=seed, out=folder, progress=progress
        )
        job = _Job(arena.game, data, playouts, test_playouts, seed, run)
        found = job.finish(train, begun, progress)
        settings |= {"held_out": len(data.held_out.value), "maps": list(arena.names)}
        first = next(iter(found.values()))
        result = BalanceResult(**vars(first), methods=found, settings=settings, files={})
        return _save(run, result) if run else result


@dataclasses.dataclass(frozen=True)
class _Job:
    game: MicroRTS
    data: TrainingSet
    playouts: int
    test_playouts: int
    seed: int
    run: Run | None
    stop: threading.Event = dataclasses.field(default_factory=threading.Event)

    def finish(
        self, train: Mapping[str, Method], begun: dict[str, Balancing], shown: bool
    ) -> dict[str, Trained]:
        total = sum(self.playouts - self.playouts % m.estimator.cost for m in train.values())
        with progress_bar(total, "playouts", shown) as report:

            def trained(numbered: tuple[int, str]) -> Trained:
                number, name = numbered
                method, start = train[name], begun[name]
                end = self._train(number, method, start, report)
                before, after = (self._errors(s.policy, method.estimator) for s in (start, end))
                games = np.add.reduceat(after - before, range(0, len(after), PER_GAME)) / PER_GAME
                _, low, high = mean_interval(games)
                steps = int(end.steps)
                errors = float(before.mean()), float(after.mean()), (float(low), float(high))
                cost = steps * method.estimator.cost
                return Trained(jax.device_get(end.policy), *errors, steps, cost)

            # Methods share the cores of one CPU, but several devices share each step.
            at_once = 1 if jax.device_count() > 1 else None
            results = backend.spread(trained, enumerate(train), at_once, self.stop)
            return dict(zip(train, results, strict=True))

    def _train(
        self, number: int, method: Method, state: Balancing, report: Callable[[int], object]
    ) -> Balancing:
        name, (optimizer, estimator, _) = f"method-{number}", method
        state = (self.run and self.run.load(name, state)) or state
        steps, saved = self.playouts // estimator.cost, time.monotonic()
        mesh = backend.mesh(jax.devices()) if jax.device_count() > 1 else None
        examples, key = jax.device_put(self.data.training), self._key(number)
        report(int(state.steps) * estimator.cost)
        for step in range(int(state.steps), steps):
            if self.stop.is_set():
                raise InterruptedError
            state, error = balancing.update(
                self.game, state, examples, key, optimizer, estimator, mesh
            )
            if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((error, state.policy))):
                raise InputError(f"training diverged at step {step}: lower the learning rate")
            report(estimator.cost)
            due = step + 1 == steps or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS
            if self.run and due:
                self.run.save(name, state)
                saved = time.monotonic()
        return state

    def _errors(self, policy: DrawingPolicy, estimator: Estimator) -> Float[np.ndarray, " S"]:
        """Every policy is tested with the same noise, which training never uses."""
        test = Estimator(
            1, self.test_playouts // 2, False, True, estimator.cycles, estimator.discount
        )
        errors = _squared_errors(self.game, policy, self.data.held_out, self._key(MAX_SEED), test)
        return np.asarray(errors, float)

    def _key(self, number: int) -> Any:
        return jax.random.fold_in(jax.random.key(np.uint32(self.seed)), np.uint32(number))


_squared_errors = backend.jit(balancing.squared_errors)


def _fingerprint(policy: DrawingPolicy) -> str:
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(policy):
        digest.update(np.asarray(leaf, np.float32).tobytes())
    function = getattr(getattr(policy, "function", None), "__qualname__", "")
    return " ".join(filter(None, [type(policy).__name__, function, digest.hexdigest()[:16]]))


def _save(run: Run, result: BalanceResult) -> BalanceResult:
    paths = {"result": run.write_json("result.json", result.to_json())}
    if text_of(result.policy) is not None:
        paths["policy"] = keep_policy(run, result.policy)
    return dataclasses.replace(result, files=paths)
