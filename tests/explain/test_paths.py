"""The shortcuts along a path give what predicting each of its steps gives."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from engine import models
from engine.bedside.recalibration import Recalibration
from engine.bedside.recheck import Recalibrated
from engine.explain.paths import NoShortcutError, Paths, by_time_along, probabilities_along
from engine.models.survival.cox import CoxHazards
from engine.models.survival.forest import SurvivalForest
from engine.models.survival.pipeline import SurvivalPipeline

CLASSIFIERS = [
    LogisticRegression(),
    models.TunedLogisticClassifier(0),
    models.AdditiveClassifier(0),
    models.ForestClassifier(20, random_state=0),
    models.BoostedClassifier(30, random_state=0),
    models.BlendClassifier(20, random_state=0),
    models.BayesForestClassifier(20, random_state=0),
    models.LogLSSVRClassifier(n_iterations=5, n_widths=4, random_state=0),
]


def cohort(n_classes):
    rng = np.random.default_rng(n_classes)
    X = np.c_[rng.normal(size=(400, 5)), rng.integers(4, size=400)]
    score = 2 * X[:, 0] ** 2 + X[:, 1] * X[:, 2] + (X[:, 5] == 2) + rng.normal(size=400)
    X[rng.random(400) < 0.2, 1] = np.nan
    return X, np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)


def paths_and_their_rows(X):
    origins = np.arange(12) % 6
    switches = np.random.default_rng(0).permuted(np.tile(np.arange(1, 7), (12, 1)), axis=1)
    switched = switches[:, None] <= np.arange(7)[:, None]
    return Paths(X[:7], origins, switches, 6), np.where(switched, X[6], X[origins][:, None]).reshape(-1, 6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=lambda each: type(each).__name__)
def test_a_shortcut_equals_predicting_every_step(classifier, n_classes):
    X, y = cohort(n_classes)
    pipeline = models.ClinicalPipeline(
        classifier, scaling="robust", flag_gaps=True, categorical=[5], usable=[0, 1, 2, 4, 5]
    )
    model = models.CalibratedClassifier(pipeline, 0).fit(X, y)
    paths, rows = paths_and_their_rows(X)
    np.testing.assert_allclose(probabilities_along(model, paths), model.predict_proba(rows), atol=1e-7)
    moved = Recalibrated(model, Recalibration(slope=0.7, offsets=range(n_classes), event_rate=0.3))
    np.testing.assert_allclose(probabilities_along(moved, paths), moved.predict_proba(rows), atol=1e-6)


@pytest.mark.parametrize("hazards", [CoxHazards, SurvivalForest])
def test_so_does_the_shortcut_through_a_curve_at_any_time(hazards):
    X, y = cohort(3)
    rng = np.random.default_rng(0)
    follow_up = np.c_[rng.exponential(np.exp(-y)), rng.integers(3, size=len(X))]
    model = SurvivalPipeline(hazards(horizon=0.3, n_causes=2), flag_gaps=True, categorical=[5]).fit(
        X, follow_up
    )
    paths, rows = paths_and_their_rows(X)
    np.testing.assert_allclose(probabilities_along(model, paths), model.predict_proba(rows), atol=1e-7)
    later = model.predict_cumulative_incidence(rows, [1.0])[:, 0, 0]
    np.testing.assert_allclose(by_time_along(model, paths, 1.0)[:, 1], later, atol=1e-7)


def test_an_imputer_that_can_read_other_variables_has_no_shortcut():
    X, y = cohort(2)
    model = models.ClinicalPipeline(LogisticRegression(), imputer=models.ScoreBandImputer(0)).fit(X, y)
    with pytest.raises(NoShortcutError):
        probabilities_along(model, paths_and_their_rows(X)[0])


def test_a_patient_beyond_the_kernels_reach_has_no_shortcut():
    X, y = cohort(2)
    model = models.ClinicalPipeline(models.LogLSSVRClassifier(1.0, 10.0)).fit(X, y)
    X[6, 0] = 1e6
    with pytest.raises(NoShortcutError):
        probabilities_along(model, paths_and_their_rows(X)[0])
