import json
import os
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest

from jaxrts.cli import output
from jaxrts.experiments import Arena
from jaxrts.games.microrts import MicroRTS, self_test
from tests.games.microrts.formats.samples import MAP_XML, entry_xml, trace_xml

ATTACKS, WAITS = "weights(0,0,0,0,0,1)", "weights(1,0,0,0,0,0)"
MAPS = ["--map", "duel.txt", "--map", "siege.txt", "--max-cycles", "200"]


@pytest.fixture
def run(tmp_path, command):
    """Runs a command in a folder that holds two maps, and gives (status, stdout, stderr)."""
    (tmp_path / "duel.txt").write_text("jaxrts-map 1\nW0 W1 .\n. . .")
    (tmp_path / "siege.txt").write_text("jaxrts-map 1\nbanks 0 0\nW0 B1:2 .\n. . .")
    (tmp_path / "broken.xml").write_text("<rts.PhysicalGameState")
    return command


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_match_prints_one_json_object(run):
    status, out, _ = run("match", ATTACKS, WAITS, *MAPS, "--games", 8, "--json")
    result = strict_json(out)
    assert status == 0
    assert [result[key] for key in ("games", "wins", "draws", "losses")] == [8, 6, 2, 0]
    assert result["interval"][0] < result["score"] == 0.875 < result["interval"][1]
    assert (result["mean_cycles"], result["endings"]) == (55, {"elimination": 6, "limit": 2})
    assert [(own["map"], own["wins"]) for own in result["maps"]] == [("duel", 4), ("siege", 2)]


def test_a_match_too_short_for_every_map_and_seat(run):
    args = "match", ATTACKS, WAITS, *MAPS, "--games", 1, "--fixed-sides"
    assert strict_json(run(*args, "--json")[1])["maps"][1]["score"] is None
    lines = [line.split() for line in run(*args)[1].splitlines()]
    assert lines[3][:6] == ["duel", "1", "1", "0", "0", "1.000"]


def test_a_match_folder_resumes_only_the_same_match(run):
    args = "match", ATTACKS, WAITS, *MAPS, "--games", 4, "--out", "run", "--json"
    assert run(*args)[:2] == run(*args)[:2]
    status, out, err = run(*args, "--seed", 5)
    assert (status, out) == (2, "")
    assert "seed was 0, is now 5" in err


def test_tournament_prints_the_best_first(run):
    status, out, _ = run("tournament", WAITS, ATTACKS, *MAPS, "--games", 4)
    assert status == 0
    assert out.splitlines()[-2].split() == ["1.", ATTACKS, "-", "3/1/0"]
    result = strict_json(run("tournament", WAITS, ATTACKS, *MAPS, "--games", 4, "--json")[1])
    assert result["score"] == [[None, 0.125], [0.875, None]]


@pytest.mark.slow
def test_verify_exits_1_on_a_difference(run, tmp_path):
    richer = MAP_XML.replace('resources="7"', 'resources="8"')
    (tmp_path / "same.xml").write_text(trace_xml(entry_xml(0), entry_xml(5)))
    (tmp_path / "other.xml").write_text(trace_xml(entry_xml(0), entry_xml(5, position=richer)))
    assert run("verify", "same.xml")[:2] == (0, "1 of 1 traces match\n")
    status, out, _ = run("verify", "same.xml", "other.xml", "--json")
    result = strict_json(out)
    assert (status, result["traces"], result["matched"]) == (1, 2, 1)
    assert [result["first_difference"][key] for key in ("file", "cycle")] == ["other.xml", 5]


