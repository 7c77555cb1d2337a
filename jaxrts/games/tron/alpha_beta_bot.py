"""`alpha_beta`, the strongest Tron bot, as a policy. Axis: `n` games."""

import contextlib
import dataclasses
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int32

from jaxrts.compute import backend, direct, noise
from jaxrts.compute.calls import Operation, call_in_xla
from jaxrts.compute.direct import Control
from jaxrts.compute.library import load
from jaxrts.compute.parameters import STATIC
from jaxrts.compute.threads import in_threads
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, NO_ORDER, Game, Orders, Player, flattened
from jaxrts.games.tron import alpha_beta_call
from jaxrts.games.tron.alpha_beta_call import MAX_NODES
from jaxrts.games.tron.board import MAX_SIDE
from jaxrts.games.tron.kernel import host
from jaxrts.games.tron.kernel.interface import BOT, Report
from jaxrts.games.tron.state import State
from jaxrts.io import arguments
from jaxrts.policy import Policy

NODES = 10_000


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class AlphaBeta(Policy):
    """The search bot that `alpha_beta` makes."""

    costly: ClassVar[bool] = True
    plays: ClassVar[str] = "tron"

    nodes: int | None = dataclasses.field(metadata=STATIC)
    seconds: float | None = dataclasses.field(metadata=STATIC)

    def act(self, game: Game, state: State, player: Player, key: noise.Keys) -> Orders:
        if obstacle := host.obstacle():
            raise InputError(f"alpha_beta needs the kernel, which cannot run here: {obstacle}")
        batch, arrays = np.shape(state.time), jnp if backend.is_tracing() else np
        acting = arrays.asarray(game.acting(state, player)).reshape(-1)
        state, players, key_data = flattened(state, player, key, batch)
        state = host.checked(state)
        heads = arrays.stack([state.x.T, state.y.T], axis=-1)
        heads = arrays.where(players[:, None, None] == 0, heads, heads[:, ::-1])
        seeds = (key_data[0] ^ key_data[1]) + state.time.astype(np.uint32)
        positions = arrays.moveaxis(state.free, -1, 0), heads, seeds
        move = self._traced(*positions) if arrays is jnp else self._on_host(acting, *positions)
        return Orders(arrays.where(acting, move, NO_ORDER).reshape(1, *batch))

    def _traced(self, free: Any, heads: Any, seeds: Any) -> Int32[Any, " n"]:
        if self.seconds is not None:
            raise InputError("a search under jit or vmap cannot read the clock: give it nodes")
        flag = np.zeros(1, np.uint8)
        extra, *arrays = alpha_beta_call.arguments(flag, free, heads, seeds, self.nodes or 1)
        move = call_in_xla(Operation(BOT, 0, extra), *arrays)[0][:, Report.MOVE]
        return jnp.where(move < 0, BROKEN, move)

    def _on_host(self, acting: Any, free: Any, heads: Any, seeds: Any) -> Int32[Any, " n"]:
        nodes = self.nodes or alpha_beta_call.nodes_within(self.seconds or 0)

        def decide(lane: int, control: Control) -> int:
            own = slice(lane, lane + 1)
            given = control.flag, free[own], heads[own], seeds[own], nodes
            timed = control.stopping_after(self.seconds) if self.seconds else None
            with timed or contextlib.nullcontext():
                return direct.call(BOT, 0, *alpha_beta_call.arguments(*given))[0][0, Report.MOVE]

        load(BOT)  # Before any clock starts.
        move = np.zeros(len(acting), np.int32)
        move[acting] = in_threads(decide, np.flatnonzero(acting).tolist(), backend.workers())
        if (move < 0).any():
            raise InputError(f"a player or a free cell lies outside {MAX_SIDE}x{MAX_SIDE} cells")
        return move


def alpha_beta(nodes: int | None = None, *, seconds: float | None = None) -> AlphaBeta:
    """Makes the strongest Tron bot, which runs alpha-beta search in the kernel, on a CPU.

    It values a position by each player's territory and chambers. Once the opponent is cut off, it
    runs a beam search for the longest path through its own room.

    Args:
        nodes: The positions that it may evaluate for each move. By default 10,000, unless
            `seconds` is given. With `nodes` alone, its games are repeatable.
        seconds: The time for each move's search, on one core.

    Returns:
        A policy for Tron.

    Examples:
        >>> alpha_beta().nodes
        10000
    """
    arguments.check_seconds(seconds)
    if nodes is not None or seconds is None:
        nodes = arguments.check_range("nodes", NODES if nodes is None else nodes, 1, MAX_NODES)
    return AlphaBeta(nodes, seconds)
