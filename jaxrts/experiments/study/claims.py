"""The paper's claims, and the rules that judge them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxrts.arena.scores import Tally, total
from jaxrts.experiments.study import paper
from jaxrts.experiments.study.stages import Findings

REPRODUCED, CONTRADICTED, UNDECIDED = "reproduced", "contradicted", "undecided"
FEWEST_RUNS = 3
"""With fewer independent runs, nothing that was optimised is decided."""
EXPLOITED = 0.6
"""The paper names no figure, so this is our line for the score of a best reply."""

_GAMEPLAY, _PLAYOUT = "optimised for gameplay", "optimised as playout policy"
_WINNERS = (
    ("vectors-playing", "RandomBiased", "playout vector"),
    ("vectors-guiding", "playout vector", "RandomBiased"),
    ("vectors-playing", "gameplay vector", "RandomBiased"),
    ("vectors-guiding", "gameplay vector", "RandomBiased"),
    ("vectors-guiding", "playout vector", "gameplay vector"),
    ("vectors-playing", "RandomBiased", "balanced vector"),
    ("vectors-guiding", "balanced vector", "RandomBiased"),
    ("round-robin-playing", _GAMEPLAY, _PLAYOUT),
    ("round-robin-guiding", _PLAYOUT, _GAMEPLAY),
    ("round-robin-guiding", "simulation balancing", "RandomBiased"),
    ("round-robin-guiding", _PLAYOUT, "simulation balancing"),
    ("head-to-head", "joint", "gameplay + playout"),
    ("head-to-head", "joint", "tree + playout"),
    ("head-to-head", "tree + playout", "gameplay + playout"),
)
"""Where the paper has the first beat the second."""
_SETTINGS = {"playing": "As a player", "guiding": "As a playout policy", "head": "As a search"}


class Claim(NamedTuple):
    claim: str
    verdict: str
    evidence: str


def claims(findings: Findings, demonstration: bool) -> list[Claim]:
    """Judges each of the paper's claims. In a demonstration all are undecided."""
    found = [*_match_claims(findings), *_pull_claims(findings), _exploit_claim(findings.reply)]
    return [claim._replace(verdict=UNDECIDED) for claim in found] if demonstration else found


def verdict_of(tallies: Sequence[Tally], line: float = 0.5) -> str:
    """Reproduced if every score's interval is above the line, contradicted if all are below."""
    low, high = np.transpose([tally.interval for tally in tallies])
    return REPRODUCED if (low > line).all() else CONTRADICTED if (high < line).all() else UNDECIDED


def _score_text(tally: Tally) -> str:
    low, high = tally.interval
    counts = f"{tally.wins}/{tally.draws}/{tally.losses}"
    return f"{tally.score:.2f} ({low:.2f} to {high:.2f}), {counts}"


def _match_claims(findings: Findings) -> Iterator[Claim]:
    for stage, winner, loser in _WINNERS:
        played = findings.matches[stage]
        tallies = played.get((winner, loser)) or [r.opposite for r in played[loser, winner]]
        text, verdict = _score_text(total(tallies)), verdict_of(tallies)
        if not stage.startswith("vectors"):
            text += "; by run " + ", ".join(f"{tally.score:.2f}" for tally in tallies)
            verdict = verdict if len(tallies) >= FEWEST_RUNS else UNDECIDED
        yield Claim(f"{_SETTINGS[stage.split('-')[-1]]}, “{winner}” beats “{loser}”", verdict, text)


def _pull_claims(findings: Findings) -> Iterator[Claim]:
    for objective, named in paper.MOST_PULLED.items():
        result = findings.optimised[objective]
        for verb, value in named.items():
            shares = result.marginals[:, result.settings["variables"].index(verb)]
            modes, verdict = shares.argmax(axis=1).tolist(), UNDECIDED
            if len(modes) >= FEWEST_RUNS and len(set(modes)) == 1:
                verdict = REPRODUCED if modes[0] == value else CONTRADICTED
            yield Claim(
                f"The {objective} objective most often pulls {verb.upper()} {value}",
                verdict,
                f"by run {', '.join(map(str, modes))}; "
                f"{value} has {shares[:, value].mean():.0%} of the pulls",
            )


def _exploit_claim(reply: Tally) -> Claim:
    return Claim(
        f"The gameplay answer is hard to exploit: no vector scores {EXPLOITED} against it",
        verdict_of([reply.opposite], 1 - EXPLOITED),
        f"the best reply scores {_score_text(reply)}",
    )
