"""Explaining one patient: a kNN model against shap's explainers, and the quick paths against Kernel SHAP."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import shap
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.scale import export
from benchmarks.timing import Comparison, duration, median_seconds, short
from engine.cohort.holdout import study_cohort
from engine.explain.predictor import Predictor, make_predictor
from engine.explain.shapley import explain
from engine.models.calibration import rescaled
from engine.models.training import Floats
from engine.tables import read_table
from engine.validation.splits import make_splits
from engine.validation.tasks import Task, fit_task

_PATIENTS = 6
_BUDGETS = (82, 123, 164, 246, 328, 492, 656, 984, 1312, 1968, 2624)


def _on_scikit_learn(predictor: Predictor) -> Callable[[Floats], Floats]:
    """The same calibrated model, with scikit-learn finding the neighbours."""
    model, pipeline = predictor.model, predictor.model.estimator_
    ours = pipeline.classifier_
    k, theirs = ours.n_neighbors_, KNeighborsClassifier(ours.n_neighbors_).fit(ours.rows_, ours.codes_)

    def risk(rows: Floats) -> Floats:
        votes = k * theirs.predict_proba(pipeline.encoded(rows[:, predictor.inputs.argsort()])) + ours.prior_
        return rescaled(votes / (k + 1), model.slope_, model.offsets_, model.softening_, model.floor_)[:, 1]

    return risk


def errors(predictor: Predictor, rows: Floats, effort: float = 30) -> tuple[float, float]:
    """Each patient's largest error in points, averaged: along paths, and by Kernel SHAP, which any model gets."""
    opaque = replace(predictor, model=SimpleNamespace(predict_proba=predictor.model.predict_proba))
    truth = np.array([explain(predictor, row, effort=effort).contributions for row in rows])
    found = np.array([[explain(each, row).contributions for row in rows] for each in (predictor, opaque)])
    paths, kernel = 100 * np.abs(found - truth).max(axis=2).mean(axis=1)
    return paths, kernel


def _along_paths() -> Iterator[str]:
    with TemporaryDirectory() as folder:
        recipe = export(Path(folder), 1_000, 112, 2, 0)
        cohort = study_cohort(recipe, read_table)
    for name in ("penalised-logistic", "blend", "bayes-forest", "llssvr-crpso"):
        fitted = fit_task(Task(name), cohort, make_splits(cohort, recipe), recipe)
        predictor = make_predictor(fitted.model, fitted.inputs, cohort, 0)
        rows = cohort.X[: 2 * _PATIENTS, predictor.inputs]
        seconds = median_seconds(partial(explain, predictor, rows[0]))
        paths, kernel = errors(predictor, rows)
        yield f"{duration(seconds):>9}  {name}, 112 variables: largest error {paths:.3f} points, against {kernel:.3f}"


def compare() -> Iterator[Comparison | str]:
    yield from _against_shap()
    if not short():
        yield from _along_paths()


def _against_shap() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        recipe = export(Path(folder), 3_684, 20, 2, 0)
        cohort = study_cohort(recipe, read_table)
    fitted = fit_task(Task("knn"), cohort, make_splits(cohort, recipe), recipe)
    predictor = make_predictor(fitted.model, fitted.inputs, cohort, 0)
    # shap's maskers weigh the background equally.
    predictor.background_weights[:] = 1 / len(predictor.background)
    rows, risk = cohort.X[:_PATIENTS, predictor.inputs], _on_scikit_learn(predictor)
    truth = np.array([explain(predictor, row, effort=60).contributions for row in rows])

    def error(values: Floats) -> float:
        return float(100 * np.abs(values - truth).max(axis=1).mean())

    def ours() -> Floats:
        return np.array([explain(predictor, row).contributions for row in rows])

    def kernel(budget: int) -> Floats:
        return shap.KernelExplainer(risk, predictor.background).shap_values(
            rows, nsamples=budget, l1_reg=False, silent=True
        )

    def permutation(budget: int) -> Floats:
        return shap.PermutationExplainer(risk, predictor.background, seed=0)(
            rows, max_evals=budget, silent=True
        ).values

    own, seconds = error(ours()), median_seconds(ours, 3) / _PATIENTS
    for name, peer in {"KernelExplainer": kernel, "PermutationExplainer": permutation}.items():
        budget = next((budget for budget in _BUDGETS if error(peer(budget)) <= own), _BUDGETS[-1])
        note = f"Largest error {own:.2f} points against {error(peer(budget)):.2f}, with {budget} coalitions."
        theirs = median_seconds(partial(peer, budget), 1) / _PATIENTS
        yield Comparison("Explain one patient, 20 variables", name, theirs, seconds, note)
