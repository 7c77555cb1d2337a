"""Compares the outcomes of games between NaiveMCTS players with those in the Java engine.

    python scripts/compare_outcomes.py runs/outcomes --java-games 100 --games 256

Plays three pairings on the study's maps in both engines, and gives each difference in standard
errors. The same command resumes, and a larger --java-games adds to the sample.
"""

import argparse
import itertools
import math
from pathlib import Path
from typing import Any

import java_peer
from tqdm import tqdm

from jaxrts import use_compile_cache
from jaxrts.compute import backend
from jaxrts.experiments import Arena, Record, match
from jaxrts.games.microrts import STUDY_MAPS
from jaxrts.store import open_run

AGENTS = {
    "biased": ("biased", "biased"),
    "plain": ("mcts(iterations=100)", "mcts:100"),
    "tuned": ("mcts(iterations=100, playout=weights(1,0,2,1,0,5))", "mcts:100:w:1,0,2,1,0,5"),
}
"""Each agent's text for jaxrts and for Peer.java."""
PAIRINGS = ("plain", "biased"), ("tuned", "plain"), ("plain", "tuned")
ROWS = list(itertools.product(PAIRINGS, STUDY_MAPS))
PIECE = 10
"""The games in one run of Java, whose result is stored as a file."""


def java_pieces(out: Path, games: int, threads: int) -> list[list[dict[str, Any]]]:
    """Plays or reads Java's matches of `PIECE` games. Returns their results for each row."""
    pieces: list[list[dict[str, Any]]] = [[] for _ in ROWS]
    jobs = list(itertools.product(range(-(-games // PIECE)), range(len(ROWS))))
    with open_run(out, "java-outcomes", {"rows": ROWS, "piece": PIECE}) as run:
        for piece, row in tqdm(jobs, unit=" Java matches"):
            pairing, name = ROWS[row]
            if (result := run.read_json(file := f"{row}-{piece}.json")) is None:
                agents = (AGENTS[agent][1] for agent in pairing)
                result = java_peer.run(
                    "outcomes", java_peer.map_path(name), PIECE, *agents, threads
                )
                run.write_json(file, result)
            pieces[row].append(result)
    return pieces


def pooled(pieces: list[dict[str, Any]]) -> tuple[Record, float]:
    """Player 0's record, and the standard deviation of the games' lengths."""
    wins, losses = (sum(piece["wins"][player] for piece in pieces) for player in (0, 1))
    draws = sum(piece["draws"] for piece in pieces)
    mean = sum(piece["mean_cycles"] for piece in pieces) / len(pieces)
    variance = sum(p["sd_cycles"] ** 2 + (p["mean_cycles"] - mean) ** 2 for p in pieces)
    cycles = round(mean * (wins + draws + losses))
    return Record(wins, draws, losses, draws, cycles), math.sqrt(variance / len(pieces))


def differences(ours: Record, java: Record, deviation: float) -> tuple[float, float]:
    """Ours minus Java's score and mean length, in standard errors."""
    spread = math.sqrt(1 / ours.games + 1 / java.games)
    games, draws = ours.games + java.games + 2, ours.draws + java.draws
    score = (ours.wins + java.wins + 1 + draws / 2) / games
    variance = score * (1 - score) - draws / games / 4
    return (
        (ours.score - java.score) / spread / math.sqrt(variance),
        (ours.mean_cycles - java.mean_cycles) / spread / deviation,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="a folder for both engines' results")
    parser.add_argument("--games", type=int, default=256, help="ours in each row; 0 for none")
    parser.add_argument("--java-games", type=int, default=100, help="Java's in each row")
    parser.add_argument("--threads", type=int, default=backend.workers(), help="Java's")
    args = parser.parse_args()
    use_compile_cache()

    records = [
        match(
            *(AGENTS[agent][0] for agent in pairing),
            Arena(name),
            args.games,
            seed=row,
            fixed_sides=True,
            out=args.out / f"ours-{row}",
            progress=True,
        )
        for row, (pairing, name) in enumerate(ROWS if args.games else [])
    ]
    if not args.java_games:
        return
    theirs = map(pooled, java_pieces(args.out / "java", args.java_games, args.threads))
    print("| map | players | ours | Java | z | our length | Java's | z |\n" + "|---" * 8 + "|")
    for (pairing, name), ours, (java, deviation) in zip(ROWS, records, theirs, strict=False):
        tallies = " | ".join(f"{r.wins}/{r.draws}/{r.losses}" for r in (ours, java))
        score, length = differences(ours, java, deviation)
        print(
            f"| {name} | {', '.join(pairing)} | {tallies} | {score:+.1f} "
            f"| {ours.mean_cycles:.0f} | {java.mean_cycles:.0f} | {length:+.1f} |"
        )


if __name__ == "__main__":
    main()
