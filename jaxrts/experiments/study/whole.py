"""Running the whole study, and writing what it found."""

import dataclasses
from pathlib import Path
from typing import Any

from jaxrts.arena.engines import engine_run
from jaxrts.experiments.study import report
from jaxrts.experiments.study.claims import Claim, claims
from jaxrts.experiments.study.plan import Plan
from jaxrts.experiments.study.stages import Findings, Stages
from jaxrts.experiments.study.tables import Table, tables
from jaxrts.io import files
from jaxrts.store import Run, Within
from jaxrts.store.run import require_folder


@dataclasses.dataclass(frozen=True)
class StudyResult:
    """The verdict on each of the paper's claims."""

    claims: list[Claim]
    settings: dict[str, Any]
    files: dict[str, Path]
    """The `report` and `result` in the run folder, beside which are the tables and figures."""

    def to_json(self) -> dict[str, Any]:
        return {"claims": [claim._asdict() for claim in self.claims], **self.settings}


def study(
    plan: Plan, *, out: files.PathLike | Within, progress: bool = False, engine: str = "auto"
) -> StudyResult:
    """Runs or resumes every stage of the policy study, and writes its tables and report.

    Args:
        plan: The sizes, from `PRESETS` or `load_plan`.
        out: A run folder, with one inside it for each stage.
        progress: Whether to show the stages and their progress on stderr.
        engine: `auto`, `kernel` or `arrays`.

    Returns:
        The verdict on each of the paper's `claims`, and the `files` of the report and the result.
    """
    require_folder(out)
    arena = plan.arena(engine)
    settings = {**dataclasses.asdict(plan), "maps": list(arena.names)}
    config = {**settings, **arena.config()}
    with engine_run(out, "study", lambda: config, arena, keep_engine=True) as (run, arena):
        findings = Stages(plan, arena, run.path, progress).run_all()
        return _write(run, findings, settings, plan.demonstration)


def _write(
    run: Run, findings: Findings, settings: dict[str, Any], demonstration: bool
) -> StudyResult:
    judged = claims(findings, demonstration)
    found = {
        "claims": Table("The paper's claims", list(Claim._fields), list(map(list, judged))),
        **tables(findings),
        "settings": Table("Settings", ["name", "value"], list(map(_setting, settings.items()))),
    }
    pictures = {"win_rates": report.win_rates(found["win_rates"])}
    for name, optimised in findings.optimised.items():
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
