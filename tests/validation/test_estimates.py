from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from engine.cohort.outcomes.observed import Outcomes
from engine.validation import curves
from engine.validation.confusion import label_metrics
from engine.validation.decisions import decisions, net_benefit
from engine.validation.estimates import HeldOut, Interval, auroc, log_loss, mean_of
from tests.validation.predictions import drawn, five_folds, held

Y, LOG_ODDS = drawn()
# Rounded, so that there are ties.
RISKS = expit(LOG_ODDS).round(2).clip(0.01, 0.99)
WEIGHTS = np.random.default_rng(1).choice([0, 1, 1.5, 3], len(Y))


def delong_variance(y, first, second=None):
    """DeLong, DeLong and Clarke-Pearson, pair by pair, with n and not n - 1 in each variance."""

    def wins(risks):
        return (np.sign(risks[y == 1, None] - risks[y == 0]) + 1) / 2

    pairs = wins(first) - (0 if second is None else wins(second))
    return pairs.mean(axis=1).var() / pairs.shape[0] + pairs.mean(axis=0).var() / pairs.shape[1]


@pytest.mark.parametrize("weights", [np.ones(len(Y)), WEIGHTS])
def test_figures_equal_scikit_learns(weights):
    held_out, weighted = held(Y, RISKS, weights=weights), {"sample_weight": weights}
    assert auroc(held_out).value == pytest.approx(metrics.roc_auc_score(Y, RISKS, **weighted))
    assert log_loss(held_out).value == pytest.approx(metrics.log_loss(Y, RISKS, **weighted))
    precision = curves.average_precision(held_out, 1)
    assert precision.value == pytest.approx(metrics.average_precision_score(Y, RISKS, **weighted))
    assert precision.low < precision.value < precision.high


def test_hanley_and_mcneils_ratings_give_their_area_and_error():
    # The much-quoted CT ratings of Radiology 1982;143:29: an area of 0.893, with a standard error of 0.032.
    normal, abnormal = np.repeat(range(1, 6), [33, 6, 6, 11, 2]), np.repeat(range(1, 6), [3, 2, 2, 11, 33])
    found = auroc(held(np.repeat([0, 1], [58, 51]), np.r_[normal, abnormal] / 6))
    assert (found.value, found.error) == (pytest.approx(0.893, abs=5e-4), pytest.approx(0.032, abs=2e-3))


def test_errors_are_delongs_alone_and_in_pairs():
    other = expit(LOG_ODDS + np.random.default_rng(2).normal(size=len(Y)))
    first, second = auroc(held(Y, RISKS)), auroc(held(Y, other))
    assert first.error**2 == pytest.approx(delong_variance(Y, RISKS))
    assert (first - second).error ** 2 == pytest.approx(delong_variance(Y, RISKS, other))


def test_a_weighted_error_agrees_with_the_bootstrap():
    samples = np.random.default_rng(3).integers(len(Y), size=(500, len(Y)))
    draws = [metrics.roc_auc_score(Y[rows], RISKS[rows], sample_weight=WEIGHTS[rows]) for rows in samples]
    assert auroc(held(Y, RISKS, weights=WEIGHTS)).error == pytest.approx(np.std(draws), rel=0.1)


def test_auroc_is_taken_within_folds_and_widened_by_nadeau_and_bengios_factor():
    folds = five_folds(Y)
    # Each fold's model is calibrated differently, which pooling would count against it.
    risks = expit(LOG_ODDS + 2 * folds - 4)
    found = auroc(held(Y, risks, folds))
    each = [metrics.roc_auc_score(Y[folds == fold], risks[folds == fold]) for fold in range(5)]
    assert found.value == pytest.approx(np.mean(each))
    assert found.value > metrics.roc_auc_score(Y, risks) + 0.05
    losses = -np.log(np.where(Y, risks, 1 - risks))
    assert log_loss(held(Y, risks, folds)).error ** 2 == pytest.approx(losses.var() / len(Y) * (1 + 5 / 4))


def test_neither_repeats_nor_repeated_patients_narrow_an_interval():
    once, patients = held(Y, RISKS), np.tile(np.arange(len(Y)), 2)
    for again in (held(Y, [RISKS] * 3), held(Y[patients], RISKS[patients], groups=patients)):
        assert auroc(again).proportion_interval() == pytest.approx(auroc(once).proportion_interval())
        assert log_loss(again).interval() == pytest.approx(log_loss(once).interval())


