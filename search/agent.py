"""NaiveMCTS as a policy."""

import dataclasses
import math
import numbers
from collections.abc import Callable
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Float32, Int

from jaxrts import arguments, backend, noise
from jaxrts.errors import InputError
from jaxrts.game import Game, Orders, Player, flattened
from jaxrts.policy import DrawingPolicy, Policy
from jaxrts.search import driver
from jaxrts.search.explored import Explored, explored
from jaxrts.search.roots import Result
from jaxrts.search.settings import Value, check_playout

MAX_ITERATIONS = 4_000_000
"""For one tree. Beyond it a float32 mean would stop moving."""
_RATES = ("epsilon_0", "epsilon_l", "epsilon_g", "discount")
_MOST_PER_SECOND = 20_000, 400_000
"""More iterations than one tree, and than all of a position's trees on a CPU, can run."""
_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class MCTS(Policy):
    """A search agent. Build one with `mcts`, which describes and checks the fields."""

    costly: ClassVar[bool] = True

    iterations: int | None = dataclasses.field(metadata=_STATIC)
    playout: Policy | None
    tree: DrawingPolicy | None
    epsilon_0: Float32[Array, "*#batch"]
    epsilon_l: Float32[Array, "*#batch"]
    epsilon_g: Float32[Array, "*#batch"]
    evaluation: Float32[Array, "F *#batch"] | None
    value: Value | None
    playout_cycles: int = dataclasses.field(metadata=_STATIC)
    depth: int = dataclasses.field(metadata=_STATIC)
    discount: Float32[Array, "*#batch"]
    ucb: bool = dataclasses.field(metadata=_STATIC)
    trees: int = dataclasses.field(metadata=_STATIC)
    seconds: float | None = dataclasses.field(metadata=_STATIC)
    memory: int | None = dataclasses.field(metadata=_STATIC)
    max_units: int | None = dataclasses.field(metadata=_STATIC)

    def act(self, game: Game, state: Any, player: Player, key: noise.Keys) -> Orders:
        return self.search(game, state, player, key, children=False).orders

    def search(
        self,
        game: Game,
        state: Any,
        player: Player,
        key: noise.Keys,
        *,
        children: bool = True,
        progress: Callable[[int], object] | None = None,
    ) -> Result:
        """Searches every game of a batch. `progress` is told how many more iterations are done."""
        batch = np.shape(game.clock(state))
        request = self._request(game, state, player, key)
        request = request._replace(children=children, progress=progress or request.progress)
        result = driver.traced(request) if backend.is_tracing() else driver.on_host(request)
        return jax.tree.map(lambda field: field.reshape(field.shape[:-1] + batch), result)

    def explore(self, game: Game, state: Any, player: Player, key: noise.Keys) -> Explored:
        """The whole tree that `search` grows for one game."""
        if np.shape(game.clock(state)) or self.trees > 1 or backend.is_tracing():
            raise InputError("explore takes one game and one tree, outside jit")
        return explored(driver.one_tree(self._request(game, state, player, key)))

    def _request(self, game: Game, state: Any, player: Player, key: noise.Keys) -> driver.Request:
        batch = np.shape(game.clock(state))
        if not (games := math.prod(batch)):
            raise InputError("there is no game to search")
        if self.population() not in (None, games):
            raise InputError(
                f"the search has parameters for {self.population()} games, but there are {games}"
            )
        agent = jax.tree.map(jnp.asarray if backend.is_tracing() else np.asarray, self)
        state, players, words = flattened(state, player, key, batch)
        return driver.Request(game, agent, state, players, words.T, False, lambda iterations: None)

    @property
    def most_iterations(self) -> int:
        """What one tree has room for."""
        if self.iterations is not None:
            return self.iterations
        alone, together = _MOST_PER_SECOND
        rate = min(alone, together / self.trees) if backend.on_cpu() else alone
        return min(math.ceil(rate * (self.seconds or 0)), MAX_ITERATIONS)

    def population(self) -> int | None:
        parts = self.playout, self.tree, self.value
        sizes = {part.population() for part in parts if part is not None}
        sizes |= {rate.shape[-1] for name in _RATES if (rate := getattr(self, name)).ndim}
        if self.evaluation is not None and self.evaluation.ndim > 1:
            sizes.add(self.evaluation.shape[-1])
        sizes.discard(None)
        if len(sizes) > 1:
            raise InputError(f"the search's parameters are for different numbers of games: {sizes}")
        return sizes.pop() if sizes else None

    def take(self, index: Int[ArrayLike, " n"]) -> Self:
        def of_games(values: Any, axes: int) -> Any:
            return values[..., index] if values.ndim > axes else values[..., None][..., 0 * index]

        changes = {name: of_games(getattr(self, name), 0) for name in _RATES}
        if self.evaluation is not None:
            changes["evaluation"] = of_games(self.evaluation, 1)
        for name in ("playout", "tree", "value"):
            if (part := getattr(self, name)) is not None:
                changes[name] = part.take(index)
        return dataclasses.replace(self, **changes)


