"""What the repeated game optimises: variables, and the policy that their values make.

Axes: `V` variables, `N` games.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float64, Int

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.experiments.vector_csv import VERBS
from jaxrts.games.microrts import weights
from jaxrts.policy import Policy
from jaxrts.search import MCTS, mcts

MAX_VARIABLES = 64
MAX_VALUES = 256
WEIGHT_VALUES = (0, 1, 2, 3, 4, 5)
OBJECTIVES = ("gameplay", "tree", "playout", "joint", "search")
ROLES = ("player", "playout", "tree")
_SETTINGS = {
    "epsilon_0": (0.1, 0.2, 0.4, 0.6, 0.8, 1),
    "epsilon_l": (0, 0.1, 0.3, 0.5, 0.7, 1),
    "epsilon_g": (0, 0.1, 0.3, 0.5),
    "bank": (0, 10, 20, 40, 80),
    "carried": (0, 10, 20, 40, 80),
    "unit": (10, 20, 40, 80),
}
"""What the `search` objective tunes beside the two policies."""

Number = int | float
Values = Float64[np.ndarray, "V *N"]


class Objective:
    """Named variables, and a function from their values to a policy.

    A variable has a list of values, or a size n for 0 ... n - 1. `policy` gets an array of shape
    `[V]` and gives one policy, or of shape `[V, N]` and gives a policy for each of `N` games.
    A run folder knows the function only by `name`, so rename an objective when you change it.
    """

    def __init__(
        self,
        name: str,
        variables: Mapping[str, int | Iterable[float]],
        policy: Callable[[Values], Policy],
    ) -> None:
        if not isinstance(variables, Mapping) or not 1 <= len(variables) <= MAX_VARIABLES:
            raise InputError(f"an objective needs a mapping of 1 to {MAX_VARIABLES} variables")
        self.name = name
        self.variables = {str(key): choices(key, given) for key, given in variables.items()}
        self.policy = policy

    @property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.variables.values()]

    def values(self, indices: Int[np.ndarray, "*N V"]) -> Values:
        """What the bandits' vectors stand for."""
        columns = zip(self.variables.values(), np.moveaxis(indices, -1, 0), strict=True)
        return np.stack([np.array(values, np.float64)[index] for values, index in columns])


def choices(name: str, given: int | Iterable[float]) -> tuple[Number, ...]:
    """The values of one variable, whole numbers as `int`s."""
    if isinstance(given, int | np.integer):
        given = range(min(given, MAX_VALUES + 1))
    try:
        values = np.fromiter(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the values of {name} must be a list of numbers") from None
    if not 1 <= len(values) <= MAX_VALUES:
        raise InputError(f"{name} must have from 1 to {MAX_VALUES} values")
    if not np.isfinite(values).all() or len(set(values)) < len(values):
        raise InputError(f"the values of {name} must be finite and all different")
    return tuple(map(plain, values.tolist()))


def plain(value: float) -> Number:
    """A whole number as an `int`, so that it is written without a fraction."""
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def as_objective(objective: Objective | str, iterations: int | None = None) -> Objective:
    """The objective itself, or the built-in one of this name."""
    if not isinstance(objective, Objective) and objective not in OBJECTIVES:
        known = ", ".join(OBJECTIVES)
        raise InputError(f"the objective is {files.quoted(objective)}, not one of {known}")
    if iterations is not None and (isinstance(objective, Objective) or objective == "gameplay"):
        raise InputError("iterations apply only to the built-in objectives that search")
    return objective if isinstance(objective, Objective) else built_in(objective, mcts(iterations))


def built_in(name: str, search: MCTS) -> Objective:
    """One of `OBJECTIVES`. Those that search replace parts of `search`."""
    verbs = dict.fromkeys(VERBS, WEIGHT_VALUES)
    if name == "gameplay":
        return Objective(name, verbs, weights)
    if name in ROLES:
        return Objective(name, verbs, in_role(name, search))

    def both(values: Values) -> Policy:
        tree, playout, epsilons, evaluation = np.split(values.astype(np.float32), [6, 12, 15])
        settings: dict[str, Any] = dict(zip(_SETTINGS, epsilons, strict=False))
        if len(evaluation):
            settings["evaluation"] = evaluation
        return dataclasses.replace(search, playout=weights(playout), tree=weights(tree), **settings)

    variables = {f"{role}_{verb}": WEIGHT_VALUES for role in ("tree", "playout") for verb in VERBS}
    return Objective(name, variables | _SETTINGS if name == "search" else variables, both)


def in_role(role: str, search: Policy | None = None) -> Callable[[Values], Policy]:
    """The function from six weights to a player, or to `search` with them as its `role` policy."""
    if role not in ROLES:
        raise InputError(f"the role is {files.quoted(role)}, not one of {', '.join(ROLES)}")
    if role == "player":
        if search is not None:
            raise InputError("a search is given, so the role must be playout or tree")
        return weights
    agent: Any = mcts() if search is None else search
    if not isinstance(agent, MCTS):
        raise InputError(f"a {role} policy is for a search, such as mcts(iterations=100)")
    return lambda values: dataclasses.replace(agent, **{role: weights(values)})  # type: ignore[arg-type]