def test_rows_that_were_not_held_out_do_not_count():
    tested = np.arange(len(Y)) >= 250
    held_out = held(Y, np.where(tested, RISKS, np.nan), np.where(tested, 0, -1))
    alone = held(Y[tested], RISKS[tested])
    assert auroc(held_out).interval() == pytest.approx(auroc(alone).interval())
    assert log_loss(held_out).interval() == pytest.approx(log_loss(alone).interval())


def test_a_small_centre_counts_for_less_and_one_without_events_for_nothing():
    y, risks = np.r_[Y, 0, 1, 0, 0], np.r_[RISKS, 0.9, 0.1, 0.5, 0.5]
    found = auroc(held(y, risks, np.repeat([0, 1, 2], [len(Y), 2, 2]), even_folds=False))
    size = len(Y) * Y.var()
    assert found.value == pytest.approx(metrics.roc_auc_score(Y, RISKS) * size / (size + 0.5))


def test_several_classes_give_the_mean_of_each_against_the_rest():
    rng = np.random.default_rng(4)
    y = rng.integers(3, size=300)
    risks = softmax(rng.normal(size=(300, 3)) + np.eye(3)[y], axis=1)
    held_out = HeldOut(risks[None], np.zeros((1, 300), int), Outcomes(y, np.ones(300)), np.arange(300))
    assert auroc(held_out).value == pytest.approx(metrics.roc_auc_score(y, risks, multi_class="ovr"))
    assert log_loss(held_out).value == pytest.approx(metrics.log_loss(y, risks))
    assert auroc(held_out.at_least(1)).value == pytest.approx(metrics.roc_auc_score(y >= 1, 1 - risks[:, 0]))


def test_a_shares_interval_is_wilsons_and_stays_wide_when_perfect():
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, Y.sum() - 1))
    _, *ends = mean_of(held(Y, RISKS), Y).proportion_interval()
    assert ends == pytest.approx(proportion_confint(Y.sum(), len(Y), alpha, "wilson"))
    perfect = auroc(held([0] * 30 + [1] * 6, np.linspace(0.1, 0.9, 36))).proportion_interval()
    assert perfect.value == 1
    assert perfect.low < 0.7


def test_an_interval_is_spelt_without_a_negative_zero():
    assert f"{Interval(0.0141, -0.0001, 0.03):+z.3f}" == "+0.014 (+0.000 to +0.030)"
    assert str(Interval(-0.001, -0.2, 0.2)) == "0.00 (-0.20 to 0.20)"


@pytest.mark.parametrize("threshold", [0.1, 0.3])
def test_decisions_and_net_benefit_follow_from_the_confusion_matrix(threshold):
    held_out = held(Y, RISKS, weights=WEIGHTS)
    matrix = metrics.confusion_matrix(Y, threshold <= RISKS, sample_weight=WEIGHTS, normalize="all")
    (_, false_alarms), (missed, caught) = matrix
    assert [each.value for each in vars(decisions(held_out, 1, threshold)).values()] == pytest.approx(
        [caught, missed, false_alarms, caught + false_alarms]
    )
    expected = caught - false_alarms * threshold / (1 - threshold)
    assert net_benefit(held_out, 1, threshold).value == pytest.approx(expected)


def test_the_curves_enclose_their_areas():
    held_out = held(Y, RISKS, five_folds(Y), WEIGHTS)
    for each in (held_out, replace(held_out, even_folds=False)):
        assert np.trapezoid(curves.roc(each, 1), curves.GRID) == pytest.approx(auroc(each).value, abs=0.005)
    area = curves.average_precision(held_out, 1).value
    assert curves.precision_recall(held_out, 1).mean() == pytest.approx(area, abs=0.01)
    assert curves.risk_histogram(held_out, 1)[1].sum(axis=1).tolist() == np.bincount(Y[WEIGHTS > 0]).tolist()


def test_the_papers_metrics_on_a_table_worked_by_hand():
    # 20 caught, 5 missed, 10 false alarms and 15 cleared.
    found = label_metrics(np.repeat([1, 1, 0, 0], [20, 5, 10, 15]), np.repeat([1, 0, 1, 0], [20, 5, 10, 15]))
    assert (found["Accuracy"], found["Kappa"]) == pytest.approx((0.7, 0.4))
    assert found["MCC"] == pytest.approx(250 / np.sqrt(30 * 25 * 25 * 20))
    assert found["Precision"] == pytest.approx((20 / 30 + 15 / 20) / 2)
