"""A study's additive model, written down and published."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from engine.additive.form import columns_of
from engine.arrays import Floats
from engine.bedside.model import Bedside
from engine.bedside.portable.model_file import ModelFile
from engine.bedside.portable.points import points_chart
from engine.bedside.portable.writing import Exported, exported, model_file_of, why_not_additive
from engine.catalogue.methods import CLINICAL_SCORE, method_named
from engine.errors import InputError
from engine.execution.scheduler import n_workers
from engine.exhibit import Exhibit
from engine.models.written import form_of
from engine.report.documents.contents import SMALLEST_CELL
from engine.report.evidence import Evidence
from engine.report.exhibits.written import (
    ValidatedChart,
    equation_exhibits,
    points_exhibits,
    term_exhibits,
    worked_example,
)
from engine.report.small_cells import without_small_counts
from engine.studies import in_use
from engine.studies.evidence import evidence_of
from engine.studies.run import Run
from engine.studies.study import Study
from engine.studies.versions import Version, folder_of, version_named
from engine.validation.accuracy import brier_score
from engine.validation.calibration import calibration
from engine.validation.comparison import SelectedModel, ValidationResult, recommend
from engine.validation.estimates import auroc
from engine.validation.tasks import Task, fit_task, trains


@dataclass(frozen=True, eq=False)
class Written:
    """A run's model as a model `file`. `offer` says what it gives up, if it stands in for another model."""

    run: Run
    result: ValidationResult
    bedside: Bedside
    file: ModelFile
    exported: Exported
    offer: str = ""

    @cached_property
    def chart(self) -> ValidatedChart:
        """The cost of rounding is validated like the model: each fold draws its own chart from its own fit."""
        run, held_out = self.run, self.result.held_out
        folds = held_out.folds[0]
        exact, rounded = np.full((2, len(folds)), np.nan)
        tasks = [Task(self.result.method.name, 0, fold) for fold in np.unique(folds[folds >= 0]).tolist()]
        with threadpool_limits(1):
            found = Parallel(n_workers(), "threading")(delayed(_fold_risks)(run, task) for task in tasks)
        for task, risks in zip(tasks, found, strict=True):
            exact[folds == task.fold], rounded[folds == task.fold] = risks
        full, chart = (
            replace(held_out, probabilities=np.c_[1 - risks, risks][None], folds=folds[None])
            for risks in (exact, rounded)
        )
        change = auroc(chart) - auroc(full)
        # From the model's own figure, which has every repeat and allows for its having been picked.
        level = self.bedside.auroc.less(-change.value)
        final = points_chart(self.exported, self.bedside.cohort.X)
        return ValidatedChart(
            final, level, change.interval(), (brier_score(chart, 1) - brier_score(full, 1)).interval()
        )


def _fold_risks(run: Run, task: Task) -> tuple[Floats, Floats]:
    """The held-out rows' risks by the fold's model, and by its points chart."""
    cohort, held = run.cohort, run.splits[task.repeat] == task.fold
    if form := run.kept_form(task):
        exact = form.risk(cohort.X[held])
    else:
        fitted = fit_task(task, cohort, run.splits, run.recipe)
        form, exact = form_of(fitted.model), fitted.probabilities[:, 1]
    if not (form and columns_of(form)):
        return exact, exact
    learnt = cohort.take(trains(task, run.splits, run.recipe))
    model = exported(form, learnt, columns_of(form))
    return exact, points_chart(model, learnt.X).risk(model.rows(cohort.X[held]))


def best_additive(evidence: Evidence) -> SelectedModel | None:
    """By the rule that recommends a model, among those that can be written down."""
    n_classes = len(evidence.metadata.classes)
    if evidence.pick and not why_not_additive(evidence.pick.result.method, n_classes):
        return evidence.pick
    own = [result for result in evidence.models if result.method.name != CLINICAL_SCORE]
    candidates = [result for result in own if not why_not_additive(result.method, n_classes)]
    return recommend(candidates or evidence.forms) if n_classes == 2 else None


