"""Learning damage and target order from combats, and the file of what was learned.

Axis: `K` unit types.
"""

import collections
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
from jaxtyping import Float32

from jaxrts.combat.armies import AIR, GROUND, MIXED, Model, Parameters
from jaxrts.combat.combats import Combats
from jaxrts.combat.decreased import decreased
from jaxrts.combat.deployment import deployable
from jaxrts.combat.lanchester import lanchester
from jaxrts.combat.rosters import Roster, roster_from
from jaxrts.combat.spatial import FEATURES, HIDDEN, Correction, learned_correction
from jaxrts.combat.sustained import sustained
from jaxrts.combat.tuning import tune
from jaxrts.errors import InputError
from jaxrts.io import documents, files

FORMAT = 1
MAX_BYTES = 64 * files.MIB
MODELS: dict[str, Model] = {
    "sustained": sustained,
    "decreased": decreased,
    "lanchester": lanchester,
}
VARIANTS = "hardcoded", "learned", "tuned"
_FORMAT_KEY = "jaxrts_combat_model"
_ModelName: Any = documents.choice(f"{model}_{kind}" for model in MODELS for kind in VARIANTS)
_NUMBER, _DPF = documents.number(-1e9, 1e9), documents.number(0, 1e9)


class Fitted(NamedTuple):
    """The parameters that `fit` found for each model."""

    roster: Roster
    parameters: Mapping[str, Parameters]
    """By names such as `decreased_learned`. `MODELS` has the part before the underscore."""
    games: frozenset[str]
    """The ids of the games that it learned from."""
    correction: Correction | None = None
    """For `spatial`, if the combats were microRTS's."""


def hardcoded(roster: Roster) -> Fitted:
    """Every model with the roster's own parameters, and nothing learned."""
    return Fitted(roster, {f"{name}_hardcoded": roster.parameters for name in MODELS}, frozenset())


def fit(found: Combats, seed: int = 0) -> Fitted:
    """Fits the parameters of every model to some combats.

    Args:
        found: The combats to learn from.
        seed: Fixes the tuning and the training of the correction.

    Returns:
        Each model's `parameters` in three variants: `hardcoded`, `learned` from the kills, and
        `tuned` for similarity. For microRTS, also a `correction` for `spatial`.
    """
    if not found.combats:
        raise InputError("there are no combats to learn from")
    usual = found.roster.parameters
    learned = usual._replace(dpf=learned_dpf(found), priority=borda(found))  # type: ignore[arg-type]
    parameters: dict[str, Parameters] = {}
    for name, model in MODELS.items():
        own = usual, learned, tune(model, [usual, learned], found, seed)
        parameters |= {f"{name}_{v}": p for v, p in zip(VARIANTS, own, strict=True)}
    placed = found.roster.table and deployable(found.combats)
    games = frozenset(combat.game for combat in found.combats)
    return Fitted(
        found.roster, parameters, games, learned_correction(found, seed) if placed else None
    )


def learned_dpf(found: Combats) -> Float32[np.ndarray, "K K"]:
    """Estimates each type's damage a frame on each other from the kills.

    A victim's hit points are shared among all who could hit it, over the time since the last kill.
    Pairs that were never seen keep their hardcoded damage.
    """
    usual = np.asarray(found.roster.parameters.dpf)
    damage, time = np.zeros((2, *usual.shape))
    for combat in found.combats:
        for army in (0, 1):
            victims = [u for u in combat.fighters if u.army != army and u.died is not None]
            last = combat.start
            for victim in sorted(victims, key=lambda unit: unit.died or 0):
                now = victim.died or 0
                able = collections.Counter(
                    u.kind
                    for u in combat.fighters
                    if u.army == army and usual[u.kind, victim.kind] > 0
                    if u.died is None or u.died >= now
                )
                for kind, units in able.items():
                    damage[kind, victim.kind] += units * victim.hp / able.total()
                    time[kind, victim.kind] += units * (now - last)
                last = now
    return np.divide(damage, time, out=usual.astype(float), where=time > 0).astype(np.float32)


