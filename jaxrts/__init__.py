"""A purely functional JAX laboratory for real-time strategy AI."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxrts.backend import jit, use_compile_cache
    from jaxrts.cluster import join_cluster
    from jaxrts.diagnosis import diagnose
    from jaxrts.errors import InputError
    from jaxrts.game import NO_ORDER, Ending, Game, Orders, Status, stack, take
    from jaxrts.policy import DrawingPolicy, Logits, Policy
    from jaxrts.runner import Outcomes, game_keys, play

__all__ = [
    "NO_ORDER",
    "DrawingPolicy",
    "Ending",
    "Game",
    "InputError",
    "Logits",
    "Orders",
    "Outcomes",
    "Policy",
    "Status",
    "diagnose",
    "game_keys",
    "jit",
    "join_cluster",
    "play",
    "stack",
    "take",
    "use_compile_cache",
]
_HOMES = "errors", "backend", "game", "policy", "runner", "diagnosis", "cluster"


def __getattr__(name: str) -> Any:
    """JAX is imported on first use, since a contest bot must answer before that could be done."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"jaxrts.{home}"), name):
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module 'jaxrts' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
