"""Measures the strength of NaiveMCTS for each number of iterations.

    python scripts/strength_curve.py runs/strength

Plays each budget against RandomBiased and against a search of fixed size, prints the table and
draws strength.png. The same command resumes.
"""

import argparse
from pathlib import Path

import numpy as np

from jaxrts import use_compile_cache
from jaxrts.experiments import Arena, figures, match

OPPONENTS = "biased", "mcts(iterations=32)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="a folder for the matches and the plot")
    parser.add_argument("--map", default="basesWorkers8x8A")
    parser.add_argument("--iterations", type=int, nargs="+", default=[2, 8, 32, 128, 512])
    parser.add_argument("--games", type=int, default=128, help="for each point")
    args = parser.parse_args()
    use_compile_cache()

    arena, rows = Arena(args.map), []
    print(
        f"| iterations | {' | '.join(f'against `{name}`' for name in OPPONENTS)} |\n|---|---|---|"
    )
    for count in args.iterations:
        options = {"games": args.games, "seed": count, "progress": True}
        row = [
            match(f"mcts({count})", opponent, arena, out=args.out / f"{count}-{number}", **options)
            for number, opponent in enumerate(OPPONENTS)
        ]
        rows.append([(result.score, *result.interval) for result in row])
        cells = ("{:.2f} ({:.2f} to {:.2f})".format(*point) for point in rows[-1])
        print(f"| {count} | {' | '.join(cells)} |", flush=True)
    with figures.drawing(5, 3) as figure:
        axes = figure.subplots()
        for name, (score, low, high) in zip(OPPONENTS, np.transpose(rows, (1, 2, 0)), strict=True):
            axes.plot(args.iterations, score, marker="o", label=f"against {name}")
            axes.fill_between(args.iterations, low, high, alpha=0.2)
        axes.set(xscale="log", xlabel="iterations", ylabel="score", title=arena.names[0])
        axes.set_xticks(args.iterations, map(str, args.iterations))
        axes.minorticks_off()
        axes.legend(frameon=False)
        (args.out / "strength.png").write_bytes(figures.png(figure))


if __name__ == "__main__":
    main()
