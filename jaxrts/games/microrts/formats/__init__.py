"""Maps, unit tables and traces as files. Whatever cannot be used raises `InputError`."""

from jaxrts.games.microrts.formats.map_files import BUILTIN_MAPS, STUDY_MAPS, load_map, map_names
from jaxrts.games.microrts.formats.tables import load_unit_table
from jaxrts.games.microrts.formats.text_map import format_map, parse_map
from jaxrts.games.microrts.formats.traces import Entry, Trace, load_trace
from jaxrts.games.microrts.formats.writing import save_map, save_trace

__all__ = [
    "BUILTIN_MAPS",
    "STUDY_MAPS",
    "Entry",
    "Trace",
    "format_map",
    "load_map",
    "load_trace",
    "load_unit_table",
    "map_names",
    "parse_map",
    "save_map",
    "save_trace",
]
