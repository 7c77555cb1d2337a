"""A slow, plain microRTS engine and random scenarios for it: the oracle of the property tests."""

from tests.reference.engine import Event, Game, KernelEvent

__all__ = ["Event", "Game", "KernelEvent"]
