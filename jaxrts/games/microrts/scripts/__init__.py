"""Scripted bots: shared behaviours, composed by parameters that are data."""

from jaxrts.games.microrts.scripts.script import BOTS, Script, bot, scripted

__all__ = ["BOTS", "Script", "bot", "scripted"]
