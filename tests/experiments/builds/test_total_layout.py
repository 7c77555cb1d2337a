"""McRave's learning files since July 2021, and recording from several programs."""

import os
import stat
import subprocess
import sys

import pytest

from jaxrts import InputError
from jaxrts.experiments import builds

PROTOSS = (
    "Total 4 3|1GateCore 1 2|0Zealot 1 2|2Gate 0 0|4Gate 1 1|DT 0 1|2Gate 3 1|Main 3 0|10/12 0 1|"
    "2.5Robo 3 1|FFE 0 0|Forge 0 0|NeoBisu 0 0|"
).replace("|", "\r\n")
OWN = "Total 3 1\nRush 2 1\nEarly 2 0\nLate 0 1\nLight 2 1\nMacro 1 0\nLate 1 0\nHeavy 1 0\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "rival.txt"


def test_mcraves_names_give_the_roles_and_a_result_changes_four_lines(file):
    file.write_bytes(PROTOSS.encode())
    assert [list(map(list, build)) for build in builds.load_learning(file).builds] == [
        [["1GateCore"], ["0Zealot", "2Gate"], ["4Gate", "DT"]],
        [["2Gate"], ["Main", "10/12"], ["2.5Robo"]],
        [["FFE"], ["Forge"], ["NeoBisu"]],
    ]
    builds.add_result(file, ("1gatecore", "2GATE", "DT"), won=True)
    changed = {"Total 4": "Total 5", "Core 1": "Core 2", "2Gate 0": "2Gate 1", "DT 0": "DT 1"}
    wanted = PROTOSS
    for old, new in changed.items():
        wanted = wanted.replace(old, new)
    assert file.read_bytes() == wanted.encode()


def test_the_commands_choose_and_record_in_the_shared_case(command, shared_data, file):
    file.write_bytes((shared_data / "cases" / "mcrave-total.txt").read_bytes())
    assert command("builds", "choose", file)[1].strip() == "PoolLair,Overpool,1HatchMuta"
    assert command("builds", "record", file, "PoolLair,9Pool,1HatchMuta", "--won")[0] == 0
    lines = set(file.read_text().splitlines())
    assert {"Total 8 5", "PoolLair 6 1", "9Pool 4 1", "1HatchMuta 6 1"} < lines and "-" not in lines


def test_other_names_need_the_allowed_triples(command, file, tmp_path):
    file.write_text(OWN)
    (allowed := tmp_path / "allowed.csv").write_text(
        "Rush,Early,Light\nRush,Late,Light\nMacro,Late,Heavy\n"
    )
    for words in (["choose", file], ["record", file, "Rush,Early,Light", "--won"]):
        status, _, errors = command("builds", *words)
        assert status == 2 and "--allowed" in errors and file.read_text() == OWN
        assert command("builds", *words, "--allowed", allowed)[::2] == (0, "")
    assert file.read_text().startswith("Total 4 1\nRush 3 1\nEarly 3 0\nLate 0 1\nLight 3 1\nMacro")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Total 1", "'Total' needs its wins and its losses"),
        ("Total 1 0|FFE 1 0|Forge 1 0", "no transitions"),
        ("Total 1 0|FFE 1 0|DT 1 0", "line 3: .*--allowed"),
        ("Total 1 0|FFE 1 0|Forge 1 0|DT 1 0|DT 0 0", "line 5: 'DT' is repeated"),
        ("Total 1 0|FFE 1 0|Forge 1 0|DT 1 0|ffe 0 0", "appears twice"),
        ("Total 2 0|FFE 1 0|Forge 1 0|DT 1 0|Mine 1 0|Own 1 0|Air 1 0", "after FFE.*--allowed"),
        ("Total 2 0|FFE 2 0|Forge 1 0|Own 1 0|DT 2 0", "after FFE.*--allowed"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(file, text, cause):
    file.write_text(text.replace("|", "\n"))
    with pytest.raises(InputError, match=cause):
        builds.load_learning(file)


def test_a_new_file_with_mcraves_later_name_has_its_layout(tmp_path):
    builds.add_result(path := tmp_path / "ZvZ_Bot_1 Learning.txt", ("A", "B", "C"), won=False)
    assert path.read_bytes() == b"Total 0 1\r\nA 0 1\r\nB 0 1\r\nC 0 1\r\n"


@pytest.mark.slow
def test_programs_with_their_own_temporary_folders_lose_no_result(file, tmp_path):
    file.write_bytes(PROTOSS.encode())
    file.chmod(0o640)
    script = """if True:
        import sys
        from jaxrts.experiments import builds
        print(flush=True)
        input()
        for _ in range(40):
            builds.add_result(sys.argv[1], ("FFE", "Forge", "NeoBisu"), True)
    """
    programs = []
    for name in "ab":
        (tmp_path / name).mkdir()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        own = os.environ | {"TMPDIR": str(tmp_path / name)}
        programs.append(subprocess.Popen([sys.executable, "-c", script, file], env=own, **pipes))
    for program in programs:
        program.stdout.readline()
    for program in programs:
        os.write(program.stdin.fileno(), b"\n")
    for program in programs:
        program.communicate()
    assert builds.load_learning(file).total == (84, 3)
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
