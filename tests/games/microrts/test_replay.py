"""Replaying traces: the Java engine's, the reference's, and ones that have been tampered with."""

import collections
import dataclasses
import functools
import random

import pytest

from jaxrts import InputError
from jaxrts.compute.direct import Control
from jaxrts.experiments.evaluation.verify import find_traces, verify
from jaxrts.games.microrts import Kind, Order, Verb, parse_map, unit_table
from jaxrts.games.microrts.differences import Difference
from jaxrts.games.microrts.formats import Entry, Trace, load_trace, save_trace
from jaxrts.games.microrts.kernel.host import replays
from jaxrts.games.microrts.replay import replay
from tests.games.microrts.formats.samples import MAP_XML, entry_xml, trace_xml, zipped
from tests.reference import Game, KernelEvent
from tests.reference.engine import wait
from tests.reference.scenarios import random_map, random_orders, slow_table, unruly_orders

TABLE = unit_table(2, 3)
UP, RIGHT, DOWN, LEFT = range(4)


def differences_on(engine, *traces):
    found = sorted(replay(traces, engine), key=lambda pair: pair[0])
    return [difference for _, difference in found]


@pytest.fixture(params=["kernel", pytest.param("arrays", marks=pytest.mark.slow)])
def differences(request):
    return functools.partial(differences_on, request.param)


@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_the_java_engines_traces_match_on_arrays(java_traces):
    (folder, count), done = java_traces, []
    result = verify([folder], done.append, engine="arrays")
    assert result.traces == result.matched == sum(done) == count
    assert result.differences == ()


@pytest.mark.slow
def test_they_match_on_the_kernel_with_no_order_to_a_busy_unit(java_traces):
    """These agents order only idle units, so this shows that no NONE lasts too long."""
    folder, count = java_traces
    paths = find_traces(folder)
    assert len(paths) == count
    for path in paths:
        trace = load_trace(path)
        end = replays.play(trace, Control())
        assert (end.matched, end.interruptions) == (len(trace.entries), 0), path


def test_the_competitions_traces_match(shared_data):
    done = []
    result = verify(shared_data / "competition-traces", done.append)
    assert (result.traces, result.matched, result.differences, sum(done)) == (60, 60, (), 60)


def wild(rng, order):
    """Now and then, the order with numbers that no order code can hold."""
    far = rng.choice((-(2**31), -1, 4, 200, 2**31 - 1))
    changes = {"direction": far}, {"target": (far, order.y)}, {"product": Kind.RESOURCE}
    return order._replace(**rng.choice(changes)) if rng.random() < 0.1 else order


def tame_orders(rng, game, player):
    return random_orders(rng, game, player, left_out=0.4, stray=0)


def recorded(seed, table, width, height, cycles, start=0, choose=tame_orders, events=None):
    """A reference game with several entries at a time, which goes on when it is over."""
    rng = random.Random(seed)
    game, entries = Game(random_map(rng, width, height, table), table), []
    while game.time < cycles:
        lists = [[wild(rng, order) for order in choose(rng, game, p)] for p in (0, 1)]
        minerals = [wait(*unit[2:4]) for unit in game.units() if unit.kind == Kind.RESOURCE]
        entries.append(Entry(start + game.time, game.position(), (*lists[1], *minerals, *lists[0])))
        game.issue(0, lists[0], interrupt=True)
        game.issue(1, lists[1], interrupt=True)
        for _ in range(rng.choice((0, 0, 0, 1, 2, 9))):
            game.cycle()
    if events is not None:
        events.update(game.events)
    return Trace(table, (*entries, Entry(start + game.time, game.position(), ())))


@pytest.mark.usefixtures("optimised")
def test_reference_games_match_on_any_small_board(differences):
    sizes = [(2, 1), (1, 16), (16, 1), (3, 3), (4, 2), (7, 5), (16, 3), (2, 16)] * 3
    traces = [recorded(i, TABLE, *size, 130, start=i % 3 * 77) for i, size in enumerate(sizes)]
    over = [sum(Game(e.position, TABLE).over for e in trace.entries) for trace in traces]
    assert sum(count > 20 for count in over) >= 3
    assert differences(*traces) == [None] * len(traces)


