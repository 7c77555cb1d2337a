"""What release a5ba5ff stored still opens and resumes, and its seeds give the same results.

Results may gain JSON fields and columns. `write_fixtures.py` says where the fixtures come from.
"""

import contextlib
import csv
import json
import shlex
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest

from jaxrts import InputError, Outcomes, combat
from tests.release import cases
from tests.release.cases import FIXTURES

pytestmark = pytest.mark.usefixtures("files")
SEARCHING = {"tournament"}


def folders(searching):
    found = [*FIXTURES.glob("finished/*"), *FIXTURES.glob("interrupted/*")]
    return sorted(
        path.relative_to(FIXTURES).as_posix()
        for path in found
        if path.name in cases.RUNS and (path.name in SEARCHING) == searching
    )


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / "files", "files")


def released(name):
    return read_json(FIXTURES / "results" / f"{name}.json")


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def read_csv(path):
    def cell(text):
        with contextlib.suppress(ValueError):
            return float(text)
        return text

    with path.open(encoding="utf-8", newline="") as file:
        return [{name: cell(text) for name, text in row.items()} for row in csv.DictReader(file)]


def read_database(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        tables = [row["name"] for row in database.execute("SELECT name FROM sqlite_master")]
        return {t: list(map(dict, database.execute(f"SELECT * FROM {t}"))) for t in tables}


READ = {".json": read_json, ".csv": read_csv, ".sqlite": read_database}


def assert_holds(found, wanted, where="result"):
    """Fractions may differ by rounding, since processors do."""
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            assert key in found, f"{where} lacks {key}"
            assert_holds(found[key], value, f"{where}[{key!r}]")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), where
        for index, value in enumerate(wanted):
            assert_holds(found[index], value, f"{where}[{index}]")
    elif isinstance(wanted, float) and not wanted.is_integer():
        assert found == pytest.approx(wanted, rel=1e-5, abs=1e-6), where
    else:
        assert found == wanted, where


def stored_work():
    return {path: path.stat().st_mtime_ns for path in Path("out").rglob("*.npz")}


def assert_resumes(command, folder):
    name = Path(folder).name
    shutil.copytree(FIXTURES / folder, "out")
    before = stored_work()
    status, printed, errors = command(*cases.arguments(name))
    assert status == 0, errors
    assert (stored_work() == before) == folder.startswith("finished"), "finished work is not redone"
    assert_holds(json.loads(printed), released("runs")[name])
    finished = FIXTURES / "finished" / name
    for path in finished.rglob("*"):
        if path.suffix in READ and path.name != "run.json":
            read, own = READ[path.suffix], "out" / path.relative_to(finished)
            assert_holds(read(own), read(path), str(own))


@pytest.mark.parametrize("folder", folders(searching=False))
@pytest.mark.slow
def test_a_run_folder_resumes_to_the_same_results(command, folder):
    assert_resumes(command, folder)


@pytest.mark.parametrize("folder", folders(searching=True))
@pytest.mark.slow
def test_a_run_folder_with_searches_resumes_to_the_same_results(command, folder):
    assert_resumes(command, folder)


@pytest.mark.parametrize(
    "file",
    sorted(p.relative_to(FIXTURES).as_posix() for p in FIXTURES.glob("interrupted/*/*/**/*.npz")),
)
def test_the_work_in_an_interrupted_folder_is_read(command, file):
    """Starting afresh would give the same results too, but would not notice the damage."""
    _, name, inner = file.split("/", 2)
    shutil.copytree(FIXTURES / "interrupted" / name, "out")
    Path("out", inner).write_bytes(b"damaged")
    if name == "own":
        with pytest.raises(InputError, match="is damaged"):
            cases.own_loop("out")
    else:
        status, _, errors = command(*cases.arguments(name))
        assert status == 2 and "is damaged" in errors


@pytest.mark.slow
def test_search_games_that_had_ended_are_not_played_again(command):
    shutil.copytree(FIXTURES / "interrupted/tournament", "out")
    with np.load("out/checkpoints/games.npz") as archive:
        arrays = dict(archive)
    arrays["array:"][0, 1 + Outcomes._fields.index("cycles")] += 4000
    np.savez("out/checkpoints/games.npz", **arrays)
    _, printed, _ = command(*cases.arguments("tournament"))
    now, was = (
        np.array(result["mean_cycles"], float)
        for result in (json.loads(printed), released("runs")["tournament"])
    )
    assert np.nanmax(now - was) == 1000


@pytest.mark.parametrize(("folder", "first_step"), [("interrupted", 2), ("finished", 3)])
def test_a_users_own_loop_resumes(folder, first_step):
    shutil.copytree(FIXTURES / folder / "own", "out")
    assert cases.own_loop("out") == released("runs")["own"] | {"first_step": first_step}


@pytest.mark.parametrize("name", cases.READERS)
def test_a_file_holds_the_same(name):
    assert_holds(cases.READERS[name](f"files/{name}"), released("files")[name])


@pytest.mark.parametrize("name", cases.COMMANDS)
def test_a_command_makes_the_same_of_stored_files(command, name):
    status, printed, errors = command(*shlex.split(cases.COMMANDS[name]), "--json")
    assert status == 0, errors
    assert_holds(json.loads(printed), released("commands")[name])


def test_combats_are_read_without_loss():
    combat.save_combats("again.json", combat.load_combats("files/combats.json"))
    assert_holds(read_json("again.json"), read_json("files/combats.json"))


def test_seeded_playouts_and_turns_reach_the_same_states():
    assert_holds(cases.states(), released("states"))


def test_seeded_matches_end_the_same():
    assert_holds(cases.matches(), released("matches"))


@pytest.mark.slow
def test_seeded_searches_decide_the_same():
    assert_holds(cases.decisions(), released("decisions"))
