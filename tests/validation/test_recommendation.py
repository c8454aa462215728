from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from engine.cohort.outcomes.observed import Outcomes, outcomes_by
from engine.validation.comparison import recommend, rivals, shortest_form
from engine.validation.estimates import resamples
from engine.validation.subgroups import grouping_columns, groups_by, miscalibrated, subgroups
from engine.validation.verdict import verdict
from tests.cohort.exports import built
from tests.validation.predictions import drawn, held, validated

Y, LOG_ODDS = drawn(1_500)


def blurred(keep, seed=0):
    """Nearly calibrated log odds that keep this share of the signal's variance."""
    noise = 1.2 * np.random.default_rng([seed, 1]).normal(size=len(Y))
    return -1 + keep * (LOG_ODDS + 1) + np.sqrt(keep * (1 - keep)) * noise + 0.2 * (1 - keep)


@pytest.fixture(scope="module")
def metadata():
    frame = pd.DataFrame({"MELD": np.arange(40) % 7, "y": np.arange(40) % 2})
    return built(frame, clinical_score="MELD").metadata


def judged(metadata, *results):
    return verdict(list(results), recommend(list(results)), metadata)


def test_the_simpler_model_wins_unless_the_other_is_clearly_more_accurate():
    forest = validated("random-forest", Y, LOG_ODDS)
    close, far = (validated("logistic", Y, blurred(keep)) for keep in (0.999, 0.6))
    assert close.loss.value > forest.loss.value
    assert recommend([forest, close]).result is close
    assert recommend([forest, far]).result is forest


def behind_by(errors, name, best, y=Y, log_odds=LOG_ODDS, rate=None):
    """A model whose log loss lies this many standard errors above the best's, by shrinking towards a `rate`."""
    noise = np.random.default_rng(2).normal(size=len(y))
    towards = log_odds + noise if rate is None else logit(rate)

    def made(share):
        return validated(name, y, log_odds + share * (towards - log_odds))

    def excess(share):
        gap = made(share).loss - best.loss
        return gap.value / gap.plain_error - errors

    return made(brentq(excess, 1e-3, 1))


@pytest.mark.parametrize(
    ("name", "errors", "revision", "kept"),
    [
        ("logistic", 2.3, 1, True),
        ("logistic", 2.7, 1, False),
        ("logistic", 1.2, 0, False),
        ("clinical-score", 1.2, 1, False),
    ],
)
def test_the_margin_for_simplicity(name, errors, revision, kept):
    forest = validated("random-forest", Y, LOG_ODDS)
    pair = [forest, behind_by(errors, name, forest)]
    pair = [replace(each, held_out=replace(each.held_out, revision=revision)) for each in pair]
    assert recommend(pair).result is pair[kept]


def test_simplicity_never_costs_a_third_of_a_clear_gain():
    y, log_odds = drawn(80, seed=3)
    forest, flat = (
        validated("random-forest", y, log_odds),
        validated("baseline", y, np.full(80, logit(y.mean()))),
    )
    weak = behind_by(2.15, "logistic", forest, y, log_odds, y.mean())
    assert 1 / 3 < (weak.loss - forest.loss).value / (flat.loss - forest.loss).value < 0.5
    assert recommend([forest, weak]).result is weak
    assert recommend([forest, weak, flat]).result is forest


def test_the_additive_model_leads_its_equals_whichever_has_the_lower_loss():
    straight = validated("penalised-logistic", Y, LOG_ODDS)
    additive = behind_by(1.5, "additive", straight)
    assert recommend([straight, additive]).result is additive


def test_a_rival_is_as_good_needs_no_other_variable_and_is_no_copy():
    model = validated("logistic", Y, blurred(0.8))
    better, worse = validated("blend", Y, LOG_ODDS), validated("svm", Y, blurred(0.3))
    copy, wider = (
        validated("additive", Y, blurred(0.8)),
        validated("xgboost", Y, blurred(0.9, 1), n_variables=31),
    )
    assert rivals(model, [model, worse, copy, wider, better]) == [better]


