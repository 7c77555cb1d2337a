"""Trains a GridNet agent against RandomBiased by PPO, with each update one compiled program.

    python scripts/examples/ppo.py runs/ppo
    jaxrts match runs/ppo/policy.json biased --map runs/ppo/map.txt

The same command resumes after a kill.
"""

import argparse
from typing import Any

import jax
import jax.numpy as jnp
import optax
from tqdm import trange

import jaxrts
from jaxrts.experiments import Arena, match, save_policy
from jaxrts.games.microrts import load_map, parse_map, save_map
from jaxrts.games.microrts.gridnet import convnet, convolve, log_probability, sample_actions
from jaxrts.interop import GridNet, gridnet
from jaxrts.store import open_run

SMALL = """
    20 .  .  .  .
    W0 B0 .  .  .
    .  .  .  .  .
    .  .  .  B1 W1
    .  .  .  .  20
"""
GAMES, STEPS, EPOCHS, MINIBATCHES, CHANNELS = 64, 32, 2, 4, 16
DISCOUNT, TRACE, CLIP, ENTROPY = 0.99, 0.9, 0.2, 0.005
OPTIMISER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(3e-3))


def new_params(key: jax.Array) -> dict[str, jax.Array]:
    shapes = {"trunk": (9 * 27 + 1, CHANNELS), "actor": (CHANNELS + 1, 78)}
    shapes["critic"] = (CHANNELS + 1, 1)
    keys, scales = jax.random.split(key, 3), (0.2, 0.01, 0.01)
    return {
        n: s * jax.random.normal(k, shapes[n]) for n, k, s in zip(shapes, keys, scales, strict=True)
    }


def network(params: dict[str, jax.Array], seen: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The logits, and a value that is a sum over the cells."""
    heads = jnp.concatenate([params["actor"], params["critic"]], axis=1)
    outputs = convolve([params["trunk"], heads], seen)
    return outputs[..., :-1], outputs[..., -1].sum(axis=1)


def loss(params: dict[str, jax.Array], batch: tuple[jax.Array, ...]) -> jax.Array:
    seen, mask, actions, old, advantage, target = batch
    logits, value = network(params, seen)
    new, entropy = log_probability(logits, mask, actions)
    ratio, advantage = jnp.exp(new - old), jax.nn.standardize(advantage)
    gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
    return (0.25 * (value - target) ** 2 - gain - ENTROPY * entropy).mean()


@jaxrts.jit
def update(env: GridNet, learner: Any, playing: Any, key: jax.Array) -> tuple[Any, Any]:
    def act(playing: Any, key: jax.Array) -> tuple[Any, Any]:
        state, now = playing
        logits, value = network(learner[0], now.observation)
        actions = sample_actions(logits, now.mask, jax.random.split(key, GAMES))
        state, then = env.step(state, actions)
        old, _ = log_probability(logits, now.mask, actions)
        taken = now.observation, now.mask, actions, old
        return (state, then), (taken, value, then.reward / 10, then.done)

    def look_back(later: Any, step: Any) -> tuple[Any, jax.Array]:
        (advantage, next_value), (value, reward, done) = later, step
        advantage = reward - value + ~done * DISCOUNT * (next_value + TRACE * advantage)
        return (advantage, value), advantage

    def learn(learner: Any, rows: jax.Array) -> tuple[Any, None]:
        params, moments = learner
        gradient = jax.grad(loss)(params, tuple(field[rows] for field in data))
        change, moments = OPTIMISER.update(gradient, moments)
        return (optax.apply_updates(params, change), moments), None

    acting, shuffling = jax.random.split(key)
    playing, (taken, *steps) = jax.lax.scan(act, playing, jax.random.split(acting, STEPS))
    last = jnp.zeros(GAMES), network(learner[0], playing[1].observation)[1]
    _, advantage = jax.lax.scan(look_back, last, steps, reverse=True)
    data = [f.reshape(-1, *f.shape[2:]) for f in (*taken, advantage, advantage + steps[0])]
    rows = jnp.tile(jnp.arange(GAMES * STEPS), (EPOCHS, 1))
    rows = jax.random.permutation(shuffling, rows, axis=1, independent=True)
    return jax.lax.scan(learn, learner, rows.reshape(EPOCHS * MINIBATCHES, -1))[0], playing


def main(out: str, name: str | None, updates: int, seed: int) -> dict[str, float]:
    arena, key = Arena(load_map(name) if name else parse_map(SMALL)), jax.random.key(seed)
    env, params = gridnet(arena, "biased", skip_busy=True), new_params(key)
    # The matches that judge the agent use the next seed, so their games are fresh.
    playing = env.reset(jaxrts.game_keys(seed, range(GAMES)), seat=jnp.arange(GAMES) % 2)
    progress = 0, (params, OPTIMISER.init(params)), playing
    with open_run(out, "ppo", {"updates": updates, "seed": seed, **arena.config()}) as run:
        done, learner, playing = run.load("ppo", progress) or progress
        for number in trange(done, updates, initial=done, total=updates, unit=" updates"):
            learner, playing = update(env, learner, playing, jax.random.fold_in(key, number))
            run.save("ppo", (number + 1, learner, playing))
        before, after = (convnet([p["trunk"], p["actor"]]) for p in (params, learner[0]))
        save_policy(run.path / "policy.json", after)
        save_map(run.path / "map.txt", arena.maps[0])
    wins = {}
    for moment, agent in (("before", before), ("after", f"{out}/policy.json")):
        wins[moment] = match(agent, "biased", arena, 500, seed=seed + 1).wins / 500
        print(f"{moment}: {wins[moment]:.1%} of 500 games won against biased")
    return wins


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("out", nargs="?", default="runs/ppo")
parser.add_argument("--map", dest="name", help="By default a 5x5 map.")
parser.add_argument("--updates", type=int, default=40)
parser.add_argument("--seed", type=int, default=0)
result = main(**vars(parser.parse_args()))
