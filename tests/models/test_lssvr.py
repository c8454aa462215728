"""Log least-squares SVR, against the paper's linear system and explicit refits."""

import numpy as np
import pytest
import skops.io
from hypothesis import given, strategies as st
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from engine.models.published.lssvr import QUICK, LogLSSVRClassifier, LogLSSVRRegressor
from engine.models.published.lssvr.system import KernelSystem
from engine.models.training import Training, generator


def direct(X, targets, weights, C, sigma2, new):
    """Equations 4 to 6 of Chan et al. (2018), before the power of 10."""
    system = np.ones((len(X) + 1,) * 2)
    system[:-1, :-1] = rbf_kernel(X, gamma=1 / sigma2) + np.diag(1 / (C * weights))
    system[-1, -1] = 0
    *gamma, b = np.linalg.solve(system, np.r_[targets, 0])
    return rbf_kernel(new, X, gamma=1 / sigma2) @ gamma + b


def cohort(n_rows, seed=0, signal=1.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    latent = signal * (X[:, 0] + X[:, 1] * X[:, 2]) + rng.logistic(size=n_rows)
    return X, (latent > 1).astype(int), np.exp(latent / 3), rng.uniform(0.3, 3, n_rows)


@given(st.floats(-2, 4), st.floats(0, 3), st.integers(0, 99))
def test_predictions_solve_the_papers_system(log_C, log_sigma2, seed):
    X, _, stay, weights = cohort(40, seed)
    C, sigma2 = 10**log_C, 10**log_sigma2
    model = LogLSSVRRegressor(C, sigma2, scaling="none").fit(X, stay, weights)
    expected = 10 ** direct(X, np.log10(stay), weights, C, sigma2, X + 0.3)
    np.testing.assert_allclose(model.predict(X + 0.3), expected, rtol=1e-6)


GROUPS = [np.arange(60), np.random.default_rng(0).integers(0, 25, 60), np.arange(60) % 2]


@pytest.mark.parametrize("groups", GROUPS, ids=["rows", "patients", "halves"])
@pytest.mark.parametrize("landmarks", [None, np.arange(0, 60, 5)], ids=["exact", "nystroem"])
def test_held_out_residuals_match_refits_without_each_patient(groups, landmarks):
    X, died, stay, weights = cohort(60)
    targets, Cs = np.c_[died, stay], np.array([0.05, 3, 1e4])
    system = KernelSystem(Training(X, targets, weights, groups), landmarks)
    residuals = system.factorise(9.0).held_out_residuals(Cs)
    features = X if landmarks is None else Nystroem(gamma=1 / 9, n_components=12).fit(X[::5]).transform(X)
    for patient in np.unique(groups):
        out, kept = groups == patient, groups != patient
        for index, C in enumerate(Cs):
            if landmarks is None:
                refit = np.transpose(
                    [direct(X[kept], t[kept], weights[kept], C, 9, X[out]) for t in targets.T]
                )
            else:
                refit = Ridge(1 / C).fit(features[kept], targets[kept], weights[kept]).predict(features[out])
            np.testing.assert_allclose(residuals[out, index], targets[out] - refit, atol=1e-6)


def test_tuning_scores_and_cost_are_those_of_refits():
    X, _, stay, weights = cohort(60)
    model = LogLSSVRRegressor(scaling="none", random_state=0, **QUICK).fit(X, stay, weights, GROUPS[1])
    logs, refits = np.log10(stay), np.empty(60)
    for out in np.unique(GROUPS[1])[:, None] == GROUPS[1]:
        refits[out] = direct(X[~out], logs[~out], weights[~out], model.C_, model.sigma2_, X[out])
    np.testing.assert_allclose(model.tuning_scores_, 10**refits)
    assert model.cost_ == pytest.approx(np.sqrt(weights @ (logs - refits) ** 2))
    assert not hasattr(model, "held_out_proba_")


def test_nystroem_predictions_match_scikit_learn():
    X, _, stay, weights = cohort(200)
    model = LogLSSVRRegressor(5, 12, exact_rows=0, n_landmarks=30, scaling="none", random_state=0)
    model.fit(X, stay, weights)
    features = Nystroem(gamma=1 / 12, n_components=30).fit(model.centres_).transform
    expected = Ridge(1 / 5).fit(features(X), np.log10(stay), weights).predict(features(X + 1))
    np.testing.assert_allclose(np.log10(model.predict(X + 1)), expected, atol=1e-6)


def test_two_classes_rank_as_an_ordinary_ls_svm_does():
    X, died, _, _ = cohort(120)
    new = cohort(80, seed=1)[0]
    model = LogLSSVRClassifier(2, 10, scaling="none").fit(X, died)
    # Suykens and Vandewalle's classifier, in its own form with labels of -1 and 1.
    signs = 2.0 * died - 1
    omega = np.outer(signs, signs) * rbf_kernel(X, gamma=0.1) + np.eye(120) / 2
    b, *alpha = np.linalg.solve(np.block([[0, signs], [signs[:, None], omega]]), np.r_[0, np.ones(120)])
    margins = rbf_kernel(new, X, gamma=0.1) @ (alpha * signs) + b
    np.testing.assert_array_equal(model.predict_proba(new)[:, 1].argsort(), margins.argsort())
    np.testing.assert_allclose(np.log2(model.scores(new)[:, 1]), (margins + 1) / 2, atol=1e-9)


def test_each_class_is_fitted_against_the_rest():
    X, _, stay, _ = cohort(90)
    grade = np.array(["b", "c", "a"])[np.digitize(stay, [0.8, 1.4])]
    model = LogLSSVRClassifier(2, 10, scaling="none").fit(X, grade)
    expected = [10 ** direct(X, np.log10(1 + (grade == name)), np.ones(90), 2, 10, X) for name in "abc"]
    np.testing.assert_allclose(model.scores(X).T, expected)


def test_the_interpolated_error_follows_the_computed_one():
    X, died, _, _ = cohort(150)
    points = np.random.default_rng(0).random((40, 2))
    interpolated, computed = (LogLSSVRClassifier(n_widths=n).surface(X, died)(points) for n in (16, None))
    valley = computed < np.median(computed)
    np.testing.assert_allclose(interpolated[valley], computed[valley], rtol=0.002)
    np.testing.assert_allclose(interpolated, computed, rtol=0.03)


@pytest.mark.parametrize("n_widths", [7, 16])
def test_a_steep_wall_in_the_error_makes_no_false_minimum(n_widths):
    # With many columns, a narrow kernel isolates each landmark, and its held-out residual explodes.
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 70))
    died = X[:, :8].sum(axis=1) + rng.logistic(size=600) > 1
    model = LogLSSVRClassifier(n_widths=n_widths, exact_rows=0, n_landmarks=100, random_state=0).fit(X, died)
    assert model.history_[-1]["best"] == pytest.approx(model.cost_, rel=1e-4)


