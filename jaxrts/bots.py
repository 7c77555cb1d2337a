"""A released import path, kept for users' programs: see `jaxrts.games.tron.bots`."""

from jaxrts.games.tron.bots import contestant, voronoi

__all__ = ["contestant", "voronoi"]