def test_bench_reports_its_conditions(run):
    args = "bench", "playouts", "--map", "duel.txt", "--cycles", 3, "--start", 0, "--seconds", 0.01
    result = strict_json(run(*args, "--json")[1])
    assert {"per_second", "compile_seconds", "batch", "device", "threads"} <= result.keys()
    assert result["mean_cycles"] == 3
    assert "playouts a second on duel" in run(*args)[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fight", "No such command"),
        ("match biased", "Missing argument"),
        ("match biased rush", "'rush' is not a known agent"),
        ("match biased weights(1,1,1,1,1,-1)", "not negative"),
        ("match biased broken.xml", "broken.xml: not valid JSON"),
        ("match biased biased --map broken.xml", "broken.xml: "),
        ("match biased biased --map nowhere", "nowhere: no such file or built-in map"),
        ("match biased biased --games 0", "number of games must be"),
        ("match biased biased --games many", "--games"),
        ("match biased biased --seed -1", "--seed"),
        ("match biased biased --max-cycles 0", "--max-cycles"),
        ("match biased biased --table 4", "versions 1, 2 and 3"),
        ("match biased biased --table missing.json", "missing.json: no such file"),
        ("match biased biased --conflict 4", "--conflict"),
        ("match biased biased --out duel.txt", "is a file"),
        ("match biased biased --out .", "not a run folder"),
        ("verify missing.zip", "missing.zip: no such file"),
        ("verify broken.xml", "broken.xml: "),
        ("match random random --game tron --table 2", "mean nothing in Tron"),
        ("combat fit duel.txt --save duel.txt", "duel.txt is an input"),
        ("tron referee duel.txt a b --save duel.txt", "duel.txt is an input"),
        ("tron referee siege.txt ./duel.txt b --save duel.txt", "exists and is not a replay"),
        ("combat fit siege.txt --save duel.txt", "exists and is not a combat model"),
        ("tournament biased", "from 2 to 64 agents"),
        ("bench playouts --start 3000", "no game lasts until cycle 3000"),
        ("bench playouts --cycles 0", "playout length must be"),
        ("bench playouts --seconds nan", "nan seconds"),
        ("bench games --map duel.txt --map siege.txt", "one map"),
        ("bench games --batch 0", "the batch must be"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, line, cause):
    status, out, err = run(*line.split(), "--json")
    assert (status, out, err.count("Error: ")) == (2, "", 1)
    assert cause in err


def test_ctrl_c_ends_quietly(run, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Arena, "play", interrupted)
    status, out, err = run("match", "biased", "biased")
    assert (status, out) == (130, "")
    assert "Traceback" not in err


def test_a_match_imports_no_other_command():
    code = "import sys, jaxrts.cli; jaxrts.cli.main(); print(*sys.modules)"
    line = [sys.executable, "-c", code, "match", "biased", "random", "--games", "0"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert "number of games must be" in done.stderr
    others = {"chex", "jaxrts.experiments", "jaxrts.interop", "jaxrts.learners", "jaxrts.combat"}
    assert "jaxrts.cli.match" in done.stdout.split() and not others & set(done.stdout.split())


def test_json_holds_no_nan(capsys):
    output.show({"values": np.array([1.5, np.nan, -np.inf])}, "", as_json=True)
    assert strict_json(capsys.readouterr().out) == {"values": [1.5, None, None]}


def test_version(run):
    assert run("--version") == (0, f"jaxrts {metadata.version('microrts-jax')}\n", "")


def test_the_tron_bot_makes_its_first_move_without_jax():
    code = "import sys, jaxrts.cli; jaxrts.cli.main(); print('jax' in sys.modules)"
    bot = [sys.executable, "-c", code, "tron", "bot", "--seconds", "0.01"]
    assert subprocess.check_output(bot, input="4 1\n1  2\n", text=True) == "2\nFalse\n"


@pytest.mark.skipif(os.name != "posix", reason="a closed pipe is another error elsewhere")
def test_the_program_starts_light_and_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-X", "importtime", "-m", "jaxrts", "--version"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    lines = done.stderr.splitlines()
    assert done.returncode == 141
    assert all(line.startswith("import time:") for line in lines)
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "jaxrts.cli" in imported
    assert not imported & {"chex", "matplotlib", "optax", "scipy.optimize", "scipy.stats"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is always full")
@pytest.mark.parametrize("word", ["--version", "--help"])
@pytest.mark.slow
def test_a_full_disk_on_stdout_is_one_line(word):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "jaxrts", word]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "Error: cannot write the output: No space left on device\n"


@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_the_self_test_finds_both_engines_exact(command):
    status, out, _ = command("doctor", "--self-test", "--json")
    tested = json.loads(out)["self_test"]
    assert status == 0 and set(tested) == {"kernel", "arrays"}
    assert all(own["exact"] and own["playouts_per_second"] > 0 for own in tested.values())


def test_the_self_test_fails_on_a_wrong_game(command, monkeypatch):
    monkeypatch.setattr(self_test, "CYCLES", self_test.CYCLES + 2)
    monkeypatch.setattr(MicroRTS, "engine_in_use", "kernel")  # It compiles sooner.
    monkeypatch.setattr("jaxrts.experiments.benchmarks.self_test._SECONDS", 0.01)
    status, out, _ = command("doctor", "--self-test")
    assert status == 1 and "FAILED: its playouts and games" in out