@pytest.mark.usefixtures("optimised")
def test_reference_games_match_at_the_edges_of_the_largest_board(differences):
    sizes = [(128, 2), (2, 128), (17, 3)]
    traces = [recorded(i, unit_table(), *size, 30) for i, size in enumerate(sizes)]
    assert differences(*traces) == [None] * len(traces)


def test_unruly_games_match_under_tables_that_only_the_kernel_plays():
    traces, events = [], collections.Counter()
    for seed in range(150):
        table = slow_table(random.Random(seed), (1, 3)[seed % 2], 3 + seed % 5, random_damage=False)
        traces.append(recorded(seed, table, 7, 4, 50, choose=unruly_orders, events=events))
    assert differences_on("kernel", *traces) == [None] * len(traces)
    assert [event for event in KernelEvent if events[event] < 2] == []


def test_a_large_pile_is_kept_whichever_trace_has_it(differences):
    def harvest(pile):
        start, end = parse_map(f"{pile} W0 W1"), parse_map(f"{pile - 1} W0 W1")
        end = dataclasses.replace(end, units=tuple(changed(1, load=1)(end.units)))
        return Trace(
            TABLE, (Entry(0, start, (Order(1, 0, Verb.HARVEST, LEFT),)), Entry(20, end, ()))
        )

    assert differences(harvest(9), harvest(1_000_000)) == [None, None]


def test_a_trace_without_units_matches(differences):
    empty = parse_map(". .")
    assert differences(Trace(TABLE, (Entry(0, empty, ()), Entry(9, empty, ())))) == [None]


def story(table=TABLE):
    """A worker harvests, returns and steps aside, while another waits and then strikes a Base."""
    game, entries = Game(parse_map("9 W0 B0 W1\n. . . ."), table), []
    script = {
        0: [Order(1, 0, Verb.HARVEST, LEFT), wait(3, 0, 20)],
        20: [Order(1, 0, Verb.RETURN, RIGHT), Order(3, 0, Verb.ATTACK, target=(2, 0))],
        30: [Order(1, 0, Verb.MOVE, DOWN)],
        40: [],
        900_000: [],
    }
    for time, orders in script.items():
        while game.time < min(time, 50):
            game.cycle()
        entries.append(Entry(time, game.position(), tuple(orders)))
        game.issue(0, orders)
        game.issue(1, orders)
    return Trace(table, tuple(entries))


def tampered(number, units=None, banks=None, orders=None):
    entries = list(story().entries)
    entry, position = entries[number], entries[number].position
    units = tuple(units(list(position.units))) if units else position.units
    position = dataclasses.replace(position, units=units, banks=banks or position.banks)
    entries[number] = Entry(entry.time, position, tuple(orders or entry.orders))
    return Trace(TABLE, tuple(entries))


def changed(index, **fields):
    return lambda units: [u._replace(**fields) if i == index else u for i, u in enumerate(units)]


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (story(), None),
        (tampered(2, changed(2, hp=10)), (30, (2, 0), "hp", 10, 9)),
        (tampered(1, changed(1, load=0)), (20, (1, 0), "load", 0, 1)),
        (tampered(4, changed(0, load=9)), (900_000, (0, 0), "load", 9, 8)),
        (tampered(3, changed(1, y=0)), (40, (1, 0), "kind", "Worker", "empty")),
        (tampered(3, changed(3, owner=0)), (40, (3, 0), "owner", 0, 1)),
        (tampered(3, changed(3, kind=Kind.LIGHT)), (40, (3, 0), "kind", "Light", "Worker")),
        (tampered(2, lambda units: units[:3]), (30, (3, 0), "kind", "empty", "Worker")),
        (tampered(2, lambda units: units[::-1]), (30, (3, 0), "age", 1, 4)),
        (tampered(2, banks=(5, 5)), (30, None, "bank0", 5, 6)),
        (tampered(1, banks=(5, 0)), (20, None, "bank1", 0, 5)),
    ],
)
def test_tampering_is_found_where_it_was_done(differences, trace, expected):
    assert differences(trace) == [expected and Difference(*expected)]


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        (
            tampered(0, orders=[Order(1, 0, Verb.HARVEST, LEFT), wait(3, 0, 21)]),
            r"cycle 20 the unit at \(3, 0\) gets an order during its NONE, .* until cycle 21",
        ),
        (tampered(3, orders=[wait(3, 0), wait(3, 0)]), r"cycle 40 .* \(3, 0\) gets two orders"),
    ],
)
def test_only_the_kernel_takes_an_order_to_a_busy_unit(tmp_path, trace, cause):
    save_trace(tmp_path / "game.zip", trace)
    assert verify(tmp_path).matched == replays.play(trace, Control()).interruptions == 1
    with pytest.raises(InputError, match=rf"game\.zip: at {cause}\. Only the kernel"):
        verify(tmp_path, engine="arrays")


