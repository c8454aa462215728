"""The discriminant, and its written formulas evaluated separately in plain Python."""

import math
import re

import numpy as np
import pytest
import skops.io
import sympy
from hypothesis import given, strategies as st
from sklearn.metrics import confusion_matrix, roc_auc_score

from engine.models.published.discriminant import PUBLISHED, Formula, GeneticDiscriminant
from engine.models.published.discriminant.typesetting import simplified
from engine.optimizers.genetic_programming.breeding import grow
from engine.optimizers.genetic_programming.program import (
    ADD,
    DIVIDE,
    FIRST_VARIABLE,
    MULTIPLY,
    SYMBOLS,
    WITH_COMPARISON,
    ZERO,
)

A, B = FIRST_VARIABLE, FIRST_VARIABLE + 1


def pdiv(top, bottom):
    return top / bottom if abs(bottom) > 0.001 else 1


def by_python(text, names, X):
    words = {"pdiv": pdiv, "ABS": abs, "asinh": math.asinh, "ASINH": math.asinh}
    # IF(test, a, b) must not divide in the branch that it does not take.
    text = text.removeprefix("=").replace(">0.001,", ">0.001, lambda: ")
    words["IF"] = lambda test, then, otherwise: (then() if callable(then) else then) if test else otherwise
    return [eval(text, words | dict(zip(names, row, strict=True))) for row in X.tolist()]


def cohort(n_rows, signal=1.5):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(n_rows, 10))
    latent = signal * (Z[:, 3] - Z[:, 5] * Z[:, 7] / 2) + rng.logistic(size=n_rows)
    X = (Z + np.arange(-3, 7)) * np.logspace(-3, 4, 10)
    X[:, 0], X[:, 1] = 7, Z[:, 1] > 0
    return X, (latent > 0.6).astype(int)


def formula_of(*genes, centres=(0, 0), scales=(1, 1), compressed=(0, 0), symbols=SYMBOLS):
    scaling = np.array(centres, float), np.array(scales, float), np.array(compressed, bool)
    return Formula([np.array(genes, np.int32)], np.ones(1), 0.0, *scaling, symbols)


@pytest.mark.parametrize("settings", [{}, PUBLISHED])
def test_the_printed_formula_reproduces_the_predictions(settings):
    X, died = cohort(400)
    model = GeneticDiscriminant(random_state=0, **settings).fit(X[:200], died[:200])
    values = np.array(by_python(model.formula_, [f"x{j}" for j in range(10)], X))
    np.testing.assert_allclose(values, model.formula_values(X)[:, 0], rtol=1e-12, atol=1e-12)
    np.testing.assert_array_equal(values > 0, model.flags(X)[:, 0])
    assert (np.diff(model.predict_proba(X)[values.argsort(), 1]) >= 0).all()
    assert [j for j in range(10) if f"x{j}" in model.formula_] == model.inputs_.tolist()


@given(st.integers(0, 31), st.integers(0, 999))
def test_every_written_form_of_any_program_has_its_values(n_operators, seed):
    rng = np.random.default_rng(seed)
    genes = np.zeros(2 * n_operators + 1, np.int32)
    grow(genes, n_operators, 3, rng)
    formula = formula_of(*genes, centres=(0, -1.5, 2), scales=(1, 0.0371, 1250), compressed=(0, 0, 0))
    # The first two rows make divisors of exactly 0.
    X = np.r_[[[0, -1.5, 2], [0, 1, 2]], rng.normal(size=(3, 3)) * formula.scales]
    values, cells = formula.values(X), ["A2", "B2", "C2"]
    np.testing.assert_array_equal(by_python(formula.text("abc"), "abc", X), values)
    np.testing.assert_array_equal(by_python(formula.spreadsheet(cells), cells, X), values)
    algebra = simplified(formula)
    for row, value in zip(X[:3].tolist(), values, strict=False):
        exact = algebra.xreplace(dict(zip(sympy.symbols("x:3"), map(sympy.Rational, row), strict=True)))
        assert float(exact) == pytest.approx(value, rel=1e-6, abs=1e-9)
    latex = formula.latex("abc")
    assert latex.count("{") == latex.count("}")


