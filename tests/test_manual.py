"""The manual's Python examples run, each page's in order, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("api.md", "jaxrts-map 1"),
        ("balancing.md", r"^\[ ?-?\d\.\d"),
        ("combat.md", r"^0 \[ ?\d+ +0\]"),
        ("harness.md", r"'mean': 0\.[6-9]"),
        ("gridnet.md", r"mean return \d"),
        ("learners.md", r"\[1 0 4\]"),
        ("search.md", r"Order\(x=2, y=1"),
    ],
)
def test_the_examples_run(name, printed, capsys):
    text, names = (ROOT / "docs" / name).read_text("utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(example, name, "exec"), names)
    assert re.search(printed, capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
            assert anchor in [
                heading.lower().replace("'", "").replace(" ", "-") for heading in headings
            ]
