"""A purely functional JAX laboratory for real-time strategy AI."""

from jaxrts.backend import jit, use_compile_cache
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
    "play",
    "stack",
    "take",
    "use_compile_cache",
]
