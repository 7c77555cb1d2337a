"""Triples of build, opener and transition: lists of allowed ones, and those of microRTS."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from jaxrts import files
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.games.microrts import Kind, scripted
from jaxrts.games.microrts.scripts import Script

MAX_BYTES = files.MIB


class Triple(NamedTuple):
    build: str
    opener: str
    transition: str


_BUILDS = {"NoBarracks": (1, 0), "Barracks": (1, 1), "Expand": (2, 1)}
_OPENERS = {"OneWorker": 1, "TwoWorkers": 2, "ThreeWorkers": 3}
_ARMIES = {"WorkerRush": None, "Light": Kind.LIGHT, "Heavy": Kind.HEAVY, "Ranged": Kind.RANGED}
TRIPLES = tuple(
    Triple(build, opener, army)
    for build, opener, army in itertools.product(sorted(_BUILDS), _OPENERS, _ARMIES)
    if build != "NoBarracks" or army == "WorkerRush"
)
"""The 27 that microRTS allows."""


def script(triple: Triple) -> Script:
    """The bot that plays one of `TRIPLES`."""
    harvesters, army = _OPENERS[triple.opener], _ARMIES[triple.transition]
    return scripted(harvesters if army else np.inf, harvesters, *_BUILDS[triple.build], army)


def checked(names: list[str]) -> Triple:
    if len(names) != len(Triple._fields):
        raise InputError(f"{files.quoted(','.join(names))} is not build,opener,transition")
    for name in names:
        if not re.fullmatch(r"[^\s,;\"]{1,100}", name) or name == "-" or not name.isprintable():
            raise InputError(f"{files.quoted(name)} is not a name: one word, of up to 100 letters")
    return Triple(*names)


def load_allowed(path: files.PathLike) -> list[Triple]:
    """One `build,opener,transition` a line. `#` starts a comment.

    Under a header of those three words, the columns may come in any order, among others.
    """
    with files.naming(path):
        lines = files.read_text(path, MAX_BYTES).splitlines()
        rows = {n: cells for n, line in enumerate(lines, 1) if any(cells := _cells(line))}
        headers = {n: [cell.lower() for cell in cells] for n, cells in rows.items()}
        headers = {n: cells for n, cells in headers.items() if set(Triple._fields) <= set(cells)}
        triples, header = [], None
        for number, cells in rows.items():
            if number in headers:
                header = headers[number]
            elif header or not headers:
                named = dict(zip(header or (), cells, strict=False))
                names = (
                    [named.get(f, "") for f in Triple._fields] if header else filter(None, cells)
                )
                with Field(None, f"line {number}").blamed():
                    triples.append(checked(list(names)))
        if not triples:
            raise InputError("it allows no triple")
    return triples


def _cells(line: str) -> list[str]:
    line = line.partition("#")[0]
    cells = re.split(r"[,;\t|]", line) if re.search(r"[,;\t|]", line) else line.split()
    return [cell.strip().strip('"') for cell in cells]
