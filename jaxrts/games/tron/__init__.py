"""Tron, by the rules of the 2010 Google AI Challenge."""

from jaxrts.games.tron.game import Tron
from jaxrts.games.tron.generate import BUILTIN_MAPS, load_map, random_map
from jaxrts.games.tron.policies import random, steering
from jaxrts.games.tron.replays import load_replay, record, save_replay
from jaxrts.games.tron.state import State
from jaxrts.games.tron_board import Map, format_map, parse_map

__all__ = [
    "BUILTIN_MAPS",
    "Map",
    "State",
    "Tron",
    "format_map",
    "load_map",
    "load_replay",
    "parse_map",
    "random",
    "random_map",
    "record",
    "save_replay",
    "steering",
]
