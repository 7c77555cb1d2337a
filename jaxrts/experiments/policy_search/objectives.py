"""What `optimize` tunes: variables, and the policy that their values make.

Axes: `V` variables, `N` games.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float64, Int

from jaxrts.errors import InputError
from jaxrts.experiments.feature_choice import FeatureChoice
from jaxrts.experiments.policy_search.vector_csv import VERBS
from jaxrts.games.microrts import linear, weights
from jaxrts.io import files
from jaxrts.policy import Policy
from jaxrts.search import MCTS, mcts

MAX_VARIABLES = 64
MAX_VALUES = 256
WEIGHT_VALUES = (0, 1, 2, 3, 4, 5)
FEATURE_VALUES = (-8, -4, -2, -1, 0, 1, 2, 4, 8)
FEATURES = (
    *("none", "move", "harvest", "return_load", "produce", "attack"),
    *("toward_enemy", "fetch", "deliver", "into_reach", "make_worker", "kills"),
)
"""What is tuned in a linear policy by default."""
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
Features = Iterable[str] | Mapping[str, Iterable[float] | None]


class Objective:
    """Variables for `optimize` to tune, and a function from their values to a policy.

    Args:
        name: All that a run folder knows of the function, so rename an objective that you change.
        variables: For each name, a list of values, or a size n for 0 ... n - 1.
        policy: Turns values of shape `[V]` into one policy, and values of shape `[V, N]` into a
            policy with parameters for each of `N` games.

    Examples:
        >>> def policy(values):
        ...     return weights(np.tensordot(np.eye(6)[:, [1, 5]], values, 1))
        >>> Objective("raider", {"move": 2, "attack": [1, 5, 25]}, policy).sizes
        [2, 3]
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
        """How many values each variable has."""
        return [len(values) for values in self.variables.values()]

    def values(self, indices: Int[np.ndarray, "*N V"]) -> Values:
        """Turns indices of shape `[..., V]` into the variables' values, of shape `[V, ...]`."""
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


def as_objective(
    objective: Objective | str,
    iterations: int | None = None,
    policy: Policy | None = None,
    features: Features | None = None,
) -> Objective:
    """The objective itself, or the built-in one of this name, for six weights or for `policy`."""
    if not isinstance(objective, Objective) and objective not in OBJECTIVES:
        known = ", ".join(OBJECTIVES)
        raise InputError(f"the objective is {files.quoted(objective)}, not one of {known}")
    if iterations is not None and (isinstance(objective, Objective) or objective == "gameplay"):
        raise InputError("iterations apply only to the built-in objectives that search")
    if isinstance(objective, Objective):
        if policy is not None or features is not None:
            raise InputError("a policy and its features apply only to the built-in objectives")
        return objective
    if policy is None:
        if features is not None:
            raise InputError("features are those of a linear policy: give linear as the policy")
        return built_in(objective, mcts(iterations))
    return built_in(objective, mcts(iterations), _of_features(policy, features))


def _of_features(start: Policy, features: Features | None) -> Objective:
    """The player whose variables are added to some of a linear policy's weights."""
    choice = FeatureChoice(start, FEATURES if features is None else features)
    given = features if isinstance(features, Mapping) else {}
    variables: dict[str, Any] = {
        name: FEATURE_VALUES if given.get(name) is None else given[name] for name in choice.names
    }
    player = Objective("linear", variables, choice.policy)
    for name, values in player.variables.items():
        linear(**{name: np.array(values)})  # Refuses one beyond the limit of a weight.
    return player


def built_in(name: str, search: MCTS, player: Objective | None = None) -> Objective:
    """One of `OBJECTIVES`. Those that search replace parts of `search` by policies of `player`."""
    player = player or Objective("weights", dict.fromkeys(VERBS, WEIGHT_VALUES), weights)
    own, make = player.variables, player.policy
    if name == "gameplay":
        return Objective(name, own, make)
    if name in ROLES:
        return Objective(name, own, in_role(name, search, make))

    def both(values: Values) -> Policy:
        ends = np.cumsum([len(own), len(own), 3])
        tree, playout, epsilons, evaluation = np.split(values.astype(np.float32), ends)
        settings: dict[str, Any] = dict(zip(_SETTINGS, epsilons, strict=False))
        if len(evaluation):
            settings["evaluation"] = evaluation
        settings |= {"playout": make(playout), "tree": make(tree)}
        return dataclasses.replace(search, **settings)

    variables = {f"{role}_{key}": own[key] for role in ("tree", "playout") for key in own}
    return Objective(name, variables | _SETTINGS if name == "search" else variables, both)


def in_role(
    role: str, search: Policy | None = None, make: Callable[[Values], Policy] = weights
) -> Callable[[Values], Policy]:
    """The function from values to the player of `make`, or to `search` with it in `role`."""
    if role not in ROLES:
        raise InputError(f"the role is {files.quoted(role)}, not one of {', '.join(ROLES)}")
    if role == "player":
        if search is not None:
            raise InputError("a search is given, so the role must be playout or tree")
        return make
    agent: Any = mcts() if search is None else search
    if not isinstance(agent, MCTS):
        raise InputError(f"a {role} policy is for a search, such as mcts(iterations=100)")
    return lambda values: dataclasses.replace(agent, **{role: make(values)})  # type: ignore[arg-type]
