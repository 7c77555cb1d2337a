"""Compares the GridNet environment with MicroRTS-Py's own, from gym-microrts 0.6.0 or a checkout.

    python scripts/compare_gridnet.py check
    python scripts/compare_gridnet.py check --checkout MicroRTS-Py
    python scripts/compare_gridnet.py speed

`check` steps both with the same actions, and exits 1 at the first difference. Run `speed` on a
quiet machine. `--engine` chooses ours. Both need a Java runtime and the `test` extra. A checkout
is of the main branch, with its `microrts.jar` built.
"""

import argparse
import dataclasses
import functools
import json
import sys
import time
from typing import Any

import gymnasium
import jax
import jpype
import numpy as np

import jaxrts
from jaxrts.compute.engines import ENGINES
from jaxrts.experiments import Arena
from jaxrts.games.microrts import Kind, Order, Verb, encode_orders
from jaxrts.games.microrts.gridnet import SIZES
from jaxrts.interop import distribution, gridnet, microrts_ai
from jaxrts.interop.vec_env import MicroRTSGridModeVecEnv

WEIGHTS = np.array([10, 1, 1, 0.2, 1, 4])
MAPS = [
    f"maps/8x8/{name}.xml"
    for name in ("FourBasesWorkers8x8", "basesWorkersBarracks8x8", "melee8x8Mixed6")
] + ["maps/8x8/basesWorkers8x8Obstacle.xml"]
RELEASED, MAIN = ["plain", "fog"], ["terrain", "terrain_fog_both"]
OWNER = slice(10, 13)
MINERALS = 14


def java_package(checkout: str | None = None) -> Any:
    """MicroRTS-Py itself, with Gymnasium in the place of the Gym that it was written for."""
    sys.modules["gym"] = gymnasium
    sys.path.append(checkout or str(distribution.engine().parents[1]))
    import gym_microrts.envs.vec_env
    import gym_microrts.microrts_ai

    return gym_microrts


def sample(mask: np.ndarray, dice: np.random.Generator, wild: Any = 0.0) -> np.ndarray:
    """Uniform legal choices, but with the chance `wild` a cell's choices ignore the mask."""
    actions, idle = np.zeros((*mask.shape[:-1], len(SIZES)), np.int32), mask[..., 0] > 0
    obeys = (dice.random(idle.shape) >= wild)[idle]
    score = dice.random((idle.sum(), mask.shape[-1])) + mask[idle] * obeys[:, None]
    parts = np.split(score, np.cumsum(SIZES)[:-1], axis=-1)
    actions[idle] = np.stack([part.argmax(axis=-1) for part in parts], axis=-1)
    return actions


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Recorded(jaxrts.Policy):
    """Gives the orders that a Java bot gave."""

    orders: jaxrts.Orders

    def act(self, game: Any, state: Any, player: Any, key: Any) -> jaxrts.Orders:
        return self.orders


def bot_orders(client: Any) -> list[Order]:
    field = client.getClass().getDeclaredField("pa2")
    field.setAccessible(True)
    orders = []
    for pair in field.get(client).getActions():
        unit, action = pair.m_a, pair.m_b
        product = Kind(action.getUnitType().ID if action.getUnitType() else 0)
        target = action.getLocationX(), action.getLocationY()
        verb, direction = Verb(action.getType()), action.getDirection()
        orders.append(Order(unit.getX(), unit.getY(), verb, direction, product, target))
    return orders


def corrected(java: Any, seen: np.ndarray) -> np.ndarray:
    """Java's observations without the faults that docs/gridnet.md describes."""
    clients = java.vec_client
    views = [(c.gs, player) for c in clients.selfPlayClients for player in (0, 1)]
    views += [(c.gs, 0) for c in clients.clients]
    fogged = jpype.JClass("rts.PartiallyObservableGameState")
    if hasattr(fogged, "getVectorObservation"):  # The main branch.
        if not java.partial_obs:
            return seen
        raw = np.array([fogged(state, own).getVectorObservation(own) for state, own in views])
        seen = np.array(list(map(java._encode_obs, raw)))
        seen[..., -2:] = np.moveaxis(raw[:, -2:], 1, -1)
        return seen
    if java.partial_obs:
        fresh = (fogged(state, player).getMatrixObservation(player) for state, player in views)
        seen = np.array([java._encode_obs(np.array(planes)) for planes in fresh])
    for row, (_, player) in enumerate(views):
        if player == 1:
            seen[row, ..., OWNER][seen[row, ..., MINERALS] == 1] = 1, 0, 0
    return seen