def written_model(run: Run, evidence: Evidence, name: str | None = None, or_best: bool = False) -> Written:
    """A method's model, by default the recommended one. The best additive one may stand in, and then says so."""
    wanted = evidence.focus.method if name is None and evidence.models else method_named(name or "logistic")
    why_not, offer, best = (
        why_not_additive(wanted, len(evidence.metadata.classes)),
        "",
        best_additive(evidence),
    )
    if name is None and evidence.pick is None:
        raise InputError("This study recommends no model. To use one anyway, name it.")
    if why_not and best is None:
        again = " Run a logistic or additive model too." if len(evidence.metadata.classes) == 2 else ""
        raise InputError(why_not + again)
    if why_not and best:
        instead = best.result.method
        if name and not or_best:
            raise InputError(f'{why_not} The best model that can be published is "{instead.name}".')
        offer = f"{why_not} This is {instead.label}, the best model that can be written down."
        if other := evidence.named(wanted.name):
            loss = (best.result.loss - other.loss).interval()
            offer += f" Against {wanted.label}, its AUROC differs by {best.lead_over(other):+z.3f}"
            offer += f" and its log loss, where lower is better, by {loss:+z.3f}."
        wanted = instead
    bedside = in_use.bedside_of(run, wanted.name, evidence)
    if why_not and best:
        bedside = replace(bedside, auroc=best.auroc)
    title = f"{evidence.recipe.name}: {wanted.label}"
    return replace(_written(run, evidence, wanted.name, bedside, title, evidence.threshold), offer=offer)


def written_version(study: Study, version: Version) -> Written:
    version, bedside = in_use.open_version(study, version)
    if why_not := why_not_additive(method_named(version.method), len(bedside.metadata.classes)):
        raise InputError(why_not)
    run = study.run_at(folder_of(study, version))
    found = _written(run, evidence_of(run), version.method, bedside, version.name, version.threshold)
    if version.curve is None:
        return found
    own = {"auroc": found.file.figures["auroc"]}
    return replace(found, file=found.file.changed(figures=own, evidence=version.evidence))


def _written(
    run: Run, evidence: Evidence, method: str, bedside: Bedside, name: str, threshold: float
) -> Written:
    result = evidence.named(method) or run.result(method_named(method))
    found, guarded = calibration(result.held_out, 1), replace(evidence, smallest=SMALLEST_CELL)
    figures = {"auroc": bedside.auroc, **vars(found)}
    file, on_inputs = model_file_of(
        bedside,
        name=name,
        method=result.method.label,
        synthetic=evidence.synthetic,
        source=" ".join(filter(None, [f"From {guarded.population}", evidence.credit])),
        threshold=threshold,
        evidence=without_small_counts(f"{guarded.design} {found.in_words}", SMALLEST_CELL),
        figures={key: np.round(ends, 4).tolist() for key, ends in figures.items() if np.isfinite(ends).all()},
    )
    return Written(run, result, bedside, file, on_inputs)


def published_model(study: Study, name: str | None = None) -> Written:
    """A frozen model, or else a method of the latest run, or with no name the best additive one."""
    # Whoever may only use a model at the bedside may not take it away.
    study.permit.check("study")
    if version := name and version_named(study, name):
        return written_version(study, version)
    if (run := study.latest_run) is None:
        raise InputError(f"{study.folder} has not been run yet.")
    return written_model(run, evidence_of(run), name)


def written_exhibits(run: Run, evidence: Evidence, with_points: bool = True) -> list[Exhibit]:
    """The recommended model, or the best additive one, for the pack and the manuscript. Empty if there is none.

    In a small cohort, the points chart takes one fit for each fold.
    """
    try:
        found = written_model(run, evidence)
    except InputError:
        return []
    first, *rest = equation_exhibits(found.file)
    first = replace(first, note=" ".join(filter(None, [found.offer, first.note])))
    chart = points_exhibits(found.file, found.chart) if with_points else []
    return [first, *rest, *term_exhibits(found.file), worked_example(found.file), *chart]
