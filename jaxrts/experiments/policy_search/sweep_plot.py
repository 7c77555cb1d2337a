"""A sweep's plot: the best vectors, the spread of scores, and the effect of each weight."""

from collections.abc import Sequence

import numpy as np

from jaxrts.experiments import figures
from jaxrts.experiments.policy_search.sweep_summary import Overview
from jaxrts.stats import score_interval

_SCORES = (-0.03, 1.03)
_MOST_LABELS = 10


def scores(summary: Overview, opponents: Sequence[str], title: str) -> bytes:
    """The plot as a PNG."""
    with figures.drawing(11, 6.8) as figure:
        upper, lower = figure.subfigures(2, squeeze=False).flat
        ranking, spread = upper.subplots(1, 2)
        places = np.arange(len(summary.top))
        ranking.hlines(places, *np.transpose([ranked.record.interval for ranked in summary.top]))
        ranking.plot([ranked.record.score for ranked in summary.top], places, "o")
        labels = [", ".join(f"{w:.3g}" for w in ranked.weights) for ranked in summary.top]
        ranking.set_yticks(places, labels)
        ranking.set(title="best vectors", xlabel="score, with its 95% interval", xlim=_SCORES)
        ranking.set_ylim(len(places) - 0.5, -0.5)

        centres = np.linspace(0, 1, len(summary.histogram))
        spread.bar(centres, summary.histogram, width=0.9 * centres[1])
        spread.locator_params(axis="y", integer=True)
        spread.set(title="all vectors", xlabel="score", ylabel="vectors", xlim=_SCORES)

        panels = lower.subplots(1, len(summary.effects), sharey=True)
        for panel, (verb, effect) in zip(panels, summary.effects.items(), strict=True):
            lines = panel.plot(effect.weight, score_interval(*effect.counts).value, ".-")
            panel.set(title=verb, xlabel="weight", ylim=_SCORES)
        panels[0].set_ylabel("mean score")
        names = [f"against {figures.shortened(name)}" for name in opponents[:_MOST_LABELS]]
        lower.legend(lines[: len(names)], names, loc="outside lower center", ncols=3, frameon=False)
        figure.suptitle(title)
        return figures.png(figure)
