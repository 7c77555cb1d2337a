"""Scripted bots: shared behaviours, composed by parameters that are data."""

from jaxrts.games.microrts.scripts.script import BOTS as BOTS
from jaxrts.games.microrts.scripts.script import Script as Script
from jaxrts.games.microrts.scripts.script import bot as bot
from jaxrts.games.microrts.scripts.script import scripted as scripted