def test_a_subgroup_followed_for_less_long_has_censoring_weights_of_its_own():
    """A fifth of each era die. Half of the later era is lost on day 5, and none of the earlier."""
    later, lost = np.arange(400) >= 200, np.arange(400) >= 300
    y = ((np.arange(400) % 5 == 0) & ~lost).astype(np.intp)
    time = np.select([lost, y == 0, later], [5.0, 30, 8], 2)
    held_out = replace(held(y, np.full(400, 0.2)), outcomes=Outcomes(y, 1.0 * ~lost, time).reweighted())
    found = subgroups(held_out, 1, pd.Categorical(later))
    assert [group.observed_over_expected.value for group in found] == pytest.approx([1, 1])


def test_with_no_choice_there_is_no_optimism_and_the_baseline_is_never_picked():
    only = validated("logistic", Y, -LOG_ODDS)
    pick = recommend([validated("baseline", Y, np.full(len(Y), logit(Y.mean()))), only])
    assert (pick.result, pick.optimism) == (only, 0)


def noise_models(seed, n_rows=200, n_models=10, folds=None):
    y, _ = drawn(n_rows, seed, signal=0)
    guesses = -1 + 0.3 * np.random.default_rng([seed, 1]).normal(size=(n_models, n_rows))
    return y, guesses, [validated("random-forest", y, each, folds=folds) for each in guesses]


def test_the_correction_agrees_with_a_bootstrap_that_scores_every_sample_afresh():
    y, guesses, models = noise_models(1, n_models=4, folds=0)
    pick, fresh = recommend(models), []
    chosen = guesses[models.index(pick.result)]
    for counts in resamples(pick.result.held_out):
        best = min(
            guesses, key=lambda each, counts=counts: counts @ np.logaddexp(0, np.where(y, -each, each))
        )
        fresh.append([roc_auc_score(y[counts == 0], each[counts == 0]) for each in (chosen, best)])
    assert pick.result.loss.value == pytest.approx(min(log_loss(y, expit(each)) for each in guesses))
    assert pick.optimism == pytest.approx(np.subtract(*np.mean(fresh, axis=0)), abs=0.004)
    assert pick.optimism > 0.01


def test_the_best_of_ten_useless_models_is_reported_near_a_coin_toss():
    picks = [recommend(noise_models(seed)[2]) for seed in range(40)]
    assert np.mean([pick.result.auroc.value for pick in picks]) > 0.55
    assert np.mean([pick.auroc.value for pick in picks]) == pytest.approx(0.5, abs=0.02)
    assert np.mean([pick.beats_chance for pick in picks]) <= 0.05


def test_the_shortest_form_that_keeps_up_is_offered():
    full = recommend([validated("logistic", Y, LOG_ODDS)])
    poor, good, longer = (
        validated(f"short-{size}", Y, blurred(keep), size) for size, keep in ((3, 0.5), (5, 0.99), (8, 0.999))
    )
    assert shortest_form([longer, good, poor], full).result is good
    assert shortest_form([poor], full) is None


def test_four_events_give_no_winner(metadata):
    y = (np.arange(200) < 4).astype(int)
    found = judged(metadata, validated("logistic", y, 6.0 * y - 4))
    assert (found.headline, found.favourable) == ("Too few events to tell", False)
    assert "has 4 held-out patients" in str(found)


def test_noise_is_no_better_than_chance(metadata):
    found = judged(metadata, *noise_models(0)[2])
    assert (found.headline, found.favourable) == ("No better than chance", False)
    assert "recommended" not in str(found).lower()


@pytest.mark.parametrize(
    ("model", "score", "headline", "favourable"),
    [
        (LOG_ODDS, blurred(0.4), "Better than MELD", True),
        (LOG_ODDS + 0.4, blurred(0.2), "Better than MELD", False),
        (LOG_ODDS, blurred(0.99) + 1, "No clear difference from MELD", False),
        (blurred(0.6), LOG_ODDS + 2, "Worse than MELD", False),
        (LOG_ODDS, blurred(0.999), "No model is clearly better than MELD", False),
    ],
)
def test_the_verdict_against_the_clinical_score(metadata, model, score, headline, favourable):
    found = judged(metadata, validated("logistic", Y, model), validated("clinical-score", Y, score))
    assert (found.headline, found.favourable) == (headline, favourable)


