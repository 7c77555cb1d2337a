"""The harness on a made-up task, which compiles no game."""

import contextlib
import json
import socketserver
import sqlite3
import sys
import threading

import numpy as np
import pytest
from scipy import stats

from jaxrts import InputError
from jaxrts.experiments import load_result
from jaxrts.experiments.builds.strategies import TRIPLES
from jaxrts.experiments.harness import Experiment, choosers, run_experiment
from jaxrts.experiments.harness.external import Program
from jaxrts.experiments.harness.tasks import Bandit
from jaxrts.experiments.strategy.compare_builds import made_up

LEVELS = [["a"], ["b"], ["c"]]
TASK = Bandit(["x", "y"], [[0.1, 0.2, 0.9], [0.2, 0.1, 0.8]], LEVELS)
ALWAYS_LAST = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    print(json.dumps({"answers": [2] * len(message.get("run", []))}), flush=True)
"""


def final(report, metric, fold=None):
    return {
        r["learner"]: r["mean"] for r in report.final if (r["metric"], r["fold"]) == (metric, fold)
    }


def test_learners_beat_uniform_and_the_database_holds_the_tests(tmp_path):
    names = "CaT", "DynamicScripting", "FlatUCB", "BestPlan", "Uniform"
    learners = {name: getattr(choosers, name) for name in names}
    report = run_experiment(
        Experiment(TASK, learners, "leave-one-out", 60, repeats=8), out=tmp_path
    )
    regret = final(report, "regret")
    assert regret.pop("Uniform") == pytest.approx(0.47, abs=0.1) and max(regret.values()) < 0.3
    assert load_result(tmp_path) == report
    with contextlib.closing(sqlite3.connect(tmp_path / "results.sqlite")) as database:
        query = """SELECT value FROM results
                   WHERE phase='test' AND trained=60 AND metric='won' AND learner=?"""
        a, b = (np.ravel(database.execute(query, [n]).fetchall()) for n in ("CaT", "Uniform"))
        query = """SELECT p FROM tests WHERE learner='CaT' AND other='Uniform' AND metric='won'
                   AND fold IS NULL AND "over"='runs'"""
        (p,) = database.execute(query).fetchone()
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
    assert len(a) == 16 and p == pytest.approx(stats.ttest_rel(a, b, alternative="greater").pvalue)
    less_regret = {
        row["learner"]: row["p"]
        for row in report.tests
        if {row["learner"], row["other"]} == {"CaT", "Uniform"}
        and (row["metric"], row["fold"], row["over"]) == ("regret", None, "runs")
    }
    assert less_regret["CaT"] < 0.01 and less_regret["Uniform"] > 0.99
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_held_out_opponent_is_met_only_in_tests_which_teach_nothing():
    lessons = []

    class Spy(choosers.Uniform):
        def learn(self, experience):
            lessons.append(experience.feedback[:, 0])

    task = Bandit(["weak", "strong"], [[1, 1, 1], [0, 0, 0]], LEVELS)
    report = run_experiment(Experiment(task, {"spy": Spy}, "leave-one-out", 7, 3, repeats=2))
    assert np.array_equal(lessons, [[0, 0, 1, 1]] * 7)
    assert [final(report, "won", fold)["spy"] for fold in task.opponents] == [1, 0]


def test_an_interrupted_experiment_resumes_to_the_same_result(tmp_path):
    calls = []

    class Fragile(choosers.CaT):
        def act(self, questions):
            calls.append(1)
            if len(calls) == 20:
                raise KeyboardInterrupt
            return super().act(questions)

    experiment = Experiment(TASK, {"cat": Fragile}, train=30)
    with pytest.raises(KeyboardInterrupt):
        run_experiment(experiment, out=tmp_path)
    resumed = run_experiment(experiment, out=tmp_path)
    assert len(calls) == 30 + 3 + 1
    assert resumed.curves == run_experiment(experiment).curves


def test_a_runs_result_does_not_depend_on_its_company():
    def first_fold(task, learners):
        return final(run_experiment(Experiment(task, learners, "each", 20)), "won", "x")["cat"]

    wider = Bandit(["x", "y", "z"], [*TASK.chances, [0, 0, 0]], LEVELS)
    alone = first_fold(TASK, {"cat": choosers.CaT})
    assert alone == first_fold(wider, {"other": choosers.Uniform, "cat": choosers.CaT})


@pytest.mark.parametrize(("source", "sign"), [([0, 0, 1], 1), ([1, 0, 0], -1)])
def test_transfer_reports_the_jump_start(source, sign):
    source = Bandit(["x", "y"], [source] * 2, LEVELS)
    learners = {"scripting": choosers.DynamicScripting}
    report = run_experiment(Experiment(TASK, learners, train=25, repeats=20, source=source))
    found = {row["measure"]: row for row in report.transfer if row["metric"] == "won"}
    assert sign * found["jump_start"]["difference"] > 0.1
    rise = found["final_level"]["scratch"] - found["jump_start"]["scratch"]
    assert found["learning_rate"]["scratch"] == pytest.approx(4 * rise)


def test_the_made_up_cases_favour_one_side_each():
    cases = made_up()
    task = Bandit(list(cases), list(cases.values()), TRIPLES)
    learners = {"tree": choosers.HierarchicalUCB, "flat": choosers.FlatUCB}
    report = run_experiment(Experiment(task, learners, "each", 200, test=0, repeats=100))
    additive, needle = (final(report, "regret", case) for case in cases)
    assert additive["tree"] < additive["flat"] and needle["flat"] < needle["tree"]


@pytest.mark.parametrize(
    ("kind", "field", "damage"),
    [(choosers.CaT, "uses", 0), (choosers.DynamicScripting, "weight", "heavy")],
)
@pytest.mark.slow
def test_memories_load_and_damaged_ones_are_kept(tmp_path, kind, field, damage):
    taught = Experiment(TASK, {"own": kind}, train=60, repeats=1)
    run_experiment(taught, out=tmp_path)
    (file,) = tmp_path.glob("learners/0-own/*.json")
    loaded = Experiment(TASK, {"own": lambda: kind(load=file)}, train=0, test=100)
    assert final(run_experiment(loaded), "regret")["own"] < 0.25
    document = json.loads(file.read_text())
    document["states"]["game"][1][field] = damage
    file.write_text(text := json.dumps(document))
    for experiment, out in ((loaded, None), (taught, tmp_path)):
        with pytest.raises(InputError, match=rf"states.game\[1\].{field} must be"):
            run_experiment(experiment, out=out)
    assert file.read_text() == text


def test_a_program_learns_over_its_streams_and_over_tcp():
    kinds = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            for message in map(json.loads, self.rfile):
                kinds.append(message["type"])
                self.wfile.write(f'{{"answers": {[0] * len(message.get("run", []))}}}\n'.encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        learners = {
            "piped": lambda: Program([sys.executable, "-c", ALWAYS_LAST]),
            "remote": lambda: Program(address=f"127.0.0.1:{server.server_address[1]}"),
        }
        report = run_experiment(Experiment(TASK, learners, "each", 1))
    assert final(report, "regret", "x") == pytest.approx({"piped": 0, "remote": 0.8})
    assert kinds == ["begin", "act", "act", "learn", "act"]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("pass", "in begin: it ended without an answer"),
        ("import time; time.sleep(60)", "no answer within"),
        ("""print('{"Error": "no disk"}')""", "in begin: it reports 'no disk'"),
        (ALWAYS_LAST.replace("[2]", "[None]"), r"reply.answers\[0\] must be a number"),
        ("print('hello')", "'hello', which is not JSON"),
        (ALWAYS_LAST.replace("[2]", "[3]"), "in act: the answer 3 is not an allowed option"),
        (ALWAYS_LAST.replace("[2]", "[2, 2]"), "answers of shape"),
    ],
)
def test_a_failing_program_is_named(code, error):
    seconds = 0.2 if "sleep" in code else 60
    learners = {"own": lambda: Program([sys.executable, "-c", code], seconds=seconds)}
    with pytest.raises(InputError, match=f"learner 'own'.*{error}"):
        run_experiment(Experiment(TASK, learners))
