"""Tables, maps and traces after real ones, each with the Java engine's result."""

import json

import pytest

from jaxrts.experiments.combats import read_combats
from jaxrts.games.microrts import load_trace
from jaxrts.games.microrts.events import events

IDLE = "weights(1,0,0,0,0,0)"
ONE_GAME = "--games", 1, "--fixed-sides", "--json"


@pytest.mark.parametrize(
    ("agents", "board", "table", "cycles"),
    [
        (("worker_rush", IDLE), "plain", "no-building", 165),
        (("worker_rush", IDLE), "plain", "strategy-zero", 165),
        (("worker_rush", IDLE), "plain", "slow-attack", 202),
        (("ranged_rush", IDLE), "duel", "long-range", 20),
        (("worker_rush", "light_rush"), "rich", None, 175),
    ],
)
def test_a_game_ends_as_in_java(command, shared_data, agents, board, table, cycles):
    options = ["--map", shared_data / "cases" / f"map-{board}.xml"]
    options += ["--table", shared_data / "cases" / f"table-{table}.json"] if table else []
    status, out, _ = command("match", *agents, *options, *ONE_GAME)
    result = json.loads(out)
    assert (status, result["wins"], result["mean_cycles"]) == (0, 1, cycles)


def test_inverted_damage_is_refused(command, shared_data):
    table = shared_data / "cases" / "table-inverted-damage.json"
    status, _, error = command("match", "worker_rush", IDLE, "--table", table, *ONE_GAME)
    assert status == 2 and "inverted damage" in error


def test_a_trace_with_a_long_range_matches_on_the_kernel_alone(command, shared_data):
    trace = shared_data / "cases" / "trace-long-range.xml"
    assert command("verify", trace)[:2] == (0, "1 of 1 traces match\n")
    status, _, error = command("verify", trace, "--engine", "arrays")
    assert status == 2 and "trace-long-range.xml" in error and "attack range" in error


def test_traces_with_orders_to_busy_units_are_read_for_other_ends(command, shared_data):
    paths = sorted((shared_data / "competition-traces").iterdir())[::10]
    assert all(list(events(load_trace(path).entries)) for path in paths)
    assert read_combats(paths)[0].combats
    assert command("replay", paths[0], "--html", "game.html", "--gif", "game.gif")[0] == 0