def borda(found: Combats) -> Float32[np.ndarray, "3 K"]:
    """Estimates the target priorities by a Borda count of the order of deaths.

    A type's first death earns a point for each type that has yet to lose a unit. Priority is the
    mean over combats with mixed victims. Types never seen come last, by kill score.
    """
    roster = found.roster
    points, seen = np.zeros((2, 3, len(roster.names)))
    for combat in found.combats:
        for army in (0, 1):
            first: dict[int, float] = {}
            for u in (u for u in combat.fighters if u.army != army):
                first[u.kind] = min(first.get(u.kind, np.inf), np.inf if u.died is None else u.died)
            if len(first) < 2 or min(first.values()) == np.inf:
                continue
            layers = {
                bool(roster.parameters.flying[u.kind]) for u in combat.fighters if u.army == army
            }
            table = MIXED if len(layers) > 1 else AIR if True in layers else GROUND
            for kind, frame in first.items():
                points[table, kind] += sum(other > frame for other in first.values())
                seen[table, kind] += 1
    unseen = np.tile(roster.score / (roster.score.max() + 1) - 1, (3, 1)).astype(float)
    return np.divide(points, seen, out=unseen, where=seen > 0).astype(np.float32)


_Correction: Any = msgspec.defstruct(
    "Correction",
    [
        ("centre", documents.array(_NUMBER, FEATURES)),
        ("scale", documents.array(documents.number(1e-6, 1e9), FEATURES)),
        ("hidden", documents.array(_NUMBER, HIDDEN, FEATURES)),
        ("bias", documents.array(_NUMBER, HIDDEN)),
        ("output", documents.array(_NUMBER, 2, HIDDEN)),
    ],
)


class _StoredModel(msgspec.Struct):
    dpf: Any
    priority: Any


class _File(msgspec.Struct):
    units: Any
    types: list[str]
    models: dict[_ModelName, _StoredModel]
    games: frozenset[str]
    correction: _Correction | None = None


def save_fitted(path: files.PathLike, fitted: Fitted) -> None:
    """Writes fitted parameters as JSON.

    Args:
        path: Where to write. An existing file is replaced only if it is a valid one of this kind.
        fitted: What `fit` returned.
    """
    if os.path.lexists(path):
        load_fitted(path)
    models = {
        name: {"dpf": np.asarray(p.dpf).tolist(), "priority": np.asarray(p.priority).tolist()}
        for name, p in fitted.parameters.items()
    }
    head = {_FORMAT_KEY: FORMAT, "units": fitted.roster.to_json(), "types": fitted.roster.names}
    correction = fitted.correction and {
        name: np.asarray(own).tolist() for name, own in fitted.correction._asdict().items()
    }
    body = {"models": models, "correction": correction, "games": sorted(fitted.games)}
    files.write_json(path, head | body)


def load_fitted(path: files.PathLike) -> Fitted:
    """Reads a file that `save_fitted` wrote.

    Args:
        path: The file, of at most 64 MiB.

    Returns:
        What `fit` returned. Unit types that the file lacks keep their hardcoded numbers.
    """
    with files.naming(path):
        file = documents.load(path, _File, MAX_BYTES, _FORMAT_KEY, FORMAT)
        roster, count = roster_from(file.units), len(file.types)
        if not file.models or not count:
            raise InputError("it holds no model")
        names = documents.array(documents.choice(roster.names), count)
        kinds = list(map(roster.names.index, documents.convert(file.types, names, "types")))
        square, rows = documents.array(_DPF, count, count), documents.array(_NUMBER, 3, count)
        parameters = {}
        for name, own in file.models.items():
            dpf, priority = np.array(roster.parameters.dpf), np.array(roster.parameters.priority)
            dpf[np.ix_(kinds, kinds)] = documents.convert(own.dpf, square, f"models.{name}.dpf")
            priority[:, kinds] = documents.convert(own.priority, rows, f"models.{name}.priority")
            parameters[name] = roster.parameters._replace(dpf=dpf, priority=priority)  # type: ignore[arg-type]
    correction = file.correction and Correction._make(
        np.array(own, np.float32) for own in msgspec.structs.astuple(file.correction)
    )
    return Fitted(roster, parameters, file.games, correction)