@given(st.lists(st.integers(0, 4), min_size=1, max_size=3), st.integers(0, 999))
def test_every_written_form_of_a_weighted_sum_has_its_values(sizes, seed):
    rng = np.random.default_rng(seed)
    terms = [np.zeros(2 * size + 1, np.int32) for size in sizes]
    for term, size in zip(terms, sizes, strict=True):
        grow(term, size, 3, rng)
    scaling = np.array([0, -1.5, 2]), np.array([1, 0.0371, 1250]), np.array([False, True, True])
    formula = Formula(terms, rng.normal(size=len(terms)).round(2), -0.5, *scaling, WITH_COMPARISON)
    X, cells = rng.normal(size=(3, 3)) * formula.scales + formula.centres, ["A2", "B2", "C2"]
    values, algebra = formula.values(X), simplified(formula)
    np.testing.assert_allclose(by_python(formula.text("abc"), "abc", X), values, atol=1e-9)
    np.testing.assert_allclose(by_python(formula.spreadsheet(cells), cells, X), values, atol=1e-9)
    exact = [
        algebra.xreplace(dict(zip(sympy.symbols("x:3"), map(sympy.Float, row), strict=True))) for row in X
    ]
    np.testing.assert_allclose(np.array(exact, float), values, atol=1e-6)


def test_a_threshold_is_typeset_in_the_variables_own_units():
    scaling = {"centres": (60, 0), "scales": (10, 1), "compressed": (1, 0), "symbols": WITH_COMPARISON}
    # 60 + 10 x sinh(1)
    assert formula_of(A, ZERO + 100, DIVIDE, **scaling).latex("ab") == r"\left[\text{a} > 71.75\right]"
    assert formula_of(ZERO + 100, A, DIVIDE, **scaling).latex("ab") == r"\left[71.75 > \text{a}\right]"


def test_a_term_too_wide_for_a_line_has_its_inputs_defined_below():
    scaling = {"centres": (60, 0), "scales": (10, 1), "compressed": (1, 0), "symbols": WITH_COMPARISON}
    formula, names = formula_of(A, B, MULTIPLY, **scaling), ["a" * 40, "b" * 40]
    term, first, second = formula.latex(names).split(r" \\ &")
    assert term.endswith(r"&z_{1} \cdot z_{2}")
    assert first == rf"\text{{where }} z_{{1}} = \text{{{names[1]}}}"
    assert rf"z_{{2}} = \operatorname{{asinh}}{{\left(0.1 \cdot \text{{{names[0]}}} - 6 " in second
    assert "z_" not in formula.latex("ab")


def test_latex_collects_terms_but_keeps_division_protected():
    assert r"&0.25 \cdot \text{a} \\ &-0.75 " in formula_of(A, A, ADD, centres=(3, 0), scales=(8, 1)).latex(
        "ab"
    )
    assert r"\left\langle \frac{\text{a} \cdot \text{b}}{\text{b}}" in formula_of(
        A, B, MULTIPLY, B, DIVIDE
    ).latex("ab")


def test_column_names_stay_literal():
    formula, names = formula_of(A, B, ADD), ["a$_{<b>", "1/0\n\\href"]
    assert formula.text(names) == "[a$_{<b>] + [1/0\n\\href]"
    assert r"\text{a\$\_\{\textless{}b\textgreater{}} \\ &+ \text{1/0 \textbackslash{}href}" in formula.latex(
        names
    )
    with pytest.raises(ValueError, match="2 columns, but 1 were named"):
        formula.text(["a"])


def test_a_formula_too_long_for_a_cell_is_refused():
    with pytest.raises(ValueError, match="8192 characters"):
        formula_of(*[A] * 32, *[DIVIDE] * 31).spreadsheet(["A2", "B2"])


@pytest.mark.parametrize(("signal", "low", "high"), [(0, 0.46, 0.54), (1.5, 0.78, 0.9)])
def test_noise_stays_noise_and_a_signal_is_found(signal, low, high):
    X, died = cohort(3000, signal)
    model = GeneticDiscriminant(random_state=0).fit(X[:500], died[:500])
    assert low < roc_auc_score(died[500:], model.predict_proba(X[500:])[:, 1]) < high
    if signal:
        assert model.dominant_[0] == 3
        assert 0.3 < model.flags(X).mean() < 0.6


