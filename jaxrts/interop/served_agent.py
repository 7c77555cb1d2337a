"""An agent as all of a server's clients share it: its keys, its budget and its compiled code."""

import contextlib
import functools
import gc
import itertools
import threading
from collections.abc import Hashable, Iterable
from typing import Any

import jax
import numpy as np

from jaxrts.arena.agents import Agent, as_policy
from jaxrts.arena.competition import expanded
from jaxrts.compute import backend
from jaxrts.compute.noise import Keys
from jaxrts.game import Orders, kernel_of
from jaxrts.games.microrts import Map, MicroRTS, State, UnitTable, decode_orders, load_map
from jaxrts.games.microrts.kernel.host import single
from jaxrts.games.microrts.positions import from_map
from jaxrts.interop import budgets
from jaxrts.interop.budgets import Budget
from jaxrts.io import files
from jaxrts.io.arguments import check_seed
from jaxrts.runner.play import game_keys

USUAL_MAP = "basesWorkers8x8A"
Maps = Map | files.PathLike | Iterable[Map | files.PathLike]
"""One or several maps, by name, as files or as they are."""


def load_maps(maps: Maps) -> list[Map]:
    """Loads those that are not yet a `Map`."""
    several = isinstance(maps, Iterable) and not isinstance(maps, Map | str)
    listed: Any = maps if several else [maps]
    return [own if isinstance(own, Map) else load_map(own) for own, _ in expanded(listed)]


class ServedAgent:
    """Decides for any number of games at once. `Server` describes the arguments."""

    def __init__(
        self, agent: Agent, seed: int, first_game: int, engine: str, obey_budget: bool, maps: Maps
    ) -> None:
        self._engine = MicroRTS(engine=engine).engine  # Refused now, and not at the first game.
        self.policy, self.obeys_budget = as_policy(agent), obey_budget
        if obey_budget:
            budgets.check_can_obey(self.policy)
        self._maps = load_maps(maps)
        self._key_of = functools.partial(game_keys, check_seed(seed))
        # Unlike a generator, `map` can be shared among threads.
        self.keys = map(self._key_of, itertools.count(first_game))
        self._prepared: set[Hashable] = set()
        self._preparing = threading.Lock()

    def game(self, table: UnitTable) -> MicroRTS:
        """The rules under this table."""
        return MicroRTS(table, self._engine)

    def act(self, game: MicroRTS, budget: Budget, state: State, player: int, key: Keys) -> Orders:
        """The agent's orders in one game, on the host."""
        policy = budgets.within(self.policy, budget) if self.obeys_budget else self.policy
        if backend.on_cpu() and (kernel := kernel_of(game)) and kernel.can_play(policy):
            orders = single.act(game.table, state, policy, player, key)
        else:
            orders = jax.device_get(policy.act(game, state, np.int32(player), key))
        if not self.is_prepared(game, budget, state):
            self._prepared.add(self._program(game, budget, state))
            # A full garbage collection would walk all of JAX, which outlasts a decision's 100 ms.
            gc.freeze()
        return orders

    def close(self) -> None:
        """Gives the garbage collector back the objects that `act` hid from it."""
        gc.unfreeze()

    def is_prepared(self, game: MicroRTS, budget: Budget, state: State) -> bool:
        """Whether it has decided on a state like this one, and so has compiled for it."""
        return self._program(game, budget, state) in self._prepared

    def prepare_for_maps(self, game: MicroRTS, budget: Budget) -> None:
        """Calls `prepare` on the maps that were given, or else on the most usual one."""
        for position in self._maps:
            self.prepare(game, budget, from_map(position))
        if not self._maps:
            # An agent may be made for another size. Any other fault comes again in its game.
            with contextlib.suppress(Exception):
                self.prepare(game, budget, from_map(load_map(USUAL_MAP)))

    def prepare(self, game: MicroRTS, budget: Budget, state: State) -> None:
        """Decides and drops the result, so that states like this one need no more compiling."""
        with self._preparing:
            for own in budget.at_start, budget:
                if not self.is_prepared(game, own, state):
                    decode_orders(state, self.act(game, own, state, 0, self._key_of(0)))

    def _program(self, game: MicroRTS, budget: Budget, state: State) -> Hashable:
        return game, budget if self.obeys_budget else None, state.load.shape, state.load.dtype
