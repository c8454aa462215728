"""Every method on awkward cohorts and on noise, and the names that mix parts."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from engine.catalogue.components import BALANCING, IMPUTERS
from engine.catalogue.context import FitContext
from engine.catalogue.methods import CATALOGUE, CLINICAL_SCORE, confined, method_named
from engine.errors import InputError
from engine.models.training import fit_on
from engine.papers import PAPERS
from engine.recipe import Analysis
from engine.validation.tasks import training_of
from tests.models.cohorts import AWKWARD, cohort_of, noise, small

MIXED = [f"{part}+knn" for part in [*IMPUTERS, *BALANCING]] + ["cart+stepwise+svm+smote"]
FIVE = [paper.method for paper in PAPERS.values()]


def fitted(name, cohort, seed=0):
    return fit_on(
        small(method_named(name).build(FitContext(cohort.metadata, Analysis(), seed))), training_of(cohort)
    )


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("name", [*CATALOGUE, *MIXED])
def test_every_method_gives_risks_on_an_awkward_cohort(name, kind):
    cohort = AWKWARD[kind](score=name == CLINICAL_SCORE)
    width = cohort.X.shape[1]
    strangers = np.r_[cohort.X, np.full((1, width), np.nan), np.full((1, width), 1e6)]
    risks = fitted(name, cohort).predict_proba(strangers)
    assert risks.shape == (len(strangers), len(cohort.metadata.classes))
    assert (risks >= 0).all()
    np.testing.assert_allclose(risks.sum(axis=1), 1)


@pytest.mark.parametrize("name", FIVE)
def test_noise_centres_on_a_held_out_auroc_of_a_half(name):
    aurocs = []
    for seed in range(16):
        cohort = noise(160, 12, seed)
        model = fitted(name, cohort_of(cohort.X[:80], cohort.y[:80]), seed)
        aurocs.append(roc_auc_score(cohort.y[80:], model.predict_proba(cohort.X[80:])[:, 1]))
    # One AUROC of 40 against 40 has a standard error of 0.065, so this is three of the mean's.
    assert np.mean(aurocs) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("name", FIVE)
def test_every_method_finds_a_real_signal(name, simulated):
    X, y = simulated(700, 6, [2, -1.5])
    model = fitted(name, cohort_of(X[:200], y[:200]))
    assert roc_auc_score(y[200:], model.predict_proba(X[200:])[:, 1]) > 0.75


@pytest.mark.parametrize("name", [*FIVE, "logistic", "random-forest", "pnn"])
def test_every_patient_twice_earns_no_confidence_on_noise(name):
    spreads = []
    for seed in range(3):
        once = noise(100, 8, seed)
        twice = cohort_of(np.repeat(once.X, 2, axis=0), np.repeat(once.y, 2), groups=np.arange(200) // 2)
        spreads.append(fitted(name, twice, seed).predict_proba(noise(200, 8, 99).X)[:, 1].std())
    assert np.mean(spreads) < 0.1


@pytest.mark.parametrize("name", ["aco+knn", "ga+knn", "stepwise+logistic", "top-3+logistic", "knn"])
@pytest.mark.parametrize("constant", [False, True])
def test_a_confined_method_never_reads_another_variable(name, constant, simulated):
    X, y = simulated(90, 4, [3])
    X[:, 2:] *= not constant
    assert set(fitted(confined(name, [2, 3]), cohort_of(X, y)).inputs_) <= {2, 3}


def test_parts_join_in_any_order():
    method = method_named("smote+logistic+stepwise+median")
    parts = (method.imputer, method.selector, method.classifier, method.balancing)
    assert parts == ("median", "stepwise", "logistic", "smote")
    assert method.label == "Median imputation + Stepwise forest + Logistic regression + SMOTE"
    assert method_named(confined("logistic", [70, 0, 3])).only == (0, 3, 70)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("aco+magic", 'There is no method "magic". The methods are baseline, '),
        ("aco+baseline", 'There is no method "baseline"'),
        ("aco+ga+knn", "has more than one selector"),
        ("knn+svm", "has more than one classifier"),
        ("aco+smote", r'needs a classifier, as in "aco\+smote\+logistic"'),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        method_named(name)
