"""A user's code, named in an agent's text, and its parameters in policy files."""

import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrts import InputError, Logits
from jaxrts.arena.agents import identify, keep_policy
from jaxrts.experiments import describe, load_policy, parse_agent, save_policy
from jaxrts.experiments.harness import load_experiment
from jaxrts.experiments.harness.tasks.tactics import _spellings
from jaxrts.games.microrts import Kind, Weights, biased, network
from jaxrts.games.microrts.gridnet import convnet
from jaxrts.runner.adapter import unadapted
from jaxrts.search import Value, mcts
from jaxrts.store import open_run, parameters

AGENTS = """
import pathlib
import numpy as np
import jaxrts
from jaxrts.search import Value

pathlib.Path("ran").touch()
SCALE = 1

class Rush:
    def __init__(self, Depth=1, *others):
        self.depth, self.others = Depth, others

    def act(self, game, state, player, key):
        return game.default_policy().act(game, state, player, key)

def scaled(params):
    return params * SCALE

def same_for_all(params, state, player):
    return scaled(params)

mine = jaxrts.Logits(same_for_all, np.zeros(65))
value = Value(same_for_all, 0.5)

def make(depth):
    return Rush(1 // depth)

def nothing():
    pass
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("agents.py").write_text(AGENTS)
    yield
    for name in [name for name in sys.modules if name.startswith("own_package")]:
        del sys.modules[name]


def flat(params, state, player):
    return params


class Greedy(NamedTuple):
    greed: float
    kind: Kind
    name: str
    arrays: dict

    def act(self, game, state, player, key):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("text", "depth", "others"),
    [
        ("agents.py:Rush", 1, ()),
        ("./agents.py:Rush(Depth=-2)", -2, ()),
        ("agents.py:Rush(3, 'a:b', [0.5, 'c'], heavy, none)", 3, ("a:b", (0.5, "c"), 5, None)),
        ("my bots (2)/agents.py:Rush(4)", 4, ()),
        ("'my bots (2)/agents.py':Rush(5)", 5, ()),
        ("own_package.agents:make(depth=1)", 1, ()),
    ],
)
def test_a_text_names_a_class_or_function_with_its_arguments(text, depth, others):
    for name in ("my bots (2)", "own_package"):
        Path(name).mkdir()
        Path(name, "agents.py").write_text(AGENTS)
    own = unadapted(parse_agent(text))
    assert (type(own).__name__, own.depth, own.others) == ("Rush", depth, others)


def test_own_agents_nest_and_a_file_runs_once():
    search = parse_agent(
        "MCTS(5, playout=agents.py:Rush(2), tree=agents.py:mine, value=agents.py:value)"
    )
    assert (search.playout.own.depth, search.value.params) == (2, 0.5)
    assert search.tree.function is parse_agent("agents.py:mine").function
    assert describe(parse_agent("agents.py:Rush(1, biased)").own.others[0]) == "biased"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gone.py:Rush", "gone.py: no such file"),
        ("gone.module:Rush", "there is no module gone.module"),
        ("a/b:Rush", "neither a file that ends in .py nor a module"),
        ("agents.py:rush", "agents.py has no rush: it has .*Rush"),
        ("agents.py:SCALE", "neither an agent nor a function that makes one"),
        ("agents.py:nothing", "gave None, which has no act method"),
        ("agents.py:mine(1)", "takes no arguments"),
        ("agents.py:make(deep=1)", r"agents.py:make: .*\(its options are depth\)"),
        ("agents.py:make(depth=1+1)", "plain numbers"),
        ("agents.py:make(print(1))", "'print' is not a known agent"),
        ("agents.py:value", "a Value is no agent"),
        ("saved(agents.py:mine)", "saved takes a path and an agent"),
        ("x:" * 400_000, "not a well-formed call"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_names_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_agent(text)


@pytest.mark.parametrize(
    ("added", "text", "shown"),
    [
        ("", "agents.py:make(0)", "in make\n    return Rush(1 // depth)"),
        ("import gone_module", "agents.py:Rush", "No module named 'gone_module'"),
        ("def broken(:", "agents.py:Rush", "SyntaxError"),
        ("jaxrts.game_keys(-1, 0)", "mcts(playout=agents.py:Rush)", "the seed is -1"),
    ],
)
def test_an_exception_in_a_file_shows_its_own_traceback(command, added, text, shown):
    Path("agents.py").write_text(AGENTS + added)
    status, _, error = command("match", text, "biased")
    assert status == 2 and shown in error and 'agents.py", line' in error
    assert "agent_text.py" not in error


@pytest.mark.parametrize(
    "text", ["agents.py:Rush", "mcts(playout=agents.py:mine)", "saved('x', agents.py:mine)"]
)
def test_a_stored_file_never_runs_code(text):
    Path("p.json").write_text(json.dumps({"jaxrts_policy": 1, "agent": text}))
    parameters.write_archive("p.npz", json.dumps({"jaxrts_policy": 2, "agent": text}), {})
    for name in ("p.json", "p.npz"):
        with pytest.raises(InputError, match="cannot name code"):
            parse_agent(name)
    assert _spellings(text) == {text}
    assert not Path("ran").exists()


def test_an_experiment_file_names_code_in_its_own_folder(monkeypatch):
    text = 'task = "builds"\nopponents = ["agents.py:Rush(2)"]\nlearners.uniform = {}\n'
    (path := Path("e.toml").resolve()).write_text(f"jaxrts_experiment = 1\n{text}")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert load_experiment(path).task.rivals[0].own.depth == 2


def test_a_saved_policy_loads_into_the_code_that_is_named(caplog):
    trained = Logits(parse_agent("agents.py:mine").function, np.arange(65, dtype=np.float32))
    save_policy("p.npz", trained)
    with pytest.raises(InputError, match=r"Logits\(same_for_all\).*saved\(\"p.npz\", agents.py:"):
        parse_agent("p.npz")
    loaded = parse_agent("mcts(playout=saved('p.npz', agents.py:mine))").playout
    assert identify(loaded) == identify(trained) and not caplog.text
    assert load_policy("p.npz", like=Logits(flat, np.zeros(65))).params[64] == 64
    assert "other code or settings" in caplog.text
    with pytest.raises(InputError, match=r"params has shape \(65,\) in the file, and \(3,\)"):
        load_policy("p.npz", like=Logits(flat, np.zeros(3)))
    with pytest.raises(InputError, match=r"only the file has the parameter \.params$"):
        load_policy("p.npz", like=Logits(flat, {"w": np.zeros(65)}))


def test_every_kind_of_leaf_is_kept_alone_and_inside_a_search(caplog):
    def made(n):
        arrays = {"key": jax.random.key(n), "half": jnp.full(2, n / 3, jnp.bfloat16)}
        own = Greedy(n / 7, Kind(n), "greedy", arrays | {"count": np.int8(n), "none": None})
        value = Value(flat, (np.full(2, n), n / 2))
        plain = unadapted(parse_agent(f"agents.py:Rush({n})"))
        return own, value, plain, mcts(playout=own, value=value, discount=n / 10)

    for saved, like in zip(made(5), made(0), strict=True):
        save_policy("p.npz", saved)
        loaded = load_policy("p.npz", like=like)
        assert type(loaded) is type(saved)
        if isinstance(saved, Value):
            saved, like, loaded = (mcts(value=value) for value in (saved, like, loaded))
        assert identify(loaded) == identify(saved) != identify(like)
    assert not caplog.text


@pytest.mark.parametrize("library", ["linen", "nnx", "equinox"])
def test_the_parameters_of_flax_and_equinox_are_kept(library, caplog):
    def made(seed):
        key = jax.random.key(seed)
        if library == "equinox":
            return pytest.importorskip("equinox").nn.MLP(2, 65, 3, 1, key=key)
        flax = pytest.importorskip(f"flax.{library}")
        if library == "nnx":
            return flax.Sequential(flax.Linear(2, 65, rngs=flax.Rngs(seed)), flax.relu)
        return flax.Dense(65).init(key, np.zeros(2))

    saved, like = Logits(flat, made(1)), Logits(flat, made(2))
    save_policy("p.npz", saved)
    assert identify(load_policy("p.npz", like=like)) == identify(saved) != identify(like)
    assert identify(Logits(flat, made(1))) == identify(saved) and not caplog.text


def test_large_networks_load_without_code_and_small_ones_stay_text():
    random = np.random.default_rng(0).normal
    large = network(random(size=(1000, 67)), random(size=(65, 1001)))
    wide = convnet([random(size=(244, 512)), random(size=(513, 78))])
    with pytest.raises(InputError, match=r"save it as p\.npz"):
        save_policy("p.json", large)
    for policy in (mcts(7, playout=large, tree=biased()), wide, biased()):
        save_policy("p.npz", policy)
        jax.tree.map(np.testing.assert_array_equal, parse_agent("p.npz"), policy)
    with open_run("run", "test", {}) as run:
        names = [keep_policy(run, own).name for own in (biased(), large)]
    assert names == ["policy.json", "policy.npz"]


def test_a_subclass_is_not_saved_as_its_base():
    @jax.tree_util.register_dataclass
    class Lazy(Weights):
        pass

    with pytest.raises(InputError, match="no text form"):
        save_policy("p.json", Lazy(biased().values))
    assert identify(Lazy(biased().values)).startswith("biased #")


def npz(**members):
    np.savez(buffer := io.BytesIO(), **members)
    return buffer.getvalue()


HEADER = json.dumps({"jaxrts_policy": 2, "agent": "biased"})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npz(header=HEADER)[:-30], "damaged"),
        (npz(header=HEADER, x=np.array([print], object)), "damaged.*allow_pickle"),
        (npz(header=HEADER, x=np.array("text")), "not an array of numbers"),
        (npz(weights=np.ones(6)), "not a policy file"),
        (npz(header=HEADER.replace("2", "3")), "format 3 is newer"),
        (npz(header=HEADER.replace("biased", "network(array_0)")), "not a known agent"),
    ],
    ids=range(6),
)
def test_bad_archives_are_refused(data, cause):
    Path("p.npz").write_bytes(data)
    with pytest.raises(InputError, match=rf"^p\.npz: .*{cause}"):
        load_policy("p.npz")


def test_the_limit_holds_for_what_an_archive_unpacks_to(monkeypatch):
    monkeypatch.setattr(parameters, "MAX_BYTES", 10_000)
    with zipfile.ZipFile("p.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(20_000))
    with pytest.raises(InputError, match="over the limit of 10,000 bytes"):
        load_policy("p.npz")
    with pytest.raises(InputError, match="larger than 10,000 bytes"):
        save_policy("q.npz", Logits(flat, np.zeros(20_000)))


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        ("SCALE = 1", "SCALE = 2", True),
        ("params * SCALE", "params + SCALE", True),
        ("np.zeros(65)", "np.ones(65)", True),
        ("def scaled", "# A comment.\ndef scaled", False),
        ("Depth=1", "Depth=2", False),
    ],
)
def test_a_folder_refuses_changes_to_what_an_agent_uses(old, new, differs):
    def resumes():
        with open_run("run", "test", {"agents": [identify(parse_agent("agents.py:mine"))]}) as run:
            return run.resumed

    assert not resumes() and resumes()
    Path("agents.py").write_text(AGENTS.replace(old, new))
    if differs:
        with pytest.raises(InputError, match="other code or parameters"):
            resumes()
    else:
        assert resumes()


def test_a_folder_that_knew_a_name_alone_resumes_and_keeps_to_that_code():
    def resume(agent):
        with open_run("run", "test", {"agent": agent}):
            pass

    resume("mine")
    resume(f"mine #{'a' * 16}")
    with pytest.raises(InputError, match="other code or parameters"):
        resume(f"mine #{'b' * 16}")


@pytest.mark.slow
def test_an_identity_is_the_same_in_another_process():
    code = "from jaxrts.arena.agents import *; print(identify(parse_agent('agents.py:Rush')))"
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == identify(parse_agent("agents.py:Rush"))