@pytest.mark.parametrize(
    ("pending", "expected"),
    [
        ([(Order(1, 0, Verb.HARVEST, LEFT), 15)], None),
        ([(Order(1, 0, Verb.HARVEST, LEFT), 14)], (5, (1, 0), "wait", 14, 15)),
        ([(Order(1, 0, Verb.MOVE, DOWN), 15)], (5, (1, 0), "order", "MOVE down", "HARVEST left")),
        ([], (5, (1, 0), "order", "idle", "HARVEST left")),
        (
            [(Order(1, 0, Verb.HARVEST, LEFT), 15), (wait(2, 0), 3)],
            (5, (2, 0), "order", "NONE", "idle"),
        ),
    ],
)
def test_orders_in_progress_are_compared_if_they_are_recorded(differences, pending, expected):
    position = parse_map("9 W0 B0 W1\n. . . .")
    start = Entry(0, position, (Order(1, 0, Verb.HARVEST, LEFT),), pending=())
    trace = Trace(TABLE, (start, Entry(5, position, (), pending=tuple(pending))))
    assert differences(trace) == [expected and Difference(*expected)]


def test_a_late_start_is_given_as_a_possible_cause(differences):
    (difference,) = differences(Trace(TABLE, tampered(3, banks=(0, 0)).entries[2:]))
    assert "starts at cycle 30" in difference.note


def test_chance_is_given_as_a_possible_cause_once_it_has_played_a_part(differences):
    table = unit_table(3, 2)

    def ending(start, orders, end):
        return Trace(table, (Entry(0, parse_map(start), orders), Entry(10, parse_map(end), ())))

    right, left = Order(0, 0, Verb.MOVE, RIGHT), Order(2, 0, Verb.MOVE, LEFT)
    blow = Order(0, 0, Verb.ATTACK, target=(1, 0))
    coins = differences(*(ending("W0 . W1", (right, left), e) for e in (". W0 W1", "W0 W1 .")))
    dice = differences(*(ending("W0 B1", (blow,), f"W0 B1:{hp}") for hp in (8, 9, 10)))
    for results, cause in ((coins, "coin"), (dice, "dice")):
        assert results.count(None) == 1
        assert all("may be due to chance" in d.note and cause in d.note for d in results if d)
    assert differences(ending("W0 . W1", (right,), "W0 . W1"))[0].note == ""


def test_verify_searches_folders_and_reports_each_file_that_differs(tmp_path):
    good = trace_xml(entry_xml(0), entry_xml(5))
    bad = trace_xml(
        entry_xml(0), entry_xml(5, position=MAP_XML.replace('points="6"', 'points="7"'))
    )
    (tmp_path / "deep").mkdir()
    (tmp_path / "a.XML").write_text(good)
    (tmp_path / "deep" / "b.zip").write_bytes(zipped({"game": bad}))
    (tmp_path / "deep" / "._b.zip").write_text("a file manager's")
    (tmp_path / "notes.txt").write_text(good)
    file = str(tmp_path / "deep" / "b.zip")
    first = {"file": file, "cycle": 5, "cell": [2, 1], "field": "hp", "expected": 7, "actual": 6}
    result = verify([tmp_path, tmp_path / "notes.txt"])
    assert result.to_json() == {
        "traces": 3,
        "matched": 2,
        "first_difference": first,
        "differences": [first],
    }
    assert (
        str(result.differences[0]) == f"{file}: cycle 5, cell (2, 1): hp is 6, but 7 in the trace"
    )
    assert verify(tmp_path / "a.XML").to_json()["first_difference"] is None


def test_verify_refuses_to_pass_without_a_trace(tmp_path):
    for paths, cause in ([], "no traces"), ([tmp_path], "holds no traces"), (["x"], "x: no such"):
        with pytest.raises(InputError, match=cause):
            verify(paths)
    (tmp_path / "map.xml").write_text(MAP_XML)
    with pytest.raises(InputError, match=r"map\.xml: "):
        verify(tmp_path)
