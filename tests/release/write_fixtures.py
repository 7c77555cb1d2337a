"""Writes `fixtures`, which is what the release gave. Only the release may run it.

Copy this folder into a checkout of commit a5ba5ff, install that, and run there:

    python -m tests.release.write_fixtures

Then copy the folder back. Pictures are left out of the run folders, as they are large and every run
draws them again.
"""

import contextlib
import importlib
import io
import json
import os
import pkgutil
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np

import jaxrts
from jaxrts import experiments
from jaxrts.cli import main
from jaxrts.experiments.store import Run
from jaxrts.games import microrts
from jaxrts.games.microrts import plans
from tests.release import cases, surface

KILLS = {
    "match": ("checkpoints/counts", 1),
    "sweep": ("chunks/results", 1),
    "optimize": ("checkpoints/bandits", 2),
    "exploit": ("checkpoints/games-from", 1),
    "evolve": ("checkpoints/search", 1),
    "harness": ("chunks/rounds", 3),
    "tournament": ("checkpoints/games", 3),
    "own": ("checkpoints/state", 2),
}
"""Each run is killed once it has written such a file so many times."""

MAP = """\
banks 6 7
20 .  .    .  .  .    .  .
.  B0 W0+1 .  .  .    .  .
.  W0 .    L0 #  .    .  .
.  .  R0   .  .  .    .  .
.  .  .    .  .  H1:3 .  .
.  .  .    #  R1 .    W1 .
.  .  .    .  .  W1@1 B1 .
.  .  .    .  .  .    .  15
"""
ROOM = (
    """\
banks 1 1
.  R0 B0:1 5  # . . .
W0 .  .    W1 # . . .
5  B1:1 R1 .  # . . .
#  #  #    #  # . . .
"""
    + ". . . . . . . .\n" * 4
)
"""So cramped that short games end in many ways."""
_EXPERIMENT = """\
jaxrts_experiment = 1
task = "tactics"
opponents = ["worker_rush"]
repeats = 2
seed = 6

[schedule]
train = 4
test_every = 2
test = 2

[setting]
maps = ["map.txt"]
plans = ["plan.json", "rush.json"]
shift = 0
max_cycles = 300

[learners.cat]
{}
[learners.dynamic_scripting]
{}"""
TYPED = {
    "experiment.toml": _EXPERIMENT.format("", ""),
    "learned.toml": _EXPERIMENT.format('load = "cases.json"\n', 'load = "rule-weights.json"\n'),
    "study.toml": 'jaxrts_study = 1\nmaps = ["basesWorkers8x8A"]\niterations = 2\nseed = 3\n',
    "allowed.csv": "Pool,Nine,Muta\nPool,Twelve,Muta\nHatch,Twelve,Hydra\n",
}
"""The formats that people write and the release only reads."""
AGENTS = {
    "weights.json": "weights(0.5,0,2,1,0.25,5)",
    "scripted.json": "scripted(army=heavy)",
    "mcts.json": "mcts(iterations=50, playout=weights(1,0,2,1,0,5), tree=biased, epsilon_0=0.2)",
    "monte_carlo.json": "monte_carlo(rounds=3, playout_cycles=50)",
}
PLANS = {
    "plan.json": {
        "base1": "workers(2) force(worker,1,defend) build(barracks,light)",
        "base1-light1": "workers(1) force(light,2,attack)",
    },
    "rush.json": {"base1": "workers(1) force(worker,2,attack)"},
}


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(words) == 0
    return printed.getvalue()


def write_lines(path, entries):
    """A JSON object with a line for each entry."""
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
    Path(path).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def write_names():
    found = [own.name for own in pkgutil.walk_packages(jaxrts.__path__, "jaxrts.")]
    found = ["jaxrts", *(name for name in found if name != "jaxrts.__main__")]
    public = [name for name in found if hasattr(importlib.import_module(name), "__all__")]
    write_lines("names.json", surface.names(public))
    write_lines("commands.json", surface.commands())


