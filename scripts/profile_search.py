"""Measures where a search's time goes on the array engine, and how it grows with the tree.

    python scripts/profile_search.py

The tree's share is the time of the same searches with playouts of no cycles. It covers selection,
expansion with its one step of the game, evaluation and backing up.
"""

import time

from jaxrts import game_keys, use_compile_cache
from jaxrts.compute import backend
from jaxrts.experiments import Arena
from jaxrts.experiments.benchmarks.positions import sample_positions, start_batch
from jaxrts.games.microrts import STUDY_MAPS, State
from jaxrts.search import MCTS, mcts

SMALL, LARGE = 100, 10_000


def microseconds(agent: MCTS, arena: Arena, state: State, repeats: int) -> float:
    """The microseconds that one core takes for one iteration of one tree, after compiling."""
    keys, reports = game_keys(0, range(len(state.time))), []

    def note(iterations: int) -> None:
        reports.append((time.perf_counter(), iterations))

    for _ in range(repeats):
        agent.search(arena.game, state, 0, keys, children=False, progress=note)
    end, first = time.perf_counter(), backend.workers()  # Each worker compiles before it reports.
    done = sum(iterations for _, iterations in reports[first:])
    return (end - reports[first - 1][0]) / done * 1e6 * backend.workers()


def main() -> None:
    use_compile_cache()
    print(
        f"| map | µs at {SMALL} | playouts | tree | µs at {LARGE:,} | growth |\n" + "|---" * 6 + "|"
    )
    for name in STUDY_MAPS:
        arena = Arena(name, engine="arrays")
        trees = len(start_batch(arena).time) * backend.workers()
        state = sample_positions(arena, trees, 500, seed=0)
        small = microseconds(mcts(SMALL), arena, state, 16)
        tree = microseconds(mcts(SMALL, playout_cycles=0), arena, state, 16) / small
        large = microseconds(mcts(LARGE), arena, state, 1)
        print(
            f"| {name} | {small:.1f} | {1 - tree:.0%} | {tree:.0%} | {large:.1f} "
            f"| {large / small:.2f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
