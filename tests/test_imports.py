"""No module imports itself through others. `lint-imports` checks the layers."""

import graphlib

import pytest

grimp = pytest.importorskip("grimp", reason="it comes with the `lint` group")


def test_there_is_no_import_circle():
    # The graph includes imports within functions and those for type checkers.
    graph = grimp.build_graph("jaxrts", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "jaxrts.runner.loop" in imports["jaxrts.runner.play"]
    assert imports["jaxrts.search.agent"]
    graphlib.TopologicalSorter(imports).prepare()
