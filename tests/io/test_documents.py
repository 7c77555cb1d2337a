import dataclasses
import json
import re
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pytest
from msgspec import Meta, Struct

from jaxrts.errors import InputError
from jaxrts.io import documents

Small = Annotated[int, Meta(ge=1, le=1000)]


class Cell(NamedTuple):
    x: Small
    y: Small = 1


@dataclasses.dataclass
class Unit:
    hit_points: Small
    speed: Annotated[float, Meta(ge=0, le=1)] = 0.5

    def __post_init__(self):
        if self.hit_points == 13:
            raise InputError("that is unlucky")


class Army(Struct, forbid_unknown_fields=True):
    units: dict[str, Unit]
    stance: Literal["hit-and-run", "defend"] = "defend"
    table: Small | str = 1
    cells: tuple[Cell, ...] | None = None
    counts: dict[Literal["light", "heavy"], Small] = {}


def test_spelling_is_forgiven():
    given = {
        " Units": {"Ann": {"Hit-Points": 3.0, "SPEED": 1, "note": "ignored"}},
        "STANCE": "Hit_And_Run",
        "table": 2.0,
        "cells": [[2.0], [3, 4]],
        "counts": {"Heavy": 2},
    }
    army = documents.convert(given, Army)
    cells = Cell(2, 1), Cell(3, 4)
    assert army == Army({"Ann": Unit(3, 1)}, "hit-and-run", 2, cells, {"heavy": 2})
    assert type(army.table) is type(army.cells[0].x) is type(army.units["Ann"].hit_points) is int


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"units": []}, "units must be a table of fields, not []"),
        ({"units": {"a": {}}}, "units.a.hit_points is missing"),
        ({"units": {"a": {"hit_points": 13}}}, "units.a: that is unlucky"),
        ({"units": {"a": {"hit_points": 1, "Hit-points": 1}}}, "units.a.hit_points is given twice"),
        (
            {"units": {"a": {"hit_points": 1, "speed": float("nan")}}},
            "units.a.speed must be a number from 0 to 1, not nan",
        ),
        ({"stance": ["run"]}, "stance must be one of hit-and-run, defend, not ['run']"),
        ({"stance": "\ud800"}, "stance must be one of hit-and-run, defend, not '\\ud800'"),
        ({"table": True}, "table must be a whole number from 1 to 1,000 or text, not True"),
        ({"table": 10**30}, "table must be a whole number from 1 to 1,000 or text, not 1000"),
        ({"cells": [[1], [1, 2.5]]}, "cells[1][1] must be a whole number from 1 to 1,000, not 2.5"),
        ({"cells": [[1, 2, 3]]}, "cells[0] must be a list of 2, not [1, 2, 3]"),
        ({"cells": "1"}, "cells must be a list, not '1'"),
        ({"counts": {"worker": 1}}, "a field of counts must be one of light, heavy, not 'worker'"),
        ({"counts": {"light": 1, "Light": 1}}, "counts.light is given twice"),
        ({"unit": 1}, "a field of the document must be one of units, stance, table, cells, counts"),
    ],
)
def test_a_refusal_gives_the_place_and_the_cause(change, message):
    with pytest.raises(InputError, match=f"^{re.escape(message)}"):
        documents.convert({"units": {}} | change, Army)


def test_an_array_has_its_shape_and_bounds():
    schema = documents.array(documents.number(0, 1), 2, 1)
    assert documents.convert([[0], [0.5]], schema) == [[0], [0.5]]
    with pytest.raises(InputError, match=r"^w\[1\] must be a list of 1, not \[\]"):
        documents.convert([[0], []], schema, "w")
    with pytest.raises(InputError, match=r"^w\[0\]\[0\] must be a number from 0 to 1, not 9999"):
        documents.convert([[10**400 - 1], [0]], schema, "w")


def test_a_number_that_is_not_a_choice_is_not_taken_for_one():
    for value in (7, None, [1]):
        with pytest.raises(InputError, match="must be one of 1, 2, not"):
            documents.convert(value, Literal[1, 2])


def test_bounds_may_be_numpys_or_infinite():
    assert documents.convert(3.0, documents.whole(np.int64(0), np.int32(3))) == 3
    unbounded = documents.number(np.float32(1), np.inf)
    assert documents.convert(1e300, unbounded) == 1e300
    with pytest.raises(InputError, match=r"must be a number from 1, not 0"):
        documents.convert(0, unbounded)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "the document must be a table of fields"),
        ({"units": {}}, "army is missing"),
        ({"army": 0}, "army must be a whole number from 1"),
        ({"army": 3, "new": 1}, "format 3 is newer than 2"),
        ({"army": 2}, "units is missing"),
    ],
)
def test_loading_checks_the_version_first_and_names_the_file(tmp_path, document, message):
    path = tmp_path / "army.json"
    path.write_text('{"Army": 1.0, "units": {}}')
    assert documents.load(path, Army, 1000, "army", 2) == Army({})
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"army.json: {message}"):
        documents.load(path, Army, 1000, "army", 2)
