import numpy as np
import patsy
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss

from engine.validation.calibration import calibration, calibration_curve
from tests.validation.predictions import drawn, held

Y, LOG_ODDS = drawn(2_000)
GIVEN = 1.5 * LOG_ODDS + 0.8
WEIGHTS = np.random.default_rng(1).choice([1, 1.5, 3], len(Y))
PATIENTS = np.arange(len(Y)) // 2


def glm(X, **options):
    clusters = {"groups": PATIENTS, "use_correction": False}
    model = sm.GLM(Y, X, sm.families.Binomial(), var_weights=WEIGHTS, **options)
    return model.fit(cov_type="cluster", cov_kwds=clusters)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_slope_and_intercept_equal_statsmodels_with_errors_clustered_by_patient():
    held_out = held(Y, expit(GIVEN), weights=WEIGHTS, groups=PATIENTS)
    found, reach = calibration(held_out, 1), stats.t.ppf(0.975, held_out.rarest - 1)
    fits = glm(sm.add_constant(GIVEN)), glm(np.ones(len(Y)), offset=GIVEN)
    for interval, fit in zip((found.slope, found.intercept), fits, strict=True):
        assert interval == pytest.approx(
            fit.params[-1] + reach * fit.bse[-1] * np.array([0, -1, 1]), abs=1e-4
        )
    assert found.brier.value == pytest.approx(brier_score_loss(Y, expit(GIVEN), sample_weight=WEIGHTS))
    assert found.observed_over_expected.value == pytest.approx(WEIGHTS @ Y / (WEIGHTS @ expit(GIVEN)))


def test_the_interval_of_observed_over_expected_agrees_with_the_bootstrap():
    samples = np.random.default_rng(2).integers(len(Y), size=(2_000, len(Y)))
    draws = Y[samples].sum(axis=1) / expit(GIVEN)[samples].sum(axis=1)
    _, *ends = calibration(held(Y, expit(GIVEN)), 1).observed_over_expected
    assert ends == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.01)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_the_curve_equals_a_natural_spline_fitted_by_patsy_and_statsmodels():
    risks, curve = calibration_curve(held(Y, expit(GIVEN), weights=WEIGHTS, groups=PATIENTS), 1)
    low, *inner, high = np.quantile(GIVEN, [0.05, 0.35, 0.65, 0.95]).round(2).tolist()
    basis = patsy.dmatrix(f"cr(x, knots={inner}, lower_bound={low}, upper_bound={high}) - 1", {"x": GIVEN})
    (grid,) = patsy.build_design_matrices([basis.design_info], {"x": logit(risks)})
    expected = glm(np.asarray(basis)).get_prediction(np.asarray(grid))
    assert curve == pytest.approx(np.vstack([expected.predicted_mean, expected.conf_int().T]), abs=1e-3)


@pytest.mark.parametrize(
    ("log_odds", "words"),
    [
        (LOG_ODDS, "agree with what happened"),
        (LOG_ODDS + 0.7, "too high overall"),
        (LOG_ODDS - 0.7, "too low overall"),
        (2 * LOG_ODDS + 0.6, "too extreme"),
        (LOG_ODDS / 2 - 0.4, "too cautious"),
    ],
)
def test_each_fault_is_named(log_odds, words):
    assert words in calibration(held(Y, expit(log_odds)), 1).in_words


def test_a_few_patients_or_one_risk_for_all_cannot_show_good_calibration():
    few, flat = held(Y[:50], expit(LOG_ODDS[:50])), held(Y, np.full(len(Y), Y.mean()))
    for held_out in (few, flat):
        assert "too few events, or too little spread" in calibration(held_out, 1).in_words
        assert np.isfinite(calibration_curve(held_out, 1)[1]).all()
