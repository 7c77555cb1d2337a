"""Loops, branches and barriers for batches of games, in the form that suits the device.

A CPU tests a condition for nothing. A GPU's host must wait for the device at each test, so there a
loop makes several passes between tests, and a branch is always taken. The results are the same.
"""

import contextvars
import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool

from jaxrts.compute import backend, context, internals

Tree = TypeVar("Tree")
Going = Callable[[Tree], Bool[Array, "*batch"]]


class _Attempt(NamedTuple):
    """A loop's pass that is being traced, and the games that its inner loops left unfinished."""

    trace: Any
    unfinished: list[Bool[Array, "*batch"]]


_attempt: contextvars.ContextVar[_Attempt | None] = contextvars.ContextVar("attempt", default=None)


def barrier(tree: Any) -> Any:
    """On a CPU, makes XLA compute a value once, in a pass of its own, and not for each reader."""
    return lax.optimization_barrier(tree) if backend.on_cpu() else tree


def if_needed(
    needed: Callable[[], Bool[Array, ""]], general: Callable[[], Tree], quick: Callable[[], Tree]
) -> Tree:
    """`general()`. A CPU takes `quick()` in its place unless `needed()`."""
    return lax.cond(needed(), general, quick) if backend.on_cpu() else general()


def while_any(going: Going[Tree], body: Callable[[Tree], Tree], start: Tree, passes: int) -> Tree:
    """Repeats `body` until no game is `going`. In a batch, it must leave the other games alone.

    An accelerator makes `passes` passes without a test, which should suffice for most games. The
    loops inside such a pass make no test either: a game that they leave unfinished stays as it was,
    until the one full pass that follows each test. If `body` holds such loops, the batch must be on
    the last axes of every array in `start`.
    """

    def any_going(carry: Tree) -> Bool[Array, ""]:
        return going(carry).any()

    def attempts(carry: Tree) -> Tree:
        return lax.scan(lambda now, _: (_attempted(going, body, now), None), carry, length=passes)[
            0
        ]

    if backend.on_cpu():
        return lax.while_loop(any_going, body, start)
    carry, outer = attempts(start), _attempt.get()
    # A `jit` in between would keep this trace for other callers, so it gets the whole loop.
    if outer and outer.trace == internals.current_trace():
        outer.unfinished.append(going(carry))
        return carry
    return lax.while_loop(any_going, lambda now: attempts(body(now)), carry)


def _attempted(going: Going[Tree], body: Callable[[Tree], Tree], carry: Tree) -> Tree:
    """One pass, for those games that need no more of its inner loops than their `passes`."""
    attempt = _Attempt(internals.current_trace(), [])
    with context.holding(_attempt, attempt):
        after = body(carry)
    if not (due := going(carry)).ndim:  # Code for one game need not leave a finished one alone.
        attempt.unfinished.append(~due)
    if not attempt.unfinished:
        return after
    stays = functools.reduce(operator.or_, attempt.unfinished)
    return jax.tree.map(lambda old, new: jnp.where(stays, old, new), carry, after)