def test_an_interaction_with_no_main_effect_is_found_and_noise_gets_hardly_any_term():
    X, died = cohort(500)
    for seed in range(4):
        assert set(GeneticDiscriminant(random_state=seed).fit(X, died).dominant_[:3]) == {3, 5, 7}
    shuffled = (np.random.default_rng(seed).permutation(died) for seed in range(10))
    terms = [GeneticDiscriminant(random_state=0).fit(X, y).terms_[0] for y in shuffled]
    assert sum(len(term) > 1 for each in terms for term in each) <= 3


def test_the_formula_fits_on_a_page_however_many_columns_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 220))
    model = GeneticDiscriminant(random_state=0).fit(X, X[:, :60].sum(axis=1) > rng.logistic(size=600))
    assert len(set(re.findall(r"x\d+", model.formula_))) == len(model.inputs_)
    assert 15 <= len(model.terms_[0]) <= 20


def test_the_formula_is_zero_where_flagging_begins_to_pay():
    X, died = cohort(400)
    model = GeneticDiscriminant(random_state=0, missed_case_penalty=4).fit(X, died)
    risks, flags = model.predict_proba(X)[:, 1], model.flags(X)[:, 0]
    assert risks[~flags].max() < 0.22
    assert risks[flags].min() > 0.18


@pytest.mark.parametrize("event", ["alive", "dead"])
def test_the_published_fitness_guards_whichever_class_is_the_event(event):
    X, died = cohort(300)
    outcome, weights = np.where(died, "dead", "alive"), np.linspace(0.5, 2, 300)
    model = GeneticDiscriminant(random_state=0, event=event, **PUBLISHED).fit(X, outcome, weights)
    counts = confusion_matrix(outcome == event, model.flags(X)[:, 0], sample_weight=weights)
    (cleared, false_alarms), (missed, caught) = counts
    ok = cleared + caught
    assert model.best_fitness_[-1, 0] == pytest.approx(ok / (ok + false_alarms + 20 * missed))
    assert caught > 0.97 * (caught + missed)


def test_classes_are_not_assumed_to_be_in_order():
    rng = np.random.default_rng(0)
    grade = rng.integers(0, 3, 600)
    X = rng.normal(size=(600, 4)) + 3 * np.eye(4)[[2, 0, 1]][grade]
    model = GeneticDiscriminant(random_state=0).fit(X[:300], grade[:300])
    assert len(model.formula_.splitlines()) == 3
    assert model.score(X[300:], grade[300:]) > 0.9
    assert (model.flags(X) == np.eye(3)[grade]).mean() > 0.9


def test_repeating_each_patient_buys_no_larger_formula():
    X, died = cohort(100)
    patients = np.arange(800) // 8
    visits = X[patients]
    outcome = np.random.default_rng(0).permutation(died)[patients]
    grouped, separate = (
        sum(
            len(term) > 1
            for term in GeneticDiscriminant(random_state=0).fit(visits, outcome, groups=groups).terms_[0]
        )
        for groups in (patients, np.arange(800))
    )
    assert grouped <= 1 < separate


def test_risks_are_tame_for_huge_values_and_alike_between_searches():
    X, died = cohort(600)
    first, second = (GeneticDiscriminant(random_state=seed).fit(X, died) for seed in (0, 1))
    assert np.abs(first.predict_proba(X) - second.predict_proba(X)).mean() < 0.06
    extreme = first.predict_proba(np.random.default_rng(0).choice([-1e305, 0, 1e305], (50, 10)))
    assert 0 < extreme.min() <= extreme.max() < 1


def test_constant_columns_give_the_event_rate_and_still_name_an_input():
    model = GeneticDiscriminant(20, 20, 0).fit(np.ones((20, 2)), np.arange(20) < 5)
    assert model.predict_proba([[1, 1]])[0, 1] == pytest.approx(0.25, abs=1e-3)
    assert len(model.inputs_) > 0


def test_one_seed_gives_one_model_which_can_be_stored():
    X, died = cohort(100)
    first, second = (GeneticDiscriminant(30, 40, 0).fit(X, died) for _ in range(2))
    trusted = ["engine.models.published.discriminant.classifier.GeneticDiscriminant"]
    loaded = skops.io.loads(skops.io.dumps(first), trusted=trusted)
    np.testing.assert_array_equal(loaded.predict_proba(X), second.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"event": 2}, "event 2 is not one of"), ({"missed_case_penalty": 0}, "must be above 0")],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        GeneticDiscriminant(**settings).fit(*cohort(30))
