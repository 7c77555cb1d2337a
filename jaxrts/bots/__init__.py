"""Agents that join a game's knowledge to `jaxrts.search`."""

from jaxrts.bots.tron import contestant, voronoi

__all__ = ["contestant", "voronoi"]
