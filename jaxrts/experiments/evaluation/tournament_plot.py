"""A tournament's cross table and ratings, as a picture. Axis: `A` agents, best first."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxrts.arena.scores import Tally
from jaxrts.experiments import figures

_MOST_ANNOTATED = 12
_NAME_WIDTH = 36


def png(
    names: Sequence[str],
    cells: Sequence[Sequence[Tally]],
    elo: Float[np.ndarray, " A"],
    intervals: Float[np.ndarray, "A 2"],
    maps: Sequence[str],
) -> bytes:
    """Draws the agents' scores against each other, and their ratings."""
    annotated = len(names) <= _MOST_ANNOTATED
    side = max(len(names) * (0.95 if annotated else 0.3), 2.8)
    with figures.drawing(side + 7.5, side + 1.4) as figure:
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=[side, 3.2])
        _cross_table(left, names, cells, annotated)
        error = abs(intervals.T - elo)
        right.errorbar(elo, np.arange(len(elo)), xerr=error, fmt="o", capsize=4, color="#2166ac")
        right.set_title("Rating, with 95% interval", fontsize=11)
        right.set_xlabel("Elo, from the mean")
        right.grid(color="0.9")
        where = figures.shortened(", ".join(maps), 80)
        figure.suptitle(f"{cells[0][1].games:,} games a pairing on {where}")
        return figures.png(figure)


def _cross_table(
    axes: Any, names: Sequence[str], cells: Sequence[Sequence[Tally]], annotated: bool
) -> None:
    scores = np.array([[cell.score for cell in row] for row in cells], float)
    axes.set_facecolor("0.8")
    image = axes.imshow(scores, cmap="RdBu", vmin=0, vmax=1, aspect="auto")
    places = np.arange(len(names))
    names = [figures.shortened(name, _NAME_WIDTH * (3 if annotated else 1)) for name in names]
    labels = [textwrap.fill(f"{n}. {name}", _NAME_WIDTH + 4) for n, name in enumerate(names, 1)]
    axes.set_yticks(places, labels, fontsize=9)
    axes.set_xticks(places, map(str, places + 1), fontsize=9)
    axes.set_xlabel("opponent")
    axes.set_title("Score (wins/draws/losses)" if annotated else "Score", fontsize=11)
    axes.figure.colorbar(image, ax=axes, pad=0.02, aspect=30)
    for (row, column), score in np.ndenumerate(scores):
        if annotated and (cell := cells[row][column]).games:
            counts = f"{cell.wins}/{cell.draws}/{cell.losses}"
            style = {"ha": "center", "color": "white" if abs(score - 0.5) > 0.3 else "black"}
            axes.text(column, row, f"{score:.2f}", style, va="bottom", size=11)
            axes.text(column, row + 0.05, counts, style, va="top", size=min(8, 95 / len(counts)))
