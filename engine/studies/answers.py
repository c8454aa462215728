"""A run's answers as plain data: what the command line prints, and what Python callers get."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from engine.cohort.new_patients import read_patients
from engine.errors import InputError
from engine.explain.assessment import assess
from engine.explain.shapley import explain
from engine.papers import experiments_job, published_job
from engine.studies.evidence import evidence_of
from engine.studies.run import Run
from engine.validation.comparison import Validated, recommend


def summary(run: Run) -> dict[str, Any]:
    evidence = evidence_of(run)
    cohort, results = evidence.about, evidence.results
    return {
        "question": cohort.question,
        "rows": cohort.rows,
        "events": cohort.events,
        "unknown": cohort.unknown,
        "classes": dict(zip(cohort.classes, cohort.counts, strict=True)),
        "flow": [stage.model_dump() for stage in cohort.flow],
        "recommended": evidence.pick and evidence.pick.result.method.name,
        "recommended_auroc": evidence.pick and evidence.pick.auroc._asdict(),
        "short_form": evidence.short_form and evidence.short_form.result.method.name,
        "short_forms": [figures(form) for form in evidence.forms],
        "controls": [figures(control) for control in evidence.controls.values()],
        "design": evidence.design,
        "verdict": str(evidence.verdict),
        "warnings": list(cohort.warnings),
        "notes": list(cohort.notes),
        "excluded": [found.model_dump() for found in cohort.excluded],
        "overridden": [found.model_dump() for found in cohort.overridden],
        "models": [figures(result) for result in results],
        "as_published": [
            {
                "name": gap.paper.method,
                "auroc": gap.published_auroc,
                "validated_auroc": gap.validated_auroc.value,
            }
            | {
                "metric": gap.paper.metric,
                "value": gap.published_headline,
                "validated_value": gap.validated_headline,
            }
            | {"why": gap.reason}
            for gap in evidence.gaps
        ],
        "failed": _failed(run),
    }


def experiments(run: Run) -> dict[str, Any]:
    """For each paper whose experiments were run: its validated comparators, and its panels' data."""
    finished = {method.name: method for method in run.finished_methods(comparators=True)}
    papers = {}
    for paper in run.papers:
        found = filter(None, (run.findings(job(paper)) for job in (published_job, experiments_job)))
        papers[paper.name] = {
            "comparisons": {
                title: [figures(run.result(finished[name])) for name in names if name in finished]
                for title, names in run.comparisons(paper).items()
            },
            "panels": [
                panel.model_dump(mode="json")
                for each in found
                for panel in each.panels
                if panel.kind != "workbook"
            ],
        }
    return {"papers": papers, "failed": _failed(run)}


def figures(result: Validated) -> dict[str, Any]:
    return {
        "name": result.method.name,
        "auroc": result.auroc.value,
        "auroc_low": result.auroc.low,
        "auroc_high": result.auroc.high,
        "log_loss": result.loss.value,
        "features": result.variables,
        "seconds": result.seconds,
    }


def _failed(run: Run) -> list[dict[str, str]]:
    return [{"name": name, "reason": reason} for name, reason in run.failures().items()]


def predictions(
    run: Run,
    path: Path | str,
    model: str | None = None,
    explained: bool = False,
    tables: Mapping[str, Path] | None = None,
) -> dict[str, Any]:
    """One answer for each row, in file order. A row that cannot be scored has no risk, and says why."""
    if model is None:
        chosen = recommend(run.results())
        if chosen is None:
            raise InputError("This study recommends no model. To use one anyway, name it.")
        model = chosen.result.method.name
    predictor, cohort = run.predictor(model), run.description
    names = [variable.name for variable in predictor.variables]
    assessed = assess(predictor, *read_patients(run.recipe, cohort, names, Path(path), tables or {}))
    answers = []
    for row, probabilities, warnings in zip(
        assessed.rows, assessed.probabilities.tolist(), assessed.warnings, strict=True
    ):
        scored = not np.isnan(probabilities[0])
        answer = {"risk": probabilities[cohort.event] if scored else None, "warnings": warnings}
        if len(cohort.classes) > 2:
            answer["probabilities"] = (
                dict(zip(cohort.classes, probabilities, strict=True)) if scored else None
            )
        if explained:
            why = explain(predictor, row) if scored else None
            answer["baseline"] = why and why.baseline
            answer["contributions"] = why and dict(zip(names, why.contributions.tolist(), strict=True))
        answers.append(answer)
    return {
        "model": model,
        "event": cohort.event_label,
        "cohort_risk": cohort.event_rate,
        "predictions": answers,
    }
