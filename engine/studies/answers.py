"""A run's answers as plain data: what the command line prints, and what Python callers get.

Examples
--------
>>> from pathlib import Path
>>> from engine.recipe import Recipe
>>> from engine.studies.start import prepare_study
>>> from sklearn.datasets import load_breast_cancer
>>> load_breast_cancer(as_frame=True).frame.iloc[::3, -6:].to_csv("export.csv", index=False)
>>> outcome = {"column": "target", "event": "0"}
>>> recipe = Recipe(source={"path": "export.csv"}, outcome=outcome, methods=["logistic"])
>>> run = prepare_study(recipe, data_folder=".", out="study")
>>> run.start(1)
>>> run.wait().state
'finished'
>>> [model["name"] for model in summary(run)["models"]]
['baseline', 'logistic']
>>> name, bedside = model_named(Study("study"), "logistic")
>>> len(predictions(bedside, bedside.from_file(Path("export.csv")))["predictions"])
190
"""

from collections.abc import Callable, Sequence
from typing import Any

from engine.bedside.assessment import Assessment
from engine.bedside.curves import required_curves
from engine.bedside.model import Bedside
from engine.bedside.recheck import Recheck
from engine.errors import InputError
from engine.explain.shapley import Explanation, explain
from engine.report.evidence import Evidence
from engine.report.exhibits.recheck import published_check, shifts
from engine.store.jobs import ExperimentsJob, PublishedJob
from engine.studies import in_use
from engine.studies.evidence import evidence_of
from engine.studies.run import Run
from engine.studies.study import Study
from engine.studies.versions import folder_of, version_named
from engine.validation.comparison import ValidationResult


def summary(run: Run) -> dict[str, Any]:
    """The cohort, verdict and each finished model's figures, under the keys of `graftwise run --json`."""
    evidence = evidence_of(run)
    cohort, results = evidence.metadata, evidence.results
    published = published_check(evidence)
    return {
        "question": cohort.question,
        "rows": cohort.rows,
        "patients": cohort.patients,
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
        "provisional": evidence.provisional,
        "unconfirmed": list(evidence.unconfirmed),
        "questions": [each.model_dump(mode="json", exclude={"answers"}) for each in cohort.questions],
        "warnings": list(evidence.cautions),
        "blanked": [found.model_dump() for found in cohort.blanked],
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
    } | ({"published": published.document()} if published else {})


def experiments(run: Run) -> dict[str, Any]:
    """For each paper whose experiments were run: its validated comparators, and its panels' data."""
    finished = {method.name: method for method in run.finished_methods(comparators=True)}
    papers = {}
    for paper in run.papers:
        found = filter(None, (run.findings(job(paper.name)) for job in (PublishedJob, ExperimentsJob)))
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


def figures(result: ValidationResult) -> dict[str, Any]:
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


def model_named(study: Study, name: str | None, ranged: bool = False) -> tuple[str, Bedside]:
    """A model ready for new patients, with its name.

    Parameters
    ----------
    study : Study
    name : str or None
        A frozen model, or else a method of the latest run. None is the recommended method.
    ranged : bool, default=False
        Whether its risks come with a range, which takes a dozen fits the first time.
    """
    if version := name and version_named(study, name):
        version, bedside = in_use.open_version(study, version)
        run, name, method = study.run_at(folder_of(study, version)), version.name, version.method
    else:
        run = latest_run(study)
        evidence = evidence_of(run)
        name = method = name or recommended(evidence)
        bedside = in_use.bedside_of(run, method, evidence)
    return name, in_use.with_refits(bedside, run, method) if ranged else bedside


def latest_run(study: Study) -> Run:
    if (latest := study.latest_run) is None:
        raise InputError(f"{study.folder} has not been run yet.")
    return latest


def recommended(evidence: Evidence) -> str:
    if evidence.pick is None:
        raise InputError("This study recommends no model. To use one anyway, name it.")
    return evidence.pick.result.method.name


def predictions(
    bedside: Bedside,
    assessed: Assessment,
    explained: bool = False,
    times: Sequence[float] | None = None,
    explainer: Callable[[int], Explanation] | None = None,
) -> dict[str, Any]:
    """One answer for each row, in file order. A row that cannot be scored has no risk, and says why.

    Parameters
    ----------
    bedside : Bedside
        The model, from `model_named`.
    assessed : Assessment
        The patients, from `bedside.from_file`.
    explained : bool, default=False
        Whether to add each patient's SHAP `contributions` and their `baseline`.
    times : sequence of float, optional
        Adds each patient's `curve` at these times, in the follow-up's unit. The model must have a curve that
        reaches them.
    explainer : callable, optional
        Gives a row's explanation from its position, for a caller that keeps them or reports progress.
    """
    predictor, cohort = bedside.predictor, bedside.metadata
    spans, answers = bedside.ranges(assessed, cohort.event), []
    curves = None if times is None else required_curves(bedside).as_data(assessed, times)
    explainer = explainer or (lambda at: explain(predictor, assessed.rows[at]))
    for at, probabilities in enumerate(assessed.probabilities.tolist()):
        scored = not assessed.refused[at]
        answer = {"risk": probabilities[cohort.event] if scored else None, "warnings": assessed.warnings[at]}
        if spans is not None:
            answer["range"] = spans[at].tolist() if scored else None
        if curves is not None:
            answer["curve"] = curves[at]
        if len(cohort.classes) > 2:
            answer["probabilities"] = (
                dict(zip(cohort.classes, probabilities, strict=True)) if scored else None
            )
        if explained:
            why = explainer(at) if scored else None
            answer["baseline"] = why and why.baseline
            answer["contributions"] = why and dict(
                zip(predictor.names, why.contributions.tolist(), strict=True)
            )
        answers.append(answer)
    return {
        "event": cohort.event_label,
        "cohort_risk": cohort.event_rate,
        "cautions": list(bedside.cautions),
        "predictions": answers,
    }


def rechecked(checked: Recheck) -> dict[str, Any]:
    figures = {}
    if checked.measurable:
        intervals = {"auroc": checked.auroc, "auroc_change": checked.change, **vars(checked.calibration)}
        figures = {name: interval._asdict() for name, interval in intervals.items()}
    return {
        "verdict": str(checked.verdict),
        "rows": len(checked.held_out.y),
        "events": checked.events,
        "already_seen": checked.export.already_seen,
        **figures,
        "conversions": list(checked.export.conversions),
        "shifts": shifts(checked).rows,
    }
