"""What the release was asked, which the tests ask again. Paths start from the fixtures' folder.

Every board is 8x8, so that few programs compile.
"""

import dataclasses
import hashlib
import shlex
from pathlib import Path

import jax
import numpy as np

import jaxrts
from jaxrts import combat, experiments, store
from jaxrts.experiments import builds, study
from jaxrts.games import microrts, tron
from jaxrts.games.microrts.policies import plans
from jaxrts.search import mcts, monte_carlo

FIXTURES = Path(__file__).parent / "fixtures"
_MAP = "--map files/room.txt --max-cycles 200"
_STARTS = "--map files/map.txt --max-cycles 300 --shift 0 --against worker_rush"

RUNS = {
    "match": f"match 'weights(0,0,1,1,0,1)' biased {_MAP} --games 256 --seed 1",
    "sweep": f"sweep --sample 6 {_MAP} --games 40 --seed 2",
    "optimize": f"optimize {_MAP} --rounds 24 --games 8 --parallel 8 --runs 2 --seed 3",
    "exploit": f"exploit biased {_MAP} "
    "--grid 1 --grid move=0,1 --grid attack=1,5 --budget 128 --games 128 --seed 4",
    "evolve": f"evolve {_STARTS} --population 4 --candidates 8 --goal 1 --games 4 --fresh-games 16",
    "harness": "run files/experiment.toml",
    "combats": "combat extract --games 12 --save combats.json",
    "tron": "match random 'steering(0,1,-9,0)' --game tron --map files/tron.txt --games 40",
    "tournament": f"tournament biased 'weights(0,0,1,1,0,1)' 'mcts(iterations=8)' {_MAP} --games 4",
    "balance": f"balance {_MAP} --states 40 --iterations 8 --playouts 4096 --cycles 20",
}
"""The command that made each run folder, less `--out`."""


def arguments(name):
    return [*shlex.split(RUNS[name]), "--out", "out", "--json"]


def own_loop(folder):
    """Three steps of a user's loop, which keeps each kind of leaf in a checkpoint."""
    with store.open_run(folder, "own", {"steps": 3}) as run:
        state = {"step": 0, "key": jax.random.key(5), "sums": np.zeros(2, np.int64)}
        state = run.load("state", state) or state
        first = state["step"]
        for step in range(first, 3):
            key = jax.random.fold_in(state["key"], step)
            sums = state["sums"] + np.asarray(jax.random.key_data(key))
            run.save("state", state := {"step": step + 1, "key": key, "sums": sums})
    return {"first_step": first, "sums": state["sums"].tolist()}


def _digest(*arrays):
    """It depends on the values and shapes, and not on the integer types."""
    return hashlib.sha256(repr([np.asarray(a).tolist() for a in arrays]).encode()).hexdigest()[:16]


def _state(state):
    fields = "kind", "owner", "wall", "hp", "load", "age", "order", "wait", "bank", "time"
    return {field: _digest(getattr(state, field)) for field in fields}


def _policy(path):
    policy = experiments.load_policy(path)
    return [np.asarray(leaf).tolist() for leaf in jax.tree.leaves(policy)]


def _map(path):
    return microrts.format_map(microrts.load_map(path)).splitlines()


def _trace(path):
    entries = microrts.load_trace(path).entries
    orders = [[e.time, o.x, o.y, o.verb, o.direction] for e in entries for o in e.orders]
    last = microrts.format_map(entries[-1].position).splitlines()
    return {"entries": len(entries), "orders": _digest(orders), "last": last}


def _tron_replay(path):
    replay = tron.load_replay(path)
    return {"map": tron.format_map(replay.board).splitlines(), "moves": replay.moves}


def _combat_model(path):
    fitted = combat.load_fitted(path)
    return {
        name: [np.asarray(leaf, float).sum() for leaf in jax.tree.leaves(parameters)]
        for name, parameters in fitted.parameters.items()
    }


def _study(path):
    return dataclasses.asdict(study.load_plan(path, study.PRESETS["quick"]))


def _agent(path):
    return experiments.describe(experiments.load_policy(path))


def _learning(path):
    learning = builds.load_learning(path)
    allowed = builds.load_allowed("files/allowed.csv")
    return {"total": learning.total, "choice": builds.choose(learning, allowed)}


READERS = {
    "map.txt": _map,
    "map.xml": _map,
    "trace.zip": _trace,
    "weights.json": _agent,
    "scripted.json": _agent,
    "mcts.json": _agent,
    "monte_carlo.json": _agent,
    "network.json": _policy,
    "plan.json": lambda path: _digest(*jax.tree.leaves(plans.load_plan(path))),
    "study.toml": _study,
    "learning.txt": _learning,
    "combat-model.json": _combat_model,
    "tron-replay.json": _tron_replay,
}
"""For files in `files`, a function that says what one holds."""

COMMANDS = {
    "learned": "run files/learned.toml",
    "predict": "combat predict '3 Light, 1 Worker' '2 Heavy' --model files/combat-model.json",
}
"""Commands that read the other files."""


def states():
    """Digests of 128 games' states, after playouts and after turns."""
    keys, found = jaxrts.game_keys(7, range(128)), {}
    policies = {
        "biased": microrts.biased(),
        "eager": microrts.weights(0, 0, 1, 1, 0, 1),
        "builder": microrts.weights(1, 2, 5, 5, 4, 3),
    }
    maps = "basesWorkers8x8A", "FourBasesWorkers8x8", "files/map.txt"
    for version, conflict in ((1, 1), (3, 2)):
        game = microrts.MicroRTS(microrts.unit_table(version, conflict))
        for place, (name, policy) in zip(maps, policies.items(), strict=True):
            end = game.playout(game.start(place, batch=128), policy, keys, cycles=300)
            found[f"playout of {name}, table {version}, {place}"] = _state(end)
    game = microrts.MicroRTS(microrts.unit_table(2, 3))
    state = game.start("files/map.txt", batch=128)
    for _ in range(60):
        state = game.turn(state, microrts.random(), microrts.biased(), keys)
    return found | {"turns of random and biased, table 2, files/map.txt": _state(state)}


def matches():
    arena = experiments.Arena(["basesWorkers8x8A", "files/map.txt"], max_cycles=600)
    pairs = (
        ("weights(0,0,1,1,0,1)", "files/weights.json"),
        ("worker_rush", "light_rush"),
        ("heavy_defense", "ranged_rush"),
        ("files/scripted.json", "worker_defense"),
        ("files/plan.json", "biased"),
    )
    return {
        f"{first} against {second}": experiments.match(first, second, arena, 40, seed=8).to_json()
        for first, second in pairs
    }


def decisions(**options):
    """What both searches choose at the start of the map. `options` go to both."""
    game, key = microrts.MicroRTS(engine="arrays"), jaxrts.game_keys(9, [0])[0]
    state = game.start("files/map.txt")
    tree = mcts(iterations=8, **options).search(game, state, 0, key)
    flat = monte_carlo(rounds=2, **options).act(game, state, 0, key)

    def listed(orders):
        return [[cell, code] for cell, code in enumerate(orders.order.tolist()) if code >= 0]

    return {
        "mcts": {
            "orders": listed(tree.orders),
            "value": float(tree.value),
            "visits": [n for n in tree.children.visits.tolist() if n],
        },
        "monte_carlo": {"orders": listed(flat)},
    }
