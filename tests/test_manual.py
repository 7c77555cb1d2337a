"""The manual's Python examples run, each page's in order, and its links lead somewhere."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("../README.md", r"^score 0\.[6-9]|^score 1\.00"),
        ("api.md", "jaxrts-map 1"),
        ("balancing.md", r"^\[ ?-?\d\.\d"),
        ("combat.md", r"^0 \[ ?\d+ +0\]"),
        ("formats.md", "jaxrts-map 1"),
        ("from-java.md", r"^player [01] won at cycle \d+\n[89]\d\d wins"),
        ("from-pgx.md", r"^\(64, 2\)"),
        ("harness.md", r"'mean': 0\.[6-9]"),
        ("gridnet.md", r"mean return \d"),
        ("ladder.md", "worker_rush"),
        ("learners.md", r"\[1 0 4\]"),
        ("microrts-py.md", r"^\(3, 16, 16, 29\) \(3, 256, 78\)"),
        ("policies.md", r"(?s)^won (9\d|100)\ntoward the enemy.*same True.*first mine"),
        ("replays.md", r"^\w+_rush \((blue|red)\) wins"),
        ("results.md", "worker_rush"),
        ("rules.md", r"MOVE 2 10"),
        ("search.md", r"Order\(x=2, y=1"),
        ("sweep.md", "ms_per_decision"),
    ],
)
@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_the_examples_run(name, printed, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / "docs" / name).read_text("utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(example, name, "exec"), names)
    assert re.search(printed, capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def code_in_the_manual():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    return "\n".join(block or span for block, span in re.findall(r"(?s)```(.*?)```|`(.*?)`", text))


def test_every_import_path_in_the_manual_leads_somewhere():
    code = code_in_the_manual()
    paths = set(re.findall(r"(?<![\w/.-])jaxrts(?:\.\w+)+", code))
    for module, names in re.findall(r"from (jaxrts[\w.]*) import ([\w, ]+)", code):
        paths |= {f"{module}.{name.split()[0]}" for name in names.split(",")}
    assert "jaxrts.play" in paths
    for path in paths:
        pkgutil.resolve_name(path)
