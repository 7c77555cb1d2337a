"""A tournament's cross table and ratings, as a picture."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from jaxrts.experiments import figures

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jaxrts.experiments.tournament import TournamentResult

_MOST_ANNOTATED = 12
_NAME_WIDTH = 36


def png(result: "TournamentResult") -> bytes:
    """The agents, best first: their scores against each other, and their ratings."""
    count = len(result.agents)
    annotated = count <= _MOST_ANNOTATED
    side = max(count * (0.95 if annotated else 0.3), 2.8)
    with figures.drawing(side + 7.5, side + 1.4) as figure:
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=[side, 3.2])
        _cross_table(left, result, annotated)
        _ratings(right, result)
        maps = figures.shortened(", ".join(result.maps), 80)
        figure.suptitle(f"{result.table[0][1].games:,} games a pairing on {maps}")
        return figures.png(figure)


def _cross_table(axes: "Axes", result: "TournamentResult", annotated: bool) -> None:
    order = result.ranking
    cells = [[result.table[i][j] for j in order] for i in order]
    scores = np.array([[cell.score for cell in row] for row in cells], float)
    axes.set_facecolor("0.8")
    image = axes.imshow(scores, cmap="RdBu", vmin=0, vmax=1, aspect="auto")
    places = np.arange(len(order))
    names = (
        figures.shortened(result.agents[agent], _NAME_WIDTH * (3 if annotated else 1))
        for agent in order
    )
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


def _ratings(axes: "Axes", result: "TournamentResult") -> None:
    elo = result.ratings[result.ranking]
    error = abs(result.rating_intervals[result.ranking].T - elo)
    axes.errorbar(elo, np.arange(len(elo)), xerr=error, fmt="o", capsize=4, color="#2166ac")
    axes.set_title("Rating, with 95% interval", fontsize=11)
    axes.set_xlabel("Elo, from the mean")
    axes.grid(color="0.9")
