"""The NaiveMCTS agent (Ontañón, 2013)."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Float

from jaxrts.compute import backend, noise
from jaxrts.compute.parameters import is_key
from jaxrts.errors import InputError
from jaxrts.game import Game, Orders, Player, flattened
from jaxrts.io import arguments
from jaxrts.policy import DrawingPolicy, Policy
from jaxrts.search import driver
from jaxrts.search.explored import Explored, explored
from jaxrts.search.kernel.host import matches
from jaxrts.search.kernel.host import trees as kernel_trees
from jaxrts.search.kernel.host.searcher import Searcher, kernel_for
from jaxrts.search.kernel.interface import Method
from jaxrts.search.roots import Result
from jaxrts.search.settings import MAX_ITERATIONS, RATES, Settings, Value, check_playout

_MOST_IN_KERNEL = 2_000_000
"""An upper bound on the iterations a second of one tree in the kernel."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class MCTS(Settings):
    """A NaiveMCTS agent. Build one with `mcts`, which describes and checks the fields."""

    costly: ClassVar[bool] = True

    def act(self, game: Game, state: Any, player: Player, key: noise.Keys) -> Orders:
        """The orders that `search` finds, without its statistics."""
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
        """Searches every game of a batch.

        Args:
            game: the rules.
            state: games of any batch shape.
            player: who searches, 0 or 1, for all games or `[*batch]`.
            key: one for each game, `[*batch]`.
            children: whether to return the statistics of the root's children.
            progress: called with the number of iterations done since its last call.

        Returns:
            The `orders`, the root's `value` and `iterations`, both `[*batch]`, and its `children`.
        """
        batch = np.shape(game.clock(state))
        request = self._request(game, state, player, key)
        request = request._replace(children=children, progress=progress or request.progress)
        if kernel := kernel_for(game, self.playout, self.tree, self.value):
            run = kernel_trees.traced if backend.is_tracing() else kernel_trees.on_host
            result = run(kernel, self._searcher(), request)
        else:
            result = driver.traced(request) if backend.is_tracing() else driver.on_host(request)
        return jax.tree.map(lambda field: field.reshape(field.shape[:-1] + batch), result)

    def explore(self, game: Game, state: Any, player: Player, key: noise.Keys) -> Explored:
        """Searches one game with one tree, outside `jit`. The arguments are those of `search`.

        Returns:
            The whole tree: each node's game, parent, visits and mean, and the principal line.
        """
        if np.shape(game.clock(state)) or self.trees > 1 or backend.is_tracing():
            raise InputError("explore takes one game and one tree, outside jit")
        request = self._request(game, state, player, key)
        if kernel := kernel_for(game, self.playout, self.tree, self.value):
            return kernel_trees.explore(kernel, self._searcher(), request)
        return explored(driver.one_tree(request))

    def _searcher(self) -> Searcher:
        by_clock = min(math.ceil(_MOST_IN_KERNEL * (self.seconds or 0)), MAX_ITERATIONS)
        return Searcher(
            Method.TREE,
            self.playout,
            self.iterations or min(by_clock, (2**31 - 1) // self.trees),
            self.playout_cycles,
            self.depth,
            self.ucb,
            rates=tuple(getattr(self, name) for name in RATES),
            evaluation=self.evaluation,
            tree=self.tree,
        )

    def _in_match(self, game: Game) -> Searcher | None:
        """This search as a side of the kernel's matches, if it can be one."""
        plain = type(self) is MCTS and self.trees == 1 and self.seconds is None
        usable = plain and kernel_for(game, self.playout, self.tree, self.value)
        return self._searcher() if usable else None

    _play_in_kernel = staticmethod(matches.play)

    def _request(self, game: Game, state: Any, player: Player, key: noise.Keys) -> driver.Request:
        batch = np.shape(game.clock(state))
        state, players, key_data = flattened(state, player, key, batch)
        if self.population() not in (None, games := len(players)):
            raise InputError(
                f"the search has parameters for {self.population()} games, but there are {games}"
            )
        as_array = jnp.asarray if backend.is_tracing() else _on_host
        agent = jax.tree.map(as_array, self)
        return driver.Request(
            game, agent, state, players, key_data.T, False, lambda iterations: None
        )


def _on_host(leaf: Any) -> Any:
    """The leaf as a NumPy array, unless it is a random key, such as an NNX module may hold."""
    return leaf if is_key(leaf) else np.asarray(leaf)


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
    """Makes a NaiveMCTS agent, by default with the Java engine's settings.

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

    Returns:
        A `Policy`, which can also `search` for the statistics behind its choice.

    Examples:
        >>> from jaxrts.games import microrts
        >>> game = microrts.MicroRTS()
        >>> state = game.start(microrts.parse_map("W0 W1"))
        >>> result = mcts(50).search(game, state, 0, jax.random.key(0))
        >>> [order.verb.name for order in microrts.decode_orders(state, result.orders)]
        ['ATTACK']
    """
    if iterations is None and seconds is None:
        iterations = 100
    if iterations is not None:
        iterations = arguments.check_range("iterations", iterations, 1, MAX_ITERATIONS)
    if memory is not None:
        arguments.check_range("memory", memory, 1, 2**50)
    if max_units is not None:
        arguments.check_range("max_units", max_units, 1, 16_384)
    arguments.check_seconds(seconds)
    playout = check_playout(playout)
    if not isinstance(ucb, bool):
        raise InputError(f"ucb is {ucb!r}: it must be True or False")
    for name, part, kind in (("tree", tree, DrawingPolicy), ("value", value, Value)):
        if part is not None and not isinstance(part, kind):
            raise InputError(f"{name} must be a {kind.__name__}, not {type(part).__name__}")
    agent = MCTS(
        iterations=iterations,
        playout=playout,
        tree=tree,
        epsilon_0=arguments.numbers("epsilon_0", epsilon_0, 1, axes=0),
        epsilon_l=arguments.numbers("epsilon_l", epsilon_l, 1, axes=0),
        epsilon_g=arguments.numbers("epsilon_g", epsilon_g, 1, axes=0),
        evaluation=None
        if evaluation is None
        else arguments.numbers("evaluation", evaluation, 1e9, axes=1),
        value=value,
        playout_cycles=arguments.check_range("playout_cycles", playout_cycles, 0, 1_000_000),
        depth=arguments.check_range("depth", depth, 1, 1_000),
        discount=arguments.numbers("discount", discount, 1, axes=0),
        ucb=ucb,
        trees=arguments.check_range("trees", trees, 1, 65_536),
        seconds=seconds,
        memory=memory,
        max_units=max_units,
    )
    if agent.trees * agent.most_iterations >= 2**31:
        raise InputError("trees times iterations must be below 2,147,483,648")
    agent.population()
    return agent
