"""Agents that join a game's knowledge to `jaxrts.search`."""

from jaxrts.bots.tron import TronBot, contestant, voronoi

__all__ = ["TronBot", "contestant", "voronoi"]
