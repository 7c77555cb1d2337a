"""Checking the sizes of an experiment before it starts."""

import numpy as np

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.runner import MAX_SEED

GAME_NUMBERS = MAX_SEED + 1
"""How many different games one seed has."""


def check_range(name: str, value: int, low: int, high: int, reason: str = "") -> int:
    """`value` as an `int`, if it is a whole number from `low` to `high`."""
    if not isinstance(value, int | np.integer) or not low <= value <= high:
        raise InputError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {files.quoted(value)}"
            + (f" ({reason})" if reason else "")
        )
    return int(value)
