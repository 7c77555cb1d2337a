"""Checking that one engine or device plays as another does, on a few small games of each kind."""

import concurrent.futures
import contextvars
import functools
from typing import Any

import jax
import numpy as np

from jaxrts.compute import backend, context
from jaxrts.errors import InputError
from jaxrts.games.microrts.policies.scripts.script import bot
from jaxrts.games.microrts.policies.weights import biased
from jaxrts.runner.play import game_keys, play
from jaxrts.search import mcts

MAP, GAMES, CYCLES = "basesWorkers8x8A", 64, 400
_ITERATIONS = 20
_is_checking = contextvars.ContextVar("is_checking", default=False)


def results(game: Any) -> dict[str, Any]:
    """What the `MicroRTS` makes of seeded playouts, whole games and searches."""
    keys, start = game_keys(0, np.arange(GAMES)), game.start(MAP, GAMES, CYCLES)
    later = game.playout(start, biased(), keys, CYCLES // 2)
    found = mcts(_ITERATIONS).search(game, later, 0, keys, children=False)
    return jax.device_get(
        {
            "playouts": later,
            "games": play(game, start, bot("worker_rush"), biased(), keys),
            "searches": found.value,
        }
    )


def differences(found: dict[str, Any], expected: dict[str, Any]) -> list[str]:
    """The kinds of work that differ: playouts or games in any bit, or searches in over a tenth.

    A search that rounds one value otherwise can grow another tree.
    """
    close = np.isclose(found["searches"], expected["searches"], rtol=0, atol=1e-5)
    same = {
        name: jax.tree.all(jax.tree.map(np.array_equal, found[name], expected[name]))
        for name in ("playouts", "games")
    }
    return [
        name for name, is_same in (same | {"searches": close.mean() >= 0.9}).items() if not is_same
    ]


def check_gpu_kernel(rules: type) -> None:
    """Refuses the kernel on this GPU unless it gives the array engine's results. It checks once."""
    if _is_checking.get():
        return
    # The caller may be inside `jit`, and a new thread is not.
    with context.holding(_is_checking, True), concurrent.futures.ThreadPoolExecutor(1) as pool:
        wrong = pool.submit(context.in_this_context(_wrong), rules, backend.devices()[0]).result()
    if wrong:
        raise InputError(
            f"on this GPU the kernel's {' and '.join(wrong)} differ from the array engine's: "
            "use the engine arrays"
        )


@functools.cache
def _wrong(rules: type, device: Any) -> list[str]:
    try:
        found = results(rules(engine="kernel"))
    except jax.errors.JaxRuntimeError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"the kernel does not run on this GPU, so use arrays: {cause}") from None
    return differences(found, results(rules(engine="arrays")))