def check(
    layout: str, steps: int, max_steps: int, engine: str, checkout: str | None
) -> dict[str, Any]:
    """Each map in self-play and against a bot, with legal actions and with some illegal ones."""
    package, maps = java_package(checkout), np.tile(np.arange(len(MAPS)), 2)
    games, bots = len(maps), package.microrts_ai
    java = package.envs.vec_env.MicroRTSGridModeVecEnv(
        2 * games,
        games,
        partial_obs="fog" in layout,
        max_steps=max_steps,
        ai2s=[bots.randomBiasedAI, bots.lightRushAI] * (games // 2),
        map_paths=[MAPS[index] for index in (*np.repeat(maps, 2), *maps)],
        reward_weight=WEIGHTS,
        **({"autobuild": False} if checkout else {}),
    )
    wild = np.repeat([0, 0.2], len(MAPS))
    wild = np.concatenate([np.repeat(wild, 2), wild])[:, None]
    paths = [distribution.engine() / path for path in MAPS]
    arena = Arena(paths, max_cycles=max_steps, engine=engine)
    both, alone = gridnet(arena, layout=layout), gridnet(arena, "biased", layout=layout)
    keys, dice = jaxrts.game_keys(0, np.arange(games)), np.random.default_rng(0)
    states, ours = zip(both.reset(keys, maps=maps), alone.reset(keys, maps=maps), strict=True)
    theirs: dict[str, Any] = {"observation": corrected(java, java.reset())}
    paid, endings = np.zeros(6), 0
    for number in range(steps + 1):
        theirs["mask"] = java.get_action_mask()
        step = jax.tree.map(
            lambda a, b: np.concatenate([a.reshape(-1, *a.shape[2:]), b]), *jax.device_get(ours)
        )
        mine = {**step._asdict(), "raw_rewards": step.info.raw_rewards}
        for name, value in theirs.items():
            if len(where := np.argwhere(np.abs(mine[name] - np.float32(value)) > 1e-5)):
                sys.exit(f"{layout}: after {number} steps, {name} differs at {where[0]}")
        paid, endings = paid + abs(step.info.raw_rewards).sum(axis=0), endings + step.done.sum()
        actions = sample(theirs["mask"], dice, wild)
        seen, reward, done, infos = java.step(actions)
        theirs = {"observation": corrected(java, seen), "reward": reward, "done": done}
        theirs["raw_rewards"] = np.array([info["raw_rewards"] for info in infos])
        boards = jax.device_get(states[1].games)
        lists = [
            encode_orders(arena.game, jaxrts.take(boards, game), bot_orders(client))[0]
            for game, client in enumerate(java.vec_client.clients)
        ]
        opponent = Recorded(jax.tree.map(lambda *own: np.stack(own, -1), *lists))
        states, ours = zip(
            both.step(states[0], actions[: 2 * games].reshape(games, 2, -1, len(SIZES))),
            dataclasses.replace(alone, opponent=opponent).step(states[1], actions[2 * games :]),
            strict=True,
        )
    counts = {"steps": 3 * games * steps, "endings": int(endings), "rewards": paid.tolist()}
    return {"layout": layout, **counts}


def rate(env: Any, seconds: float) -> float:
    """Steps a second, counting `get_action_mask` and `step` but not the choice of actions."""
    dice, spent, steps = np.random.default_rng(0), -seconds, 0
    env.reset()
    env.step(sample(env.get_action_mask(), dice))
    while spent < seconds:  # The first half warms up.
        began = time.perf_counter()
        mask = env.get_action_mask()
        paused = time.perf_counter()
        actions = sample(mask, dice)
        resumed = time.perf_counter()
        env.step(actions)
        spent += paused - began + time.perf_counter() - resumed
        steps += env.num_envs * (spent > 0)
    return steps / spent


def speed(seconds: float, engine: str) -> None:
    package = java_package()
    print("| map | environments | ours | Java's | ratio |\n|---|---|---|---|---|")
    for path, selfplay, bots in (
        ("maps/16x16/basesWorkers16x16.xml", 24, 0),
        ("maps/16x16/basesWorkers16x16.xml", 0, 24),
        ("maps/16x16/basesWorkers16x16.xml", 256, 0),
        ("maps/8x8/basesWorkers8x8A.xml", 256, 0),
    ):
        ours, java = (
            rate(make(selfplay, bots, ai2s=[ais.workerRushAI] * bots, map_paths=[path]), seconds)
            for make, ais in (
                (functools.partial(MicroRTSGridModeVecEnv, engine=engine), microrts_ai),
                (package.envs.vec_env.MicroRTSGridModeVecEnv, package.microrts_ai),
            )
        )
        kind = f"{selfplay} in self-play" if selfplay else f"{bots} against WorkerRush"
        name = path.split("/")[-1].removesuffix(".xml")
        print(f"| {name} | {kind} | {ours:,.0f} | {java:,.0f} | {ours / java:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=["check", "speed"])
    parser.add_argument("--layout", action="append", choices=[*RELEASED, *MAIN])
    parser.add_argument("--checkout")
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--max-steps", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--engine", choices=ENGINES, default="auto")
    args = parser.parse_args()
    jaxrts.use_compile_cache()
    if args.task == "speed":
        speed(args.seconds, args.engine)
    layouts = MAIN if args.checkout else RELEASED
    if not set(args.layout or ()) <= set(layouts):
        parser.error(f"this version of MicroRTS-Py has the layouts {' and '.join(layouts)}")
    for name in (args.layout or layouts) if args.task == "check" else ():
        result = check(name, args.steps, args.max_steps, args.engine, args.checkout)
        print(json.dumps(result), flush=True)
