import concurrent.futures
import json

import pytest

from jaxrts import InputError
from jaxrts.experiments import builds
from jaxrts.experiments.builds.strategies import TRIPLES, Triple

SAMPLE = "3 2\n-\nRush 3 2\n-\nOne 3 2\n-\nLight 2 1\nHeavy 1 1\n"


@pytest.fixture
def mcrave(shared_data):
    return shared_data / "mcrave-vs-steamhammer.txt"


def test_the_real_file_survives_a_round_trip(mcrave, tmp_path):
    learning = builds.load_learning(mcrave)
    builds.save_learning(tmp_path / "copy.txt", learning)
    assert (tmp_path / "copy.txt").read_bytes() == mcrave.read_bytes()
    assert learning.total == (86, 64) and not list(learning.broken_sums())


@pytest.mark.parametrize(
    ("allowed", "options", "chosen"),
    [
        ("PoolHatch,12Pool,2HatchMuta\nPoolLair,9Pool,1HatchMuta", [], "PoolLair 9Pool 1HatchMuta"),
        (
            "\ufeffBuild;Opener;Transition\r\n\r\npoolhatch;12pool;2hatchmuta\r\n"
            '"PoolHatch";"12Pool";"2HatchSpeedling"\r\nPoolLair;9Pool;1HatchMuta',
            ["--exponent", 0.5],
            "PoolHatch 12Pool 2HatchSpeedling",
        ),
        (
            "PoolHatch,Overpool,2HatchMuta\nPoolHatch,9Pool,2HatchMuta",
            [],
            "PoolHatch 9Pool 2HatchMuta",
        ),
        (
            "My list\nopener,notes,transition,build\n9Pool,,1HatchMuta,PoolLair",
            [],
            "PoolLair 9Pool 1HatchMuta",
        ),
        ("PoolLair,9Pool,1HatchMuta\nNew,A,B", [], "New A B"),
    ],
)
def test_choose(command, mcrave, tmp_path, allowed, options, chosen):
    (tmp_path / "allowed.csv").write_bytes(allowed.encode())
    _, out, _ = command("builds", "choose", mcrave, "--allowed", "allowed.csv", "--json", *options)
    assert json.loads(out) == dict(zip(Triple._fields, chosen.split(), strict=True))


ALLOWED = {
    "any delimiter": "A,B;C\nD E F\n",
    "any delimiter under a header": "build,opener,transition\nA,B;C\nD E F\n",
    "comments": "# Mine\nA,B,C  # build, opener, transition\n#G,H,I\nD,E,F#x",
    "quoted comma": 'note,build,opener,transition\n"safe, slow",A,B,C\n"two\nlines",D,E,F',
    "plural": "Builds,Openers,Transitions\nA,B,C\nD,E,F",
    "numbered": "id,build,opener,transition\n#1,A,B,C\n# 2,G,H,I\n#old,G,H,I\n3,D,E,F # x, y",
    "a column named #": "My allowed builds\n#,build,opener,transition\n#1,A,B,C\n#2,D,E,F",
    "tab and # in a cell": "note,build,opener,transition\nsafe\tslow,A,B,C\ntry #2,D,E,F",
    "comma in a cell": "note;build;opener;transition\nsafe, slow;A;B;C\n;D;E;F",
    "commented header": "# opener build transition\nB,A,C\nE,D,F",
    "prose": "# the transition follows the opener of a build\nA,B,C\nD,E,F",
    "two comments": "# Order is build opener transition\nA B C # good\nD E F",
    "# under a comment": "# id,build,note,transition,opener\n0,A,try #2,C,B\n1,D,,F,E",
    "two headers": "My own list\nbuild,opener,transition\nA B C\nopener;build;transition\nE;D;F",
    "markdown": "| build | opener | transition |\n|---|---|---|\n| A | B | C |\n| D | E | F |",
    "latin-1 note": "build,opener,transition,note\nA,B,C,café\nD,E,F",
}


