"""The playout policy that comes trained. scripts/train_learned.py writes its weights file."""

import json
from importlib import resources

from jaxrts.games.microrts.policies.linear import Linear, linear


def learned() -> Linear:
    """A feature policy that was tuned to play the playouts of `mcts`.

    It is meant for a search, and not as a player. docs/learned.md gives its training and results.

    Returns:
        The policy, whose `named()` lists its weights.

    Examples:
        >>> from jaxrts.search import mcts
        >>> agent = mcts(100, playout=learned())
        >>> agent.playout.named()["attack"] > 0
        True
    """
    text = (resources.files(__package__) / "learned.json").read_text("utf-8")
    return linear(**json.loads(text)["weights"])
