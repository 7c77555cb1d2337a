"""Finding a map by name or path, and telling its format from its contents."""

import dataclasses
import os
from importlib import resources
from pathlib import Path

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.games.microrts.formats import text_map, xml_map, xml_tree
from jaxrts.games.microrts.maps import Map

STUDY_MAPS = ("basesWorkers8x8A", "FourBasesWorkers8x8", "NoWhereToRun9x8")
BUILTIN_MAPS = (*STUDY_MAPS, "basesWorkers16x16A")
MAX_MAP_BYTES = 8 * files.MIB


def load_map(name_or_path: files.PathLike) -> Map:
    """A built-in map, named in any letter case, or an XML or text map file.

    A string that is a built-in name means that map, even if a file has the same name.
    """
    for name in BUILTIN_MAPS:
        if isinstance(name_or_path, str) and name_or_path.lower() == name.lower():
            source = resources.files("jaxrts.games.microrts") / "builtin" / f"{name}.txt"
            return dataclasses.replace(_parse(source.read_text("utf-8")), name=name)
    with files.naming(name_or_path):
        if not os.path.lexists(name_or_path):
            raise InputError(
                f"no such file or built-in map: the built-in maps are {', '.join(BUILTIN_MAPS)}"
            )
        text = files.read_text(name_or_path, MAX_MAP_BYTES, errors="replace")
        return dataclasses.replace(_parse(text), name=Path(name_or_path).stem)


def _parse(text: str) -> Map:
    if not text.strip():
        raise InputError("the file is empty")
    if xml_tree.is_xml(text):
        return xml_map.read_position(xml_tree.parse(text, xml_tree.MAP))[0]
    if text_map.has_header(text):
        return text_map.parse_map(text)
    raise InputError(f"not a map: it is not XML, and its first line is not '{text_map.HEADER}'")
