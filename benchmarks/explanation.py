"""Explaining one patient of a 20-variable kNN model, against shap's explainers on scikit-learn's kNN."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shap
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.scale import export
from benchmarks.timing import Comparison, median_seconds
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


def compare() -> Iterator[Comparison]:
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