@pytest.mark.parametrize("text", ALLOWED.values(), ids=ALLOWED)
def test_lists_as_they_are_saved(tmp_path, text):
    (tmp_path / "allowed.csv").write_text(text, "latin-1")
    assert builds.load_allowed(tmp_path / "allowed.csv") == [("A", "B", "C"), ("D", "E", "F")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("My allowed builds\nbuild,opener,transition\n", "it allows no triple"),
        ("A,B,C\nD,E\n", "line 2: 'D,E' is not build,opener,transition"),
        ("A,B,Café", "line 1: .* save the file as UTF-8"),
        ("Build,Opener,Transtion\nA,B,C", "line 1: the header has no column 'transition'"),
        ("A,B,C\nbuild,opener,transition\nD,E,F", "line 1: a triple stands above the header"),
        ("note,build,opener,transition\nsafe,slow,A,B,C", "line 2: there are more than 4 cells"),
        ('note,build,opener,transition\n"a,A,B,C\nb",D,E,F', "line 2: a quote is not closed"),
    ],
)
def test_a_list_that_could_be_misread_is_refused(tmp_path, text, cause):
    (tmp_path / "allowed.csv").write_text(text, "latin-1")
    with pytest.raises(InputError, match=rf"allowed\.csv: {cause}"):
        builds.load_allowed(tmp_path / "allowed.csv")


def test_record_counts_the_total_and_three_elements(command, tmp_path):
    (tmp_path / "own.txt").write_text(SAMPLE)
    assert command("builds", "record", "own.txt", "rush", "one", "heavy", "--won")[0] == 0
    assert command("builds", "record", "own.txt", "Expand,Two,Heavy", "--lost")[0] == 0
    assert (tmp_path / "own.txt").read_text() == (
        "4 3\n-\nExpand 0 1\n-\nTwo 0 1\n-\nHeavy 0 1\n"
        "-\nRush 4 2\n-\nOne 4 2\n-\nLight 2 1\nHeavy 2 1\n"
    )


def test_records_at_once_lose_nothing(tmp_path):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: builds.add_result(tmp_path / "f", TRIPLES[n], n < 5), range(12)))
    assert builds.load_learning(tmp_path / "f").total == (5, 7)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("Light 2 1", "Light -2 1", "line 7: '-2' is not a count"),
        ("Light 2 1", "Light 2", "line 7: 'Light' needs"),
        ("Heavy", "light", "line 8: 'light' appears twice"),
        ("-\nLight 2 1\nHeavy 1 1\n", "", "line 5: the last build has no section of transitions"),
        ("3 2\n-\nRush", "-\nRush", "line 1: the file must begin"),
        ("Rush 3 2", "Rush 3 2\nWait 0 0", "line 2: a build's own section must follow"),
        ("One 3 2\n", "", "line 4: the section after this - is empty"),
    ],
)
def test_a_damaged_file_is_named_and_kept(command, tmp_path, old, new, error):
    (tmp_path / "own.txt").write_text(text := SAMPLE.replace(old, new))
    status, _, err = command("builds", "record", "own.txt", "Rush,One,Light", "--won")
    assert status == 2 and error in err
    with pytest.raises(InputError, match="line"):
        builds.save_learning(tmp_path / "own.txt", builds.Learning((0, 0), []))
    assert (tmp_path / "own.txt").read_text() == text


def test_a_count_cannot_grow_past_what_can_be_read_back(tmp_path):
    (tmp_path / "own.txt").write_text(text := SAMPLE.replace("3 2", "1000000000 2", 1))
    with pytest.raises(InputError, match="would pass 1,000,000,000"):
        builds.add_result(tmp_path / "own.txt", ("Rush", "One", "Light"), won=True)
    assert (tmp_path / "own.txt").read_text() == text


def test_broken_sums_warn(command, tmp_path):
    (tmp_path / "own.txt").write_text(SAMPLE.replace("Heavy 1", "Heavy 9"))
    status, out, err = command("builds", "choose", "own.txt")
    assert (status, out) == (0, "Rush,One,Light\n") and "add up to 11-2, not 3-2" in err
