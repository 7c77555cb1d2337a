"""The weight-distribution plot: how often the bandits pulled each value of each variable."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float

from jaxrts.experiments import figures

_COLUMNS = 6
_MOST_TICKS = 8


def distribution(
    variables: Mapping[str, Sequence[float]],
    marginals: Float[np.ndarray, "runs V A"],
    best: Sequence[float],
    title: str,
) -> bytes:
    """A PNG with a histogram for each variable. Several runs show as dots around their mean."""
    columns = min(len(variables), _COLUMNS)
    rows = -(-len(variables) // columns)
    with figures.drawing(max(1.9 * columns, 6), 2.3 * rows + 0.7) as figure:
        panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
        for index, (name, values) in enumerate(variables.items()):
            panel, shares = panels.flat[index], marginals[:, index, : len(values)]
            places = np.arange(len(values))
            colours = ["C1" if value == best[index] else "C0" for value in values]
            panel.bar(places, shares.mean(0), color=colours)
            if len(shares) > 1:
                panel.plot(places, shares.T, "k.", markersize=3)
            step = -(-len(values) // _MOST_TICKS)
            panel.set_xticks(places[::step], [f"{value:g}" for value in values[::step]])
            panel.set(title=figures.shortened(name, 22), ylim=(0, 1))
        for panel in panels.flat[len(variables) :]:
            panel.set_axis_off()
        for panel in panels[:, 0]:
            panel.set_ylabel("share of pulls")
        figure.suptitle(figures.shortened(title, 80))
        dots = "; dots: single runs" if len(marginals) > 1 else ""
        figure.supxlabel(f"value (orange: in the most pulled vector{dots})", fontsize=9)
        return figures.png(figure)
