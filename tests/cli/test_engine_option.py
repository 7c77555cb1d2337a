"""`--engine` reaches the games of every command, and run folders keep their engine.

No game is played: each command is stopped where it would begin, and says on which engine.
"""

import importlib
import json
import sys
from operator import attrgetter
from pathlib import Path

import cloudpickle
import pytest

from jaxrts import InputError
from jaxrts.arena.starts import Starts
from jaxrts.compute import cluster
from jaxrts.experiments import Arena, GameArena
from jaxrts.experiments.policy_search.decision_cost import CostProbe
from jaxrts.games.microrts import MicroRTS, engines, parse_map, replay
from jaxrts.games.tron import Tron
from jaxrts.interop import Server
from tests.games.microrts.formats.samples import entry_xml, trace_xml

SEARCH = "mcts(iterations=2)"
EXPERIMENT = """
jaxrts_experiment = 1
task = "portfolio"
opponents = ["random"]
setting = {{maps = ["basesWorkers8x8A"], shift = 0, agents = ["{agent}"]}}
source = {{train = 1}}
learners.uniform = {{}}
"""
WITH_AGENT = [
    "match {agent} random --out run",
    "match {agent} random --record run",
    "tournament {agent} random --out run",
    "sweep --sample 2 --against {agent} --out run",
    "exploit {agent} --grid 0,1 --out run",
    "evolve --against {agent} --shift 0 --out run",
    "tactics --against {agent} --against random --shift 0 --out run",
    "builds compare --against {agent} --shift 0 --out run",
    "combat extract --agents {agent} random --games 2 --out run",
    "run {agent}.toml --out run",
    "versus {agent} Passive --out run",
]
SEARCHING = [
    *(line.format(agent=SEARCH) for line in WITH_AGENT),
    "sweep --sample 2 --role playout --out run",
    "optimize --objective tree --rounds 2 --out run",
    "balance --out run",
    "study --out run",
    "bench report --out run",
]
PLAIN = [*(line.format(agent="biased") for line in WITH_AGENT), "optimize --rounds 2 --out run"]
WITHOUT_FOLDER = [
    "replay biased random",
    "serve biased",
    "verify trace.xml",
    "combat evaluate",
    "bench playouts",
    "bench games",
    "bench search",
]


class Began(BaseException):
    """Holds the engine on which the games were about to be played."""


def stop(*args, engine=None, **_):
    games = (getattr(own, "game", own) for own in args)
    game = next((own for own in games if isinstance(own, MicroRTS | Tron)), None)
    raise Began((game or MicroRTS(engine=engine)).engine_in_use)


@pytest.fixture
def engine_of(command, monkeypatch):
    """Gives the engine on which a command line begins to play, or its error."""
    for agent in (SEARCH, "biased"):
        Path(f"{agent}.toml").write_text(EXPERIMENT.format(agent=agent))
    Path("trace.xml").write_text(trace_xml(entry_xml(0)))
    monkeypatch.setattr(engines, "kernel_obstacle", lambda: None)
    for owner, name in (Arena, "play"), (Starts, "play"), (Starts, "pick"), (Server, "__init__"):
        monkeypatch.setattr(owner, name, stop)
    monkeypatch.setattr(CostProbe, "__init__", stop)
    for path in (
        "arena.recordings._traces",
        "experiments.balancing.training_set._build",
        "experiments.combats.extraction._starts",
        "experiments.benchmarks.bench._check",
    ):
        module, _, name = f"jaxrts.{path}".rpartition(".")
        monkeypatch.setattr(importlib.import_module(module), name, stop)
    monkeypatch.setattr(replay, "replay", lambda _, engine, names: stop(engine=engine))
    monkeypatch.setattr("jaxrts.cli.study.estimate_seconds", lambda *_, engine: 0)

    def run(line, engine="auto"):
        try:
            status, _, err = command(*line.split(), "--engine", engine)
        except Began as began:
            return began.args[0]
        assert status == 2
        return err

    return run


def recorded(folder="run"):
    return json.loads(Path(folder, "run.json").read_text())["engine"]


def make_older():
    """Takes the engine out of every `run.json`, which is how the first release wrote them."""
    for path in Path("run").rglob("run.json"):
        manifest = json.loads(path.read_text())
        del manifest["engine"]
        path.write_text(json.dumps(manifest))


