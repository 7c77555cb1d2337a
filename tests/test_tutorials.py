"""The tutorials' notebooks match their pages, run, and find what the pages say that they do."""

import runpy
from pathlib import Path

import pytest

nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
SCRIPT = runpy.run_path(str(Path(__file__).resolve().parents[1] / "scripts" / "make_tutorials.py"))
PAGES = sorted(SCRIPT["FOLDER"].glob("*.md"))
# Searches and gradients round otherwise on another processor, so the printed digits may differ.
FINDINGS = {
    "sweep": "best.values['move'] == 0 and best.values['cycles'] == 100 and low > 0.5",
    "balancing": "errors[20] < errors[0] / 2 and policy.params[Verb.NONE] < 0",
    "ladder": "400 < placed.rating < 800 and scores.iloc[:, :2].mean(axis=None) > 0.8",
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_notebook_is_its_page(page):
    expected = SCRIPT["notebook_of"](page.read_text("utf-8"))
    stored = nbformat.read(page.with_suffix(".ipynb"), as_version=4)
    assert stored.cells == expected.cells, f"run scripts/make_tutorials.py {page.stem}"


def test_new_results_replace_the_old(tmp_path):
    page = "Before\n\n```python\nprint(2)\n```\n\n```text\n1\n```\n\n![A plot](a.png)\n\nAfter\n"
    notebook = SCRIPT["notebook_of"](page)
    assert [cell.source for cell in notebook.cells] == ["Before", "print(2)", "After"]
    notebook.cells[1].outputs = [
        nbformat.v4.new_output("stream", name="stdout", text="2\n"),
        nbformat.v4.new_output("display_data", {"image/png": "cGxvdA=="}),
    ]
    assert SCRIPT["with_results"](page, notebook, tmp_path) == page.replace("\n1\n", "\n2\n")
    assert (tmp_path / "a.png").read_bytes() == b"plot"


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
@pytest.mark.usefixtures("optimised")
def test_a_tutorial_runs(page, tmp_path):
    notebook = nbformat.read(page.with_suffix(".ipynb"), as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(f"assert {FINDINGS[page.stem]}"))
    cells = nbclient.execute(notebook, cwd=str(tmp_path)).cells
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == page.read_text("utf-8").count(".png)")
