"""Checking the numbers that agents, learners and experiments are given."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxrts.errors import InputError
from jaxrts.io import files

MAX_SECONDS = 86_400
MAX_SEED = 2**32 - 1


def check_range(name: str, value: Any, low: int, high: int, reason: str = "") -> int:
    """`value` as an `int`, if it is a whole number from `low` to `high`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not low <= value <= high
    ):
        raise InputError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {files.quoted(value)}"
            + (f" ({reason})" if reason else "")
        )
    return int(value)


def check_seed(seed: Any) -> int:
    return check_range("the seed", seed, 0, MAX_SEED)


def check_seconds(seconds: Any) -> None:
    """Refuses a wall-clock budget that is neither None nor a sensible time."""
    real = isinstance(seconds, int | float | np.number)
    if seconds is not None and not (real and 0 < seconds <= MAX_SECONDS):
        raise InputError(f"seconds is {seconds!r}: it must be above 0 and at most {MAX_SECONDS:,}")


def is_traced(tree: Any) -> bool:
    """Whether any value in it is unknown, because JAX is tracing."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def numbers(name: str, given: Any, highest: float, axes: int) -> Any:
    """Numbers from 0 to `highest`, with `axes` axes of their own and perhaps one for the games."""
    traced = is_traced(given)
    try:
        array = jnp.asarray(given, jnp.float32) if traced else np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numbers, not {given!r}") from None
    if array.ndim not in (axes, axes + 1):
        each = "a list of weights" if axes else "a number"
        raise InputError(f"{name} has shape {array.shape}: give {each}, or one for each game")
    if not traced and (bad := ~((array >= 0) & (array <= highest))).any():
        raise InputError(f"{name} is {array[bad][0]:g}: the range is 0 to {highest:g}")
    return array.astype(np.float32)


@contextlib.contextmanager
def shapes(what: str) -> Iterator[Any]:
    """Gives `chex`, and turns its failed assertions into an `InputError` about `what`."""
    import chex  # Slow to import, and most commands have no use for it.

    try:
        yield chex
    except AssertionError as error:
        raise InputError(f"{what}: {str(error).partition('failed: ')[2] or error}") from None


def check_shape(what: str, array: Any, shape: tuple[Any, ...]) -> None:
    """Refuses an array of another shape. As in chex, None is any size and `...` any axes."""
    with shapes(what) as chex:
        chex.assert_shape(array, shape)


def floats(given: Any, problem: str) -> Any:
    """`given` as a float64 NumPy array, or a float32 one if traced. Refuses it with `problem`."""
    try:
        return jnp.asarray(given, jnp.float32) if is_traced(given) else np.asarray(given, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(problem) from None
