"""Rates the ladder's opponents by a round robin, and writes them as the ladder's next version.

    python scripts/fit_ladder.py runs/fit-ladder

To add an opponent, add its line to `RUNGS`. Only the pairings that the last version lacks are
played, and those of an agent whose play has changed. The same command resumes.
"""

import argparse
import itertools
import re
from pathlib import Path

import msgspec
import numpy as np

from jaxrts import use_compile_cache
from jaxrts.experiments import Arena, match
from jaxrts.io import files
from jaxrts.ladder import versions
from jaxrts.ladder.versions import Pairing, Rung, Version
from jaxrts.stats import ratings

RUNGS = (
    ("random", "random", 1),
    ("biased", "biased", 1),
    ("worker_rush", "worker_rush", 1),
    ("light_rush", "light_rush", 1),
    ("heavy_rush", "heavy_rush", 1),
    ("ranged_rush", "ranged_rush", 1),
    ("worker_defense", "worker_defense", 1),
    ("light_defense", "light_defense", 1),
    ("heavy_defense", "heavy_defense", 1),
    ("ranged_defense", "ranged_defense", 1),
    ("expert", "expert", 1),
    ("champion", "champion", 0.4),
)
"""Each one's name, its agent, and its share of the games, both here and on the ladder.

An agent must play the same from a seed, so a search's budget is in playouts and not in seconds.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="a folder for the matches")
    out = parser.parse_args().out
    use_compile_cache()

    last = versions.load_version(versions.latest()) if versions.latest() else None
    arena = versions.ladder_arena(last) if last else Arena("competition")
    rungs = [Rung(*own, versions.check_of(*own[1:], arena)) for own in RUNGS]
    if last and last.rungs == rungs:
        return print(f"Version {last.number} has these opponents already.")
    same = {rung.name for rung in rungs if last and rung in last.rungs}
    known = {own.rungs: own for own in last.pairings if same >= set(own.rungs)} if last else {}
    pairings = [
        known.get((first.name, second.name)) or play(first, second, arena, out)
        for first, second in itertools.combinations(rungs, 2)
    ]
    fitted = fit([rung.name for rung in rungs], pairings)
    version = Version(versions.latest() + 1, arena.config()["maps"], rungs, fitted, pairings)
    path = versions.version_file(version.number)
    path.write_text(text_of(version), encoding="utf-8")
    for name in sorted(fitted, key=fitted.__getitem__):
        print(f"| `{name}` | {fitted[name]:.0f} |")
    print(f"Wrote {path}")


def play(first: Rung, second: Rung, arena: Arena, out: Path) -> Pairing:
    """Plays all the starts that the ladder allows, or the costlier agent's share of them."""
    names = first.name, second.name
    print(" against ".join(names), flush=True)
    games = versions.games_of(versions.MAX_GAMES, min(first.share, second.share)) * len(arena.maps)
    # An agent that has changed must not find its earlier games.
    folder = out / f"{first.name}-{second.name}-{files.digest(repr((first, second)))[:8]}"
    options = {"seed": versions.seed_of(0, *names), "shift": versions.SHIFT, "progress": True}
    result = match(first.agent, second.agent, arena, games, out=folder, **options)
    return Pairing(names, result.wins, result.draws, result.losses)


def fit(names: list[str], pairings: list[Pairing]) -> dict[str, float]:
    """Bradley-Terry ratings on the Elo scale, with the first agent at 0."""
    counts = np.zeros((3, len(names), len(names)))
    for own in pairings:
        first, second = map(names.index, own.rungs)
        counts[:, first, second] = own.wins, own.draws, own.losses
        counts[:, second, first] = own.losses, own.draws, own.wins
    elo = ratings(*counts).value
    return dict(zip(names, (elo - elo[0]).round(1).tolist(), strict=True))


def text_of(version: Version) -> str:
    """A version's file, with a line for each rung and each pairing."""
    document = {versions.FORMAT_KEY: versions.FORMAT, **msgspec.to_builtins(version)}
    text = msgspec.json.format(msgspec.json.encode(document), indent=0).decode()
    return re.sub(r' ?(\{"(name|rungs)"|"(maps|ratings|pairings)")', r"\n\1", text) + "\n"


if __name__ == "__main__":
    main()
