"""Compares `optimize` with many rounds at once against the paper's one round at a time.

    python scripts/compare_parallel.py runs/compare

Optimises for gameplay both ways, then scores every answer on games that the optimisation never saw.
The same command resumes.
"""

import argparse
import itertools
from pathlib import Path

from jaxrts import use_compile_cache
from jaxrts.experiments import Arena, Record, match, optimize
from jaxrts.games.microrts import STUDY_MAPS
from jaxrts.stats import score_interval


def pooled(*records: Record) -> str:
    """The score of all the records' games together, with its interval, as text."""
    counts = zip(*((one.wins, one.draws, one.losses) for one in records), strict=True)
    return "{:.3f} ({:.3f} to {:.3f})".format(*score_interval(*map(sum, counts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="a folder for both optimisations")
    parser.add_argument("--runs", type=int, default=8, help="independent runs of each")
    parser.add_argument("--rounds", type=int, default=10_000)
    parser.add_argument("--games", type=int, default=1200, help="fresh games in each match")
    args = parser.parse_args()
    use_compile_cache()

    arena, seeds = Arena(STUDY_MAPS), itertools.count()
    sizes = {"rounds": args.rounds, "runs": args.runs, "progress": True}
    answers = {
        name: optimize(parallel=parallel, seed=next(seeds), out=args.out / name, **sizes).runs
        for name, parallel in {"default": None, "paper": 1}.items()
    }
    print(f"| rounds in flight | answer | against biased on {STUDY_MAPS[0]} | on all three maps |")
    print("|---|---|---|---|")
    for name, runs in answers.items():
        for answer in runs:
            result = match(answer.policy, "biased", arena, args.games, seed=next(seeds))
            first_map = result.maps[STUDY_MAPS[0]]
            print(
                f"| {name} | {answer.best} | {pooled(first_map)} | {pooled(result)} |", flush=True
            )
    results = [
        match(default.policy, paper.policy, arena, args.games, seed=next(seeds))
        for default, paper in itertools.product(*answers.values())
    ]
    scores = [result.score for result in results]
    print(f"\nDefault against paper, all {len(results)} pairs: {pooled(*results)}")
    print(f"Single pairs: {min(scores):.3f} to {max(scores):.3f}")


if __name__ == "__main__":
    main()
