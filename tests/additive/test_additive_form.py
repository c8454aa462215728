import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from sklearn.linear_model import LogisticRegression

from engine.additive.form import Cause, HazardsForm, LinearPredictor, Term
from engine.additive.splines import bends, spline_basis, spline_term
from engine.models import CalibratedClassifier, ClinicalPipeline, ForestClassifier, TunedLogisticClassifier
from engine.models.additive import AdditiveClassifier
from engine.models.written import form_of


def messy(n_rows, seed):
    """A U-shape, a skewed lab, categories of 2 and 40 levels, a constant, and gaps that two columns share."""
    rng = np.random.default_rng(seed)
    age, lab = rng.normal(50, 14, n_rows), rng.lognormal(0, 1, n_rows)
    X = np.c_[age, lab, rng.integers(2, size=n_rows), rng.integers(40, size=n_rows), np.ones(n_rows)]
    y = ((age - 50) / 14) ** 2 + np.log(lab) + X[:, 2] + rng.logistic(size=n_rows) > 2
    X[rng.random(n_rows) < 0.2, 1:3] = np.nan
    X[rng.random(n_rows) < 0.1, 3:] = np.nan
    return X, y


@pytest.mark.parametrize("scaling", ["standard", "robust", "min-max"])
@pytest.mark.parametrize(
    "classifier", [LogisticRegression(), TunedLogisticClassifier(0), AdditiveClassifier(0)]
)
def test_the_form_gives_the_fitted_models_risks(classifier, scaling):
    pipeline = ClinicalPipeline(classifier, scaling=scaling, flag_gaps=True, categorical=[2, 3])
    model, new = CalibratedClassifier(pipeline, 0).fit(*messy(400, 0)), messy(200, 1)[0]
    new[0, 0] = np.nan
    assert form_of(model).calibrations == ()
    np.testing.assert_allclose(form_of(model).risk(new), model.predict_proba(new)[:, 1], atol=1e-9)
    # As the first release stored it.
    model.softening_, model.floor_ = 0.002, 0.001
    np.testing.assert_allclose(form_of(model).risk(new), model.predict_proba(new)[:, 1], atol=1e-9)


def test_a_forest_and_three_classes_have_no_form():
    X, y = messy(60, 0)
    assert form_of(ClinicalPipeline(ForestClassifier(5)).fit(X, y)) is None
    assert form_of(ClinicalPipeline(AdditiveClassifier(0)).fit(X, np.arange(60) % 3)) is None


def test_a_spline_term_is_a_natural_cubic_spline():
    z, bent = np.random.default_rng(0).normal(size=500), np.array([0.5, -2, 3])
    knots, mixing = spline_basis(z, np.ones(500))
    constant, term = spline_term(0, 0.3, knots, mixing, bent)
    np.testing.assert_allclose(constant + term.effect(z), 0.3 * z + bends(z, knots, mixing) @ bent, atol=1e-9)
    inside = np.linspace(knots[0], knots[-1], 50)
    reference = CubicSpline(knots, term.effect(knots), bc_type="natural")
    np.testing.assert_allclose(term.effect(inside), reference(inside), atol=1e-9)
    np.testing.assert_allclose(np.diff(term.effect([5, 7, 9]), 2), 0, atol=1e-8)


def test_clumped_values_get_a_sound_basis_or_none():
    rng = np.random.default_rng(0)
    for _ in range(200):
        z = rng.choice([0, 0.02, 1, 9], 80, p=rng.dirichlet(np.ones(4))) + rng.normal(0, 0.02, 80)
        found = bends(z, *spline_basis(z, np.ones(80)))
        assert found.var(axis=0).max(initial=0) == pytest.approx(min(found.shape[1], 1))


def test_cumulative_incidence_solves_the_forward_equations():
    constant = LinearPredictor(intercept=0.1, terms=[Term(column=0, slope=0.5)])
    fading = LinearPredictor(terms=[Term(column=0, slope=0.4)], by_interval=(1, 0, -1))
    causes = [
        Cause(name="Failed", baseline=(0.1, 0.3, 0.2), predictors=[constant, fading]),
        Cause(name="Died", baseline=(0.2, 0, 0.4), predictors=[constant.rescaled(-1)]),
    ]
    form = HazardsForm(times=(1, 3, 7), horizon=3, causes=causes)

    def change(time, state):
        at = int(np.searchsorted([1, 3], time))
        failing = (0.1, 0.15, 0.05)[at] * np.exp(1.1 + 0.8 * (1, 0, -1)[at])
        return np.array([failing, (0.2, 0, 0.1)[at] * np.exp(-1.1)]) * (1 - state.sum())

    times = [0, 0.4, 1, 2.5, 7]
    expected = solve_ivp(change, (0, 7), [0, 0], t_eval=times, rtol=1e-10, atol=1e-12).y.T
    np.testing.assert_allclose(form.cumulative_incidence(np.array([[2.0]]), times)[0], expected, atol=1e-7)
    assert np.isnan(form.cumulative_incidence(np.array([[2.0]]), [7.01])).all()


def test_only_a_column_that_bends_gets_a_spline():
    rng, false_bends = np.random.default_rng(0), 0
    for _ in range(8):
        X = rng.normal(size=(500, 6))
        straight = X[:, 0] - X[:, 1] + rng.logistic(size=500)
        false_bends += len(AdditiveClassifier(0).fit(X, straight > 1).bent_)
        assert 2 in AdditiveClassifier(0).fit(X, straight + X[:, 2] ** 2 > 2).bent_
    assert false_bends <= 1


def test_repeating_each_patient_is_no_evidence_of_a_bend():
    rng = np.random.default_rng(1)
    X, y, patients = rng.normal(size=(150, 6)), rng.random(150) < 0.4, np.repeat(np.arange(150), 12)
    assert not len(AdditiveClassifier(0).fit(X[patients], y[patients], groups=patients).bent_)


def test_the_scorer_imports_only_numpy_and_pydantic():
    code = "import sys, engine.additive.form; print({'pandas', 'scipy', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
