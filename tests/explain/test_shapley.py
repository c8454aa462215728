from itertools import product
from math import comb

import numpy as np
import pytest

from benchmarks.explanation import errors
from engine.bedside.answer import Answer
from engine.catalogue.methods import BASELINE, CATALOGUE, SHORT_FORMS
from engine.execution.final_model import checked_final_model
from engine.explain.shapley import explain
from engine.figures.patient import waterfall_steps
from engine.studies.answers import predictions
from engine.studies.in_use import bedside_of, with_refits

MODELS = [name for name in CATALOGUE if name != BASELINE and (name not in SHORT_FORMS or name == "short-3")]


def by_definition(predictor, row, code):
    """Shapley's formula over every coalition."""
    n = len(row)
    coalitions = np.array(list(product([False, True], repeat=n)))
    mixed = np.where(coalitions[:, None], row, predictor.background).reshape(-1, n)
    worth = (
        predictor.probabilities(mixed)[:, code].reshape(len(coalitions), -1) @ predictor.background_weights
    )
    values = []
    for at in range(n):
        without = np.flatnonzero(~coalitions[:, at])
        weights = [1 / (n * comb(n - 1, size)) for size in coalitions[without].sum(axis=1)]
        values.append(weights @ (worth[without + 2 ** (n - 1 - at)] - worth[without]))
    return np.array(values)


@pytest.fixture(scope="module")
def table(patients):
    frame = patients(150)
    frame.loc[::7, "Creatinine (mg/dL)"] = np.nan
    return frame


@pytest.fixture(scope="module")
def run(studied, table):
    return studied(table, methods=MODELS, clinical_score="Age")


@pytest.mark.parametrize("name", MODELS)
def test_each_models_risk_is_the_same_by_form_and_file_and_is_explained_exactly(run, table, export, name):
    bedside = bedside_of(run, name)
    assert not list(run.folder.glob(f"tasks/{name}.*rebuilt*")), "the stored model did not load"
    shuffled = table.head(3)[list(reversed(table.columns))]
    filed = predictions(bedside, bedside.from_file(export(shuffled)), explained=True)["predictions"]
    for (_, patient), from_file in zip(shuffled.iterrows(), filed, strict=True):
        if from_file["risk"] is None:
            assert patient[bedside.predictor.names].isna().all()
            continue
        answer = Answer(bedside, patient.dropna().to_dict(), bedside.metadata.event, 0.5)
        assert answer.risk == pytest.approx(from_file["risk"], abs=1e-9)
        assert from_file["baseline"] + sum(from_file["contributions"].values()) == pytest.approx(
            answer.risk, abs=1e-9
        )
        exact = by_definition(bedside.predictor, answer.row, answer.code)
        np.testing.assert_allclose(answer.why.contributions, exact, atol=1e-6)
        start, *steps, end = (
            float(step.text) for step in waterfall_steps(answer.why, bedside.predictor.variables, answer.row)
        )
        assert start + sum(steps) == pytest.approx(end)
        assert end == pytest.approx(100 * answer.risk, abs=0.051)


@pytest.mark.parametrize(
    "name",
    [
        "aco-knn",
        "bayes-forest",
        "stepwise-forest",
        "llssvr-crpso",
        "genetic-programming",
        "blend",
        "clinical-score",
    ],
)
def test_each_kind_of_model_has_a_range_that_needs_only_its_own_form(run, table, name):
    bedside = with_refits(bedside_of(run, name), run, name)
    answer = Answer(bedside, table.iloc[1].to_dict(), bedside.metadata.event, 0.5)
    assert 0 < answer.span[0] < answer.risk < answer.span[1] < 1
    assert all(set(model.inputs_) <= set(bedside.predictor.inputs) for model in bedside.refits)


@pytest.fixture(scope="module")
def wide(studied, patients):
    return studied(patients(300, n_noise=10), methods=["logistic", "random-forest"])


@pytest.mark.parametrize("name", ["logistic", "random-forest"])
def test_sampled_values_are_repeatable_add_up_and_are_near_exact(wide, name):
    predictor = checked_final_model(wide, name).predictor
    row = wide.cohort.X[0, predictor.inputs]
    why = explain(predictor, row)
    assert len(row) == 13
    assert why.contributions.tolist() == explain(predictor, row).contributions.tolist()
    assert why.baseline + why.contributions.sum() == pytest.approx(why.risk, abs=1e-9)
    assert why.baseline == pytest.approx(wide.metadata.event_rate)
    np.testing.assert_allclose(why.contributions, by_definition(predictor, row, 1), atol=0.005)


def test_the_quick_paths_are_no_less_exact_than_kernel_shap(studied, patients):
    run = studied(patients(400, n_noise=40), methods=["blend"])
    predictor = checked_final_model(run, "blend").predictor
    paths, kernel = errors(predictor, run.cohort.X[:8, predictor.inputs], effort=12)
    assert 0 < paths <= kernel


def test_any_of_three_outcomes_can_be_explained(studied, patients):
    frame = patients(240)
    frame.loc[(frame["Result"] == "Survived") & (frame["Marker A"] > 0.3), "Result"] = "Still in hospital"
    bedside = bedside_of(studied(frame), "logistic")
    answers = [Answer(bedside, frame.iloc[0].to_dict(), code, 0.5) for code in range(3)]
    assert sum(answer.risk for answer in answers) == pytest.approx(1)
    assert len({answer.outcome for answer in answers}) == len(answers[0].by_class) == 3
    np.testing.assert_allclose(sum(answer.why.contributions for answer in answers), 0, atol=1e-9)
    for answer in answers:
        assert answer.why.baseline + answer.why.contributions.sum() == pytest.approx(answer.risk)
