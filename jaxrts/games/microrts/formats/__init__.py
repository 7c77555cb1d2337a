"""Reading and writing maps, unit tables and traces. A bad file raises `InputError`."""

from jaxrts.games.microrts.formats.map_files import BUILTIN_MAPS as BUILTIN_MAPS
from jaxrts.games.microrts.formats.map_files import STUDY_MAPS as STUDY_MAPS
from jaxrts.games.microrts.formats.map_files import load_map as load_map
from jaxrts.games.microrts.formats.map_files import map_names as map_names
from jaxrts.games.microrts.formats.tables import load_unit_table as load_unit_table
from jaxrts.games.microrts.formats.text_map import format_map as format_map
from jaxrts.games.microrts.formats.text_map import parse_map as parse_map
from jaxrts.games.microrts.formats.traces import Entry as Entry
from jaxrts.games.microrts.formats.traces import Trace as Trace
from jaxrts.games.microrts.formats.traces import load_trace as load_trace
from jaxrts.games.microrts.formats.writing import save_map as save_map
from jaxrts.games.microrts.formats.writing import save_trace as save_trace
