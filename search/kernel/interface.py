"""What the search's kernel and its callers agree on."""

import enum

ENTRY = "jaxrts.search.kernel.entry"
GUIDED_ENTRY = "jaxrts.search.kernel.guided"

SEARCHER_INPUTS = 5
"""A searcher is its `Settings`, each lane's rates and evaluation, and two encoded policies."""
SAME_NOISE = 8
"""The size of the groups of playouts that share random numbers, and are compared only within."""
MAX_SAMPLES = 256
"""The most playouts that a guided search gives one candidate."""
MAX_POLICIES = 16
"""The most scripts of a guided search, and the most opponents. Each is an input of its call."""


class Task(enum.IntEnum):
    """The kernel's operations."""

    TREES = 0
    EXPLORE = 1
    FLAT = 2
    MATCHES = 3


class Method(enum.IntEnum):
    """How a side chooses."""

    POLICY = 0
    """Without search, by the policy in the place of the playout policy."""
    TREE = 1
    FLAT = 2


class Failure(enum.IntEnum):
    """Why a search has no result."""

    NONE = 0
    NOT_A_NUMBER = 1
    MEMORY = 2
    UNITS = 3
    """A joint order of the root is longer than the room given for it."""
