"""Public functions and classes explain themselves, and the examples in docstrings run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import jaxrts
from tests.public import public_names

ROOT = Path(jaxrts.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for folder in (ROOT, ROOT / "search", ROOT / "learners")
    for path in sorted(folder.glob("**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


def faults_of(value):
    text = inspect.cleandoc(value.__doc__ or "")
    if not text or text.startswith(f"{value.__name__}("):
        yield "it has no docstring"
    elif not text.partition("\n")[0].endswith("."):
        yield "its first line is not a sentence"
    if inspect.isclass(value):
        return
    signature = inspect.signature(value)
    entries = re.findall(r"(?m)^    ([\w*, ]+):", text.partition("\nArgs:\n")[2])
    if left_out := signature.parameters.keys() - set(re.findall(r"\w+", " ".join(entries))):
        yield f"Args leaves out {sorted(left_out)}"
    gives = signature.parameters and signature.return_annotation not in (None, "None")
    if gives and not re.search(r"(?m)^(Returns|Yields):", text):
        yield "it has no Returns"


def test_public_functions_and_classes_say_what_they_do_take_and_give():
    ours = {
        path: value
        for path, value in public_names().items()
        if inspect.isfunction(value) or inspect.isclass(value)
    }
    assert "jaxrts.play" in ours
    assert not [f"{path}: {fault}" for path, value in ours.items() for fault in faults_of(value)]


def test_the_check_finds_what_a_docstring_lacks():
    def function(state, key) -> int:
        """Riddles

        Args:
            state: It mentions the key.
        """

    assert list(faults_of(function)) == [
        "its first line is not a sentence",
        "Args leaves out ['key']",
        "it has no Returns",
    ]


@pytest.mark.parametrize("module", dict.fromkeys(WITH_EXAMPLES))
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(importlib.import_module(module))
    assert results.attempted and not results.failed