def mcts(
    iterations: int | None = None,
    *,
    playout: Policy | None = None,
    tree: DrawingPolicy | None = None,
    epsilon_0: Float[ArrayLike, "*#batch"] = 0.4,
    epsilon_l: Float[ArrayLike, "*#batch"] = 0.3,
    epsilon_g: Float[ArrayLike, "*#batch"] = 0.0,
    evaluation: Any = None,
    value: Value | None = None,
    playout_cycles: int = 100,
    depth: int = 10,
    discount: Float[ArrayLike, "*#batch"] = 0.99,
    ucb: bool = False,
    trees: int = 1,
    seconds: float | None = None,
    memory: int | None = None,
    max_units: int | None = None,
) -> MCTS:
    """NaiveMCTS, by default with the Java engine's settings.

    The policies, the epsilons, `evaluation` and `discount` are data, and may differ in every game.

    Args:
        iterations: for each tree. By default 100, or as many as `seconds` allows.
        playout: plays both sides of the playouts; by default the game's own (RandomBiased).
        tree: the prior of each unit's draws, as in InformedNaiveMCTS; by default uniform.
        epsilon_0: the chance that a node builds a joint order, rather than taking a child.
        epsilon_l: the chance that a unit draws from the prior, rather than its best order.
        epsilon_g: the chance of taking a random child, rather than the best.
        evaluation: the weights of the game's evaluation, `[F]` or `[F, n]`.
        value: replaces that evaluation, except in finished games.
        playout_cycles: the length of a playout; 0 evaluates the leaf itself.
        depth: the most decisions below the root.
        discount: the factor on a value for every 10 cycles since the root.
        ucb: take children by UCB1, rather than greedily.
        trees: independent trees for each position, whose roots are pooled.
        seconds: the wall-clock budget of each position.
        memory: the bytes that the trees may take at once; by default from the device.
        max_units: room for this many idle units at a node. Only a search under `jit` needs it.
    """
    if iterations is None and seconds is None:
        iterations = 100
    for name, count, low, high in (
        ("iterations", iterations, 1, MAX_ITERATIONS),
        ("playout_cycles", playout_cycles, 0, 1_000_000),
        ("depth", depth, 1, 1_000),
        ("trees", trees, 1, 65_536),
        ("memory", memory, 1, 2**50),
        ("max_units", max_units, 1, 16_384),
    ):
        optional = name in ("iterations", "memory", "max_units") and count is None
        whole = isinstance(count, numbers.Integral) and not isinstance(count, bool)
        if not optional and not (whole and low <= count <= high):  # type: ignore[operator]
            raise InputError(
                f"{name} is {count!r}: it must be a whole number from {low} to {high:,}"
            )
    arguments.check_seconds(seconds)
    check_playout(playout)
    if not isinstance(ucb, bool):
        raise InputError(f"ucb is {ucb!r}: it must be True or False")
    for name, part, kind in (
        ("tree", tree, DrawingPolicy),
        ("value", value, Value),
    ):
        if part is not None and not isinstance(part, kind):
            raise InputError(f"{name} must be a {kind.__name__}, not {type(part).__name__}")
    agent = MCTS(
        iterations=iterations if iterations is None else int(iterations),
        playout=playout,
        tree=tree,
        epsilon_0=arguments.numbers("epsilon_0", epsilon_0, 1, axes=0),
        epsilon_l=arguments.numbers("epsilon_l", epsilon_l, 1, axes=0),
        epsilon_g=arguments.numbers("epsilon_g", epsilon_g, 1, axes=0),
        evaluation=None
        if evaluation is None
        else arguments.numbers("evaluation", evaluation, 1e9, axes=1),
        value=value,
        playout_cycles=int(playout_cycles),
        depth=int(depth),
        discount=arguments.numbers("discount", discount, 1, axes=0),
        ucb=ucb,
        trees=int(trees),
        seconds=seconds,
        memory=memory,
        max_units=max_units,
    )
    if agent.trees * agent.most_iterations >= 2**31:
        raise InputError("trees times iterations must be below 2,147,483,648")
    agent.population()
    return agent
