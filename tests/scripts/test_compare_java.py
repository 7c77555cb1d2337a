"""scripts/compare_java.py gives both engines the same work, and keeps what it has measured."""

import json

import pytest

from jaxrts import InputError
from jaxrts.experiments.benchmarks.bench import Rate
from jaxrts.games.microrts import load_map, save_map


@pytest.fixture
def script(java, import_script):
    return import_script("compare_java")


@pytest.fixture
def calls(script, monkeypatch):
    """What each side was asked for. Ours does 600 a second, and Java 10 a thread or 30 alone."""
    made = {"jaxrts": [], "java": []}

    def bench(unit):
        def measure(arena, *agents, **options):
            made["jaxrts"].append(arena | options | {"agents": agents})
            return Rate(unit, 600, 1.0, 0.0, 1, "map", {"mean_cycles": 90})

        return measure

    def run_together(processes, command, file, *rest, options):
        made["java"].append((processes, command, *rest))
        rate = 20 if "-XX:+UseParallelGC" in options else 30
        part = {"per_second": rate, "count": 5, "mean_cycles": 80, "began": 0, "ended": 1}
        return [part | {"compiler_seconds": 0}] * processes

    for name, unit in ("playouts", "playouts"), ("search", "iterations"), ("games", "games"):
        monkeypatch.setattr(script, f"bench_{name}", bench(unit))
    monkeypatch.setattr(script, "Arena", lambda board, **options: options)
    monkeypatch.setattr(script, "use_compile_cache", lambda: None)
    monkeypatch.setattr(script.backend, "workers", lambda: 2)
    monkeypatch.setattr(script.java_peer, "run", lambda *args: {})
    monkeypatch.setattr(script.java_peer, "run_together", run_together)
    return made


@pytest.fixture
def compare(script, calls, capsys):
    def run(*args):
        for made in calls.values():
            made.clear()
        script.app(list(map(str, args)), standalone_mode=False)
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in args else printed

    return run


def test_four_workloads_on_eight_maps_face_the_better_of_threads_and_processes(compare):
    result = compare("--json")
    assert result["maps"] == dict.fromkeys(["playouts", "search", "one-tree", "rush-games"], 8)
    ratios = {"playouts": 10, "search": 10, "one-tree": 20, "rush-games": 10}
    assert result["geometric_mean"] == pytest.approx(ratios)
    assert result["least_ratio"] == ratios
    row = result["results"][-1]
    assert [row["java_bench"][way]["per_second"] for way in ("threads", "processes")] == [20, 60]
    assert row["mean_cycles"] == {"jaxrts": 90, "java": 80}


def test_both_sides_get_the_same_work(compare, calls):
    compare("one-tree", "rush-games", "--map", "doublegame24x24", "--engine", "arrays")
    tree, games = calls["jaxrts"]
    assert (tree["iterations"], tree["batch"], tree["engine"]) == (1000, 1, "arrays")
    assert (games["agents"], games["max_cycles"]) == (("light_rush", "biased"), 5000)
    assert calls["java"] == [
        (1, "search", 1000, 500, 10, 1, 10),
        (1, "games", 10, 2, 10, "light_rush", "biased", 5000),
        (2, "games", 10, 1, 10, "light_rush", "biased", 5000),
    ]


def test_every_kind_of_playout_faces_one_measurement_of_java(compare, calls):
    printed = compare("playouts", "single-playouts", "grouped-playouts", "--map", 128)
    assert [call.get("repeats") for call in calls["jaxrts"]] == [None, 1, None]
    assert len(calls["java"]) == 2 and "reused" not in printed


def test_a_folder_resumes_and_our_side_can_be_measured_again(compare, calls, tmp_path):
    command = "search", "--map", 8, "--out", tmp_path
    compare(*command)
    printed = compare(*command, "--map", 16)
    assert (len(calls["jaxrts"]), len(calls["java"])) == (1, 2)
    assert "1 of Java's 2 figures reused" in printed and "1 of our 2" in printed
    for change in ["--again"], ["--engine", "kernel"]:
        (row,) = compare(*command, *change, "--json")["results"]
        assert row["reused"] == {"jaxrts": False, "java": True}
        assert (len(calls["jaxrts"]), len(calls["java"])) == (1, 0)
    with pytest.raises(InputError, match="seconds"):
        compare(*command, "--seconds", 1)
    next(tmp_path.glob("java/search/open8-*")).write_text("[]")
    with pytest.raises(InputError, match="holds no rate"):
        compare(*command)


def test_a_map_file_that_changed_is_measured_anew(compare, calls, tmp_path):
    for name in "basesWorkers8x8A", "NoWhereToRun9x8":
        save_map(tmp_path / "own.txt", load_map(name))
        compare("one-tree", "--map", tmp_path / "own.txt", "--out", tmp_path / "run")
        assert (len(calls["jaxrts"]), len(calls["java"])) == (1, 1)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--map", "nowhere"], "not a file"),
        (["--map", "129"], "8 to 128"),
        (["--map", "."], "a directory"),
        (["--again"], "needs --out"),
        (["--seconds", "0"], "above 0"),
        (["--warm-up", "nan"], "warm-up"),
    ],
)
def test_bad_input_is_refused_before_any_measurement(compare, calls, args, message):
    with pytest.raises(InputError, match=message):
        compare(*args)
    assert calls == {"jaxrts": [], "java": []}


@pytest.mark.slow
def test_javas_processes_measure_together_and_keep_the_cycle_limit(script):
    file = script.java_peer.map_path("basesWorkers16x16A")
    parts = script.java_peer.run_together(2, "games", file, 1, 1, 0, "light_rush", "biased", 50)
    assert max(part["began"] for part in parts) < min(part["ended"] for part in parts)
    assert [part["mean_cycles"] for part in parts] == [50, 50]


def test_javas_failure_is_reported(script):
    file = script.java_peer.map_path("basesWorkers8x8A")
    with pytest.raises(InputError, match="unknown agent nobody"):
        script.java_peer.run_together(2, "games", file, 1, 1, 0, "nobody", "biased")