def write_files():
    with contextlib.chdir("files"):
        for name, text in TYPED.items():
            Path(name).write_text(text, encoding="utf-8")
        for name in ("map.txt", "map.xml"):
            microrts.save_map(name, microrts.parse_map(MAP))
        microrts.save_map("room.txt", microrts.parse_map(ROOM))
        for name, text in AGENTS.items():
            experiments.save_policy(name, experiments.parse_agent(text))
        hidden = microrts.new_network(jax.random.key(1), 1).hidden
        output = np.arange(130).reshape(65, 2) / 64 - 1
        experiments.save_policy("network.json", microrts.network(hidden, output))
        for name, tactics in PLANS.items():
            plans.save_plan(name, plans.parse_plan(tactics))
        Path("tron.txt").write_text(command("tron", "map", "--width=8", "--height=8"), "utf-8")
        for line in (
            "replay biased random --map map.txt --max-cycles 60 --save trace.zip",
            "replay random random --game tron --map tron.txt --save tron-replay.json",
            "builds record learning.txt Pool,Nine,Muta --lost",
            "builds record learning.txt Pool,Twelve,Muta --won",
            "builds record learning.txt Hatch,Twelve,Hydra --lost",
        ):
            command(*shlex.split(line))


def run_until_killed(name):
    """Runs in a process of its own. It saves early and often, so the kill comes at a set point."""
    experiments.Arena.chunk_size = lambda arena: 128
    for module in ("journal", "optimize"):
        own = importlib.import_module(f"jaxrts.experiments.{module}")
        (pause,) = (key for key in vars(own) if key.startswith("_SECONDS_BETWEEN"))
        setattr(own, pause, -1)
    (prefix, times), write, written = KILLS[name], Run._write_arrays, []

    def write_and_count(run, file, *rest):
        write(run, file, *rest)
        written.append(file.startswith(prefix))
        if sum(written) == times:
            os.kill(os.getpid(), signal.SIGKILL)

    Run._write_arrays = write_and_count
    cases.own_loop("out") if name == "own" else main(cases.arguments(name))


def write_runs():
    printed = {}
    for name in cases.RUNS:
        printed[name] = json.loads(command(*cases.arguments(name)))
        shutil.move("out", f"finished/{name}")
    printed["own"] = cases.own_loop("finished/own")
    root = {"PYTHONPATH": str(Path(__file__).parents[2])}
    for name in KILLS:
        ended = subprocess.run([sys.executable, "-m", __spec__.name, name], env=os.environ | root)
        assert ended.returncode == -signal.SIGKILL, f"{name} ended before its kill"
        shutil.move("out", f"interrupted/{name}")
    for picture in list(Path().rglob("*.png")):
        picture.unlink()
    return printed


def write_all():
    shutil.rmtree(cases.FIXTURES, ignore_errors=True)
    for folder in ("files", "finished", "interrupted", "results"):
        (cases.FIXTURES / folder).mkdir(parents=True)
    os.chdir(cases.FIXTURES)
    write_names()
    write_files()
    write_lines("results/runs.json", write_runs())
    shutil.move("combats.json", "files/combats.json")
    command("combat", "fit", "files/combats.json", "--save", "files/combat-model.json")
    learners = Path("finished/harness/learners")
    for folder, name in (("0-cat", "cases.json"), ("1-dynamic_scripting", "rule-weights.json")):
        shutil.copy(min((learners / folder).iterdir()), f"files/{name}")
    held = {name: read(f"files/{name}") for name, read in cases.READERS.items()}
    write_lines("results/files.json", held)
    printed = {n: command(*shlex.split(line), "--json") for n, line in cases.COMMANDS.items()}
    write_lines("results/commands.json", {n: json.loads(text) for n, text in printed.items()})
    for seeded in (cases.states, cases.matches, cases.decisions):
        write_lines(f"results/{seeded.__name__}.json", seeded())


if __name__ == "__main__":
    run_until_killed(sys.argv[1]) if sys.argv[1:] else write_all()
