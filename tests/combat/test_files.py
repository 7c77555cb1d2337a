"""The files of combats and of fitted parameters."""

import functools
import json
import operator
import re

import numpy as np
import pytest

from jaxrts import InputError, combat
from jaxrts.combat.combats import Board, Combat, Combats, Fighter, Pending
from jaxrts.combat.learning import Fitted
from jaxrts.combat.spatial import FEATURES, HIDDEN, Correction

ROSTER = combat.microrts_roster()
FIGHTERS = Fighter(0, 1, 2, 3, 4, None, Pending(True, 2, 2, 12)), Fighter(1, 3, 2, 2, 1, 12)
COMBAT = Combat("g", 10, 20, "ARMY_DESTROYED", FIGHTERS, Board(3, 4, frozenset({(0, 1)})))
SHAPES = FEATURES, FEATURES, (HIDDEN, FEATURES), HIDDEN, (2, HIDDEN)
CORRECTION = Correction(*(np.full(shape, n + 1.0) for n, shape in enumerate(SHAPES)))
PARAMETERS = ROSTER.parameters._replace(dpf=np.arange(16.0).reshape(4, 4), priority=np.eye(3, 4))
FITTED = Fitted(ROSTER, {"decreased_tuned": PARAMETERS}, frozenset("ab"), CORRECTION)


def edit(path, changes):
    """Sets the values at places such as `combats.0.end`."""
    document = json.loads(path.read_text())
    for place, value in changes.items():
        *outer, last = (int(key) if key.isdigit() else key for key in place.split("."))
        functools.reduce(operator.getitem, outer, document)[last] = value
    path.write_text(json.dumps(document))


def test_combats_read_back_however_they_are_spelt(tmp_path):
    combat.save_combats(path := tmp_path / "c.json", Combats(ROSTER, [COMBAT]))
    changes = {"ending": "army-destroyed", "fighters.0.1": "LIGHT", "board.0": 3.0, "note": ""}
    edit(path, {f"combats.0.{place}": value for place, value in changes.items()})
    found = combat.load_combats(path)
    assert repr(found.combats) == repr([COMBAT]) and found.roster.table == ROSTER.table


@pytest.mark.parametrize(
    ("place", "value", "error"),
    [
        ("units", "warcraft", "units must be one of starcraft or a table of fields"),
        ("units.light", {"cost": 2}, "units.light.hp is missing"),
        ("units.light.hp", 0, "units: Light's hp"),
        ("combats.0.end", 9, "combats[0]: end must be a whole number from 10"),
        ("combats.0.fighters.1.0", 0, "combats[0]: fighters must be units of both armies"),
        ("combats.0.fighters.1.1", "Ork", "combats[0].fighters[1][1] must be one of Worker"),
        ("combats.0.fighters.1.2", 3, "combats[0]: the cell (3, 2) is off the board"),
        ("combats.0.board.2.0.1", 4, "combats[0]: the cell (0, 4) is off the board"),
        ("combats.0.fighters.1.4", 0, "combats[0].fighters[1][4] must be a whole number from 1"),
        ("combats.0.fighters.1.5", 21, "combats[0]: the death of fighters[1] must be"),
        ("combats.0.fighters.0.6.3", 9, "combats[0]: the order of fighters[0] is due before"),
    ],
)
def test_damaged_combats_are_named_and_kept(tmp_path, place, value, error):
    combat.save_combats(path := tmp_path / "c.json", Combats(ROSTER, [COMBAT]))
    edit(path, {place: value})
    before = path.read_text()
    with pytest.raises(InputError, match=re.escape(f"c.json: {error}")):
        combat.save_combats(path, Combats(ROSTER, []))
    assert path.read_text() == before


def test_fitted_parameters_go_to_the_types_that_the_file_names(tmp_path):
    combat.save_fitted(path := tmp_path / "m.json", FITTED)
    edit(path, {"types": ["ranged", "HEAVY", "Light", "Worker"]})
    found = combat.load_fitted(path)
    np.testing.assert_equal(found.parameters["decreased_tuned"].dpf, PARAMETERS.dpf[::-1, ::-1])
    np.testing.assert_equal(found.parameters["decreased_tuned"].priority, np.eye(3, 4)[:, ::-1])
    np.testing.assert_equal(found.correction, CORRECTION)
    assert found.games == {"a", "b"}


@pytest.mark.parametrize(
    ("place", "value", "error"),
    [
        ("models", {}, "it holds no model"),
        ("models.best", {}, "a field of models must be one of sustained_hardcoded"),
        ("types.1", "Ork", "types[1] must be one of Worker"),
        ("models.decreased_tuned.dpf.1", [1], "models.decreased_tuned.dpf[1] must be a list of 4"),
        ("models.decreased_tuned.dpf.1.2", -1, "models.decreased_tuned.dpf[1][2] must be a number"),
        ("correction.scale.3", 0, "correction.scale[3] must be a number from 1e-06"),
    ],
)
def test_a_damaged_fitted_file_is_named(tmp_path, place, value, error):
    combat.save_fitted(path := tmp_path / "m.json", FITTED)
    edit(path, {place: value})
    with pytest.raises(InputError, match=re.escape(f"m.json: {error}")):
        combat.load_fitted(path)
