"""Repeating a finished command keeps the files that a user may have edited."""

import json
import shutil
from pathlib import Path

import pytest

from jaxrts import InputError
from jaxrts.experiments import Arena, Grid, record_match, study, sweep
from tests.release import cases

OUTPUTS = {
    "evolve": "plans/0-worker_rush.json",
    "optimize": "policy.json",
    "balance": "policy.json",
    "harness": "learners/0-cat/fold0-repeat0.json",
}


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_an_edited_newer_or_damaged_file_is_kept(command, caplog, name):
    shutil.copytree(cases.FIXTURES / "files", "files")
    shutil.copytree(cases.FIXTURES / "finished" / name, "out")
    file = Path("out", OUTPUTS[name])
    file.unlink()
    for _ in range(2):
        assert command(*cases.arguments(name))[0] == 0
    assert file.name not in caplog.text
    document = json.loads(whole := file.read_text())

    file.write_text(edited := json.dumps(document))
    assert command(*cases.arguments(name))[0] == 0
    assert file.read_text() == edited and f"{file} differs" in caplog.text

    newer = json.dumps(document | {next(iter(document)): 2})
    for text, cause in (newer, "format 2 is newer"), (whole[:-9], "not valid JSON"):
        file.write_text(text)
        status, _, errors = command(*cases.arguments(name))
        assert status == 2 and f"{file}: {cause}" in errors
        assert file.read_text() == text


@pytest.mark.parametrize(
    "call",
    [
        lambda: sweep(Grid(), out=None),
        lambda: study.study(study.PRESETS["paper"], out=None),
        lambda: record_match("random", "random", Arena("basesWorkers8x8A"), 1, None),
    ],
)
def test_a_command_whose_results_are_files_needs_a_folder(call):
    with pytest.raises(InputError, match="a run folder must be given"):
        call()
