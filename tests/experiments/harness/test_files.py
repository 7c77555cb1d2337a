"""Experiment files and learners' files. No game is played."""

import json

import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.experiments.harness import Brief, learner_files, load_experiment
from jaxrts.games.microrts import Kind

BUILDS = 'task = "builds"\nlearners.cat = {}\n'
OPTIONS = {"options": [["a", "b"], ["b", "c"]]}
BRIEF = Brief("control", ["one", "two"], ["f"], [], np.ones((1, 2, 2), bool), OPTIONS)


def experiment(tmp_path, text):
    (tmp_path / "e.toml").write_text(f"jaxrts_experiment = 1\n{text}")
    return load_experiment(tmp_path / "e.toml")


def test_every_field_arrives_however_it_is_spelt(tmp_path):
    e = experiment(
        tmp_path,
        """Task = "Portfolio"
        opponents = ["Worker_Rush", "biased"]
        protocol = "Leave_One_Out"
        repeats = 3.0
        seed = 7
        metrics = ["Score"]
        schedule = {train = 6, Test-Every = 2, test = 4}
        learners.own = {Kind = "Dynamic-Scripting", Start = 50, reward = 20.0}
        source = {train = 5, shift = 2, forces = {Light = 1}}
        [Setting]
        maps = ["basesWorkers8x8A"]
        agents = ["Random", "biased"]
        shift = 0
        starts = 9
        Max-Cycles = 500
        changes = {Heavy = {HP = 9}}
        """,
    )
    sizes = e.protocol, e.repeats, e.seed, e.metrics, e.train, e.test_every, e.test, e.source_train
    assert sizes == ("leave-one-out", 3, 7, ("score",), 6, 2, 4, 5)
    assert e.task.opponents == ("Worker_Rush", "biased")
    assert e.task.levels == [["random"], ["biased"]]
    config = e.config()
    assert [repr(config["learners"]["own"][name]) for name in ("start", "reward")] == ["50", "20.0"]
    for task, shift, forces in ((e.task, 0, {}), (e.source, 2, {"Light": 1})):
        found = [task.config()[name] for name in ("shift", "forces", "starts", "max_cycles")]
        assert found == [shift, forces, 9, 500] and task.starts.game.table[Kind.HEAVY].hp == 9
    assert e.source.rivals[0] is e.task.rivals[0]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("task = = 1", "line 2"),
        ('task = "builds"', "learners is missing"),
        (BUILDS + "repeat = 2", "a field of the document must be one of task, .*, not 'repeat'"),
        (BUILDS.replace("builds", "chess"), "task must be one of tactics"),
        (BUILDS + 'game = "tron"', "task must be one of portfolio, prediction, not 'builds'"),
        (BUILDS.replace("builds", "prediction"), "setting.agent is missing"),
        (BUILDS + 'opponents = ["biased", "nobody"]', r"opponents\[1\]: 'nobody' is not a known"),
        (BUILDS + "learners.dog = {}", "learners.dog.kind must be one of uniform"),
        (
            BUILDS + "learners.logistic = {k = 3}",
            "a field of learners.logistic must be one of kind",
        ),
        (BUILDS + "learners.logistic = {ridge = 0}", "learners.logistic: ridge must be above 0"),
        (BUILDS + "learners.CaT = {explore = 1.5}", "learners.CaT.explore must be a whole number"),
        (BUILDS + 'learners.x = {python = "gone.py:X"}', "learners.x.python: .*no such file"),
        (BUILDS + 'learners.x = {command = "own"}', "learners.x.command must be a list"),
        (BUILDS + "schedule.train = -1", "schedule.train must be"),
        (BUILDS + 'setting.agent = "biased"', "setting.agent means nothing"),
        (BUILDS + "setting.table = 4", "setting.table must be a whole number from 1 to 3 or text"),
        (BUILDS + "setting.changes.light.hp = 0", "setting.changes: Light's hp"),
    ],
)
def test_a_damaged_experiment_is_named(tmp_path, text, error):
    with pytest.raises(InputError, match=f"e.toml: .*{error}"):
        experiment(tmp_path, text)


def write(path, key, entries, **more):
    path.write_text(json.dumps({key: 1, "states": {"TWO": entries}, **more}))
    return path


def test_weights_go_by_the_names_of_points_and_options(tmp_path):
    def load(*entries):
        entries = [{"Tactic": name, "weight": weight} for name, weight in entries]
        path = write(tmp_path / "w.json", "jaxrts_weights", entries)
        return learner_files.load_weights(path, BRIEF, 1, 9).tolist()

    assert load(("c", 3), ("b", 2)) == [[0, 0], [2, 3]]
    for entry, error in (
        (("a", 1), ".tactic must be one of this task's"),
        (("b", 10), ".weight must be a number from 1 to 9"),
        (("c", 1), " repeats a tactic"),
    ):
        with pytest.raises(InputError, match=rf"w.json: states.two\[1\]{error}"):
            load(("c", 3), entry)


def test_cases_need_the_tasks_features(tmp_path):
    case = {"description": [4], "tactic": "c", "performance": 0.5, "uses": 2}
    path = write(tmp_path / "c.json", "jaxrts_cases", [case], features=["f"])
    assert learner_files.load_cases(path, BRIEF) == [[], [([4], 1, 0.5, 2)]]
    with pytest.raises(InputError, match="features must be this task's"):
        learner_files.load_cases(path, BRIEF._replace(features=["g"]))
