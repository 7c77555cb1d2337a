import importlib
import json

import pytest

from jaxrts.experiments import load_result

module = importlib.import_module("jaxrts.experiments.benchmarks.report")


@pytest.mark.slow
def test_the_report_has_every_table_and_resumes(command, monkeypatch, tmp_path):
    jobs = module._jobs(0.01, 16)
    assert [title for title, _ in jobs].count("Map size") == 2
    # One map's playouts share their programs, and so stand for the rest.
    few = [jobs[0], [job for job in jobs if job[0] == "Batch size"][3], jobs[-2]]
    monkeypatch.setattr(module, "_jobs", lambda *_: few)
    result = json.loads(command("bench", "report", "--out", "b", "--json")[1])
    assert result["machine"]["backend"] and result["Rates"][0]["a second"] > 0
    (step,) = result["One step"]
    assert step["ratio"] == pytest.approx(step["step, µs"] / step["reading and writing, µs"])
    assert "## Batch size\n\n| work | map |" in (tmp_path / "b/report.md").read_text("utf-8")
    assert json.loads(command("bench", "report", "--out", "b", "--json")[1]) == result
    loaded = load_result("b")
    assert loaded.to_json() == result and loaded.files.keys() == {"report", "json"}
    assert loaded.to_pandas()["table"].tolist() == ["Rates", "Batch size", "One step"]


@pytest.mark.slow
def test_grouped_playouts_are_counted(command):
    rate = json.loads(command("bench", "playouts", "--grouped", "--seconds", 0.01, "--json")[1])
    assert rate["grouped"] and rate["count"] % rate["batch"] == 0 and rate["mean_cycles"] > 90