@pytest.mark.parametrize("optimizer", ["cautious-pso", "pso", "ga"])
def test_each_optimizer_reaches_the_bottom_of_the_surface(optimizer):
    X, died, _, _ = cohort(150)
    model = LogLSSVRClassifier(optimizer=optimizer, n_iterations=40, random_state=0).fit(X, died)
    surface = model.surface(X, died)
    Cs, widths, errors = surface.grid()
    row, column = np.unravel_index(errors.argmin(), errors.shape)
    assert model.cost_ <= errors.min() * 1.001
    assert (model.C_, model.sigma2_) == pytest.approx((Cs[column], widths[row]), rel=0.5)
    again = model.search().minimise(surface, 2, generator(0))
    np.testing.assert_allclose(model.positions_, surface.natural(again.positions))


@pytest.mark.parametrize("given_value", [{"C": 3.0}, {"sigma2": 7.0}])
def test_a_given_value_is_not_tuned(given_value):
    X, died, _, _ = cohort(80)
    model = LogLSSVRClassifier(**given_value, **QUICK, random_state=0).fit(X, died)
    fixed = np.ptp(model.positions_, axis=(0, 1)) == 0
    assert fixed.tolist() == ["C" in given_value, "sigma2" in given_value]
    assert np.array([model.C_, model.sigma2_])[fixed].tolist() == list(given_value.values())


@pytest.mark.parametrize(("signal", "low", "high"), [(0, 0.46, 0.54), (1.5, 0.78, 0.9)])
def test_noise_stays_noise_and_a_signal_is_found_in_raw_units(signal, low, high):
    X, died, _, _ = cohort(3000, signal=signal)
    X = X * np.logspace(-3, 4, 6) + 50
    model = LogLSSVRClassifier(**QUICK, random_state=0).fit(X[:500], died[:500])
    risks = model.predict_proba(X[500:])[:, 1]
    assert low < roc_auc_score(died[500:], risks) < high
    assert risks.mean() == pytest.approx(died.mean(), abs=0.04)


def test_repeated_patients_cannot_pass_noise_off_as_signal():
    X, died, _, _ = cohort(100, signal=0)
    patients = np.arange(400) // 4
    visits = X[patients] + np.random.default_rng(1).normal(0, 0.01, (400, 6))
    for groups, low, high in [(patients, 0, 0.62), (None, 0.95, 1)]:
        model = LogLSSVRClassifier(**QUICK, random_state=0).fit(visits, died[patients], groups=groups)
        assert low <= roc_auc_score(model.tuning_y_, model.tuning_scores_[:, 1]) <= high


def test_constant_columns_give_the_event_rate():
    model = LogLSSVRClassifier(random_state=0).fit(np.ones((20, 2)), np.arange(20) < 5, groups=np.arange(20))
    np.testing.assert_allclose(model.predict_proba([[1, 1], [1e300, 0]])[:, 1], 0.25, atol=1e-3)


def test_a_stored_model_predicts_the_same():
    X, died, _, _ = cohort(60)
    model = LogLSSVRClassifier(**QUICK, random_state=0).fit(X, died)
    ours = ["engine.models.encoding.Encoder", "engine.models.published.lssvr.estimators.LogLSSVRClassifier"]
    loaded = skops.io.loads(skops.io.dumps(model), trusted=ours)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "shift", "message"),
    [
        ({}, -1, "outcome must be above 0"),
        ({"C": 0}, 0, "C and sigma2 must be above 0"),
        ({"optimizer": "ants"}, 0, "not 'ants'"),
        ({"n_widths": 1}, 0, "two widths"),
    ],
)
def test_bad_input_is_refused(settings, shift, message):
    X, _, stay, _ = cohort(30)
    with pytest.raises(ValueError, match=message):
        LogLSSVRRegressor(**settings).fit(X, stay + shift)
