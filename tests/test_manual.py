"""The manual's Python examples run, each page's in order, and its links lead somewhere."""

import importlib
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


def test_the_manual_names_all_that_is_public():
    words = set(re.findall(r"\w+", " ".join(page.read_text("utf-8") for page in PAGES)))
    paths = [*(ROOT / "jaxrts").glob("**/*.py"), ROOT / "jaxrts" / "search" / "__init__.py"]
    public = set()
    for path in paths:
        if "\n__all__ = " in path.read_text("utf-8"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            public |= set(importlib.import_module(name).__all__)
    assert "play" in public and not public - words
