"""Trains playout policies for `mcts` in three ways, and scores them on fresh games.

    python scripts/train_learned.py runs/learned tune
    python scripts/train_learned.py runs/learned score runs/learned/tuning/weights.json

The first writes the weights of `learned`. The same command resumes. See docs/learned.md.
"""

import argparse
import sys
from pathlib import Path

from learning import fitting, scoring, tuning
from learning.common import Purpose, load_weights

from jaxrts import InputError, use_compile_cache
from jaxrts.io.arguments import MAX_SEED, check_range

RANGES = {
    "seed": (0, MAX_SEED // len(Purpose) - 1),
    "rounds": (1, 100_000),
    "positions": (10, 20_000),
    "iterations": (1, 1_000_000),
    "steps": (1, 1_000_000),
    "games": (8, 1_000_000),
}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    top.add_argument("out", type=Path, help="a folder for all the stages")
    commands = top.add_subparsers(dest="command", required=True)
    tune = commands.add_parser("tune", help="direct tuning, by games between searches")
    tune.add_argument("--rounds", type=int, default=100, help=f"of {tuning.ROUND} games")
    balance = commands.add_parser("balance", help="simulation balancing to a deep search's values")
    balance.add_argument("--steps", type=int, default=200)
    imitate = commands.add_parser("imitate", help="imitation of a deep search's orders")
    for command in (balance, imitate):
        command.add_argument("--positions", type=int, default=1500)
        command.add_argument("--iterations", type=int, default=3000, help="of the deep search")
    score = commands.add_parser("score", help="a match against the paper's playout policy")
    score.add_argument("weights", type=Path, help="a weights.json; its folder names the result")
    score.add_argument("--test", choices=scoring.TESTS, default="study")
    score.add_argument("--games", type=int, default=240)
    for command in commands.choices.values():
        command.add_argument("--seed", type=int, default=0)
    return top


def run(args: argparse.Namespace) -> None:
    for name in RANGES.keys() & vars(args).keys():
        check_range(f"--{name}", getattr(args, name), *RANGES[name])
    match args.command:
        case "tune":
            tuning.tune(args.out, args.rounds, args.seed)
        case "balance":
            fitting.balance(args.out, args.positions, args.iterations, args.steps, args.seed)
        case "imitate":
            fitting.imitate(args.out, args.positions, args.iterations, args.seed)
        case "score":
            name, policy = args.weights.resolve().parent.name, load_weights(args.weights)
            scoring.score(args.out, name, policy, args.test, args.games, args.seed)


if __name__ == "__main__":
    use_compile_cache()
    try:
        run(parser().parse_args())
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
