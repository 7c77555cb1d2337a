"""The learning curve of simulation balancing, and its plot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jaxrts.experiments import figures

_MOST_IN_LEGEND = 12


class Point(NamedTuple):
    """The mean squared errors of a policy at one moment of its training."""

    step: int
    playouts: int
    training_error: float
    held_out_error: float


def plot(curves: Mapping[str, Sequence[Point]]) -> bytes:
    """A PNG of each method's errors against the playouts that it has played."""
    with figures.drawing(8, 3.4) as figure:
        training, held_out = figure.subplots(1, 2, sharey=True)
        for name, curve in curves.items():
            _, playouts, *errors = zip(*curve, strict=True)
            for panel, own in zip((training, held_out), errors, strict=True):
                panel.plot(playouts, own, marker="o", markersize=3, label=figures.shortened(name))
        for panel, title in ((training, "training positions"), (held_out, "held-out positions")):
            panel.axhline(0, color="0.8", linewidth=0.8, zorder=0)
            panel.set(title=title, xlabel="playouts")
            panel.xaxis.set_major_formatter("{x:,.0f}")
            panel.locator_params("x", nbins=5)
        training.set_ylabel("mean squared error")
        if len(curves) <= _MOST_IN_LEGEND:
            held_out.legend(frameon=False)
        return figures.png(figure)
