"""Running the whole study, and writing what it found."""

import dataclasses
import sys
from pathlib import Path
from typing import Any

from jaxrts import files
from jaxrts.experiments.store import Run, Within, open_run
from jaxrts.experiments.study import report
from jaxrts.experiments.study.claims import Claim, claims
from jaxrts.experiments.study.plan import Plan
from jaxrts.experiments.study.stages import Evidence, Stages
from jaxrts.experiments.study.tables import Table, tables


@dataclasses.dataclass(frozen=True)
class StudyResult:
    claims: list[Claim]
    settings: dict[str, Any]
    files: dict[str, Path]
    """The `report` and `result` in the run folder, beside which are the tables and figures."""

    def to_json(self) -> dict[str, Any]:
        return {"claims": [claim._asdict() for claim in self.claims], **self.settings}


def study(plan: Plan, *, out: files.PathLike | Within, progress: bool = False) -> StudyResult:
    """Runs or resumes every stage in the folder `out`, then writes the tables and the report."""
    arena = plan.arena()
    settings = {**dataclasses.asdict(plan), "maps": list(arena.names)}

    def announce(stage: str) -> None:
        if progress:
            print(f"Stage {stage}", file=sys.stderr, flush=True)

    with open_run(out, "study", {**settings, **arena.config()}) as run:
        evidence = Stages(plan, arena, run.path, announce, progress).gather()
        return _write(run, evidence, settings, plan.demonstration)


def _write(
    run: Run, evidence: Evidence, settings: dict[str, Any], demonstration: bool
) -> StudyResult:
    judged = claims(evidence, demonstration)
    found = {
        "claims": Table("The paper's claims", list(Claim._fields), list(map(list, judged))),
        **tables(evidence),
        "settings": Table("Settings", ["name", "value"], list(map(_setting, settings.items()))),
    }
    pictures = {"win_rates": report.win_rates(found["win_rates"])}
    for name, optimised in evidence.optimised.items():
        pictures[f"weights_{name}"] = optimised.files["plot"].read_bytes()
    for name, table in found.items():
        run.write_csv(f"{name}.csv", table.header, table.rows)
    for name, png in pictures.items():
        run.write_bytes(f"{name}.png", png)
    page = run.write_text("report.html", report.page(found.values(), pictures, demonstration))
    result = StudyResult(judged, settings, {"report": page})
    result.files["result"] = run.write_json("result.json", result.to_json())
    return result


def _setting(item: tuple[str, Any]) -> list[Any]:
    name, value = item
    return [name, ", ".join(map(str, value)) if isinstance(value, list | tuple) else value]
