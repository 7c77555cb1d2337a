"""Script-guided search: scripts propose the orders and play the playouts, and search mends them."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int32

from jaxrts.compute import backend, noise
from jaxrts.compute.calls import call_in_xla, call_on_host, prepare
from jaxrts.compute.direct import Control
from jaxrts.compute.parameters import STATIC
from jaxrts.compute.threads import in_threads
from jaxrts.errors import InputError
from jaxrts.game import BROKEN, Game, Orders, Player, flattened, kernel_of, take
from jaxrts.io import arguments
from jaxrts.policy import Policy
from jaxrts.search.kernel.host import guided as host
from jaxrts.search.kernel.interface import MAX_POLICIES, MAX_SAMPLES

MAX_PLAYOUTS = 1_000_000


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class GuidedSearch(Policy):
    """A script-guided search. Build one with `guided_search`, which describes the fields."""

    costly: ClassVar[bool] = True

    scripts: tuple[Policy, ...]
    opponents: tuple[Policy, ...]
    playouts: int | None = dataclasses.field(metadata=STATIC)
    samples: int = dataclasses.field(metadata=STATIC)
    playout_cycles: int = dataclasses.field(metadata=STATIC)
    seconds: float | None = dataclasses.field(metadata=STATIC)

    _play_in_kernel = staticmethod(host.play)

    @property
    def _side(self) -> host.Side:
        counts = len(self.scripts), len(self.opponents), self.samples, self.playout_cycles
        settings = np.array([*counts, self.playouts or 2**31 - 1], np.int32)
        return host.Side(settings, (*self.scripts, *self.opponents))

    @property
    def _side_in_match(self) -> host.Side | None:
        """This search as a side of the kernel's matches, if it can be one."""
        return self._side if type(self).act is GuidedSearch.act and self.seconds is None else None

    def act(self, game: Game, state: Any, player: Player, key: noise.Keys) -> Orders:
        """Searches each game of a batch, and gives the player's best orders."""
        kernel, side = kernel_of(game), self._side
        if (call := host.operation(kernel, state, [side])) is None:
            raise InputError(
                "a guided search needs the engine kernel on a CPU, and scripts that it plays"
            )
        batch, (places, _) = np.shape(game.clock(state)), kernel.sizes(state)
        state, players, key_data = flattened(state, player, key, batch)
        settings, shared = side.settings, host.encoded(kernel, [side])

        def arrays(flag: Any, state: Any, players: Any, key_data: Any) -> tuple[Any, Any]:
            inputs = [flag, settings, players, key_data.T, *shared, *kernel.encode_games(state)]
            return inputs, [((len(players),), np.int32), ((len(players), places), np.int32)]

        def decide(lane: int, control: Control) -> Int32[np.ndarray, " U"]:
            own = arrays(control.flag, *take((state, players, key_data), np.array([lane])))
            timed = control.stopping_after(self.seconds) if self.seconds else None
            with timed or contextlib.nullcontext():
                problems, order = call_on_host(call, *own)
            kernel.check_problems(problems, [lane])
            return order[0]

        if backend.is_tracing():
            if self.seconds is not None:
                raise InputError(
                    "a search under jit or vmap cannot read the clock: give it playouts"
                )
            problems, found = call_in_xla(
                call, *arrays(np.zeros(1, np.uint8), state, players, key_data)
            )
            return Orders(jnp.where(problems != 0, BROKEN, found.T).reshape(-1, *batch))
        prepare(call)  # Before any clock starts.
        rows = in_threads(decide, range(len(players)), backend.workers())
        return Orders(np.stack(rows, axis=1).reshape(-1, *batch))  # type: ignore[arg-type]


def guided_search(
    scripts: Policy | Sequence[Policy],
    opponents: Policy | Sequence[Policy] | None = None,
    playouts: int | None = None,
    *,
    samples: int = 6,
    playout_cycles: int = 60,
    seconds: float | None = None,
) -> GuidedSearch:
    """Makes a search that takes the best script's orders, and improves those of units in contact.

    A candidate is a script, or another order for one unit. It replaces the best so far if it gains
    material, by more than a standard error, in playouts with the same opponents and random numbers.

    Args:
        scripts: The portfolio: up to 16 policies that the game's kernel plays. The first is
            followed unless another does better.
        opponents: Up to 16 such policies, which take turns as the other side. By default `scripts`.
        playouts: The most for a decision: by default 256, or as many as `seconds` allows.
        samples: The most for one candidate.
        playout_cycles: The length of a playout.
        seconds: The wall-clock budget of each position, on one core.

    Returns:
        A `Policy`, whose parameters all games share.

    Examples:
        >>> from jaxrts.games.microrts import bot
        >>> guided_search([bot("light_rush"), bot("worker_rush")], samples=4).playouts
        256
    """
    own = _checked("scripts", scripts)
    if playouts is not None or seconds is None:
        playouts = 256 if playouts is None else playouts
        playouts = arguments.check_range("playouts", playouts, 1, MAX_PLAYOUTS)
    arguments.check_seconds(seconds)
    return GuidedSearch(
        own,
        own if opponents is None else _checked("opponents", opponents),
        playouts,
        arguments.check_range("samples", samples, 1, MAX_SAMPLES),
        arguments.check_range("playout_cycles", playout_cycles, 1, 10_000),
        seconds,
    )


def _checked(name: str, given: Any) -> tuple[Policy, ...]:
    policies = tuple(given) if isinstance(given, list | tuple) else (given,)
    arguments.check_range(f"the number of {name}", len(policies), 1, MAX_POLICIES)
    if not all(isinstance(own, Policy) and not own.costly for own in policies):
        raise InputError(f"the {name} of a guided search are policies that do not search")
    if any(own.population() is not None for own in policies):
        raise InputError("a guided search has the same parameters in every game")
    return policies
