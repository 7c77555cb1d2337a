import pytest

from jaxrts.errors import InputError
from jaxrts.games.microrts.formats import format_map, parse_map
from jaxrts.games.microrts.maps import Map, Unit
from jaxrts.games.microrts.units import Kind
from tests.games.microrts.formats.samples import MAP


def test_a_drawn_board_is_read():
    text = """
        // Comments and blank lines are skipped.
        jaxrts-map 1
        banks 3 7

        20  .     #       #
        .   .     b1:6@1  .   // the oldest
        .   W0+1  .       #
    """
    assert parse_map(text) == MAP


def test_defaults_are_banks_of_five_full_hp_and_reading_order():
    position = parse_map("B0 K1 W0\nL1 H0 R1")
    assert position.banks == (5, 5)
    assert [unit.kind for unit in position.units] == list(Kind)[1:]
    assert [unit.hp for unit in position.units] == [10, 4, 1, 4, 4, 1]
    assert [unit.owner for unit in position.units] == [0, 1] * 3


def test_ranked_units_come_first_in_numeric_order():
    assert [unit.x for unit in parse_map("W0 W0@10 W1 W1@9").units] == [3, 1, 0, 2]


def test_only_what_differs_from_the_defaults_is_written():
    assert format_map(MAP).splitlines() == [
        "jaxrts-map 1",
        "banks 3 7",
        "20 .    #      #",
        ".  .    B1:6@1 .",
        ".  W0+1 .      #",
    ]


@pytest.mark.parametrize(
    "position",
    [
        MAP,
        Map(1, 1, ()),
        Map(128, 128, (), walls=frozenset({(127, 127)})),
        Map(2, 1, (Unit(Kind.RESOURCE, -1, 1, 0, 9), Unit(Kind.BASE, 0, 0, 0, 32767, 32767))),
    ],
)
def test_maps_round_trip(position):
    assert parse_map(format_map(position)) == position


BAD = {
    "jaxrts-map 2\n.": "only 'jaxrts-map 1'",
    "jaxrts-map 1\nbanks 1 1": "no board",
    "banks 5\n.": "line 1: 'banks' takes two",
    "banks 5 x\n.": "not a whole number",
    "banks 5 -1\n.": "player 1's bank",
    ". .\n\n.": "line 3 has 1 cells",
    ". W2": "line 1: 'W2' is not a cell",
    "..#": "separated by spaces",
    "20+1": "not a cell",
    "W0@1 W1@1": "two units have the age rank @1",
    "W0:0": "0 hit points",
    "2147483648": "too large",
    "W0+40000": "40000 resources",
    "9" * 5000: "too large",
    ". " * 129: "129x1",
    ".\n" * 200: "more than 128 rows",
}


@pytest.mark.parametrize(("text", "cause"), BAD.items(), ids=list(BAD.values()))
def test_bad_boards_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_map(text)
