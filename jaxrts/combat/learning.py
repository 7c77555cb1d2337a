"""Learning damage and target order from combats. Axes: `K` unit types, `N` combats."""

import collections
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32

from jaxrts import files
from jaxrts.combat.armies import AIR, GROUND, MIXED, Model, Parameters
from jaxrts.combat.decreased import decreased
from jaxrts.combat.deployment import deployable
from jaxrts.combat.lanchester import lanchester
from jaxrts.combat.records import Combats
from jaxrts.combat.rosters import Roster, roster_from
from jaxrts.combat.spatial import FEATURES, HIDDEN, Correction, learned_correction
from jaxrts.combat.sustained import sustained
from jaxrts.combat.tuning import tuned
from jaxrts.documents import Field
from jaxrts.errors import InputError

FORMAT = 1
MAX_BYTES = 64 * files.MIB
MODELS: dict[str, Model] = {
    "sustained": sustained,
    "decreased": decreased,
    "lanchester": lanchester,
}
VARIANTS = "hardcoded", "learned", "tuned"
_FORMAT_KEY = "jaxrts_combat_model"


class Fitted(NamedTuple):
    roster: Roster
    parameters: Mapping[str, Parameters]
    """By names such as `decreased_learned`. `MODELS` has the part before the underscore."""
    games: frozenset[str]
    """Those that it learned from."""
    correction: Correction | None = None
    """For `spatial`, if the combats were microRTS's."""


def hardcoded(roster: Roster) -> Fitted:
    return Fitted(roster, {f"{name}_hardcoded": roster.parameters for name in MODELS}, frozenset())


def fit(found: Combats, seed: int = 0) -> Fitted:
    """Every model's parameters: hardcoded, learned from the kills, and tuned for similarity."""
    if not found.combats:
        raise InputError("there are no combats to learn from")
    usual = found.roster.parameters
    learned = usual._replace(dpf=learned_dpf(found), priority=borda(found))  # type: ignore[arg-type]
    parameters: dict[str, Parameters] = {}
    for name, model in MODELS.items():
        own = usual, learned, tuned(model, [usual, learned], found, seed)
        parameters |= {f"{name}_{v}": p for v, p in zip(VARIANTS, own, strict=True)}
    placed = found.roster.table and deployable(found.combats)
    games = frozenset(combat.game for combat in found.combats)
    return Fitted(
        found.roster, parameters, games, learned_correction(found, seed) if placed else None
    )


def learned_dpf(found: Combats) -> Float32[np.ndarray, "K K"]:
    """A victim's hit points are shared among all who could hit it, over the time since the last.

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
    """A type's first death earns a point for each type that has yet to lose a unit.

    Priority is the mean over combats with mixed victims. Types never seen come last, by kill score.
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


def save_fitted(path: files.PathLike, fitted: Fitted) -> None:
    """It replaces only a sound file of the same kind."""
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
    with files.naming(path):
        document = Field(files.read_json(path, MAX_BYTES))
        document.check_version(_FORMAT_KEY, FORMAT)
        roster = roster_from(document.get("units"))
        # A later roster may have more types, which then keep their hardcoded numbers.
        kinds = [roster.names.index(f.choice(roster.names)) for f in document.get("types").items()]

        def parameters(field: Field) -> Parameters:
            dpf, priority = np.array(roster.parameters.dpf), np.array(roster.parameters.priority)
            dpf[np.ix_(kinds, kinds)] = _numbers(field.get("dpf"), (len(kinds),) * 2, 0)
            priority[:, kinds] = _numbers(field.get("priority"), (len(priority), len(kinds)), -1e9)
            return roster.parameters._replace(dpf=dpf, priority=priority)  # type: ignore[arg-type]

        models = document.get("models").members(f"{m}_{v}" for m in MODELS for v in VARIANTS)
        if not models or not kinds:
            raise InputError("it holds no model")
        games = frozenset(game.of(str) for game in document.get("games").items())
        given = document.get("correction", None)
        correction = None if given.value is None else _correction(given)
        return Fitted(roster, {n: parameters(own) for n, own in models.items()}, games, correction)


def _correction(field: Field) -> Correction:
    shapes = (FEATURES,), (FEATURES,), (HIDDEN, FEATURES), (HIDDEN,), (2, HIDDEN)
    return Correction._make(
        _numbers(field.get(name), shape, 1e-6 if name == "scale" else -1e9)
        for name, shape in zip(Correction._fields, shapes, strict=True)
    )


def _numbers(field: Field, shape: tuple[int, ...], low: float) -> Any:
    if not shape:
        return field.number(low, 1e9)
    return np.array([_numbers(own, shape[1:], low) for own in field.row(shape[0])], np.float32)
