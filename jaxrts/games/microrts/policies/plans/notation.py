"""Tactics as text, and the plan file. Axes: `S` stages, `G` genes."""

import itertools
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Int
from msgspec import Struct

from jaxrts.errors import InputError
from jaxrts.games.microrts.policies.plans import lattice
from jaxrts.games.microrts.policies.plans.agent import Plan, plan
from jaxrts.games.microrts.policies.plans.lattice import (
    ATTACKS,
    BUILD,
    GENES,
    SIZES,
    STAGES,
    WORKERS,
)
from jaxrts.games.microrts.units import MOBILE
from jaxrts.io import documents, files

FORMAT = 1
FORMAT_KEY = "jaxrts_plan"
MAX_BYTES = files.MIB

_TYPES = [kind.name.lower() for kind in MOBILE]
_STANCES = ["defend", "attack"]
_GENE = re.compile(r"[\s,;]*(\w+)\s*\(([^()]*)\)[\s,;]*")
_Stage: Any = documents.choice(STAGES)


class _File(Struct):
    tactics: dict[_Stage, str]


def format_tactic(stage: int, tactic: Int[np.ndarray, " G"]) -> str:
    """Writes a stage's genes as text, such as `workers(2) force(light,3,attack)`."""
    forces = (
        f"force({name},{size},{_STANCES[attacks]})"
        for name, size, attacks in zip(_TYPES, tactic[SIZES], tactic[ATTACKS], strict=True)
        if size
    )
    builds = [f"build({name})" for name, gene in _builds(stage).items() if gene == tactic[BUILD]]
    return " ".join([f"workers({tactic[WORKERS]})", *forces, *builds])


def parse_tactic(stage: int, text: str) -> Int[np.ndarray, " G"]:
    """Reads a stage's genes from the text that `format_tactic` writes."""
    tactic, seen, at = np.zeros(GENES, np.int32), set(), 0
    text = text.strip().lower()
    while at < len(text):
        if not (gene := _GENE.match(text, at)):
            raise InputError(f"{files.quoted(text[at:])} is not a gene, such as workers(2)")
        at, words = gene.end(), [word.strip() for word in gene[2].split(",")]
        match gene[1], words:
            case "workers", [size]:
                name, tactic[WORKERS] = "workers", _size(size)
            case "force", [name, size, stance] if stance in _STANCES:
                usable = documents.choice(itertools.compress(_TYPES, lattice.trainable()[stage]))
                kind = _TYPES.index(documents.convert(name, usable, "a force's type here"))
                tactic[SIZES][kind], tactic[ATTACKS][kind] = _size(size), _STANCES.index(stance)
            case "build", _:
                if not (builds := _builds(stage)):
                    raise InputError("nothing more can be built here")
                chosen = documents.convert(
                    ",".join(words), documents.choice(builds), "the build here"
                )
                name, tactic[BUILD] = "build", builds[chosen]
            case _:
                raise InputError(
                    f"{files.quoted(gene[0].strip())} is not workers(N), "
                    "force(TYPE,N,attack|defend) or build(...)"
                )
        if name in seen:
            raise InputError(f"the {name} gene is given twice")
        seen.add(name)
    return tactic


def parse_plan(tactics: Mapping[str, str]) -> Plan:
    """Builds a plan, which is an agent, from the text of its tactics.

    Args:
        tactics: A tactic for any of the building states. In a state that has none, the plan
            attacks with each unit that its Barracks trains or, without one, with Workers.

    Returns:
        The plan.

    Examples:
        >>> rush = parse_plan({"base1": "workers(2) build(barracks,light)"})
        >>> format_tactic(0, rush.genes[0])
        'workers(2) build(barracks,light)'
    """
    return _from_tactics(documents.convert(dict(tactics), dict[_Stage, str]), "")


def load_plan(path: files.PathLike) -> Plan:
    """Reads a file that `save_plan` wrote.

    Args:
        path: The file, of at most 1 MiB.

    Returns:
        The plan, which is an agent.
    """
    with files.naming(path):
        return from_document(files.read_json(path, MAX_BYTES))


def save_plan(path: files.PathLike, own: Plan, against: str | None = None) -> None:
    """Writes a plan as JSON, which every command takes as an agent.

    Args:
        path: Where to write. An existing file is replaced only if it is a valid plan file.
        own: One plan, and not a population.
        against: The text of the opponent that the plan was made for.
    """
    if os.path.lexists(path):
        load_plan(path)
    if own.population() is not None:
        raise InputError(f"a file holds one plan, not a population of {own.population()}")
    texts = (format_tactic(stage, tactic) for stage, tactic in enumerate(np.asarray(own.genes)))
    tactics = dict(zip(STAGES, texts, strict=True))
    files.write_json(path, {FORMAT_KEY: FORMAT, "against": against, "tactics": tactics})


def from_document(document: Any) -> Plan:
    """Reads the parsed JSON of a plan file."""
    file = documents.convert(documents.check_version(document, FORMAT_KEY, FORMAT), _File)
    return _from_tactics(file.tactics, "tactics.")


def _from_tactics(tactics: Mapping[str, str], prefix: str) -> Plan:
    rows = []
    for stage, name in enumerate(STAGES):
        _, barracks, line = lattice.parts(stage)
        usual = f"workers(1) force({_TYPES[line + 1 if barracks else 0]},1,attack)"
        with documents.at(prefix + name):
            rows.append(parse_tactic(stage, tactics.get(name, usual)))
    return plan(np.stack(rows))


def _builds(stage: int) -> dict[str, int]:
    first = lattice.parts(stage)[1] == 0
    names = ["base", *([f"barracks,{line}" for line in _TYPES[1:]] if first else ["barracks"])]
    allowed = lattice.successors()[stage] >= 0
    return {name: gene for gene, name in enumerate(names, lattice.BASE) if allowed[gene]}


def _size(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) > lattice.MOST_UNITS:
        raise InputError(f"{files.quoted(text)} is not a count from 0 to {lattice.MOST_UNITS}")
    return int(text)
