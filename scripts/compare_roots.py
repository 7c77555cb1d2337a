"""Compares our NaiveMCTS with the Java engine's on the same positions.

    python scripts/compare_roots.py --iterations 100 --repeats 400

Searches each position many times in both engines, and compares the mean root value, the mean
number of children, and how often each unit is given each order.
"""

import argparse
import collections
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import java_peer
import numpy as np
from scipy import stats

import jaxrts
from jaxrts.games import microrts
from jaxrts.games.microrts import Kind, Map, Order, Verb
from jaxrts.search import mcts

CYCLES = 0, 400, 800
RARE_BELOW = 10
"""Orders chosen less often than this, in both engines together, are counted as one."""


def positions(game: microrts.MicroRTS) -> Iterator[tuple[str, int, Map]]:
    """Boards of RandomBiased games, on which every unit is idle."""
    for name, cycle in itertools.product(microrts.STUDY_MAPS, CYCLES):
        start = game.start(name, 128)
        state = game.playout(start, microrts.biased(), jaxrts.game_keys(0, range(128)), cycle)
        running = int(np.argmax(game.status(state).running))
        yield name, cycle, microrts.to_map(jaxrts.take(state, running))


def write_xml(position: Map, path: Path) -> None:
    def add(parent: Element, tag: str, **fields: object) -> Element:
        return SubElement(parent, tag, {name: str(value) for name, value in fields.items()})

    root = Element("rts.PhysicalGameState", width=str(position.width), height=str(position.height))
    cells = itertools.product(range(position.height), range(position.width))
    add(root, "terrain").text = "".join(str(int((x, y) in position.walls)) for y, x in cells)
    players, units = add(root, "players"), add(root, "units")
    for player, bank in enumerate(position.banks):
        add(players, "rts.Player", ID=player, resources=bank)
    for number, (kind, owner, x, y, hp, load) in enumerate(position.units):
        fields = {"player": owner, "x": x, "y": y, "resources": load, "hitpoints": hp}
        add(units, "rts.units.Unit", type=kind.label, ID=number, **fields)
    ElementTree(root).write(path)


def java_order(fields: dict) -> Order:
    typed = {"verb": Verb, "product": Kind, "target": tuple}
    return Order(**{name: typed.get(name, int)(value) for name, value in fields.items()})


def z_score(ours: Sequence[float], theirs: Sequence[float]) -> float:
    error = np.sqrt(np.var(ours) / len(ours) + np.var(theirs) / len(theirs))
    return (np.mean(ours) - np.mean(theirs)) / (error + 1e-9)


def p_value(ours: list[list[Order]], theirs: list[list[Order]]) -> float:
    """Tests that the engines choose alike: a chi-squared test for each unit, with Bonferroni."""
    counts = [collections.Counter(itertools.chain(*lists)) for lists in (ours, theirs)]
    tables: dict = collections.defaultdict(lambda: collections.defaultdict(lambda: np.zeros(2)))
    for order, total in (counts[0] + counts[1]).items():
        tables[order.x, order.y][order if total >= RARE_BELOW else None] += [
            c[order] for c in counts
        ]
    tests = [stats.chi2_contingency(list(table.values())).pvalue for table in tables.values()]
    return min(1, len(tests) * min(tests))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--iterations", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=400, help="searches of each position")
    args = parser.parse_args()
    jaxrts.use_compile_cache()

    game = microrts.MicroRTS()
    print("| map | cycle | player | value | Java's | z | children | Java's | z | orders, p |")
    print("|---" * 10 + "|")
    for number, (name, cycle, position) in enumerate(positions(game)):
        player, keys = number % 2, jaxrts.game_keys(number, range(args.repeats))
        with tempfile.TemporaryDirectory() as folder:
            write_xml(position, path := Path(folder, "map.xml"))
            java = java_peer.run("roots", path, args.iterations, args.repeats, player)["searches"]
        ours = mcts(args.iterations).search(game, game.start(position, args.repeats), player, keys)
        cells = [name, cycle, player]
        for own, field, digits in (
            (ours.value, "value", 4),
            ((ours.children.visits > 0).sum(axis=0), "children", 1),
        ):
            theirs = [search[field] for search in java]
            means = (f"{np.mean(values):.{digits}f}" for values in (own, theirs))
            cells += [*means, f"{z_score(own, theirs):+.1f}"]
        start = game.start(position)
        chosen = [
            microrts.decode_orders(start, jaxrts.take(ours.orders, i)) for i in range(len(java))
        ]
        cells.append(f"{p_value(chosen, [list(map(java_order, s['orders'])) for s in java]):.2f}")
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
