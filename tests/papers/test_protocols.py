"""The papers' own protocols and experiments, and the validated figures set beside them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from engine.catalogue.context import FitContext
from engine.catalogue.methods import method_named
from engine.cohort.holdout import NEVER_HELD_OUT
from engine.papers import PAPERS, gap, icu
from engine.papers.findings import Findings
from engine.recipe import Analysis, Recipe
from engine.validation.comparison import ValidationResult
from engine.validation.confusion import label_metrics
from engine.validation.estimates import HeldOut
from tests.models.cohorts import AWKWARD, cohort_of, noise


def published(paper, cohort, seed=0, **analysis):
    return PAPERS[paper].published(cohort, FitContext(cohort.metadata, Analysis(**analysis), seed))


def validated(cohort, risks):
    folds = np.arange(len(risks))[None] // 2 % 2
    held_out = HeldOut(np.c_[1 - risks, risks][None], folds, cohort.outcomes, cohort.groups)
    return ValidationResult(method_named("logistic"), held_out, [], [], 0.0)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("job", ["published", "experiments"])
@pytest.mark.parametrize("paper", PAPERS.values(), ids=list(PAPERS))
def test_every_protocol_and_experiment_survives_an_awkward_cohort(paper, job, kind, monkeypatch):
    monkeypatch.setattr(icu, "RUNS", 2)
    cohort, protocol = AWKWARD[kind](), getattr(paper, job)
    findings = protocol(cohort, FitContext(cohort.metadata, Analysis(), 0))
    # A figure that is not a number would be stored as null, and come back different or not at all.
    stored = findings.model_dump_json()
    assert Findings.model_validate_json(stored) == findings
    if protocol is paper.published:
        assert 0 <= findings.auroc <= 1
        assert 0 <= findings.headline <= 1


@pytest.mark.parametrize("paper", ["lung", "liver"])
def test_a_protocol_runs_when_forced_variables_leave_nothing_to_search(paper):
    selection = {"max_variables": 1, "force": ["Marker 2"]}
    assert published(paper, noise(30, 4, 0), selection=selection).model_dump_json().count("Marker 2")


@pytest.mark.parametrize("paper", ["lung", "liver", "thrombosis"])
def test_the_published_protocol_finds_skill_in_noise(paper):
    aurocs = [
        published(paper, noise(40, 150, seed), seed, selection={"max_variables": 4}).auroc
        for seed in range(3)
    ]
    assert np.mean(aurocs) > 0.65


def test_holding_out_one_row_at_a_time_does_not_rank_noise_backwards():
    findings = [published("icu", noise(60, 40, seed), seed) for seed in range(20)]
    assert np.mean([each.auroc for each in findings]) == pytest.approx(0.5, abs=0.08)
    assert np.mean([each.headline for each in findings]) == pytest.approx(0.5, abs=0.08)


def test_the_formula_shown_never_learns_from_an_external_test_file():
    both = replace(noise(80, 4, 0), folds=np.repeat([NEVER_HELD_OUT, 0], 40))
    recipe = Recipe(split={"kind": "external", "source": {"path": "other-centre.csv"}})
    formulas = [
        PAPERS["thrombosis"].experiments(cohort, FitContext(cohort.metadata, recipe, 0)).panels[0].text
        for cohort in (both, cohort_of(both.X[:40], both.y[:40]))
    ]
    assert formulas[0] == formulas[1]


def test_the_pheromone_map_shows_a_choice_where_the_papers_size_takes_every_variable():
    X = np.random.default_rng(0).normal(size=(120, 8))
    panels = published("lung", cohort_of(X, (X[:, 5] > 0) * 1)).panels
    trail = next(panel for panel in panels if panel.title == "Pheromone map")
    assert "asked for only 4" in trail.note
    assert trail.values[trail.rows.index("Marker 5")][0] > 0.9
    assert np.min(trail.values) < 0.3


def test_the_lung_protocols_classes_are_equal_by_weight():
    """Where nothing varies, accuracy can only be the share of the class that is always predicted."""
    y = np.arange(60) % 2
    assert published("lung", cohort_of(np.ones((60, 1)), y, weights=1.0 + 3 * y)).headline <= 0.55


def test_the_thrombosis_gap_is_at_one_price_for_a_missed_case():
    cohort = noise(60, 5, 0)
    assert published("thrombosis", cohort, missed_case_penalty=0.5) == published("thrombosis", cohort)


def test_validated_headlines_use_each_papers_own_rule():
    y = np.repeat([0, 1], [90, 10])
    risks = np.repeat([0.02, 0.3, 0.02, 0.06, 0.3], [72, 18, 1, 3, 6])
    cohort = cohort_of(np.zeros((100, 1)), y)
    result = validated(cohort, risks)
    headlines = {name: paper.validated_headline(result, cohort) for name, paper in PAPERS.items()}
    assert headlines == pytest.approx(
        {
            "lung": balanced_accuracy_score(y, risks > 0.1),
            "kidney": (72 + 6) / 100,
            "liver": result.auroc.value,
            "icu": 90 / 100,
            "thrombosis": 9 / 10,
        }
    )


def test_hit_rates_leave_out_rows_of_unknown_outcome_and_rows_never_held_out():
    y = np.array([0, 0, 0, 0, 1, 1, 1, 1, 1])
    cohort = cohort_of(np.zeros((9, 1)), y, weights=np.array([0, 1, 1, 1, 1, 1, 1, 1, 1.0]))
    result = validated(cohort, np.array([0.9, 0.04, 0.04, 0.05, 0.9, 0.9, 0.05, 0.04, 0]))
    result = replace(result, held_out=replace(result.held_out, folds=np.array([[0] * 8 + [-1]])))
    (grid,) = PAPERS["thrombosis"].from_validation(result, cohort)
    assert [(row["Rows"], row["Hit rate"]) for row in grid.rows] == [(3, pytest.approx(2 / 3)), (4, 3 / 4)]
    # Both sides of 1 in 21, as for the headline, and far below the cohort's rate.
    assert PAPERS["thrombosis"].validated_headline(result, cohort) == 3 / 4


@pytest.mark.parametrize(("auroc", "verdict"), [(0.95, "Optimistic"), (0.5, "No clear gap"), (0.05, "Lower")])
def test_a_gap_is_claimed_only_outside_the_validated_interval(auroc, verdict):
    cohort = noise(100, 1, 0)
    result = validated(cohort, np.random.default_rng(0).random(100))
    assert gap(PAPERS["liver"], Findings(auroc=auroc, headline=auroc), result, cohort).reason.startswith(
        verdict
    )


@pytest.mark.parametrize("score", [False, True])
def test_every_comparison_names_real_methods(score):
    cohort = cohort_of(np.eye(4), np.arange(4) % 2, names=["MELD", "Age", "Sex", "INR"], score=score)
    setting = FitContext(cohort.metadata, Analysis(subset=("INR",)), 0)
    names = [
        name for paper in PAPERS.values() for each in paper.comparisons(setting).values() for name in each
    ]
    subsets = {method_named(name).only for name in names}
    assert subsets == {None, (0, 1, 2), (3,)} | (set() if score else {(0,)})


def test_label_metrics_reproduce_the_kidney_papers_test_table():
    # 8 of 8 and 19 of 21 correct. The paper's Table 1 has MCC and kappa the other way round.
    metrics = label_metrics([0] * 8 + [1] * 21, [0] * 10 + [1] * 19)
    expected = {
        "Accuracy": 0.931,
        "Precision": 0.945,
        "Recall": 0.931,
        "F1": 0.933,
        "MCC": 0.851,
        "Kappa": 0.840,
    }
    assert metrics == pytest.approx(expected, abs=5e-4)
