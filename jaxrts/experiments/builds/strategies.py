"""Triples of build, opener and transition: lists of allowed ones, and those of microRTS."""

import csv
import itertools
import re
from typing import NamedTuple

import numpy as np

from jaxrts import files
from jaxrts.errors import InputError
from jaxrts.games.microrts import Kind, Script, scripted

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
    """One `build,opener,transition` a line, perhaps under that header. `#` starts a comment."""
    triples = []
    with files.naming(path):
        for number, line in enumerate(files.read_text(path, MAX_BYTES).splitlines(), 1):
            spaced = re.sub(r"[,;\t|]", " ", line.partition("#")[0]).strip()
            try:
                names = [n for n in next(csv.reader([spaced], delimiter=" "), []) if n]
                if names and tuple(map(str.lower, names)) != Triple._fields:
                    triples.append(checked(names))
            except (InputError, csv.Error) as error:
                raise InputError(f"line {number}: {error}") from None
        if not triples:
            raise InputError("it allows no triple")
    return triples
