"""Tactics as text, and the plan file. Axes: `S` stages, `G` genes."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxrts import files
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.games.microrts.plans import lattice
from jaxrts.games.microrts.plans.agent import Plan, plan
from jaxrts.games.microrts.plans.lattice import ATTACKS, BUILD, GENES, SIZES, STAGES, WORKERS
from jaxrts.games.microrts.units import MOBILE

FORMAT = 1
FORMAT_KEY = "jaxrts_plan"
MAX_BYTES = files.MIB

_TYPES = [kind.name.lower() for kind in MOBILE]
_STANCES = ["defend", "attack"]
_GENE = re.compile(r"[\s,;]*(\w+)\s*\(([^()]*)\)[\s,;]*")


def format_tactic(stage: int, tactic: Int[np.ndarray, " G"]) -> str:
    forces = (
        f"force({name},{size},{_STANCES[attacks]})"
        for name, size, attacks in zip(_TYPES, tactic[SIZES], tactic[ATTACKS], strict=True)
        if size
    )
    builds = [f"build({name})" for name, gene in _builds(stage).items() if gene == tactic[BUILD]]
    return " ".join([f"workers({tactic[WORKERS]})", *forces, *builds])


def parse_tactic(stage: int, text: str) -> Int[np.ndarray, " G"]:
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
                usable = [
                    t for t, can in zip(_TYPES, lattice.trainable()[stage], strict=True) if can
                ]
                kind = _TYPES.index(Field(name, "a force's type here").choice(usable))
                tactic[SIZES][kind], tactic[ATTACKS][kind] = _size(size), _STANCES.index(stance)
            case "build", _:
                if not (builds := _builds(stage)):
                    raise InputError("nothing more can be built here")
                name = "build"
                tactic[BUILD] = builds[Field(",".join(words), "the build here").choice(builds)]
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
    """A plan from the tactics of some `STAGES`. Elsewhere it rushes with its line, or Workers."""
    return _from_tactics(Field(dict(tactics)))


def load_plan(path: files.PathLike) -> Plan:
    with files.naming(path):
        return from_document(files.read_json(path, MAX_BYTES))


def save_plan(path: files.PathLike, own: Plan, against: str | None = None) -> None:
    """Writes a plan file, which every command takes as an agent. It replaces only a sound one.

    `against` is the opponent that the plan was made for.
    """
    if os.path.lexists(path):
        load_plan(path)
    if own.population() is not None:
        raise InputError(f"a file holds one plan, not a population of {own.population()}")
    texts = (format_tactic(stage, tactic) for stage, tactic in enumerate(np.asarray(own.genes)))
    tactics = dict(zip(STAGES, texts, strict=True))
    files.write_json(path, {FORMAT_KEY: FORMAT, "against": against, "tactics": tactics})


def from_document(document: Any) -> Plan:
    Field(document).check_version(FORMAT_KEY, FORMAT)
    return _from_tactics(Field(document).get("tactics"))


def _from_tactics(tactics: Field) -> Plan:
    given, rows = tactics.members(STAGES), []
    for stage, name in enumerate(STAGES):
        _, barracks, line = lattice.parts(stage)
        usual = f"workers(1) force({_TYPES[line + 1 if barracks else 0]},1,attack)"
        field = given.get(name, Field(usual))
        text = field.of(str)
        with field.blamed():
            rows.append(parse_tactic(stage, text))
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
