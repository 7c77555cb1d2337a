"""Tron's four-weight playout policy, by the bandit game and by simulation balancing."""

import jax
import numpy as np
import optax

import jaxrts
from jaxrts.games import tron
from jaxrts.learners import balancing, playout_value, repeated_game

VALUES, ROUNDS, PARALLEL, GAMES = np.array([-3, 0, 3]), 640, 16, 8
game, key = tron.Tron(), jax.random.key(0)
board = game.start("open9")

# Two bandits each pull four weights, and the two policies play.
bandits = repeated_game.init([len(VALUES)] * 4, ROUNDS)
while not repeated_game.finished(bandits):
    batch = repeated_game.ask(bandits, key, PARALLEL)
    pulled = VALUES[np.repeat(np.asarray(batch.vectors), GAMES, axis=0)]
    numbers = int(batch.rounds[0]) * GAMES + np.arange(PARALLEL * GAMES)
    first, second = (tron.steering(*pulled[:, side].T) for side in (0, 1))
    played = jaxrts.play(game, board, first, second, jaxrts.game_keys(0, numbers), seat=numbers % 2)
    bandits = repeated_game.tell(bandits, batch, played.score.reshape(PARALLEL, GAMES).mean(axis=1))
best = tron.steering(*VALUES[np.asarray(repeated_game.best(bandits))])
fresh = np.arange(1024)
rivals = best.take(fresh), tron.steering().take(fresh)
score = jaxrts.play(game, board, *rivals, jaxrts.game_keys(1, fresh), seat=fresh % 2)

# Balancing then fits a policy's playouts to what positions are worth between two such players.
keys = jaxrts.game_keys(2, np.arange(128))
states = game.playout(game.start("open9", 128), best, keys, 10)
players, estimator = np.zeros(128, np.int32), balancing.Estimator(states=16, playouts=16)
worth = playout_value(game, best, states, players, keys, 128)
examples, optimizer = balancing.Examples(states, players, worth), optax.adam(0.1)
training, errors = balancing.init(tron.steering(), optimizer), []
for _ in range(200):
    training, error = balancing.update(game, training, examples, key, optimizer, estimator)
    errors.append(float(error))

result = {
    "bandits' weights": best.weights.tolist(),
    "score": float(score.score.mean()),
    "balanced weights": training.policy.weights.tolist(),
    "errors": (float(np.mean(errors[:10])), float(np.mean(errors[-50:]))),
}
print(result)