@pytest.mark.parametrize("line", WITHOUT_FOLDER)
def test_the_option_reaches_the_games(engine_of, line):
    assert [engine_of(line, name) for name in ("auto", "ARRAYS")] == ["kernel", "arrays"]


@pytest.mark.parametrize("line", SEARCHING)
@pytest.mark.slow
def test_a_search_resumes_only_on_its_engine(engine_of, line):
    assert engine_of(line) == recorded() == "kernel"
    assert "run was made with the engine kernel" in engine_of(line, "arrays")
    make_older()
    assert "run was made with the engine arrays" in engine_of(line, "kernel")
    assert engine_of(line) == engine_of(line, "arrays") == recorded() == "arrays"


@pytest.mark.parametrize("line", PLAIN)
@pytest.mark.slow
def test_other_work_resumes_on_either(engine_of, line):
    assert engine_of(line, "arrays") == recorded() == "arrays"
    assert engine_of(line) == recorded() == "kernel"


def test_a_recorded_engine_that_cannot_run_is_refused(engine_of, monkeypatch):
    engine_of(SEARCHING[0])
    monkeypatch.setattr(engines, "kernel_obstacle", lambda: "numba is not installed")
    assert "but the kernel cannot run here: numba is not installed" in engine_of(SEARCHING[0])
    assert recorded() == "kernel"


def test_a_damaged_engine_is_refused(engine_of):
    engine_of(PLAIN[0])
    manifest = Path("run/run.json")
    manifest.write_text(manifest.read_text().replace('"kernel"', "[]"))
    assert "no valid 'engine'" in engine_of(PLAIN[0])


def test_a_folder_s_name_does_not_depend_on_the_engine(engine_of):
    for name in "arrays", "kernel":
        assert engine_of("sweep --sample 2", name) == name
    assert len(list(Path("runs").iterdir())) == 1


def test_traces_are_recorded_on_the_engine_of_their_match(engine_of):
    line = SEARCHING[0]
    engine_of(line, "arrays")
    assert engine_of(f"{line} --record traces") == recorded("traces") == "arrays"
    engine_of(f"match {SEARCH} random --record others")
    assert "others was made with the engine kernel" in engine_of(f"{line} --record others")


def test_a_shared_training_set_keeps_its_own_engine(engine_of):
    engine_of("balance --training set --out first", "arrays")
    assert engine_of("balance --training set --out run") == recorded("set") == "arrays"
    assert recorded() == "kernel"


def test_tron_takes_either_engine(engine_of, monkeypatch):
    monkeypatch.setattr(GameArena, "play", stop)
    Path("tron.toml").write_text(
        'jaxrts_experiment = 1\ngame = "tron"\ntask = "portfolio"\nlearners.uniform = {}\n'
        'setting.agents = ["random"]'
    )
    for line in "match random random --game tron", "run tron.toml":
        assert [engine_of(line, name) for name in ("kernel", "arrays")] == ["kernel", "arrays"]


def test_walling_out_keeps_the_engine():
    arena = Arena([parse_map("W0 W1"), parse_map("W0 . W1")], engine="arrays")
    assert arena.one_size().game.engine == "arrays"


def test_a_cluster_s_workers_use_the_client_s_engine(monkeypatch):
    def task(obstacle):
        monkeypatch.setattr(engines, "kernel_obstacle", lambda: obstacle)
        return cloudpickle.dumps(cluster._Task.of(attrgetter("engine_in_use"), (MicroRTS(),), {}))

    monkeypatch.setattr(cluster.backend, "use_compile_cache", lambda: None)
    from_arrays, from_kernel = task("no CPU"), task(None)
    assert cluster._run(from_arrays) == "arrays"
    monkeypatch.setattr(engines, "kernel_obstacle", lambda: "no CPU")
    with pytest.raises(InputError, match=r"cannot use this process's engine.*no CPU"):
        cluster._run(from_kernel)


def test_doctor_says_why_an_engine_is_not_usable(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    assert json.loads(command("doctor", "--json")[1])["engines"] == {
        "kernel": {"usable": False, "reason": "numba is not installed"},
        "arrays": {"usable": True, "reason": None},
    }
    assert "not usable: numba is not installed" in command("doctor")[1]
