"""Imputing, encoding, weighting and folding."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from sklearn import preprocessing
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from engine.models import Encoder, ScoreBandImputer, TreeImputer
from engine.models.discrimination import training_auroc
from engine.models.training import Training, assign_folds, fit_on

COLUMNS = ["MELD", "bilirubin", "albumin", "sodium"]
WORKED = pd.DataFrame(
    [
        [6, 1.0, 4.0, 140],
        [9.5, 2.0, 3.6, 136],
        [10, 3.0, 3.4, 135],
        [19.9, 5.0, 3.0, 131],
        [35, 20.0, nan, 126],
        [nan, 30.0, 2.0, 124],
    ],
    columns=COLUMNS,
)


@pytest.mark.parametrize(
    ("meld", "filled"),
    [
        pytest.param(9.5, [9.5, 2, 3.6, 138], id="9.5 is in the first band"),
        pytest.param(10, [10, 5, 3, 133], id="10 starts the second"),
        pytest.param(25, [25, 30, 2, 132], id="an empty band takes everyone's"),
        pytest.param(30, [30, 20, 2, 126], id="so does a test that nobody in the band had"),
        pytest.param(nan, [16.08, 30, 2, 132], id="and a missing score"),
    ],
)
def test_a_gap_takes_the_worst_value_of_its_score_band(meld, filled):
    imputer = ScoreBandImputer("MELD", {"bilirubin": "high", "albumin": "low", "sodium": "both"}).fit(WORKED)
    np.testing.assert_allclose(
        imputer.transform(pd.DataFrame([[meld, nan, nan, nan]], columns=COLUMNS)), [filled]
    )


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_a_weight_imputes_like_a_repeated_row(statistic, simulated):
    X, _ = simulated(40, 5)
    X[X > 0.8], weights = nan, np.arange(40) % 3
    ours = ScoreBandImputer(statistic=statistic).fit(X, sample_weight=weights)
    theirs = SimpleImputer(strategy=statistic).fit(np.repeat(X, weights, axis=0))
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X))


def test_a_tree_imputes_from_the_other_columns():
    x = np.arange(100.0)
    X = np.c_[x, np.where(x % 10 == 3, nan, 5 * (x >= 50))]
    np.testing.assert_array_equal(TreeImputer(random_state=0).fit_transform(X)[:, 1], 5 * (x >= 50))


@pytest.mark.parametrize(
    ("scaling", "scaler"),
    [
        ("standard", preprocessing.StandardScaler),
        ("min-max", preprocessing.MinMaxScaler),
        ("max-abs", preprocessing.MaxAbsScaler),
    ],
)
def test_numbers_are_scaled_and_filled_as_scikit_learn_does(scaling, scaler, simulated):
    X, _ = simulated(80, 4)
    X[X > 1] = nan
    train, test = np.split(3 * X + 1, 2)
    expected = scaler().fit(train).transform(SimpleImputer().fit(train).transform(test))
    np.testing.assert_allclose(Encoder(scaling=scaling).fit(train).transform(test), expected, atol=1e-12)


def test_categories_are_one_hot_with_gaps_as_the_commonest_and_new_levels_as_none():
    train, test = np.c_[[0, 2, 2, 5, nan]], np.c_[[5, nan, 0, 9]]
    theirs = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(train[:4])
    expected = theirs.transform(np.nan_to_num(test, nan=2))
    np.testing.assert_array_equal(Encoder([0], "none").fit(train).transform(test), expected)


@pytest.mark.parametrize("scaling", ["none", "standard", "min-max", "max-abs", "robust"])
def test_a_column_constant_or_empty_in_training_says_nothing_later(scaling):
    encoder = Encoder([2, 3], scaling).fit(np.tile([0.1, nan, 1, nan], (7, 1)))
    assert not encoder.transform([[9, 9, 0, 1]]).any()


def test_folds_keep_patients_whole_and_spread_a_rare_event():
    groups = np.repeat(np.arange(50), 3)
    y = (np.arange(150) % 15 == 0).astype(int)
    folds = assign_folds(y, groups, 5, 0)
    assert not np.ptp(folds.reshape(50, 3), axis=1).any()
    assert np.bincount(folds, y).tolist() == [2] * 5


def test_a_sample_spares_the_rare_class():
    y = (np.arange(500) < 20).astype(int)
    sample = Training(np.zeros((500, 1)), y, np.ones(500), np.arange(500)).at_most(100, 0)
    assert np.bincount(sample.y).tolist() == [80, 20]


@pytest.mark.parametrize(("weights", "shares"), [([1, 2, 5], [1 / 8, 2 / 8, 5 / 8]), ([1e-12, 1, 1], None)])
def test_a_learner_without_weights_sees_rows_in_proportion_and_each_at_least_once(weights, shares):
    training = Training(np.zeros((3, 1)), np.arange(3), np.array(weights, float), np.arange(3))
    model = fit_on(KNeighborsClassifier(), training)
    seen = model.set_params(n_neighbors=model.n_samples_fit_).predict_proba([[0]])[0]
    np.testing.assert_allclose(seen, shares or [1 / 31, 15 / 31, 15 / 31])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_auroc_that_steers_a_fit_is_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    scores, y, weights = rng.integers(5, size=(90, n_classes)), np.arange(90) % n_classes, rng.random(90)
    codes = [1] if n_classes == 2 else range(3)
    expected = np.mean([roc_auc_score(y == code, scores[:, code], sample_weight=weights) for code in codes])
    assert training_auroc(scores, Training(scores, y, weights, np.arange(90))) == pytest.approx(expected)


def test_encoding_a_few_variables_at_a_time_changes_nothing(simulated, monkeypatch):
    X = simulated(90, 7)[0]
    X[:, [1, 5]], X[::3, [0, 2]], X[::4, 5] = X[:, [1, 5]].round(), np.nan, np.nan
    at_once = Encoder([1, 5], "robust", True).fit_transform(X)
    monkeypatch.setattr("engine.models.encoding._CELLS_A_BATCH", 2 * 90)
    np.testing.assert_allclose(Encoder([1, 5], "robust", True).fit_transform(X), at_once, atol=1e-12)
