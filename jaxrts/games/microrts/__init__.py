"""microRTS, with the Java engine's rules."""

from jaxrts.games.microrts.formats import (
    BUILTIN_MAPS,
    STUDY_MAPS,
    format_map,
    load_map,
    load_trace,
    load_unit_table,
    parse_map,
    save_map,
    save_trace,
)
from jaxrts.games.microrts.game import MicroRTS
from jaxrts.games.microrts.generate import random_map
from jaxrts.games.microrts.listing import decode_orders, encode_orders, list_legal, list_pending
from jaxrts.games.microrts.maps import Map, Order, Unit
from jaxrts.games.microrts.network import network, new_network
from jaxrts.games.microrts.policies import Weights, biased, random, softmax, weights
from jaxrts.games.microrts.positions import to_map
from jaxrts.games.microrts.recording import record
from jaxrts.games.microrts.scripts import BOTS, bot, scripted
from jaxrts.games.microrts.state import State
from jaxrts.games.microrts.units import Conflict, Kind, UnitTable, UnitType, Verb, unit_table

__all__ = [
    "BOTS",
    "BUILTIN_MAPS",
    "STUDY_MAPS",
    "Conflict",
    "Kind",
    "Map",
    "MicroRTS",
    "Order",
    "State",
    "Unit",
    "UnitTable",
    "UnitType",
    "Verb",
    "Weights",
    "biased",
    "bot",
    "decode_orders",
    "encode_orders",
    "format_map",
    "list_legal",
    "list_pending",
    "load_map",
    "load_trace",
    "load_unit_table",
    "network",
    "new_network",
    "parse_map",
    "random",
    "random_map",
    "record",
    "save_map",
    "save_trace",
    "scripted",
    "softmax",
    "to_map",
    "unit_table",
    "weights",
]