def test_green_needs_better_risks_than_the_cohorts_rate(metadata):
    def against_no_model(y, log_odds):
        flat = validated("baseline", y, np.full(len(y), logit(y.mean())))
        model = validated("logistic", y, log_odds)
        return model, judged(metadata, flat, model)

    weak, found = against_no_model(*drawn(6_000, signal=0.21, centre=-2))
    assert 0.5 < weak.auroc.low < weak.auroc.value < 0.58
    assert (found.headline, found.favourable) == ("Not clearly better than using no model", False)
    assert "recommended" not in str(found).lower()
    assert against_no_model(Y, LOG_ODDS)[1].favourable


def test_a_centre_is_named_when_it_has_too_many_events_or_too_few():
    centres, y = np.repeat([*"ABCD"], [1_000, 200, 100, 8]), np.zeros(1_308, int)
    y[:205] = y[1_000:1_074] = y[1_200:1_202] = y[1_300:] = 1
    found = miscalibrated(held(y, np.full(1_308, 0.2)), 1, pd.Categorical(centres))
    assert found == pytest.approx({"B": 1.85, "C": 0.1})


def test_a_small_hold_out_cannot_tell_yet(metadata):
    found = judged(metadata, validated("logistic", Y[:200], LOG_ODDS[:200], folds=0))
    assert (found.headline, found.favourable) == ("Cannot tell yet how well the model does", False)
    assert judged(metadata, validated("logistic", Y, LOG_ODDS, folds=0)).favourable


def test_each_subgroup_has_the_figures_of_its_own_rows():
    names = np.array(["F", "M"], object)[np.arange(len(Y)) % 2]
    names[:12], names[12:100] = "X", None
    risks = expit(LOG_ODDS + (names == "F"))
    found = {group.name: group for group in subgroups(held(Y, risks), 1, pd.Categorical(names))}
    for name, rows in {"F": names == "F", "M": names == "M", "not recorded": pd.isna(names)}.items():
        assert (found[name].rows, found[name].events) == (rows.sum(), Y[rows].sum())
        assert found[name].auroc.value == pytest.approx(roc_auc_score(Y[rows], risks[rows]))
        assert found[name].observed_over_expected.value == pytest.approx(Y[rows].sum() / risks[rows].sum())
    assert (found["X"].rows, found["X"].auroc) == (12, None)


def test_sex_and_age_are_offered_first_numbers_in_thirds_and_leaks_never():
    at = np.arange(90)
    frame = pd.DataFrame(
        {"Donor age": at % 31 + 20, "Sex": at % 2, "Age": at * 7 % 90 + 0.5, "y": (at % 5 == 0) * 1}
    )
    cohort = built(frame.assign(Length_of_stay=at % 11))
    assert grouping_columns(cohort) == ["Sex", "Age", "Donor age"]
    thirds = pd.Series(groups_by(cohort, "Age")).value_counts().to_dict()
    assert thirds == {"up to 30.2": 30, "over 30.2, up to 59.8": 30, "over 59.8": 30}


@pytest.mark.parametrize("dated", [True, False])
def test_a_model_that_mistakes_short_follow_up_for_risk_is_not_recommended(dated):
    rng = np.random.default_rng(0)
    year, severity = rng.uniform(size=2_000), rng.normal(size=2_000)
    failure = rng.exponential(4 * np.exp(-0.5 * severity))
    followed = 2 * (1 - year) if dated else rng.uniform(0, 2, 2_000)
    outcomes = outcomes_by(np.minimum(failure, followed), 1 * (failure <= followed), 1).reweighted()
    X = np.c_[year, severity]
    classifier = LogisticRegression().fit(X, outcomes.y, outcomes.weights)

    def result(name, log_odds):
        made = validated(name, outcomes.y, log_odds)
        return replace(made, held_out=replace(made.held_out, outcomes=outcomes))

    fitted = result("logistic", classifier.decision_function(X))
    true = result("cox", logit(1 - np.exp(-np.exp(0.5 * severity) / 4)))
    assert (fitted.learnt_censoring, true.learnt_censoring) == (dated, False)
    assert (fitted.auroc.value > true.auroc.value + 0.03) == dated
    assert recommend([fitted, true]).result is true
    assert not rivals(true, [fitted, true]) or not dated
