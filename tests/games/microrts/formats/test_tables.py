import dataclasses
import json

import pytest

from jaxrts.games.microrts.formats import Entry, Trace, load_trace, load_unit_table, save_trace
from jaxrts.games.microrts.units import Kind, unit_table
from tests.games.microrts.formats.samples import (
    MAP,
    MAP_XML,
    assert_refused,
    table_document,
    table_xml,
    write,
)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_json_and_xml_give_the_table(tmp_path, version):
    table = unit_table(version, conflict=version).replace(Kind.WORKER, harvest_amount=7)
    assert load_unit_table(write(tmp_path, json.dumps(table_document(table)))) == table
    assert load_unit_table(write(tmp_path, table_xml(table))) == table


def test_a_table_may_strike_slowly_shoot_far_and_produce_less(tmp_path):
    table = dataclasses.replace(unit_table(), unavailable={Kind.BASE, Kind.BARRACKS, Kind.HEAVY})
    table = table.replace(Kind.WORKER, attack_time=12).replace(Kind.RANGED, attack_range=7)
    assert (table.reach, len(table.unavailable)) == (7, 3)
    assert table_document(table)["unitTypes"][Kind.WORKER]["produces"] == []
    assert load_unit_table(write(tmp_path, json.dumps(table_document(table)))) == table
    assert load_unit_table(write(tmp_path, table_xml(table))) == table
    save_trace(tmp_path / "game.xml", Trace(table, (Entry(0, MAP, ()),)))
    assert load_trace(tmp_path / "game.xml").table == table


def test_conflict_strategy_0_is_1(tmp_path):
    document = table_document(unit_table()) | {"moveConflictResolutionStrategy": 0}
    assert (
        load_unit_table(write(tmp_path, json.dumps(document))) == unit_table(1, 0) == unit_table()
    )


def test_order_letter_case_and_encoding_do_not_matter(tmp_path):
    document = table_document(unit_table())
    document["unitTypes"].reverse()
    text = json.dumps(document).replace("Worker", "worker")
    assert load_unit_table(write(tmp_path, text.encode("utf-16"))) == unit_table()


def test_the_java_table_is_read_as_written(shared_data):
    table = load_unit_table(shared_data / "unit-table.json")
    assert (table[Kind.BASE].hp, table[Kind.WORKER].harvest_time) == (50, 20)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "Dragon"}, "unknown unit type 'Dragon'"),
        ({"name": "Worker"}, "defines Worker twice"),
        ({"ID": 9}, "Light's 'ID' must be 4"),
        ({"isResource": True}, "'isResource' must be false"),
        ({"isStockpile": True}, "'isStockpile' must be false"),
        ({"canHarvest": True}, "'canHarvest' must be false"),
        ({"canMove": False}, "'canMove' must be true"),
        ({"canAttack": False}, "'canAttack' must be true"),
        ({"canAttack": "maybe"}, "not true or false"),
        ({"produces": ["Worker"]}, "Light cannot produce Worker"),
        ({"produces": None}, r"unitTypes\[4\].produces must be a list"),
        ({"hp": 1.5}, "not a whole number"),
        ({"hp": True}, "not a whole number"),
        ({"hp": float("nan")}, "not a finite number"),
        ({"hp": 40_000}, "Light's hp is 40000"),
        ({"attackRange": 8}, "from 1 to 7"),
        ({"minDamage": 3}, "inverted damage"),
    ],
)
def test_a_type_that_cannot_be_played_is_refused(tmp_path, changes, cause):
    document = table_document(unit_table())
    document["unitTypes"][Kind.LIGHT] |= changes
    assert_refused(load_unit_table, write(tmp_path, json.dumps(document)), cause)


OTHER_FILES = {
    "no 'unitTypes' list": "[]",
    "lacks Resource, Base": '{"unitTypes": []}',
    r"unitTypes\[0\] must be a table": '{"unitTypes": [1]}',
    "not valid JSON": "Worker,1",
    "it is a map": MAP_XML,
    "Resource has no 'cost'": table_xml(unit_table()).replace("cost=", "price="),
    "produces Light twice": table_xml(unit_table()).replace('type="Heavy"', 'type="Light"'),
    "must be 1, 2 or 3": table_xml(unit_table()).replace('Strategy="1"', 'Strategy="4"'),
}


@pytest.mark.parametrize(("cause", "contents"), OTHER_FILES.items(), ids=OTHER_FILES)
def test_other_files_are_refused(tmp_path, cause, contents):
    assert_refused(load_unit_table, write(tmp_path, contents), cause)
